"""Spells valid graphs another way where ONNX Runtime's own optimiser, which is on by default, would break them.

Legalization makes some of these graphs itself, so this looks at its result, in which ops may have their older forms.
Most cures hide a value from the optimiser behind a barrier.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.dtypes import FLOAT16, FLOAT32
from p2o.dialects.core.types import TypeInfo, type_info
from p2o.dialects.onnx import ConstantOp, StandardOp
from p2o.dialects.onnx.inference.shapes import BROADCASTING, UNARY
from p2o.dialects.weights.evaluation import load
from p2o.passes.builder import Value
from p2o.passes.formulas.rounding import barrier
from p2o.passes.rewriting.dead_code import erase
from p2o.passes.rewriting.patterns.dialects import OnnxBuilder

_MOST_OPS_AFTER_TRANSPOSE = 4


def spell_around_optimizer(module: ModuleOp) -> bool:
    """Returns whether anything changed. The new ops have their newest forms, so they must be legalized again."""
    is_changed = False
    for function in functions.functions(module):
        for op in [op for op in function.walk() if op.name in _CURES]:
            is_changed |= _CURES[op.name](_Site(function, op))
    return is_changed


class _Site:
    """An op, and the means to change it."""

    def __init__(self, function: FuncOp, op: Operation) -> None:
        self.function, self.op = function, op

    def builder(self) -> tuple[OnnxBuilder, list[Any]]:
        """A builder that inserts before the op, and the op's operands as its values."""
        onnx = OnnxBuilder(self.function, self.op)
        return onnx, list(map(onnx.view, self.op.operands))

    def hide_operand(self, index: int) -> bool:
        onnx, operands = self.builder()
        self.op.operands[index] = onnx.ssa(barrier(onnx, operands[index]))
        return True

    def replace_by(self, value: Value) -> bool:
        result = self.op.results[0]
        result.replace_all_uses_with(value.builder.ssa(value.assume(_info(result).dims or value.dims or ())))
        erase(self.op)
        return True


def _info(value: SSAValue) -> TypeInfo:
    info = type_info(value.type)
    assert info is not None
    return info


def _rank(value: SSAValue) -> int | None:
    dims = _info(value).dims
    return None if dims is None else len(dims)


def _maker(value: SSAValue, *names: str) -> StandardOp | None:
    """The op that makes a value, if it is one of these, behind any ops that the optimiser removes first."""
    while isinstance(op := value.owner, StandardOp):
        if not _does_nothing(op):
            return op if op.schema.name in names else None
        value = op.operands[0]
    return None


def _does_nothing(op: StandardOp) -> bool:
    name = op.schema.name
    if name in ("Add", "Sub", "Mul", "Div"):
        return bool(_number(op.operands[1]) == (0 if name in ("Add", "Sub") else 1))
    return name in ("Dropout", "Identity") or (name == "Cast" and _info(op.operands[0]) == _info(op.results[0]))


def _number(value: SSAValue) -> Any:
    """The item of a constant that has one, or else None."""
    constant = value.owner
    is_single = isinstance(constant, ConstantOp) and all(size == 1 for size in constant.tensor.shape)
    return load(constant.tensor).item() if isinstance(constant, ConstantOp) and is_single else None


def _gather_of_range(site: _Site) -> bool:
    """Gather(x, Range(a, b, step)) becomes x[a:b:step], which differs wherever a bound is negative or too large."""
    return _maker(site.op.operands[1], "Range") is not None and site.hide_operand(1)


def _matmul(site: _Site) -> bool:
    return _product_with_vector(site) or _product_after_transposed_cast(site)


def _product_with_vector(site: _Site) -> bool:
    """Transpose(x) @ vector becomes a kernel that leaves out the Transpose. With a one-column matrix it doesn't."""
    matrix, vector = site.op.operands
    if _rank(vector) != 1 or _rank(matrix) == 1 or not any(_transposes_before(matrix)):
        return False
    onnx, (left, right) = site.builder()
    return site.replace_by(onnx.squeeze(left @ onnx.unsqueeze(right, 1), -1))


