"""Weights that `paddle.nn.quant.weight_quantize` has packed into 8 or 4 bits, in the order that a GPU reads them."""

from __future__ import annotations

from p2o.dialects.core.dtypes import UINT8
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import lowers
from p2o.support.diagnostics import Refusal

_BITS = {"int8": 8, "int4": 4}
_ROW_MAJOR_ARCH = 70
_TILED_ARCHS = (75, 80, 86, 89, 90)
_TILE_ROWS = 64


def _unpack(onnx: Builder, packed: Value, bits: int, arch: int) -> Value:
    """The levels, plus half their range, as a uint8 matrix with a row for each input."""
    columns, rows = int(packed.shape[0]) * 8 // bits, int(packed.shape[1])
    levels = onnx.cast(packed, UINT8)
    if bits == 4:
        levels = onnx.stack([onnx.Mod(levels, 16), levels / 16], 2)
    # A word of 32 bits has the first items of its pairs, and then the second ones.
    pairs = 16 // bits
    if arch == _ROW_MAJOR_ARCH:
        return onnx.reshape(onnx.transpose(onnx.reshape(levels, [-1, 2, pairs]), [0, 2, 1]), [rows, columns])
    if arch not in _TILED_ARCHS or rows % _TILE_ROWS:
        raise Refusal(f"has {rows} inputs packed for arch {arch}; use a multiple of 64 and an arch from 70 to 90")
    # Neighbouring columns take turns, a tile each. In a tile, consecutive pairs of rows are dealt out to four words.
    tiles = onnx.reshape(levels, [columns // pairs, rows // _TILE_ROWS, pairs, 8 // pairs, 4, 2, pairs])
    return onnx.reshape(onnx.transpose(tiles, [1, 3, 6, 4, 5, 0, 2]), [rows, columns])


def _dequantize(onnx: Builder, packed: Value, scale: Value, type_name: str, arch: int, group_size: int) -> Value:
    if (bits := _BITS.get(type_name)) is None:
        raise Refusal(f"has weights of the kind '{type_name}', which is neither int8 nor int4")
    levels = onnx.cast(_unpack(onnx, packed, bits, arch), scale.dtype) - (1 << bits - 1)
    if group_size > 0:
        scale = onnx.Gather(scale, onnx.arange(levels.shape[0]) / group_size, axis=0)
    return levels * scale


@lowers("weight_dequantize", limits="a weight of fixed shape, packed for arch 75 to 90")
def weight_dequantize(onnx: Builder, x: Value, scale: Value, *, algo: str, group_size: int) -> Value:
    return _dequantize(onnx, x, scale, algo.removeprefix("weight_only_"), _TILED_ARCHS[0], group_size)


@lowers("weight_only_linear", limits="a weight of fixed shape, packed for arch 70 to 90")
def weight_only_linear(
    onnx: Builder,
    x: Value,
    weight: Value,
    bias: Value | None,
    scale: Value,
    *,
    weight_dtype: str,
    arch: int,
    group_size: int,
) -> Value:
    y = x @ _dequantize(onnx, weight, onnx.cast(scale, x.dtype), weight_dtype, arch, group_size)
    return y if bias is None else y + onnx.cast(bias, x.dtype)
