"""What the ops that make an integer tensor show about its range: whether it is small, and whether it has a sign."""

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


def is_small(value: Value, limit: int = HALF_WORD, depth: int = _DEEPEST) -> bool:
    """Whether an integer tensor is seen to stay about within `limit`, so that float64 holds it and its sums."""
    if value.dtype is not INT64:
        return not value.dtype.is_float and value.dtype.bits <= 32
    if value.const is not None:
        return bool(((value.const <= limit) & (value.const >= -limit)).all())
    if None not in (value.elements or [None]):
        return all(abs(item) <= limit for item in value.elements or () if isinstance(item, int))
    if value.made_by(*_INDICES) or (limit >= HALF_WORD and _is_half(value)):
        return True
    node = value.made_by("Cast", *_KEEP_FIRST)
    sources = [node[0]] if node else node.operands if (node := value.made_by("Add", "Concat", "Range", "Sub")) else []
    return bool(sources and depth) and all(is_small(source, limit, depth - 1) for source in sources)


def may_be_negative(value: Value, depth: int = _DEEPEST) -> bool:
    if value.const is not None:
        return bool((value.const < 0).any())
    if value.dtype.is_bool or value.dtype.is_unsigned or value.made_by(*_INDICES) or _is_place_in_top_k(value):
        return False
    if node := value.made_by("Cast", "CastLike", *(name for name in _KEEP_FIRST if name != "Neg")):
        return not depth or may_be_negative(node[0], depth - 1)
    node = value.made_by("Add", "Concat", "Div", "Mul", "Range")
    return not node or not depth or any(may_be_negative(operand, depth - 1) for operand in node.operands)


def _is_place_in_top_k(value: Value) -> bool:
    node = value.made_by("TopK")
    return node is not None and value is not node.output


def _is_half(value: Value) -> bool:
    if high := value.made_by("Div"):
        return bool(high[1].item == HALF_WORD)
    low = value.made_by("Sub")
    scaled = low and low[1].made_by("Mul")
    high = scaled and scaled[0].made_by("Div")
    return bool(low and scaled and high and high[0] is low[0] and high[1].item == scaled[1].item == HALF_WORD)
