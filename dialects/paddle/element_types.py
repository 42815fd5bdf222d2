"""The element types that Paddle ops take and give, and the types that regions pass on."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import TupleType
from xdsl.ir import Attribute

from p2o.dialects.core.dtypes import BOOL, INT64, DType
from p2o.dialects.core.types import TypeInfo, type_info
from p2o.dialects.paddle import PaddleOp
from p2o.dialects.paddle.families import (
    ARITHMETIC,
    BITWISE,
    COMPARISONS,
    CONVOLUTIONS,
    FLOAT_FUNCTIONS,
    LOGICAL,
    MOVING,
)
from p2o.support.diagnostics import Refusal

_INTEGER_OPERANDS = {
    **dict.fromkeys(["embedding", "embedding_with_scaled_gradient", "one_hot"], ("x",)),
    **dict.fromkeys(["gather", "gather_nd", "index_add", "index_sample", "index_select"], ("index",)),
    **dict.fromkeys(["multiplex", "scatter", "scatter_nd_add"], ("index",)),
    **dict.fromkeys(["put_along_axis", "take_along_axis"], ("indices",)),
    **dict.fromkeys(["array_read", "array_write"], ("i",)),
    **dict.fromkeys(["expand", "reshape"], ("shape",)),
    **dict.fromkeys(["slice", "strided_slice"], ("starts", "ends")),
    "nll_loss": ("label",),
    "tile": ("repeat_times",),
}
_BOOLEAN_OPERANDS = {"masked_fill": "mask", "masked_select": "mask", "where": "condition"}
_ALIKE_OPERANDS = {
    **dict.fromkeys(["bmm", "cross", "dot", "kron", "matmul", "mv", *CONVOLUTIONS], (0, 1)),
    **dict.fromkeys(["add_n", "concat", "stack"], (0,)),
    **dict.fromkeys(["index_add", "scatter", "scatter_nd_add"], (0, 2)),
    **dict.fromkeys(["addmm", "baddbmm"], (0, 1, 2)),
}
"""Operands, by position, whose tensors all have one element type."""
_GIVE_BOOLEANS = frozenset([*COMPARISONS, *LOGICAL, "isfinite", "isinf", "isnan", "logical_not"])
_GIVE_THEIR_DTYPE = frozenset(
    """arange argmax argmin cast empty eye full full_int_array full_like full_with_tensor gaussian linspace randint
    uniform""".split()  # noqa: SIM905
)


def check_element_types(op: PaddleOp) -> None:
    """Raises `Refusal` for the first type that doesn't fit. It relies on the declared types."""
    assert op.schema is not None
    name = op.short_name.removesuffix("_")
    for operand in _INTEGER_OPERANDS.get(name, ()):
        for info in _tensors(op.operand(operand).type):
            if not info.dtype.is_integer:
                raise Refusal(f"needs integers for its operand '{operand}', not {info.dtype}")
    if operand := _BOOLEAN_OPERANDS.get(name, ""):
        for info in _tensors(op.operand(operand).type):
            if info.dtype is not BOOL:
                raise Refusal(f"needs booleans for its operand '{operand}', not {info.dtype}")
    _check_mixing(op, name)
    _check_regions(op)
    _check_packing(op)
    result = type_info(op.results[0].type) if op.results else None
    if result and (wanted := _result_dtype(op, name)) and result.dtype is not wanted:
        verb = "casts to" if name == "cast" else "gives"
        raise Refusal(f"{verb} {wanted}, but its result is {op.results[0].type}")


def _tensors(*types: Attribute) -> list[TypeInfo]:
    """Those of tuples too."""
    items = [item for type in types for item in (type.types if isinstance(type, TupleType) else [type])]
    return [info for info in map(type_info, items) if info]


def _check_mixing(op: PaddleOp, name: str) -> None:
    if name in ARITHMETIC | BITWISE | COMPARISONS or name == "where":
        # Paddle promotes among floats and complex numbers, and promotes a 0-d tensor to anything.
        infos = [info for info in _tensors(*op.operand_types[-2:]) if info.dims and not info.dtype.is_complex]
        if all(info.dtype.is_float for info in infos):
            return
    else:
        infos = _tensors(*(op.operands[index].type for index in _ALIKE_OPERANDS.get(name, ())))
    if len(dtypes := dict.fromkeys(info.dtype for info in infos)) > 1:
        raise Refusal(f"mixes {' and '.join(map(str, dtypes))}; its operands need one element type")


def _result_dtype(op: PaddleOp, name: str) -> DType | None:
    """None where Paddle's rules of promotion decide."""
    if name in _GIVE_BOOLEANS:
        return BOOL
    if name in _GIVE_THEIR_DTYPE:
        chosen: DType | None = op.attrs()["dtype"]
        return chosen
    if name in ("nonzero", "numel", "shape64"):
        return INT64
    if name in ARITHMETIC | BITWISE or name == "where":
        sources = op.operand_types[-2:]
    else:
        sources = op.operand_types[1:2] if name == "embedding" else op.operand_types[:1]
    if len(dtypes := {info.dtype for info in _tensors(*sources)}) != 1:
        return None
    (dtype,) = dtypes
    if name in FLOAT_FUNCTIONS or name == "divide":
        return dtype if dtype.is_float else None
    return dtype if name in MOVING | ARITHMETIC | BITWISE or name in ("embedding", "where") else None


def _check_regions(op: PaddleOp) -> None:
    for region in op.regions:
        end = region.block.last_op
        assert end is not None
        yielded = end.operand_types
        if op.short_name == "while":
            yielded = yielded[1:]
            _require_alike(op.operand_types[1:], region.block.arg_types, "passes {} for the argument {} of its body")
            _require_alike(yielded, region.block.arg_types, "has a body that yields {} for its argument {}")
        _require_alike(yielded, op.result_types, "has a region that yields {} for its result {}")


def _check_packing(op: PaddleOp) -> None:
    if op.short_name == "combine" and isinstance(packed := op.results[0].type, TupleType):
        _require_alike(op.operand_types, packed.types.data, "packs {} as {}")
    elif op.short_name == "tuple_split" and isinstance(packed := op.operands[0].type, TupleType):
        _require_alike(packed.types.data, op.result_types, "unpacks {} as {}")


def _require_alike(given: Sequence[Attribute], wanted: Sequence[Attribute], complaint: str) -> None:
    """Sizes may differ from branch to branch and from trip to trip, and a scalar may stand in for any rank."""
    for first, second in zip(given, wanted):
        a, b = type_info(first), type_info(second)
        if a and b and (a.dtype is not b.dtype or (a.dims and b.dims and len(a.dims) != len(b.dims))):
            raise Refusal(complaint.format(first, second))
