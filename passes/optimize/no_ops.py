"""Removes ops that change nothing, and joins pairs that one op can do exactly."""

from __future__ import annotations

import math

import numpy as np

from p2o.dialects.core.dtypes import BFLOAT16, BOOL, FLOAT16, FLOAT32, FLOAT64, DType
from p2o.dialects.onnx.inference.movement import slice_steps
from p2o.dialects.onnx.inference.shapes import broadcast
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.rewriting.rule_set import RuleSet, either_order, is_all, only_use_of

RULES = RuleSet()

_EXACT_INTEGER_BITS = {BFLOAT16: 8, FLOAT16: 11, FLOAT32: 24, FLOAT64: 53}


def _keeps_shape(node: Node, value: Value) -> bool:
    return value.dims is not None and value.dims == node.output.dims and value.dtype is node.output.dtype


@RULES.on("Identity")
def identity(onnx: Builder, node: Node) -> Value:
    return node[0]


@RULES.on("Dropout")
def dropout(onnx: Builder, node: Node) -> Value | None:
    is_off = node.optional(2) is None or is_all(node[2], False)
    return node[0] if is_off and not any(mask.is_used for mask in node.outputs[1:]) else None


@RULES.on("Expand", "Flatten", "Reshape", "Squeeze", "Tile", "Unsqueeze")
def same_shape(onnx: Builder, node: Node) -> Value | None:
    return node[0] if _keeps_shape(node, node[0]) else None


@RULES.on("Slice")
def whole_slice(onnx: Builder, node: Node) -> Value | None:
    cuts = slice_steps(node) if _keeps_shape(node, node[0]) else None
    return node[0] if cuts is not None and all(step == 1 for *_, step in cuts) else None


@RULES.on("Gather")
def whole_gather(onnx: Builder, node: Node) -> Value | None:
    indices = node[1].ints if _keeps_shape(node, node[0]) else None
    return node[0] if indices is not None and indices == tuple(range(len(indices))) else None


@RULES.on("Pad")
def no_padding(onnx: Builder, node: Node) -> Value | None:
    return node[0] if is_all(node[1], 0) else None


@RULES.on("Split")
def one_part(onnx: Builder, node: Node) -> Value | None:
    return node[0] if len(node.outputs) == 1 else None


@RULES.on("Max", "Mean", "Min", "Sum")
def one_operand(onnx: Builder, node: Node) -> Value | None:
    return node[0] if len(node.inputs) == 1 else None


@RULES.on("Concat")
def concat(onnx: Builder, node: Node) -> Value | None:
    """Drops empty parts, and takes in the parts of a concatenation along the same axis."""
    axis, parts = node.output.axis(node.attrs["axis"]), list[Value]()
    for part in node.operands:
        if (inner := only_use_of(part, "Concat")) and part.axis(inner.attrs["axis"]) == axis:
            parts += inner.operands
        elif part.shape[axis] != 0:
            parts.append(part)
    unchanged = len(parts) == len(node.inputs) > 1 and all(new is old for new, old in zip(parts, node.inputs))
    return None if unchanged or not parts else onnx.concat(parts, axis)


_NEUTRAL = {"Add": 0, "Mul": 1, "And": True, "Or": False, "Xor": False, "Sub": 0, "Div": 1, "Pow": 1}


@RULES.on(*_NEUTRAL)
def neutral_operand(onnx: Builder, node: Node) -> Value | None:
    for x, other in [(node[0], node[1])] if node.name in ("Sub", "Div", "Pow") else either_order(node):
        if other.tensor is not None and _keeps_shape(node, x) and is_all(other, _NEUTRAL[node.name]):
            return x
    return None


@RULES.on("Mul")
def scale_twice(onnx: Builder, node: Node) -> Value | None:
    """Only where that rounds the same: on integers, or with a power of two."""
    inner = only_use_of(node[0], "Mul")
    if inner is None or None in (factors := (inner[1].item, node[1].item)):
        return None
    if node.output.dtype.is_float:
        moderate = all(2**-20 < abs(factor) < 2**20 for factor in factors) and node.output.dtype.bits >= 32
        if not moderate or not any(abs(math.frexp(factor)[0]) == 0.5 for factor in factors):
            return None
    return inner[0] * (inner[1] * node[1])


