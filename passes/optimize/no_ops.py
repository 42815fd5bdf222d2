"""Removes ops that change nothing, and joins pairs that one op can do exactly.

Unless a rule says otherwise, it holds for any shape and values, NaN included, and what it removes can't fail.
"""

from __future__ import annotations

import math

import numpy as np

from p2o.dialects.core.dtypes import BFLOAT16, BOOL, FLOAT16, FLOAT32, FLOAT64, DType
from p2o.dialects.onnx import OnnxOp
from p2o.dialects.onnx.inference.movement import slice_steps
from p2o.dialects.onnx.inference.shapes import broadcast
from p2o.passes.builder import Builder, Node, Size, Value
from p2o.passes.optimize.failures import cannot_fail
from p2o.passes.optimize.reshapes import only_reshapes
from p2o.passes.rewriting.rule_set import RuleSet, either_order, is_all, only_use_of

RULES = RuleSet()

_EXACT_INTEGER_BITS = {BFLOAT16: 8, FLOAT16: 11, FLOAT32: 24, FLOAT64: 53}


def _keeps_shape(node: Node, value: Value) -> bool:
    return value.dims is not None and value.dims == node.output.dims and value.dtype is node.output.dtype


@RULES.on("Identity")
def identity(onnx: Builder, node: Node) -> Value:
    """Identity(x) -> x"""
    return node[0]


@RULES.on("Dropout")
def dropout(onnx: Builder, node: Node) -> Value | None:
    """Dropout(x) -> x, outside training and if nothing uses the mask"""
    is_off = node.optional(2) is None or is_all(node[2], False)
    return node[0] if is_off and not any(mask.is_used for mask in node.outputs[1:]) else None


@RULES.on("Expand", "Flatten", "Reshape", "Squeeze", "Tile", "Unsqueeze")
def same_shape(onnx: Builder, node: Node) -> Value | None:
    """Reshape(x, the shape of x) -> x, and the like, unless sizes from the data could make the op fail"""
    return node[0] if _keeps_shape(node, node[0]) and (cannot_fail(node) or only_reshapes(node)) else None


@RULES.on("Slice")
def whole_slice(onnx: Builder, node: Node) -> Value | None:
    """x[:] -> x, if the shape stays the same and each step is 1"""
    cuts = slice_steps(node) if _keeps_shape(node, node[0]) else None
    return node[0] if cuts is not None and all(step == 1 for *_, step in cuts) else None


@RULES.on("Gather")
def whole_gather(onnx: Builder, node: Node) -> Value | None:
    """Gather(x, [0, 1, ..., n - 1]) -> x, along an axis that is known to have the size n"""
    indices = node[1].ints if _keeps_shape(node, node[0]) else None
    return node[0] if indices is not None and indices == tuple(range(len(indices))) else None


@RULES.on("Pad")
def no_padding(onnx: Builder, node: Node) -> Value | None:
    """Pad(x, zeros) -> x"""
    return node[0] if is_all(node[1], 0) else None


@RULES.on("Split")
def one_part(onnx: Builder, node: Node) -> Value | None:
    """Split(x) into one part -> x, if that part is known to be all of x"""
    return node[0] if len(node.outputs) == 1 and _keeps_shape(node, node[0]) else None


@RULES.on("Max", "Mean", "Min", "Sum")
def one_operand(onnx: Builder, node: Node) -> Value | None:
    """Sum(x) -> x, and likewise Max, Mean and Min"""
    return node[0] if len(node.inputs) == 1 else None


def _is_inner_concat(node: Node) -> bool:
    """Whether its one user is a Concat along the same axis."""
    user = node.op.results[0].get_user_of_unique_use()
    if not isinstance(user, OnnxOp) or user.short_name != "Concat" or user.parent is not node.op.parent:
        return False
    return node.output.axis(user.attrs()["axis"]) == node.output.axis(node.attrs["axis"])


@RULES.on("Concat")
def concat(onnx: Builder, node: Node) -> Value | None:
    """Concat(Concat(a, b), empty, c) -> Concat(a, b, c), along one axis, and Concat(x) -> x

    A chain is joined all at once, at its end. Link by link would take quadratic time.
    """
    if len(node.inputs) > 1 and _is_inner_concat(node):
        return None
    axis, parts, pending = node.output.axis(node.attrs["axis"]), list[Value](), node.operands[::-1]
    while pending:
        part = pending.pop()
        if (inner := part.made_by("Concat")) and _is_inner_concat(inner):
            pending += reversed(inner.operands)
        elif part.dims is None or part.dims[axis] != 0:
            parts.append(part)
    is_new = len(parts) == 1 or parts != node.operands
    return onnx.concat(parts, axis) if parts and is_new else None


_NEUTRAL = {"Add": 0, "Mul": 1, "And": True, "Or": False, "Xor": False, "Sub": 0, "Div": 1, "Pow": 1}


@RULES.on(*_NEUTRAL)
def neutral_operand(onnx: Builder, node: Node) -> Value | None:
    """x + 0 -> x, x * 1 -> x and the like, if the constant doesn't broadcast x

    The one difference is that -0.0 + 0 is 0.0, which equals -0.0.
    """
    for x, other in [(node[0], node[1])] if node.name in ("Sub", "Div", "Pow") else either_order(node):
        if other.tensor is not None and _keeps_shape(node, x) and is_all(other, _NEUTRAL[node.name]):
            return x
    return None


