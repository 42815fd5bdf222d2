"""The builder over which the replacement of a pattern on the paddle dialect is written."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from xdsl.dialects.builtin import ArrayAttr, TupleType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from p2o.dialects import paddle
from p2o.dialects.core.attributes import to_attribute
from p2o.dialects.core.dtypes import BOOL, FLOAT32, INT64, DType
from p2o.dialects.core.ssa import set_type
from p2o.dialects.core.types import NONE, is_none, make_type, type_info
from p2o.dialects.paddle.schema import schema as paddle_schema
from p2o.passes.analysis.dataflow import is_constant, kind_of
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.driver import find_lowering
from p2o.passes.rewriting.patterns.dialects import check_rewritable
from p2o.support.diagnostics import Refusal, collected_warnings

_PADDLE_OPERATORS = {"Add": "add", "Sub": "subtract", "Mul": "multiply", "Div": "divide", "MatMul": "matmul"}


class PaddleBuilder:
    """`paddle.op(operands, attribute=value)` builds an op and gives its first result; `emit` gives several.

    An operand is a Value, None, a number, a list of numbers, or a list of values. A name that Paddle lacks is a custom
    op. The types of results come from `like`, or else from a trial run of the op's lowering.
    """

    commutative: ClassVar[frozenset[str]] = frozenset(
        ["add", "multiply", "logical_and", "logical_or", "logical_xor", "equal", "not_equal"]
    )

    def __init__(self, function: FuncOp, place: Operation) -> None:
        self._place = place
        self._trial = Builder(Block())
        self._lowered: dict[SSAValue, Any] = {}
        self.guessed: set[SSAValue] = set()

    def __getattr__(self, name: str) -> Callable[..., Value]:
        return lambda *operands, **attrs: self.emit(name, *operands, **attrs)[0]

    @staticmethod
    def checked_name(name: str, attrs: Iterable[str]) -> str:
        name = _PADDLE_OPERATORS.get(name, name)
        if form := paddle_schema(name):
            check_rewritable(name, bool(form.regions), form.attributes, attrs)
            if form.mutates and paddle_schema(name.removesuffix("_")) and name.endswith("_"):
                raise TypeError(f"rewrites see no ops that work in place; write {name.removesuffix('_')}")
        return name

    @staticmethod
    def name_of(op: Operation) -> str | None:
        return kind_of(op).removeprefix("custom_op.") if isinstance(op, paddle.PaddleOp) else None

    @staticmethod
    def defaults_of(op: Operation) -> Mapping[str, Attribute]:
        return op.schema.defaults if isinstance(op, paddle.PaddleOp) and op.schema else {}

    def view(self, ssa: SSAValue) -> Value | None:
        """A tuple is a Value too, of which nothing is known."""
        if is_none(ssa.type):
            return None
        known = self._as_lowered(ssa)
        known = known if isinstance(known, Value) else Value(FLOAT32, None)
        value = Value(known.dtype, known.dims, known.containers)
        value.builder, value.ssa, value.tensor = self, ssa, known.tensor  # type: ignore[assignment]
        return value

    def emit(
        self, name: str, /, *operands: Any, outputs: int = 1, like: Sequence[Value] = (), **attrs: Any
    ) -> list[Value]:
        made = paddle.op_class(self.checked_name(name, attrs))
        form, dtype = made.schema, _first_dtype(operands)
        absent = len(form.operands) - len(operands) if form and not form.variadic_operands else 0
        count = len(form.results) if form and not form.variadic_results else len(like) or outputs
        guess = make_type(attrs["dtype"] if isinstance(attrs.get("dtype"), DType) else dtype, None)
        op = made.create(
            operands=[self.ssa(operand, dtype) for operand in (*operands, *[None] * absent)],
            result_types=[*(value.type for value in like), *[guess] * (count - len(like))],
            properties={n: form.attributes[n].make(v) if form else to_attribute(v) for n, v in attrs.items()},
            location=self._place.location,
        )
        op.verify_()
        for result, value in zip(op.results[len(like) :], self._lower(op)[len(like) :]):
            if value is None:
                self.guessed.add(result)
            else:
                set_type(result, _type_of(value))
                self._lowered[result] = value
        return [value for value in map(self.view, self._insert(op)[: len(like) or outputs]) if value is not None]

    def ssa(self, operand: Any, beside: DType = FLOAT32) -> SSAValue:
        if operand is None:
            return self._insert(paddle.op_class("none").create(result_types=[NONE]))[0]
        if isinstance(operand, Value):
            assert operand.ssa is not None
            return operand.ssa
        if not isinstance(operand, list | tuple):
            return self.ssa(self.full(shape=(), value=operand, dtype=_literal_dtype([operand], beside)))
        if any(isinstance(item, Value) for item in operand):
            return self.ssa(self.combine(*operand))
        return self.ssa(self.assign_value(shape=[len(operand)], values=operand, dtype=_literal_dtype(operand, beside)))

    def _insert(self, op: Operation) -> Sequence[SSAValue]:
        assert self._place.parent is not None
        self._place.parent.insert_op_before(op, self._place)
        return op.results

    def _as_lowered(self, ssa: SSAValue) -> Any:
        if ssa not in self._lowered:
            constant = (
                self._lower(ssa.owner)[0] if isinstance(ssa.owner, paddle.PaddleOp) and is_constant(ssa) else None
            )
            self._lowered[ssa] = self._argument(ssa.type) if constant is None else constant
        return self._lowered[ssa]

    def _argument(self, type: Attribute) -> Any:
        if isinstance(type, TupleType):
            return [self._argument(item) for item in type.types]
        if (info := type_info(type)) is None:
            return None
        value = self._trial.bind(Value(*info), self._trial.entry.insert_arg(type, 0))
        self._trial.remember_sizes(value)
        return value

    def _lower(self, op: paddle.PaddleOp) -> list[Any]:
        """What each result becomes, or None. If the op is at fault, conversion will say so."""
        made: Any = None
        if lowering := find_lowering(op.short_name):
            operands = [self._as_lowered(operand) for operand in op.operands]
            self._trial.source = op
            with collected_warnings(), suppress(Refusal, AssertionError, AttributeError, LookupError, TypeError):
                made = lowering.function(self._trial, *operands, **lowering.keywords_for(op))
        values = [v if isinstance(v, Value | list) else None for v in (made if isinstance(made, tuple) else (made,))]
        return values + [None] * (len(op.results) - len(values))


def _type_of(lowered: Value | list[Value]) -> Attribute:
    if isinstance(lowered, list):
        return TupleType(ArrayAttr(map(_type_of, lowered)))  # type: ignore[arg-type]
    return make_type(lowered.dtype, lowered.info.dims, ("array",) * len(lowered.containers))


def _first_dtype(operands: Iterable[Any]) -> DType:
    items = (item for operand in operands for item in (operand if isinstance(operand, list | tuple) else [operand]))
    return next((item.dtype for item in items if isinstance(item, Value)), FLOAT32)


def _literal_dtype(numbers: Sequence[Any], beside: DType) -> DType:
    if any(isinstance(number, float) for number in numbers):
        return beside if beside.is_float else FLOAT32
    return BOOL if numbers and all(isinstance(number, bool) for number in numbers) else INT64
