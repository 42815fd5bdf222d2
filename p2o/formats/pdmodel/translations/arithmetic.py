"""Elementwise arithmetic, comparisons and products."""

from __future__ import annotations

from xdsl.ir import SSAValue

from p2o.dialects.core.dtypes import BOOL
from p2o.dialects.core.types import make_type
from p2o.formats.pdmodel.emitter import decode_dtype, dtype_of, is_array
from p2o.formats.pdmodel.source import Results, Source, translates
from p2o.support.diagnostics import Refusal

_ARITHMETIC = ("add", "sub", "mul", "div", "max", "min", "pow", "fmax", "fmin", "heaviside")
_COMPARISONS = ("equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal")


def _aligned(op: Source) -> tuple[SSAValue, SSAValue]:
    """`axis` is where the first axis of the operand of lower rank lies in the other. -1 is NumPy's broadcasting."""
    x, y, axis = op.input("X"), op.input("Y"), op.attr("axis", -1)
    if axis == -1:
        return x, y
    types = [make_type(dtype_of(operand), None) for operand in (x, y)]
    x, y = op.create("legacy.align", [x, y], types, {"axis": axis}).results
    return x, y


@translates(*(f"elementwise_{name}" for name in _ARITHMETIC), *_COMPARISONS)
def elementwise(op: Source) -> Results:
    x, y = _aligned(op)
    return op.by_table(x=x, y=y)


@translates("elementwise_floordiv")
def floor_divide(op: Source) -> SSAValue:
    """Despite its name, it rounded towards zero until Paddle 2.6."""
    if op.release >= (2, 6):
        return op.emit("floor_divide", *_aligned(op))
    op.changed_since = "the rounding of negative quotients"
    return op.emit("trunc_divide", *_aligned(op))


@translates("elementwise_mod")
def remainder(op: Source) -> SSAValue:
    """In Paddle 1, that of integers has the sign of the dividend, as in C."""
    x, y = _aligned(op)
    if op.release >= (2, 0) or dtype_of(x).is_float:
        return op.emit("remainder", x, y)
    op.changed_since = "the sign of the remainder"
    return op.emit("subtract", x, op.emit("multiply", op.emit("trunc_divide", x, y), y))


@translates("minus")
def minus(op: Source) -> SSAValue:
    return op.emit("subtract", op.input("X"), op.input("Y"))


@translates("sum")
def add_n(op: Source) -> SSAValue | Results:
    terms = op.inputs("X")
    if not is_array(terms[0]):
        return op.emit("add_n", terms)
    return op.create("add_n_array", [terms], [terms[0].type]).results[0]


@translates("cast")
def cast(op: Source) -> SSAValue:
    op.ignore("in_dtype")
    return op.emit("cast", op.input("X"), dtype=decode_dtype(op.attr("out_dtype")))


@translates("increment")
def increment(op: Source) -> SSAValue:
    return op.emit("increment", op.input("X"), value=op.attr("step", 1.0))


@translates("pow")
def power(op: Source) -> SSAValue | Results:
    if not op.has("FactorTensor"):
        return op.by_table()
    x, exponent = op.input("X"), op.emit("reshape", op.first("FactorTensor", "@factor"), ())
    return op.emit("elementwise_pow", x, op.emit("cast", exponent, dtype=dtype_of(x)))


@translates("equal_reduce")
def equal_reduce(op: Source) -> SSAValue:
    return op.emit("all", op.emit("equal", *_aligned(op), gives=BOOL), axis=(), keepdim=False)


@translates("isinf", "isnan", "isfinite")
def any_not_finite(op: Source) -> SSAValue:
    """The first versions give one answer for the whole tensor."""
    each = op.emit(op.type, op.input("X"), gives=BOOL)
    answer = op.emit("all" if op.type == "isfinite" else "any", each, axis=(), keepdim=False)
    return op.emit("legacy.at_least_1d", answer)


@translates("fc")
def fully_connected(op: Source) -> SSAValue:
    if op.attr("padding_weights", False):
        raise Refusal("has weights that Paddle's optimiser padded; convert the model as it was before that")
    columns = {"x_num_col_dims": op.attr("in_num_col_dims", 1), "y_num_col_dims": 1}
    y = op.emit("matmul_with_flatten", op.input("Input"), op.input("W"), **columns)
    if bias := op.optional("Bias"):
        y = op.emit("add", y, bias)
    activation = op.attr("activation_type", "")
    if activation not in ("", "relu"):
        raise Refusal(f"has the activation '{activation}', where Paddle's kernel has only relu")
    return op.emit("relu", y) if activation else y


@translates("cos_sim")
def cosine_similarity(op: Source) -> Results:
    x, y = (op.emit("flatten", op.input(slot), start_axis=1, stop_axis=-1) for slot in "XY")

    def dot(a: SSAValue, b: SSAValue) -> SSAValue:
        return op.emit("sum", op.emit("multiply", a, b), (1,), keepdim=True)

    norms = op.emit("sqrt", dot(x, x)), op.emit("sqrt", dot(y, y))
    return {"Out": op.emit("divide", dot(x, y), op.emit("multiply", *norms)), "XNorm": norms[0], "YNorm": norms[1]}


@translates("squared_l2_distance")
def squared_l2_distance(op: Source) -> Results:
    difference = op.emit("subtract", *(op.emit("flatten", op.input(slot), start_axis=1, stop_axis=-1) for slot in "XY"))
    return {"Out": op.emit("sum", op.emit("square", difference), (1,), keepdim=True), "sub_result": difference}


@translates("dot")
def dot(op: Source) -> SSAValue | Results:
    """Until Paddle 2.5 it kept the last axis."""
    products = op.by_table()
    if not len(op.declared("Out").dims) == len(op.declared("X").dims) == 2:
        return products
    op.changed_since = "the last axis is now dropped"
    return op.emit("unsqueeze", products["Out"], (1,))