def _product_after_transposed_cast(site: _Site) -> bool:
    """Cast(Transpose(x)) @ y kills the process as it loads, if the Transpose moves the first of several batch axes."""
    is_changed = False
    for index, operand in enumerate(site.op.operands):
        scaling = _maker(operand, "Div", "Mul")
        casts = [cast for value in (scaling.operands if scaling else [operand]) if (cast := _maker(value, "Cast"))]
        if any(_moves_batch(transpose) for cast in casts for transpose in _transposes_before(cast.operands[0])):
            is_changed = site.hide_operand(index)
    return is_changed


def _transposes_before(value: SSAValue, depth: int = _MOST_OPS_AFTER_TRANSPOSE) -> Iterator[StandardOp]:
    """The Transposes that the optimiser may move up to `value`, past elementwise ops."""
    op = _maker(value, "Clip", "Concat", "Transpose", *UNARY, *BROADCASTING)
    if op and op.schema.name == "Transpose":
        yield op
    if op and depth:
        for operand in op.operands:
            yield from _transposes_before(operand, depth - 1)


def _moves_batch(transpose: StandardOp) -> bool:
    perm = transpose.attrs().get("perm", ())
    return len(perm) > 2 and perm[0] != 0


def _clip_of_relu(site: _Site) -> bool:
    """Clip(Relu(x)) doesn't load, other than in float32 and float16."""
    x = site.op.operands[0]
    return _info(x).dtype not in (FLOAT32, FLOAT16) and _maker(x, "Relu") is not None and site.hide_operand(0)


def _product_with_reciprocal(site: _Site) -> bool:
    """(1 / x) * y becomes y / x, even for integers, and even if the 1 has more axes than x and y."""
    for index, operand in enumerate(site.op.operands):
        quotient = _maker(operand, "Div")
        if quotient and _number(one := quotient.operands[0]) == 1 and (_info(one).dtype.is_integer or _rank(one)):
            return site.hide_operand(index)
    return False


def _near_layer_norm(site: _Site) -> bool:
    """A quotient with sqrt(mean(pow(z, n)) + epsilon) becomes a layer norm on less evidence than that takes."""
    for index, operand in enumerate(site.op.operands):
        root = _maker(operand, "Sqrt")
        addition = root and _maker(root.operands[0], "Add")
        means = [mean for term in (addition.operands if addition else ()) if (mean := _maker(term, "ReduceMean"))]
        if means and (index == 0 or not _is_plain_norm(site.op.operands[0], means[0])):
            return site.hide_operand(index)
    return False


def _is_plain_norm(numerator: SSAValue, variance: StandardOp) -> bool:
    """Whether the fusion is right. It also takes in a Cast before the norm, and then lacks a kernel for its types."""
    power, centring = _maker(variance.operands[0], "Pow"), _maker(numerator, "Sub")
    if not variance.attrs()["keepdims"] or (power is not None and _number(power.operands[1]) != 2):
        return False
    if centring is None or not any(_maker(operand, "ReduceMean") for operand in centring.operands):
        return True
    x, mean = centring.operands[0], _maker(centring.operands[1], "ReduceMean")
    cast = _maker(x, "Cast")
    is_loadable = cast is None or _info(cast.operands[0]).dtype is FLOAT16
    return is_loadable and mean is not None and bool(mean.attrs()["keepdims"])


def _expansion_to_nothing(site: _Site) -> bool:
    """Expand(x, shape) is dropped if no size in `shape` is above that of x, even where it takes a 1 down to 0."""
    if not isinstance(site.op.operands[1].owner, ConstantOp):
        return False
    onnx, (x, shape) = site.builder()
    empty = [axis - len(shape.ints) for axis, size in enumerate(shape.ints) if size == 0]
    axes = [axis for axis in empty if x.dims is not None and x.rank >= -axis and x.shape[axis] == 1]
    if axes:
        site.op.operands[0] = onnx.ssa(onnx.Slice(x, [0] * len(axes), [0] * len(axes), axes))
    return bool(axes)


_CURES: dict[str, Callable[[_Site], bool]] = {
    "onnx.Clip": _clip_of_relu,
    "onnx.Div": _near_layer_norm,
    "onnx.Expand": _expansion_to_nothing,
    "onnx.Gather": _gather_of_range,
    "onnx.MatMul": _matmul,
    "onnx.Mul": _product_with_reciprocal,
}
