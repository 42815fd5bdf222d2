"""Recognises the ops that runtimes have fast kernels for, where a model spells them out.

For an older opset, legalization spells them out again, in the forms that ONNX Runtime fuses.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from p2o.dialects.core.dtypes import FLOAT32
from p2o.passes.builder import Builder, Dim, Node, Size, Value
from p2o.passes.optimize.transposes import permutation
from p2o.passes.rewriting.rule_set import RuleSet, either_order, follows_convolution, may_reassociate, only_use_of

RULES = RuleSet()


def _is_near(number: float | None, wanted: float) -> bool:
    """Whether they are equal but for float32's rounding."""
    return number is not None and math.isclose(number, wanted, rel_tol=1e-6)


def _number(value: Value, beside: Value) -> float | None:
    """A constant of one element that doesn't raise the rank of what it is combined with."""
    return value.item if value.tensor is not None and value.rank <= beside.rank else None


def _dividend_first(node: Node) -> list[tuple[Value, Value]]:
    """The operands of a Mul in both orders, or those of a Div in its own."""
    return [(node[0], node[1])] if node.name == "Div" else list(either_order(node))


def factors_of(value: Value, *, is_root: bool = False, depth: int = 3) -> tuple[list[Value], float]:
    """The variable factors of a product, and the product of its numbers. Only the root may have several users."""
    node = value.made_by("Mul", "Div") if depth and (is_root or value.has_one_use) else None
    if node is None:
        return [value], 1.0
    for x, other in _dividend_first(node):
        if number := _number(other, x):
            factors, scale = factors_of(x, depth=depth - 1)
            return factors, scale / number if node.name == "Div" else scale * number
    if node.name == "Div":
        return [value], 1.0
    (first, a), (second, b) = (factors_of(operand, depth=depth - 1) for operand in node.operands)
    return first + second, a * b


def _without_factor(value: Value, number: float) -> Value | None:
    """x, if `value` is x * number."""
    factors, scale = factors_of(value)
    return factors[0] if len(factors) == 1 and _is_near(scale, number) else None


def _without_term(value: Value, number: float) -> Value | None:
    """x, if `value` is x + number."""
    node = only_use_of(value, "Add")
    return next((x for x, term in either_order(node) if _number(term, x) == number), None) if node else None


def _is_power(value: Value, x: Value, exponent: int, scale: float = 1) -> bool:
    factors, number = factors_of(value)
    if len(factors) == 1 and (power := factors[0].made_by("Pow")) and _number(power[1], power[0]) == exponent:
        factors = [power[0]] * exponent
    return _is_near(number, scale) and len(factors) == exponent and all(factor is x for factor in factors)


@RULES.on("Add")
def gemm(onnx: Builder, node: Node) -> Value | None:
    """a @ b + bias -> Gemm(a, b, bias), for float matrices and a constant bias that doesn't enlarge the product"""
    for product, bias in either_order(node):
        matmul = only_use_of(product, "MatMul")
        is_matrix = matmul and matmul[0].rank == matmul[1].rank == 2 and product.dtype.is_float
        if matmul and is_matrix and bias.tensor is not None and node.output.dims == product.dims:
            return onnx.Gemm(matmul[0], matmul[1], bias)
    return None


@RULES.on("Gemm")
def transposed_gemm_operand(onnx: Builder, node: Node) -> Value | None:
    """Gemm(Transpose(a), b) -> Gemm(a, b, transA=1), and likewise for b"""
    for index, flag in enumerate(("transA", "transB")):
        if (inner := node[index].made_by("Transpose")) and permutation(inner) == (1, 0):
            operands = [*node.inputs[:index], inner[0], *node.inputs[index + 1 :]]
            return onnx.Gemm(*operands, **node.attrs | {flag: 0 if node.attrs[flag] else 1})
    return None


