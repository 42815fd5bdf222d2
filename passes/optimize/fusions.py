"""Recognises the ops that runtimes have fast kernels for, where a model spells them out."""

from __future__ import annotations

import math

from p2o.dialects.core.dtypes import FLOAT32
from p2o.dialects.onnx.inference.shapes import broadcast
from p2o.dialects.onnx.inference.sizes import Size
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.optimize.transposes import permutation
from p2o.passes.rewriting.rule_set import RuleSet, either_order, follows_convolution, may_reassociate, only_use_of

# Legalization spells these out again for older opsets, in the forms that ONNX Runtime fuses.
_ALWAYS = RuleSet()
_FROM_OPSET_23 = RuleSet()


def rule_sets(opset: int) -> list[RuleSet]:
    return [_ALWAYS, _FROM_OPSET_23] if opset >= 23 else [_ALWAYS]


def _is_near(number: float | None, wanted: float) -> bool:
    return number is not None and math.isclose(number, wanted, rel_tol=1e-6)


def _number(value: Value, beside: Value) -> float | None:
    """A constant of one element that doesn't raise the rank of what it is combined with."""
    return value.item if value.tensor is not None and value.rank <= beside.rank else None


def _without(value: Value, op: str, number: float) -> Value | None:
    """`x`, if `value` is `x + number` or `x * number`."""
    if op == "Mul":
        factors, scale = _product(value)
        return factors[0] if len(factors) == 1 and _is_near(scale, number) else None
    node = only_use_of(value, op)
    return next((x for x, c in either_order(node) if _is_near(_number(c, x), number)), None) if node else None


def _product(value: Value, *, is_root: bool = False, depth: int = 3) -> tuple[list[Value], float]:
    """The variable factors of a product, and the product of its numbers."""
    node = value.made_by("Mul", "Div") if depth and (is_root or value.has_one_use) else None
    if node is None:
        return [value], 1.0
    for x, other in [(node[0], node[1])] if node.name == "Div" else either_order(node):
        if number := _number(other, x):
            factors, scale = _product(x, depth=depth - 1)
            return factors, scale / number if node.name == "Div" else scale * number
    if node.name == "Div":
        return [value], 1.0
    (first, a), (second, b) = (_product(operand, depth=depth - 1) for operand in node.operands)
    return first + second, a * b


@_ALWAYS.on("Add")
def gemm(onnx: Builder, node: Node) -> Value | None:
    for product, bias in either_order(node):
        matmul = only_use_of(product, "MatMul")
        is_matrix = matmul and matmul[0].rank == matmul[1].rank == 2 and product.dtype.is_float
        if matmul and is_matrix and bias.tensor is not None and node.output.dims == product.dims:
            return onnx.Gemm(matmul[0], matmul[1], bias)
    return None


@_ALWAYS.on("Gemm")
def transposed_gemm_operand(onnx: Builder, node: Node) -> Value | None:
    for index, flag in enumerate(("transA", "transB")):
        if (inner := node[index].made_by("Transpose")) and permutation(inner) == (1, 0):
            operands = [*node.inputs[:index], inner[0], *node.inputs[index + 1 :]]
            return onnx.Gemm(*operands, **node.attrs | {flag: 1 - node.attrs[flag]})
    return None


@_ALWAYS.on("Mul", "Div")
def gated_activation(onnx: Builder, node: Node) -> Value | None:
    """HardSwish and both forms of Gelu are `x * gate(x) * number`."""
    if not may_reassociate(node.output):
        return None
    factors, scale = _product(node.output, is_root=True)
    for x, gate in (factors, factors[::-1]) if len(factors) == 2 else ():
        if hard := only_use_of(gate, "HardSigmoid"):
            if hard[0] is x and scale == 1 and _is_near(hard.attrs["alpha"], 1 / 6) and hard.attrs["beta"] == 0.5:
                return onnx.HardSwish(x)
        elif clip := only_use_of(gate, "Clip"):
            bounds = [bound.item for bound in clip.operands[1:]]
            if bounds == [0, 6] and _is_near(scale, 1 / 6) and _without(clip[0], "Add", 3) is x:
                return onnx.HardSwish(x)
        elif _is_near(scale, 0.5) and (curve := _without(gate, "Add", 1)) is not None:
            if (erf := only_use_of(curve, "Erf")) and _without(erf[0], "Mul", math.sqrt(0.5)) is x:
                return onnx.Gelu(x)
            if (tanh := only_use_of(curve, "Tanh")) and _is_gelu_cubic(tanh[0], x):
                return onnx.Gelu(x, approximate="tanh")
    return None


def _is_power(value: Value, x: Value, exponent: int, scale: float = 1) -> bool:
    factors, number = _product(value)
    if len(factors) == 1 and (power := factors[0].made_by("Pow")) and power[1].item == exponent:
        factors = [power[0]] * exponent
    return _is_near(number, scale) and len(factors) == exponent and all(factor is x for factor in factors)


def _is_gelu_cubic(value: Value, x: Value) -> bool:
    total = _without(value, "Mul", math.sqrt(2 / math.pi))
    addition = None if total is None else only_use_of(total, "Add")
    return bool(addition and any(a is x and _is_power(b, x, 3, 0.044715) for a, b in either_order(addition)))


