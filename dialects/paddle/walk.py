"""Follows shapes through the paddle ops of a function, and notes each op that Paddle would refuse.

Paddle's files declare false sizes and, in old ones, false ranks and element types. So in a function that was imported,
only what follows from its inputs and weights counts. Text written by hand is also held to the types that it declares,
apart from the sizes that no rule here can confirm.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import TupleType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from p2o.dialects.core.constraints import unknown_attribute
from p2o.dialects.core.dtypes import BOOL, FLOAT64, INT64
from p2o.dialects.core.types import make_type, type_info
from p2o.dialects.onnx.inference.facts import Facts, UnknownRank
from p2o.dialects.onnx.inference.ranks import require_ranks
from p2o.dialects.onnx.inference.shapes import Dims
from p2o.dialects.onnx.inference.sizes import differ
from p2o.dialects.onnx.inference.views import constant
from p2o.dialects.paddle import PaddleOp, layers  # noqa: F401 (it registers its rules)
from p2o.dialects.paddle.attribute_values import check_attribute_values
from p2o.dialects.paddle.element_types import check_element_types
from p2o.dialects.paddle.ranks import RANKS
from p2o.dialects.paddle.schema import LoweredAttributes, misspelt_op
from p2o.dialects.paddle.shapes import SHAPE_RULES
from p2o.support.diagnostics import Refusal
from p2o.support.suggestions import nearest

Known = Facts | list[Facts] | None
"""A tensor, a tuple, or an absent operand."""


def paddle_faults(function: FuncOp, lowered: LoweredAttributes | None) -> dict[Operation, str]:
    """The function's ops must already fit their schemas."""
    return _Walk(function, lowered).faults


class _Walk:
    def __init__(self, function: FuncOp, lowered: LoweredAttributes | None) -> None:
        self._lowered = lowered
        self.faults: dict[Operation, str] = {}
        self._is_imported = function.res_attrs is not None  # Importers name the outputs.
        self._known: dict[SSAValue, Known] = {}
        for argument in function.args:
            if (info := type_info(argument.type)) and not info.containers:
                self._known[argument] = Facts(*info)
        self._block(function.body.block)

    def _block(self, block: Block) -> None:
        for op in block.ops:
            self._known.update((result, self._declared(result.type)) for result in op.results)
            if isinstance(op, PaddleOp):
                try:
                    self._check_spelling(op)
                    if op.schema:
                        self._check(op)
                except Refusal as refusal:
                    self.faults[op] = str(refusal)
            for inner in (inner for region in op.regions for inner in region.blocks):
                outer = self._known
                if self._is_imported and op.name == "paddle.if":  # The condition may rule out the sizes that are known.
                    self._known = {}
                self._block(inner)
                self._known = outer

    def _get(self, value: SSAValue) -> Known:
        return self._known[value] if value in self._known else self._declared(value.type)

    def _declared(self, type: Attribute) -> Any:
        """What can be relied on in a declared type."""
        if isinstance(type, TupleType):
            return [self._declared(item) for item in type.types]
        if (info := type_info(type)) is None:
            return None
        is_ranked = info.dims is not None and not info.containers and not self._is_imported
        return Facts(info.dtype, [None] * len(info.dims or ()) if is_ranked else None)

    def _check(self, op: PaddleOp) -> None:
        assert op.schema is not None
        name, attrs = op.short_name.removesuffix("_"), op.attrs()
        _check_tuples(op)
        _check_conditions(op)
        check_attribute_values(name, attrs)
        if not self._is_imported:
            check_element_types(op)
        operands = [self._get(operand) for operand in op.operands]
        require_ranks(RANKS.get(name, ""), operands, op.schema.operands)
        if name == "combine":
            items = [item for item in operands if isinstance(item, Facts)]
            self._known[op.results[0]] = items if len(items) == len(operands) else None
        elif name == "parameter" and (info := type_info(op.results[0].type)):
            self._known[op.results[0]] = Facts(*info)
        elif (rule := SHAPE_RULES.get(name)) and not any(map(_is_empty, operands)):
            self._derive(op, _apply(rule, operands, attrs), attrs)
        for changed in map(op.operand, op.schema.mutates):  # Its shape and contents may now be others.
            if name != "batch_norm":
                self._known[changed] = self._declared(changed.type)

    def _check_spelling(self, op: PaddleOp) -> None:
        """An op without a schema is a custom op, and a file from another release of Paddle can have more attributes."""
        if self._lowered is None:
            return
        if op.schema is None:
            if (meant := misspelt_op(op.short_name)) and self._lowered(op.short_name) is None:
                raise Refusal(f"is not an op of Paddle; did you mean paddle.{meant}?")
            return
        for name in op.attributes:
            is_suspect = not self._is_imported or nearest(name, op.schema.attributes, cutoff=0.75)
            if "." not in name and is_suspect and name not in (self._lowered(op.short_name) or ()):
                raise Refusal(unknown_attribute(name, op.schema.attributes))

    def _derive(self, op: PaddleOp, dims: Dims | None, attrs: dict[str, Any]) -> None:
        """A scalar `full` also stands for a variable that has no value yet, and then has that variable's type."""
        result = op.results[0]
        if (info := type_info(result.type)) is None or info.containers:
            return
        if dims is None:
            return
        has_other_rank = info.dims is not None and len(info.dims) != len(dims)
        if op.short_name == "full" and has_other_rank and not dims:
            return
        if not self._is_imported and (has_other_rank or any(map(differ, dims, info.dims or ()))):
            derived = make_type(info.dtype, tuple(dim if isinstance(dim, int) else None for dim in dims))
            raise Refusal(f"gives {derived}, but its result is {result.type}")
        if op.short_name == "full_int_array":
            self._known[result] = constant(attrs["value"], INT64)
        elif op.short_name == "full" and dims in ((), (1,)) and abs(attrs["value"]) < 1 << 31:
            self._known[result] = constant([attrs["value"]] if dims else attrs["value"], FLOAT64)
        elif not has_other_rank:
            self._known[result] = Facts(info.dtype, dims)