def _gated(node: Node, scale: float) -> Iterator[tuple[Value, Value]]:
    """x and the gate in both orders, if the node is x * gate * scale in float32.

    In float64, constants that are only near those of the fused op would give other digits.
    """
    if node.output.dtype is FLOAT32:
        factors, number = factors_of(node.output, is_root=True)
        if len(factors) == 2 and _is_near(number, scale):
            yield factors[0], factors[1]
            yield factors[1], factors[0]


@RULES.on("Mul")
def hard_swish(onnx: Builder, node: Node) -> Value | None:
    """x * HardSigmoid(x, alpha=1/6, beta=0.5) -> HardSwish(x), in float32"""
    for x, gate in _gated(node, 1):
        sigmoid = only_use_of(gate, "HardSigmoid")
        if sigmoid and sigmoid[0] is x and _is_near(sigmoid.attrs["alpha"], 1 / 6) and sigmoid.attrs["beta"] == 0.5:
            return onnx.HardSwish(x)
    return None


@RULES.on("Mul", "Div")
def hard_swish_of_clip(onnx: Builder, node: Node) -> Value | None:
    """x * Clip(x + 3, 0, 6) / 6 -> HardSwish(x), in float32"""
    for x, gate in _gated(node, 1 / 6):
        clip = only_use_of(gate, "Clip")
        if clip and [bound.item for bound in clip.operands[1:]] == [0, 6] and _without_term(clip[0], 3) is x:
            return onnx.HardSwish(x)
    return None


def _is_gelu_cubic(value: Value, x: Value) -> bool:
    total = _without_factor(value, math.sqrt(2 / math.pi))
    addition = None if total is None else only_use_of(total, "Add")
    return bool(addition and any(a is x and _is_power(b, x, 3, 0.044715) for a, b in either_order(addition)))


@RULES.on("Mul", "Div")
def gelu(onnx: Builder, node: Node) -> Value | None:
    """x * (Erf(x / sqrt(2)) + 1) / 2 -> Gelu(x), in float32, and likewise its approximation by Tanh"""
    for x, gate in _gated(node, 0.5):
        if (curve := _without_term(gate, 1)) is None:
            continue
        if (erf := only_use_of(curve, "Erf")) and _without_factor(erf[0], math.sqrt(0.5)) is x:
            return onnx.Gelu(x)
        if (tanh := only_use_of(curve, "Tanh")) and _is_gelu_cubic(tanh[0], x):
            return onnx.Gelu(x, approximate="tanh")
    return None


def _may_be_empty(size: Dim) -> bool:
    return size.depends_on_data if isinstance(size, Size) else size == 0


@RULES.on("ReduceMean", when="blocked_layout")
def global_pool(onnx: Builder, node: Node) -> Value | None:
    """ReduceMean(image, axes=[2, 3]) -> GlobalAveragePool(image), after a convolution

    Runtimes keep a pool in the memory layout of the convolutions around it. A pool fails on an image with no pixels,
    which a convolution never gives, but a crop of its result may.
    """
    x, axes = node[0], None if node.optional(1) is None else node[1].ints
    if x.dtype is not FLOAT32 or x.rank != 4 or not node.attrs["keepdims"] or not follows_convolution(x):
        return None
    if not axes or set(map(x.axis, axes)) != {2, 3} or any(map(_may_be_empty, x.shape[1:])):
        return None
    return onnx.GlobalAveragePool(x)


def _is_per_channel(image: Value) -> bool:
    return image.shape[2:] == (1, 1)


@RULES.on("Add")
def gated_residual(onnx: Builder, node: Node) -> Value | None:
    """x + x * gate -> x * (gate + 1), where the gate has one value for each channel

    That passes over x once. The gate is a sigmoid, so it lies between 0 and 1, and nothing cancels.
    """
    for x, product in either_order(node):
        multiplication = only_use_of(product, "Mul") if may_reassociate(x) else None
        if multiplication is None:
            continue
        for same, gate in either_order(multiplication):
            if (
                same is x
                and gate.made_by("HardSigmoid", "Sigmoid")
                and _is_per_channel(gate)
                and not _is_per_channel(x)
            ):
                return x * (gate + 1)
    return None