@_ALWAYS.on("ReduceMean", when="blocked_layout")
def global_pool(onnx: Builder, node: Node) -> Value | None:
    """Runtimes keep a pool in the memory layout of the convolutions around it."""
    x, axes = node[0], None if node.optional(1) is None else node[1].ints
    if x.dtype is not FLOAT32 or x.rank != 4 or not node.attrs["keepdims"] or not follows_convolution(x):
        return None
    return onnx.GlobalAveragePool(x) if axes and set(map(x.axis, axes)) == {2, 3} else None


@_ALWAYS.on("Add")
def gated_residual(onnx: Builder, node: Node) -> Value | None:
    """`x + x * gate` passes over `x` once as `x * (gate + 1)`, where the gate has one value for each channel."""
    for x, product in either_order(node):
        if may_reassociate(x) and (multiplication := only_use_of(product, "Mul")):
            for same, gate in either_order(multiplication):
                if same is x and gate.made_by("HardSigmoid", "Sigmoid") and gate.shape[2:] == (1, 1) != x.shape[2:]:
                    return x * (gate + 1)
    return None


def _mean_of(value: Value) -> Value | None:
    """`x`, if `value` is its mean over the last axis."""
    node = value.made_by("ReduceMean")
    is_last = (
        node and node.attrs["keepdims"] and node.optional(1) is not None and node[1].ints in ((-1,), (value.rank - 1,))
    )
    return node[0] if node and is_last else None


def _over_root_mean_square(node: Node) -> tuple[Value, float] | None:
    """`x` and epsilon, if the node is `x / sqrt(mean(x * x) + epsilon)` over the last axis."""
    for x, other in [(node[0], node[1])] if node.name == "Div" else either_order(node):
        if node.name == "Mul":
            if not (inverse := only_use_of(other, "Reciprocal")):
                continue
            other = inverse[0]
        root = only_use_of(other, "Sqrt")
        addition = root and only_use_of(root[0], "Add")
        for mean, epsilon in either_order(addition) if addition else ():
            squares = _mean_of(mean)
            is_static = x.dtype is FLOAT32 and x.rank and not isinstance(x.shape[-1], Size)
            if squares is not None and is_static and _number(epsilon, mean) and _is_power(squares, x, 2):
                return x, epsilon.item
    return None


@_ALWAYS.on("Div", "Mul")
def layer_norm(onnx: Builder, node: Node) -> Value | None:
    centred, epsilon = _over_root_mean_square(node) or (None, None)
    difference = None if centred is None else centred.made_by("Sub")
    if not difference or _mean_of(difference[1]) is not difference[0]:
        return None
    x = difference[0]
    return onnx.LayerNormalization(x, onnx.full(x.shape[-1:], 1, x.dtype), epsilon=epsilon)


@_FROM_OPSET_23.on("Div", "Mul")
def rms_norm(onnx: Builder, node: Node) -> Value | None:
    x, epsilon = _over_root_mean_square(node) or (None, None)
    return None if x is None else onnx.RMSNormalization(x, onnx.full(x.shape[-1:], 1, x.dtype), epsilon=epsilon)


@_ALWAYS.on("Add", "Mul")
def gain_and_bias_of_norm(onnx: Builder, node: Node) -> Value | None:
    for normal, weight in either_order(node):
        norm = only_use_of(normal, "LayerNormalization", "RMSNormalization")
        if not norm or len(norm.outputs) > 1 or norm.optional(2) is not None or not may_reassociate(normal):
            continue
        if weight.tensor is not None and norm[1].tensor is not None and weight.shape == norm[1].shape:
            if node.name == "Mul":
                return onnx.emit(norm.name, norm[0], weight * norm[1], **norm.attrs)[0]
            return onnx.LayerNormalization(norm[0], norm[1], weight, **norm.attrs) if norm.name[0] == "L" else None
    return None


@_FROM_OPSET_23.on("MatMul")
def attention(onnx: Builder, node: Node) -> Value | None:
    """`softmax(q @ k.T * scale + mask) @ v`, on tensors of batch, head, position and feature."""
    softmax, values = only_use_of(node[0], "Softmax"), node[1]
    if not softmax or values.dtype is not FLOAT32 or values.rank != 4 or softmax.attrs["axis"] not in (-1, 3):
        return None
    masking = only_use_of(softmax[0], "Add")
    for scores, mask in either_order(masking) if masking else [(softmax[0], None)]:
        (scores, *others), scale = _product(scores)
        if others or not (product := only_use_of(scores, "MatMul")) or not product[1].made_by("Transpose"):
            continue
        (queries, *others), query_scale = _product(product[0])
        if others:
            queries, query_scale = product[0], 1.0
        if not queries.shape[:-2] == product[1].shape[:-2] == values.shape[:2] or scale * query_scale <= 0:
            continue
        # Attention gives zeros where a whole row is masked, and softmax does not.
        if mask is not None and not _never_masks_a_row(mask, scores):
            continue
        keys = onnx.Transpose(product[1], perm=[0, 1, 3, 2])
        return onnx.Attention(queries, keys, values, mask, scale=scale * query_scale)
    return None


def _never_masks_a_row(mask: Value, scores: Value) -> bool:
    fits = (
        mask.rank >= 2 and mask.shape[-2:] == scores.shape[-2:] and broadcast(mask.shape, scores.shape) == scores.shape
    )
    return fits and mask.const is not None and bool((mask.const.max(-1) > -1e4).all())
