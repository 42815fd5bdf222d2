"""The steps that fused ops are made of."""

from __future__ import annotations

from collections.abc import Callable

from p2o.dialects.core.dtypes import FLOAT32, INT8
from p2o.passes.builder import Builder, Value
from p2o.passes.formulas.rounding import round_half_away
from p2o.passes.lowerings.math.random import dropout
from p2o.passes.lowerings.nn.activations import gelu, silu, swiglu
from p2o.passes.lowerings.nn.normalization import layer_normalized
from p2o.support.diagnostics import Refusal

_LARGEST_INT8 = 127


def _geglu(onnx: Builder, x: Value) -> Value:
    gate, y = onnx.split(x, -1, [x.shape[-1] // 2] * 2)
    return gelu(onnx, gate, approximate=False) * y


_ACTIVATIONS: dict[str, Callable[[Builder, Value], Value]] = {
    **dict.fromkeys(["", "none", "identity"], lambda onnx, x: x),
    **dict.fromkeys(["silu", "swish"], silu),
    "relu": lambda onnx, x: onnx.Relu(x),
    "gelu": lambda onnx, x: gelu(onnx, x, approximate=False),
    "fast_gelu": lambda onnx, x: gelu(onnx, x, approximate=True),
    "geglu": _geglu,
    "swiglu": lambda onnx, x: swiglu(onnx, x, None),
}


def activated(onnx: Builder, x: Value, name: str) -> Value:
    if name not in _ACTIVATIONS:
        raise Refusal(f"has the activation '{name}', which is none of {', '.join(filter(None, _ACTIVATIONS))}")
    return _ACTIVATIONS[name](onnx, x)


def plus(onnx: Builder, x: Value, addend: Value | None) -> Value:
    return x if addend is None else x + onnx.cast(addend, x.dtype)


def normalized(onnx: Builder, x: Value, scale: Value | None, bias: Value | None, epsilon: float) -> Value:
    """Layer normalisation of the last axis."""
    return layer_normalized(onnx, x, scale, bias, -1, epsilon)


def dropped(onnx: Builder, x: Value, rate: float, mode: str, *, is_test: bool, is_seeded: bool) -> Value:
    if is_seeded and rate and not is_test:
        onnx.inexact("drops out with a fixed seed, whose numbers only a GPU can repeat; call eval() before exporting")
    keeps_all = is_test or not rate
    return dropout(onnx, x, None, onnx.constant(rate), is_test=keeps_all, mode=mode, seed=0, fix_seed=False)[0]


def quantized(onnx: Builder, x: Value, scale: float, round_type: int, high: float, low: float) -> Value:
    """As int8, if the scale is positive. The round type 0 takes ties to the even number, and 1 away from zero."""
    if scale <= 0:
        return x
    if high > _LARGEST_INT8:
        raise Refusal("quantises to float8; export the model with int8, or without quantisation")
    scaled = onnx.cast(x, FLOAT32) * (high * scale)
    return onnx.cast(onnx.Clip(round_half_away(onnx, scaled) if round_type else onnx.Round(scaled), low, high), INT8)


def refuse_parallelism(ring_id: int) -> None:
    if ring_id != -1:
        raise Refusal("holds one device's part of a layer; export the model without tensor parallelism")
