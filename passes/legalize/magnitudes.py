"""Tells the int64 values that are sizes, indices or counts from those that may need all their bits."""

from __future__ import annotations

from p2o.dialects.core.dtypes import INT64
from p2o.passes.builder import Value

HALF_WORD = 1 << 32
_DEEPEST = 6
_INDICES = ("ArgMax", "ArgMin", "NonMaxSuppression", "NonZero", "SequenceLength", "Shape", "Size")
_KEEP_FIRST = """Abs Compress Expand Flatten Gather GatherElements GatherND Identity Neg Reshape Slice Split Squeeze
    SqueezeV11 Tile Transpose Unsqueeze UnsqueezeV11""".split()  # noqa: SIM905


def halves(x: Value) -> tuple[Value, Value]:
    """Two small values for which `high * HALF_WORD + low` is `x`."""
    high = x / HALF_WORD
    return high, x - high * HALF_WORD


def is_small(value: Value, depth: int = _DEEPEST) -> bool:
    """Whether an integer tensor is seen to need only about 32 bits, so that float64 holds it and its sums."""
    if value.dtype is not INT64:
        return not value.dtype.is_float and value.dtype.bits <= 32
    if value.const is not None:
        return bool(((value.const <= HALF_WORD) & (value.const >= -HALF_WORD)).all())
    if None not in (value.elements or [None]):
        return all(abs(item) <= HALF_WORD for item in value.elements or () if isinstance(item, int))
    if value.made_by(*_INDICES) or _is_half(value):
        return True
    node = value.made_by("Cast", *_KEEP_FIRST)
    sources = [node[0]] if node else node.operands if (node := value.made_by("Add", "Concat", "Range", "Sub")) else []
    return bool(sources and depth) and all(is_small(source, depth - 1) for source in sources)


def _is_half(value: Value) -> bool:
    if high := value.made_by("Div"):
        return bool(high[1].item == HALF_WORD)
    low = value.made_by("Sub")
    scaled = low and low[1].made_by("Mul")
    high = scaled and scaled[0].made_by("Div")
    return bool(low and scaled and high and high[0] is low[0] and high[1].item == scaled[1].item == HALF_WORD)