def _mean_of(value: Value) -> Value | None:
    """x, if `value` is its mean over the last axis."""
    node = value.made_by("ReduceMean")
    if node is None or not node.attrs["keepdims"] or node.optional(1) is None:
        return None
    return node[0] if node[1].ints in ((-1,), (value.rank - 1,)) else None


def _epsilon_under_root(root: Value, x: Value) -> float | None:
    """Epsilon, if `root` is sqrt(mean(x * x) + epsilon) over the last axis."""
    sqrt = only_use_of(root, "Sqrt")
    addition = only_use_of(sqrt[0], "Add") if sqrt else None
    if addition is None:
        return None
    for mean, epsilon in either_order(addition):
        if (squares := _mean_of(mean)) is not None and _is_power(squares, x, 2):
            return _number(epsilon, mean)
    return None


def _over_root_mean_square(node: Node) -> tuple[Value, float] | None:
    """x and epsilon, if the node is x / sqrt(mean(x * x) + epsilon), over float32 rows of a known length.

    The fused ops fail on rows of no length, and need the length for their scale.
    """
    if node.output.dtype is not FLOAT32:
        return None
    for x, other in _dividend_first(node):
        inverse = only_use_of(other, "Reciprocal") if node.name == "Mul" else None
        if node.name == "Mul" and inverse is None:
            continue
        epsilon = _epsilon_under_root(inverse[0] if inverse else other, x)
        if epsilon is not None and epsilon > 0 and isinstance(length := x.shape[-1], int) and length > 0:
            return x, epsilon
    return None


@RULES.on("Div", "Mul")
def layer_norm(onnx: Builder, node: Node) -> Value | None:
    """d / sqrt(mean(d * d) + epsilon), with d = x - mean(x) -> LayerNormalization(x), over the last axis"""
    centred, epsilon = _over_root_mean_square(node) or (None, None)
    difference = None if centred is None else centred.made_by("Sub")
    if not difference or _mean_of(difference[1]) is not difference[0]:
        return None
    x = difference[0]
    return onnx.LayerNormalization(x, onnx.full(x.shape[-1:], 1, x.dtype), epsilon=epsilon)


@RULES.on("Div", "Mul", from_opset=23)
def rms_norm(onnx: Builder, node: Node) -> Value | None:
    """x / sqrt(mean(x * x) + epsilon) -> RMSNormalization(x), over the last axis"""
    x, epsilon = _over_root_mean_square(node) or (None, None)
    return None if x is None else onnx.RMSNormalization(x, onnx.full(x.shape[-1:], 1, x.dtype), epsilon=epsilon)


def _norm_and_weight(node: Node, *names: str) -> tuple[Node, Value] | None:
    """The operands, if one is a normalisation that has no bias yet, and the other a constant shaped like its scale."""
    for normal, weight in either_order(node):
        norm = only_use_of(normal, *names)
        if not norm or len(norm.outputs) > 1 or norm.optional(2) is not None or not may_reassociate(normal):
            continue
        if weight.tensor is not None and norm[1].tensor is not None and weight.shape == norm[1].shape:
            return norm, weight
    return None


@RULES.on("Mul")
def gain_of_norm(onnx: Builder, node: Node) -> Value | None:
    """LayerNormalization(x, scale) * gain -> LayerNormalization(x, scale * gain), and likewise RMSNormalization"""
    if (found := _norm_and_weight(node, "LayerNormalization", "RMSNormalization")) is None:
        return None
    norm, gain = found
    return onnx.emit(norm.name, norm[0], gain * norm[1], **norm.attrs)[0]


@RULES.on("Add")
def bias_of_norm(onnx: Builder, node: Node) -> Value | None:
    """LayerNormalization(x, scale) + bias -> LayerNormalization(x, scale, bias)"""
    if (found := _norm_and_weight(node, "LayerNormalization")) is None:
        return None
    norm, bias = found
    return onnx.LayerNormalization(norm[0], norm[1], bias, **norm.attrs)
