"""Builds paddle ops from Python values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, LocationAttr, TupleType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from p2o.dialects.core.attributes import to_attribute
from p2o.dialects.core.dtypes import BOOL, FLOAT32, FLOAT64, INT64, DType
from p2o.dialects.core.types import NONE, make_type, type_info
from p2o.dialects.paddle import PaddleOp, op_class
from p2o.dialects.paddle.schema import KINDS, Kind
from p2o.formats.pdiparams import DTYPES
from p2o.formats.releases import LEGACY, PADDLE_3_1, PADDLE_3_2, release_attributes
from p2o.support.diagnostics import Refusal

_PIR_VERSIONS = {(3, 1): PADDLE_3_1, (3, 2): PADDLE_3_2}
"""Paddle 3 can still write legacy files, whose ops then mean what they do in its PIR files."""
_NEWEST = PADDLE_3_2 + 1

Operand = Any
"""A value; a list of values; None; a number; or a tuple of integers."""


def dtype_of(value: SSAValue) -> DType:
    while isinstance(value.type, TupleType) and isinstance(value.owner, Operation) and value.owner.operands:
        value = value.owner.operands[0]
    info = type_info(value.type)
    return info.dtype if info else FLOAT32


def constant_of(value: SSAValue) -> Any:
    """The number that fills a tensor, if a `paddle.full` makes it."""
    op = value.owner
    return op.attrs()["value"] if isinstance(op, PaddleOp) and op.short_name == "full" else None


def is_array(value: SSAValue) -> bool:
    info = type_info(value.type)
    return bool(info and info.containers)


def tuple_type(items: Sequence[Attribute]) -> Attribute:
    return TupleType(ArrayAttr(items))  # type: ignore[arg-type]


def decode_dtype(code: Any) -> DType | None:
    """A negative code means that none was given."""
    if code is None or isinstance(code, DType):
        return code
    if code >= 0 and code not in DTYPES:
        raise Refusal(f"has the element type number {code}, which p2o doesn't know")
    return DTYPES.get(code)


class Emitter:
    def __init__(self, body: Block, location: LocationAttr, release: tuple[int, int] = (1, 0)) -> None:
        self.body = body
        self.location = location
        self.release = release
        self.made: list[Operation] = []

    def create(
        self,
        name: str,
        operands: Sequence[Operand],
        types: Sequence[Attribute],
        attrs: Mapping[str, Any] = {},
        regions: Sequence[Block] = (),
    ) -> Operation:
        made = op_class(name)
        kinds = made.schema.attributes if made.schema else {}
        meanings = release_attributes(
            name, _PIR_VERSIONS.get(self.release, _NEWEST if self.release > (3, 2) else LEGACY)
        )
        op = made.create(
            operands=[self.operand(operand) for operand in operands],
            result_types=types,
            properties={key: _attribute(key, value, kinds.get(key)) for key, value in attrs.items()},
            attributes={key: to_attribute(value) for key, value in meanings.items()},
            location=self.location,
            regions=[Region(block) for block in regions],
        )
        self.body.add_op(op)
        self.made.append(op)
        return op

    def emit(self, name: str, /, *operands: Operand, gives: DType | None = None, **attrs: Any) -> SSAValue:
        """An op's only result. Its element type is `gives`, the attribute `dtype`, or that of the first operand."""
        first = operands[0][0] if operands and isinstance(operands[0], list) else next(iter(operands), None)
        dtype = gives or attrs.get("dtype") or (dtype_of(first) if isinstance(first, SSAValue) else FLOAT32)
        return self.create(name, operands, [make_type(dtype, None)], attrs).results[0]

    def operand(self, operand: Operand) -> SSAValue:
        match operand:
            case SSAValue():
                return operand
            case None:
                return self.create("none", [], [NONE]).results[0]
            case list():
                items = [self.operand(item) for item in operand]
                return self.create("combine", items, [tuple_type([item.type for item in items])]).results[0]
            case tuple():
                type = make_type(INT64, (len(operand),))
                return self.create("full_int_array", [], [type], {"value": operand, "dtype": INT64}).results[0]
        return self.constant(operand, _exact_dtype(operand))

    def constant(self, number: float, dtype: DType, shape: tuple[int, ...] = (1,)) -> SSAValue:
        attrs = {"shape": shape, "value": number, "dtype": dtype}
        return self.create("full", [], [make_type(dtype, shape)], attrs).results[0]

    def size(self, x: SSAValue, axis: int) -> SSAValue:
        """The size of an axis, as a vector of one."""
        return self.emit("gather", self.emit("shape64", x, gives=INT64), (axis,), 0)

    def slice(self, x: SSAValue, axis: int, start: int | SSAValue, end: int | SSAValue = (1 << 63) - 1) -> SSAValue:
        bounds = ((bound,) if isinstance(bound, int) else bound for bound in (start, end))
        return self.emit("slice", x, *bounds, axes=(axis,), infer_flags=(), decrease_axis=())

    def unpack(self, packed: SSAValue) -> list[SSAValue]:
        assert isinstance(packed.type, TupleType)
        return list(self.create("tuple_split", [packed], packed.type.types.data).results)


def _exact_dtype(number: float) -> DType:
    if isinstance(number, int):
        return BOOL if isinstance(number, bool) else INT64
    return FLOAT32 if float(FLOAT32.cast(number)) == number else FLOAT64


def _attribute(name: str, value: Any, kind: Kind | None) -> Attribute:
    if kind is None:
        return to_attribute(value)
    if kind is KINDS["dtype"]:
        value = decode_dtype(value)
    if not kind.accepts(value):
        raise Refusal(f"needs {kind.description} for '{name}', not {value!r:.40}")
    return kind.make(value)
