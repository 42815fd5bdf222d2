"""Rotary position embeddings. Tensors are [batch, time, head, depth]."""

from __future__ import annotations

import numpy as np

from p2o.dialects.core.dtypes import FLOAT32
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.statistics import at_least_float32
from p2o.passes.lowerings._checks import not_negative


def _rotated(onnx: Builder, x: Value, cos: Value, sin: Value, *, pairs_neighbours: bool) -> Value:
    """Turns pairs of features: each with its neighbour, or else the first half with the second."""
    wide, depth = at_least_float32(onnx, x), x.shape[-1]
    if pairs_neighbours:
        features = np.arange(int(depth))
        partners = onnx.Gather(wide, features ^ 1, axis=3) * np.where(features % 2, 1, -1)
    else:
        partners = onnx.concat([-onnx.slice(wide, 3, depth // 2), onnx.slice(wide, 3, 0, depth // 2)], 3)
    return onnx.cast(wide * onnx.cast(cos, wide.dtype) + partners * onnx.cast(sin, wide.dtype), x.dtype)


def _rows(onnx: Builder, table: Value, positions: Value | None, steps: Dim) -> Value:
    """From a table with a row for each position, to [batch or 1, time, depth]."""
    table = onnx.reshape(table, [-1, table.shape[-1]])
    if positions is not None:
        return onnx.Gather(table, positions)
    return onnx.unsqueeze(onnx.slice(table, 0, 0, steps).assume([steps, None]), 0)


def _angles(onnx: Builder, positions: Value | None, steps: Dim, depth: int, base: float) -> Value:
    """[batch or 1, time, depth], in which neighbours share a frequency."""
    frequencies = 1 / np.float32(base) ** (np.arange(depth, dtype=np.float32) // 2 * 2 / np.float32(depth))
    positions = onnx.unsqueeze(onnx.arange(steps), 0) if positions is None else positions
    return onnx.unsqueeze(onnx.cast(positions, FLOAT32), 2) * frequencies


@lowers("fused_rotary_position_embedding")
def rotary_embedding(
    onnx: Builder,
    q: Value,
    k: Value | None,
    v: Value | None,
    sin: Value | None,
    cos: Value | None,
    position_ids: Value | None,
    *,
    use_neox_rotary_style: bool,
    time_major: bool,
    rotary_emb_base: float,
) -> tuple[Value | None, ...]:
    """What Paddle calls the NeoX style pairs neighbours. Features beyond the tables' width stay as they are."""
    steps = q.shape[0 if time_major else 1]
    if sin is None or cos is None:
        angles = _angles(onnx, position_ids, steps, int(q.shape[-1]), rotary_emb_base)
        tables = [onnx.Cos(angles), onnx.Sin(angles)]
    else:
        onnx.guard(position_ids is None or not_negative(onnx, position_ids), "got a negative position")
        tables = [_rows(onnx, table, position_ids, steps) for table in (cos, sin)]
    cosines, sines = (onnx.unsqueeze(onnx.move_axis(table, 1, 0) if time_major else table, 2) for table in tables)

    def embedded(x: Value) -> Value:
        depth, width = x.shape[-1], cosines.shape[-1]
        if depth == width:
            return _rotated(onnx, x, cosines, sines, pairs_neighbours=use_neox_rotary_style)
        turned, rest = onnx.split(x, 3, [width, depth - width])
        return onnx.concat([_rotated(onnx, turned, cosines, sines, pairs_neighbours=use_neox_rotary_style), rest], 3)

    return tuple(None if x is None else embedded(x) for x in (q, k, v))


@lowers("fused_partial_rope")
def partial_rope(onnx: Builder, x: Value, cos: Value, sin: Value) -> Value:
    """Turns the last features, after moving the even ones before the odd ones."""
    depth, width = int(x.shape[-1]), int(cos.shape[-1])
    order = [*range(depth - width, depth, 2), *range(depth - width + 1, depth, 2)]
    turned = _rotated(onnx, onnx.Gather(x, order, axis=3), cos, sin, pairs_neighbours=False)
    return turned if width == depth else onnx.concat([onnx.slice(x, 3, 0, depth - width), turned], 3)