@RULES.on("Mul")
def scale_twice(onnx: Builder, node: Node) -> Value | None:
    """(x * a) * b -> x * (a * b), where that rounds the same: on integers, or with a power of two

    The factors must be moderate, so that their product neither overflows nor vanishes.
    """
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
    """y + x * -1 -> y - x, and y + Neg(x) -> y - x. Paddle saves `1 - x` in the first form."""
    for term, other in either_order(node):
        inner = only_use_of(term, "Mul", "Neg")
        if inner and (inner.name == "Neg" or (inner[1].item == -1 and _keeps_shape(inner, inner[0]))):
            return other - inner[0]
    return None


@RULES.on("Clip")
def clip_twice(onnx: Builder, node: Node) -> Value | None:
    """Clip(Clip(x, a, b), c, d) -> Clip(x, max(a, c), min(b, d)), for constant ranges that overlap"""
    inner = node[0].made_by("Clip")
    bounds = [bound.item for clip in (inner, node) if clip for bound in clip.operands[1:]]
    if not inner or len(bounds) != 4 or None in bounds or any(map(math.isnan, bounds)):
        return None
    low, high = max(bounds[::2]), min(bounds[1::2])
    return onnx.Clip(inner[0], low, high) if low <= high else None


@RULES.on("Neg", "Not")
def twice_negated(onnx: Builder, node: Node) -> Value | None:
    """Neg(Neg(x)) -> x, and Not(Not(x)) -> x"""
    inner = node[0].made_by(node.name)
    return inner[0] if inner else None


@RULES.on("Relu")
def twice_rectified(onnx: Builder, node: Node) -> Value | None:
    """Relu(Relu(x)) -> Relu(x)"""
    return node[0] if node[0].made_by("Relu") else None


@RULES.on("Where")
def known_choice(onnx: Builder, node: Node) -> Value | None:
    """Where(true, a, b) -> a, and Where(false, a, b) -> b, if the others are known to fit its shape"""
    for choice, value in ((True, node[1]), (False, node[2])):
        if is_all(node[0], choice) and _keeps_shape(node, value) and cannot_fail(node):
            return value
    return None


@RULES.on("Where")
def negated_choice(onnx: Builder, node: Node) -> Value | None:
    """Where(Not(c), a, b) -> Where(c, b, a)"""
    negation = only_use_of(node[0], "Not")
    return onnx.Where(negation[0], node[2], node[1]) if negation else None


def _unexpanded(onnx: Builder, value: Value) -> Value:
    if filling := value.made_by("ConstantOfShape"):
        return onnx.scalar(onnx.ConstantOfShape([1], **filling.attrs))
    return expansion[0] if (expansion := value.made_by("Expand")) else value


@RULES.on("Add", "And", "Div", "Equal", "Greater", "Less", "Mul", "Or", "Sub", "Where")
def needless_expansion(onnx: Builder, node: Node) -> Value | None:
    """Expand(x, shape) + y -> x + y, if y is known to have each size that the Expand adds

    An Expand that could fail stays. So does an integer divisor's, since an empty one can't be zero.
    """
    for index, operand in enumerate(node.operands):
        expansion = operand.made_by("Expand", "ConstantOfShape")
        if expansion and cannot_fail(expansion) and not (node.name == "Div" and operand.dtype.is_integer):
            operands = [*node.operands[:index], _unexpanded(onnx, operand), *node.operands[index + 1 :]]
            shape = broadcast(*(value.shape for value in operands))
            # A dynamic size that meets a fixed one is checked against it.
            sizes = zip(reversed(operand.shape), reversed(shape))
            is_checked = any(isinstance(own, Size) and isinstance(other, int) for own, other in sizes)
            if shape == node.output.shape and not is_checked:
                return onnx.emit(node.name, *operands)[0]
    return None


@RULES.on("Add", "Cast", "Mul", "Sub")
def expand_last(onnx: Builder, node: Node) -> Value | None:
    """Expand(a, shape) + b -> Expand(a + b, shape), for constants a and b, which then fold"""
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
    """CastLike(x, y) -> Cast(x, the element type of y)"""
    return onnx.Cast(node[0], to=node[1].dtype, **node.attrs)


@RULES.on("Cast")
def same_type(onnx: Builder, node: Node) -> Value | None:
    """Cast(x, the element type of x) -> x"""
    return node[0] if node[0].dtype is node.output.dtype else None


@RULES.on("Cast")
def cast_twice(onnx: Builder, node: Node) -> Value | None:
    """Cast(Cast(x, wide), to) -> Cast(x, to), if `wide` holds every value of x

    An integer that is out of range wraps, and a float doesn't, so x must be of the same kind or come back as it was.
    """
    inner, wide, to = node[0].made_by("Cast"), node[0].dtype, node.output.dtype
    if not inner or not holds(wide, inner[0].dtype) or not to.is_computable:
        return None
    return onnx.cast(inner[0], to) if inner[0].dtype is to or inner[0].dtype.is_float == wide.is_float else None


@RULES.on("ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum")
def nothing_to_reduce(onnx: Builder, node: Node) -> Value | None:
    """ReduceSum(x, keepdims=1) -> x, and the like, over axes that are known to have the size 1"""
    return node[0] if _keeps_shape(node, node[0]) else None
