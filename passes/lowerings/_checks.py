"""What can be proved of a tensor's elements, and conditions for guards, which are `True` where they are proved."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from p2o.dialects.core.dtypes import BOOL
from p2o.dialects.onnx.inference.sizes import never_negative, product
from p2o.dialects.weights import to_tensor
from p2o.dialects.weights.evaluation import load
from p2o.passes.builder import Builder, Dim, Value

_MOVES = ("Compress", "Expand", "Flatten", "Gather", "GatherElements", "GatherND", "Reshape", "Slice", "Squeeze")
_MOVES_AND_CASTS = (*_MOVES, "Tile", "Transpose", "Unsqueeze", "Cast")
_COUNTS = ("NonZero", "SequenceLength", "Shape", "Size")
_SIGN_KEEPING = {
    **dict.fromkeys(["Add", "Concat", "Div", "Mod", "Mul", "Where"], slice(None)),
    **dict.fromkeys(["CumSum", "ReduceSum"], slice(1)),
    **dict.fromkeys(["Range", "ScatterElements"], slice(None, None, 2)),
}
"""By op, the operands that must not be negative for its result not to be."""
_DEEPEST = 8


def _origin(x: Value) -> Value:
    """The tensor whose elements `x` holds, after moves and after casts that keep every number."""
    while node := x.made_by(*_MOVES_AND_CASTS):
        if node.name == "Cast" and node[0].dtype is not BOOL and x.dtype.bits < 32:
            break
        x = node[0]
    return x


def _index_limit(x: Value) -> Dim | None:
    """If `x` holds indices into an axis, or truth values, the number that they stay below."""
    x = _origin(x)
    if x.dtype is BOOL:
        return 2
    if x in x.builder.index_limits:
        return x.builder.index_limits[x]
    node = x.made_by("ArgMax", "ArgMin", "TopK")
    if node is None or x is not node.outputs[-1] or node[0].dims is None:
        return None
    return node[0].shape[int(node.attrs["axis"])]


def is_never_negative(onnx: Builder, x: Value, depth: int = _DEEPEST) -> bool:
    if all(item is not None and never_negative(item) for item in x.elements or [None]):
        return True
    x = _origin(x)
    if x.const is not None:
        return bool((x.const >= 0).all())
    if x.dtype.is_unsigned or x in onnx.counters or _index_limit(x) is not None:
        return True
    if x.made_by(*_COUNTS, "Abs", "Exp", "Relu", "Sigmoid", "Softmax"):
        return True
    node = x.made_by(*_SIGN_KEEPING)
    if node is None or not depth:
        return False
    return all(is_never_negative(onnx, term, depth - 1) for term in node.operands[_SIGN_KEEPING[node.name]])


def is_zero(x: Value) -> bool:
    x = _origin(x)
    if node := x.made_by("ConstantOfShape"):
        fill = to_tensor(node.attrs["value"]) if "value" in node.attrs else None
        return fill is None or not load(fill).any()
    return x.const is not None and not x.const.any()


def may_hold_nan(x: Value) -> bool:
    """A target that has no op to tell NaN apart with is promised only finite data."""
    if not x.builder.target.has("Where"):
        return False
    origin = _origin(x)
    return x.dtype.is_float and origin.dtype.is_float and (origin.const is None or bool(np.isnan(origin.const).any()))


def not_negative(onnx: Builder, x: Value) -> Value | bool:
    return is_never_negative(onnx, x) or x >= 0


def is_index(onnx: Builder, x: Value, count: Dim | Value) -> Value | bool:
    """Whether 0 <= x < count."""
    limit = _index_limit(x)
    if limit is not None and not isinstance(count, Value) and never_negative(count - limit):
        return True
    is_below = x < onnx.scalar(count, x.dtype)
    return is_below if is_never_negative(onnx, x) else is_below & (x >= 0)


def is_probability(x: Value) -> Value | bool:
    return _origin(x).made_by("HardSigmoid", "Sigmoid", "Softmax") is not None or (x >= 0) & (x <= 1)


def at_least(onnx: Builder, size: Dim | Value, least: Dim | Value) -> Value | bool:
    if not isinstance(size, Value) and not isinstance(least, Value):
        if isinstance(spare := size - least, int):
            return spare >= 0
        if never_negative(spare) or onnx.is_positive(spare + 1):
            return True
    return onnx.vector([size]) >= onnx.vector([least])


def has_elements(onnx: Builder, sizes: Iterable[Dim]) -> Value | bool:
    """Whether none of the sizes is zero."""
    return at_least(onnx, product(size for size in sizes if not onnx.is_positive(size)), 1)
