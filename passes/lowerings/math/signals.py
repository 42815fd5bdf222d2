"""Frames of a signal, and Fourier transforms."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from p2o.dialects.core.dtypes import FLOAT64
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import Complex, lowers
from p2o.passes.formulas.axes import positions
from p2o.passes.formulas.fourier import dft_by_matrix
from p2o.passes.lowerings._checks import at_least
from p2o.passes.lowerings.math.complex_numbers import as_complex, as_real
from p2o.support.diagnostics import Refusal

_LONGEST_BY_MATRIX = 1024


@lowers("frame")
def frame(onnx: Builder, x: Value, *, frame_length: int, hop_length: int, axis: int) -> Value:
    """The frames are counted by the outermost axis: the first for the axis 0, the last for -1."""
    onnx.guard(x.size == 0 or at_least(onnx, x.shape[axis], frame_length), "got a signal shorter than a frame")
    starts = onnx.arange((x.shape[axis] - frame_length) // hop_length + 1) * hop_length
    outer, inner = (starts, onnx.arange(frame_length)) if axis == 0 else (onnx.arange(frame_length), starts)
    return onnx.Gather(x, onnx.unsqueeze(outer, 1) + inner, axis=axis)


@lowers("overlap_add")
def overlap_add(onnx: Builder, x: Value, *, hop_length: int, axis: int) -> Value:
    """Frames are cut into pieces of one hop. The k-th pieces of all frames form a row, which is delayed by k hops."""
    x = onnx.transpose(x, [*range(2, x.rank), 0, 1]) if axis == 0 else onnx.move_axis(x, -1, -2)
    (*batch, frames, length), last = x.shape, x.rank - 1
    pieces = (length + hop_length - 1) // hop_length
    x = onnx.Pad(x, [*[0] * (x.rank + len(batch)), pieces, pieces * hop_length - length])
    rows = onnx.move_axis(onnx.reshape(x, [*batch, frames + pieces, pieces, hop_length]), last, last - 1)
    # Reading rows as if they were one hop shorter delays each by a hop more than the one before.
    width = (frames + pieces - 1) * hop_length
    run = onnx.slice(onnx.reshape(rows, [*batch, pieces * (width + hop_length)]), -1, 0, pieces * width)
    total = onnx.ReduceSum(onnx.reshape(run, [*batch, pieces, width]), [last - 1], keepdims=0)
    samples = (frames - 1) * hop_length + length
    signal = onnx.slice(total, -1, 0, samples).assume([*batch, samples])
    return onnx.move_axis(signal, -1, axis)


def _dft(onnx: Builder, pairs: Value, axis: int, length: Dim, *, half: bool = False) -> Value:
    """Of a tensor whose last axis holds a real part, and perhaps an imaginary one. It is padded to `length`."""
    if pairs.rank == 2:  # Runtimes want an axis for the batch.
        return onnx.squeeze(_dft(onnx, onnx.unsqueeze(pairs, 0), 1, length, half=half), 0)
    padded = None if length == pairs.shape[axis] else onnx.scalar(length)
    # Runtimes take other lengths than powers of two through Bluestein's algorithm, which loses digits in float32.
    is_power_of_two = isinstance(length, int) and length.bit_count() == 1
    if not is_power_of_two and isinstance(length, int) and length <= _LONGEST_BY_MATRIX:
        return dft_by_matrix(onnx, pairs, padded, axis, inverse=False, onesided=half)
    signal = pairs if is_power_of_two else onnx.cast(pairs, FLOAT64)
    return onnx.cast(onnx.DFT(signal, padded, axis, onesided=half), pairs.dtype)


def _dfts(onnx: Builder, pairs: Value, axes: Sequence[int]) -> Value:
    for axis in axes:
        pairs = _dft(onnx, pairs, axis, pairs.shape[axis])
    return pairs


def _normalized(onnx: Builder, x: Value, count: Dim, normalization: str, forward: bool) -> Value:
    """`normalization` names the direction that is divided by the count."""
    if normalization not in ("forward", "backward", "ortho"):
        raise Refusal(f"has the unknown normalization '{normalization}'")
    if normalization != "ortho" and forward != (normalization == "forward"):
        return x
    factor = onnx.scalar(count, x.dtype)
    return x / (onnx.Sqrt(factor) if normalization == "ortho" else factor)


def _directed(z: Complex, forward: bool) -> Complex:
    """Conjugates turn the forward transform backward. ONNX Runtime's own inverse rounds 1/n to float32."""
    return z if forward else Complex(z.real, -z.imag)


def _is_own_mirror(onnx: Builder, spectrum: Value, axis: int, length: Dim) -> Value:
    """Which frequencies equal their own negative: zero, and half of an even length."""
    return onnx.Equal(onnx.Mod(positions(onnx, spectrum, axis) * 2, length), 0)


@lowers("fft_c2c", complex=True)
def fft_c2c(onnx: Builder, x: Complex, *, axes: tuple[int, ...], normalization: str, forward: bool) -> Complex:
    spectrum = _dfts(onnx, as_real(onnx, _directed(x, forward)), [x.real.axis(axis) for axis in axes])
    count = product(x.real.shape[axis] for axis in axes)
    return _directed(as_complex(onnx, _normalized(onnx, spectrum, count, normalization, forward)), forward)


@lowers("fft_r2c", complex=True)
def fft_r2c(
    onnx: Builder, x: Value, *, axes: tuple[int, ...], normalization: str, forward: bool, onesided: bool
) -> Complex:
    *others, last = map(x.axis, axes)
    pairs = _dfts(onnx, _dft(onnx, onnx.unsqueeze(x, x.rank), last, x.shape[last], half=onesided), others)
    count = product(x.shape[axis] for axis in axes)
    spectrum = _directed(as_complex(onnx, _normalized(onnx, pairs, count, normalization, forward)), forward)
    # Where the spectrum is real, the sign of a rounding error would decide between the angles pi and -pi.
    is_real = functools.reduce(onnx.And, [_is_own_mirror(onnx, spectrum.imag, axis, x.shape[axis]) for axis in axes])
    return Complex(spectrum.real, onnx.Where(is_real, 0, spectrum.imag))


@lowers("fft_c2r", complex=True)
def fft_c2r(
    onnx: Builder, x: Complex, *, axes: tuple[int, ...], normalization: str, forward: bool, last_dim_size: int
) -> Value:
    """The half of the spectrum that is left out adds as much to the real part as the half that is given."""
    *others, last = map(x.real.axis, axes)
    length = last_dim_size or 2 * (x.real.shape[last] - 1)
    half = _dfts(onnx, as_real(onnx, _directed(x, forward)), others)
    if half.shape[last] != length // 2 + 1:
        half = onnx.slice(half, last, 0, length // 2 + 1)
    weights = onnx.Where(_is_own_mirror(onnx, half, last, length), onnx.scalar(1, half.dtype), 2)
    signal = onnx.Gather(_dft(onnx, half * weights, last, length), 0, axis=-1)
    count = length * product(x.real.shape[axis] for axis in others)
    return _normalized(onnx, signal, count, normalization, forward)


@lowers("stft", complex=True)
def stft(
    onnx: Builder, x: Value, window: Value, *, n_fft: int, hop_length: int, normalized: bool, onesided: bool
) -> Complex:
    frames = frame(onnx, x, frame_length=n_fft, hop_length=hop_length, axis=-1) * onnx.unsqueeze(window, 1)
    normalization = "ortho" if normalized else "backward"
    return fft_r2c(onnx, frames, axes=(1,), normalization=normalization, forward=True, onesided=onesided)
