"""Quantises a matrix in blocks: runs of weights along one axis, each with a scale and a zero point of its own."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import Array

_RANGES_TRIED = (1.04, 1.0, 0.96, 0.92, 0.88)
"""As shares of a block's own range. Clipping its extremes gives the other weights finer levels."""


class Blocks(NamedTuple):
    """A weight is `(level - zero point) * scale`. Levels and zero points are unsigned."""

    levels: Array
    scales: Array
    zero_points: Array


def quantize(slabs: Iterable[Array], shape: tuple[int, ...], axis: int, size: int, bits: int, centred: bool) -> Blocks:
    """`slabs` are runs of the matrix's rows, which split no block. If `centred`, zero is the middle level."""
    reduced = (shape[0] // size, shape[1]) if axis == 0 else (shape[0], shape[1] // size)
    whole = Blocks(np.empty(shape, np.uint8), np.empty(reduced, np.float32), np.empty(reduced, np.uint8))
    rows_done = 0
    for slab in slabs:
        # NumPy reduces fastest over an axis that is not the last.
        columns = np.ascontiguousarray(slab if axis == 0 else slab.T, np.float32)
        blocks = columns.reshape(-1, size, columns.shape[1])
        for target, part in zip(whole, _searched(blocks, bits, centred) if bits < 8 else _rounded(blocks)):
            rows = part.reshape(-1, columns.shape[1])
            rows = rows if axis == 0 else rows.T
            start = rows_done * len(target) // shape[0]
            target[start : start + len(rows)] = rows
        rows_done += len(slab)
    return whole


def _rounded(blocks: Array) -> Blocks:
    """Eight bits are so many that neither a search nor a zero point gains anything."""
    scales = _usable(np.abs(blocks).max(1, keepdims=True) / 127)
    return Blocks(np.rint(blocks / scales) + 128, scales, np.full_like(scales, 128))


def _searched(blocks: Array, bits: int, centred: bool) -> Blocks:
    """Tries several ranges for each block, fits a scale to the levels that each gives, and keeps the least error."""
    top = (1 << bits) - 1
    low, high = blocks.min(1, keepdims=True).clip(max=0), blocks.max(1, keepdims=True).clip(min=0)
    if centred:
        high = np.maximum(high, -low)
        low = -high
    peak = _usable(high - low)
    blocks, middle = blocks / peak, (high + low) / (2 * peak)  # In these units no square overflows or vanishes.
    candidates, merits = [], []
    for share in _RANGES_TRIED:
        gain = top / share
        zero = np.full_like(middle, (top + 1) // 2) if centred else np.rint(top / 2 - middle * gain).clip(0, top)
        steps = _steps(blocks, gain, zero, top)
        overlap = np.einsum("bwc,bwc->bc", steps, blocks)[:, None]
        scale = overlap / np.einsum("bwc,bwc->bc", steps, steps)[:, None].clip(min=1)
        candidates.append((np.full_like(middle, gain), zero, scale))
        merits.append(overlap * scale)  # The squared error is the block's own energy less this.
    best = np.argmax(merits, axis=0)
    gains, zeros, scales = (np.choose(best, options) for options in zip(*candidates))
    return Blocks(_steps(blocks, gains, zeros, top) + zeros, _usable(scales * peak), zeros)


def _steps(blocks: Array, gain: Array | float, zero: Array, top: int) -> Array:
    """Each weight's level, counted from the zero point."""
    steps: Array = np.rint(blocks * gain)
    np.minimum(np.maximum(steps, -zero, out=steps), top - zero, out=steps)
    return steps


def _usable(scales: Array) -> Array:
    """Some runtimes reject a scale of zero, and a subnormal one is slow."""
    return np.maximum(scales, np.float32(1e-30))


def pack_nibbles(levels: Array) -> Array:
    """Two 4-bit levels to a byte along the last axis, the first in the low half. An odd one out gets a byte."""
    packed = levels[..., ::2].copy()
    packed[..., : levels.shape[-1] // 2] |= levels[..., 1::2] << 4
    return packed