def _apply(rule: Callable[..., Dims | None], operands: list[Known], attrs: dict[str, Any]) -> Dims | None:
    code = rule.__code__
    keywords = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    if any(operand is None for operand in operands[: code.co_argcount]):
        return None
    try:
        return rule(*operands, **{name: attrs[name] for name in keywords if name in attrs})
    except UnknownRank:
        return None


def _is_empty(operand: Known) -> bool:
    """Paddle exempts a tensor without elements from most of its checks. An empty list of axes is not one."""
    if isinstance(operand, list):
        return not operand or any(map(_is_empty, operand))
    return operand is not None and operand.tensor is None and 0 in (operand.dims or ())


def _check_tuples(op: PaddleOp) -> None:
    assert op.schema is not None
    sides = ("operand", op.schema.operands, op.operand_types), ("result", op.schema.results, op.result_types)
    for (what, names, types), letters in zip(sides, op.schema.tuples):
        for name, type, letter in zip(names, types, letters):
            info = type_info(type)
            if letter == "l" and info and not info.containers:
                advice = "; make one with paddle.combine" if what == "operand" else ""
                raise Refusal(f"needs a tuple of tensors for its {what} '{name}', not {type}{advice}")
            if letter == "t" and isinstance(type, TupleType):
                raise Refusal(f"needs a tensor for its {what} '{name}', not {type}")
    if op.short_name == "combine":
        packed = op.results[0].type
        if not isinstance(packed, TupleType) or len(packed.types) != len(op.operands):
            raise Refusal(f"gives a tuple of {len(op.operands)} items, but its result is {packed}")


def _check_conditions(op: PaddleOp) -> None:
    if op.short_name == "while":
        end = op.regions[0].block.last_op
        assert end is not None
        if (info := type_info(end.operands[0].type)) is None or info.dtype is not BOOL:
            raise Refusal(f"needs a boolean condition first in what its body yields, not {end.operands[0].type}")
