"""The traits that show in the ops before and after an op. Most mark a place where a runtime fuses them wrongly."""

from __future__ import annotations

import math
from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from p2o.dialects.core.types import is_float
from p2o.dialects.onnx import StandardOp
from p2o.dialects.onnx.inference.shapes import REDUCTIONS
from p2o.passes.builder import Node, Value
from p2o.passes.legalize.traits.general import BROADCASTING, ELEMENTWISE, describes, flags, is_pointwise

_MOST_OPS_SEARCHED = 64
_STEPS = ("Ceil", "Floor", "Round")
_ON_THE_WAY_TO_A_STEP = frozenset(
    "Abs Add Clip Concat Div Expand Gather Max Min Mul Neg Reshape Squeeze Sub Unsqueeze Where".split()  # noqa: SIM905
)


def _name(op: Operation) -> str:
    return op.schema.name if isinstance(op, StandardOp) else op.name


def users(value: Value) -> set[str]:
    return set() if value.ssa is None else {_name(use.operation) for use in value.ssa.uses}


@describes("Add")
def _residual(node: Node) -> Iterator[str]:
    """OpenCV fuses a sum into the convolution before it, even if one of the two terms is then broadcast."""
    a, b = node.operands
    is_residual = a.tensor is None and b.tensor is None and (a.made_by("Conv") or b.made_by("Conv"))
    yield from flags(uneven_residual=is_residual and [n == 1 for n in a.shape] != [n == 1 for n in b.shape])


@describes("Add")
def _bias(node: Node) -> Iterator[str]:
    """Runtimes take any constant that is added to a product for a bias, which has two axes at most."""
    has_product = any(value.made_by("MatMul") for value in node.operands)
    yield from flags(ranked_bias=has_product and any(v.tensor is not None and v.rank > 2 for v in node.operands))


@describes("Add")
def _sum_of_products(node: Node) -> Iterator[str]:
    """MNN's converter crashes on `a * (b * constant) + c * d`."""
    product = node[0].made_by("Mul")
    inner = product and product[1].made_by("Mul")
    yield from flags(nested_products=inner and inner[1].tensor is not None and node[1].made_by("Mul"))


@describes("Mul")
def _gain(node: Node) -> Iterator[str]:
    """Runtimes take any factor after a quotient with a root for a gain for each item of the last axis."""
    for normalized, gain in (node.operands, node.operands[::-1]):
        may_be_gain = gain.tensor is not None or gain.shape != normalized.shape
        if may_be_gain and (root := _root_below(normalized)) is not None:
            *rows, width = normalized.shape or (1,)
            yield from flags(odd_gain=root.dims != (*rows, 1) or gain.shape[-1:] != (width,) or gain.size != width)


def _root_below(quotient: Value) -> Value | None:
    product = quotient.made_by("Mul")
    division = quotient.made_by("Div") or (product and product[1].made_by("Div", "Reciprocal"))
    return division.operands[-1] if division and division.operands[-1].made_by("Sqrt") else None


@describes("BatchNormalization")
def _normalized_product(node: Node) -> Iterator[str]:
    """pnnx folds it into the columns of the product before it, though beyond two axes the channels are the rows."""
    bias = node[0].made_by("Add")
    has_product = any(value.made_by("MatMul") for value in (bias.operands if bias else node.operands[:1]))
    yield from flags(after_product=has_product and node[0].rank > 2)


@describes("Resize")
def _resized_volume(node: Node) -> Iterator[str]:
    """ONNX Runtime 1.15 moves it in front of a Transpose, where it has no kernel for the axes."""
    yield from flags(transposed_volume=node[0].rank == 5 and node[0].made_by("Transpose"))


@describes("Conv")
def _skipping(node: Node) -> Iterator[str]:
    """tract moves the strides of a kernel of one item up through the ops before it, and fails at a Reshape."""
    if is_pointwise(node) and max(node.attrs.get("strides", [1])) > 1:
        x = node[0]
        while earlier := x.made_by("Unsqueeze", *ELEMENTWISE, *BROADCASTING):
            x = next((operand for operand in earlier.operands if operand.tensor is None), earlier[0])
        yield from flags(skips_reshaped=x.made_by("Reshape"))


@describes("Erf")
def _gelu(node: Node) -> Iterator[str]:
    """MNN replaces the exact GELU by its approximation with tanh."""
    yield from flags(in_gelu=node[0].made_by("Div", "Mul") and users(node.output) & {"Add", "Mul"})


@describes("Sqrt")
def _root(node: Node) -> Iterator[str]:
    """Only a reciprocal shows whether the root of -0 has kept its sign. A sum with an epsilon is never -0."""
    yield from flags(inverted="Reciprocal" in users(node.output) and not node[0].made_by("Add"))


@describes(*REDUCTIONS)
def _reduced_integers(node: Node) -> Iterator[str]:
    """OpenVINO fuses arithmetic into a reduction of integers, and then applies it to some items twice."""
    arithmetic = (BROADCASTING | ELEMENTWISE) - {"Cast", "Max"}
    yield from flags(then_arithmetic=node.output.dtype.is_integer and users(node.output) & arithmetic)


@describes("Add", "Div", "Mul", "Sub")
def _last_bit(node: Node) -> Iterator[str]:
    """Runtimes multiply by a reciprocal, fuse a product with a sum, and merge constants.

    That changes only the last bit, but floor(61 / 122 * 2) is then 0.
    """
    result = node.output
    if not result.dtype.is_float or result.ssa is None:
        return
    if node.name == "Div":
        is_exact = node[0].item == 1 or abs(math.frexp(node[1].item or 0)[0]) == 0.5
        yield from flags(truncated=not is_exact and _reaches_a_step(result.ssa))
    else:
        is_fusable = users(result) & ({"Add", "Mul", "Sub"} if node.name == "Mul" else {"Mul"})
        yield from flags(fused_and_truncated=is_fusable and _reaches_a_step(result.ssa))


def _reaches_a_step(start: SSAValue) -> bool:
    """Whether a little arithmetic leads from it to an op that rounds to whole numbers."""
    pending = [start]
    for value in pending:
        for op in (use.operation for use in value.uses):
            if _name(op) in _STEPS or (_name(op) in ("Cast", "CastLike") and not is_float(op.results[0].type)):
                return True
            if _name(op) in _ON_THE_WAY_TO_A_STEP and len(pending) < _MOST_OPS_SEARCHED:
                pending.append(op.results[0])
    return False


@describes("Div", "MatMul")
def _measured_operand(node: Node) -> Iterator[str]:
    """MNN's converter works out what follows from a batch's size alone, for a batch of 1, and takes it for a weight."""
    if node[1].tensor is None and node[1].dtype.is_float:
        is_inner = node.op.parent is not node.output.builder.entry  # There, it takes every dynamic size for 1.
        yield from flags(from_batch=_is_from_sizes(node[1], only_batch=not is_inner))


def _is_from_sizes(value: Value, only_batch: bool) -> bool:
    """Whether its values come only from constants and shapes. With `only_batch`, each has one dynamic axis."""
    pending, has_size = [value], False
    for _ in range(_MOST_OPS_SEARCHED):
        if not pending:
            break
        if (node := pending.pop().producer) is None or node.op.regions:
            return False
        if node.name not in ("Shape", "Size"):
            sources = node.operands[:1] if node.name in ("Expand", "Reshape", "Tile") else node.operands
            pending += [operand for operand in sources if operand.tensor is None]
        elif only_batch and sum(not isinstance(size, int) for size in node[0].dims or ()) != 1:
            return False
        else:
            has_size = True
    return has_size and not pending