@RULES.on("Add")
def negated_term(onnx: Builder, node: Node) -> Value | None:
    """Paddle saves `1 - x` as `x * -1 + 1`."""
    for term, other in either_order(node):
        inner = only_use_of(term, "Mul", "Neg")
        if inner and (inner.name == "Neg" or (inner[1].item == -1 and _keeps_shape(inner, inner[0]))):
            return other - inner[0]
    return None


@RULES.on("Clip")
def clip_twice(onnx: Builder, node: Node) -> Value | None:
    inner = node[0].made_by("Clip")
    bounds = [bound.item for clip in (inner, node) if clip for bound in clip.operands[1:]]
    if not inner or len(bounds) != 4 or None in bounds or any(map(math.isnan, bounds)):
        return None
    low, high = max(bounds[::2]), min(bounds[1::2])
    return onnx.Clip(inner[0], low, high) if low <= high else None


@RULES.on("Neg", "Not")
def twice_negated(onnx: Builder, node: Node) -> Value | None:
    inner = node[0].made_by(node.name)
    return inner[0] if inner else None


@RULES.on("Relu")
def twice_rectified(onnx: Builder, node: Node) -> Value | None:
    return node[0] if node[0].made_by("Relu") else None


@RULES.on("Where")
def where(onnx: Builder, node: Node) -> Value | None:
    for choice, value in ((True, node[1]), (False, node[2])):
        if is_all(node[0], choice) and _keeps_shape(node, value):
            return value
    negation = only_use_of(node[0], "Not")
    return onnx.Where(negation[0], node[2], node[1]) if negation else None


def _unexpanded(onnx: Builder, value: Value) -> Value:
    if filling := value.made_by("ConstantOfShape"):
        return onnx.scalar(onnx.ConstantOfShape([1], **filling.attrs))
    return expansion[0] if (expansion := value.made_by("Expand")) else value


@RULES.on("Add", "And", "Div", "Equal", "Greater", "Less", "Mul", "Or", "Sub", "Where")
def needless_expansion(onnx: Builder, node: Node) -> Value | None:
    """An operand need not be expanded to a shape that the op would broadcast it to."""
    for index, operand in enumerate(node.operands):
        if (small := _unexpanded(onnx, operand)) is not operand:
            operands = [*node.operands[:index], small, *node.operands[index + 1 :]]
            if broadcast(*(value.shape for value in operands)) == node.output.shape:
                return onnx.emit(node.name, *operands)[0]
    return None


@RULES.on("Add", "Cast", "Mul", "Sub")
def expand_last(onnx: Builder, node: Node) -> Value | None:
    """Arithmetic on a constant that is expanded to a dynamic shape folds once the expansion comes after it."""
    variables = [value for value in node.operands if value.tensor is None]
    maker = variables[0].made_by("Expand", "ConstantOfShape") if len(variables) == 1 else None
    if not maker:
        return None
    small = onnx.emit(node.name, *(_unexpanded(onnx, v) for v in node.operands), **node.attrs)[0]
    return None if small.tensor is None else onnx.Expand(small, maker.operands[-1])


def holds(wide: DType, narrow: DType) -> bool:
    """Whether every value of `narrow` is one of `wide`."""
    if not (wide.is_computable and narrow.is_computable) or not (wide.is_float or wide.is_integer):
        return wide is narrow
    if narrow is BOOL:
        return True
    if wide.is_float:
        return (
            wide.bits > narrow.bits
            if narrow.is_float
            else narrow.is_integer and narrow.bits <= _EXACT_INTEGER_BITS[wide]
        )
    return narrow.is_integer and bool(np.can_cast(narrow.numpy, wide.numpy))


@RULES.on("CastLike")
def cast_like(onnx: Builder, node: Node) -> Value:
    return onnx.Cast(node[0], to=node[1].dtype, **node.attrs)


@RULES.on("Cast")
def cast(onnx: Builder, node: Node) -> Value | None:
    x, to = node[0], node.output.dtype
    if x.dtype is to:
        return x
    inner = x.made_by("Cast")
    if (
        inner
        and holds(x.dtype, inner[0].dtype)
        and (inner[0].dtype is to or inner[0].dtype.is_float == x.dtype.is_float)
    ):
        return onnx.cast(inner[0], to) if to.is_computable else None
    return None


@RULES.on("ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum")
def nothing_to_reduce(onnx: Builder, node: Node) -> Value | None:
    return node[0] if _keeps_shape(node, node[0]) else None
