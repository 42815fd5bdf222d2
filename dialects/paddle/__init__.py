"""The paddle dialect: PIR programs, op for op."""

from __future__ import annotations

from functools import cache
from typing import Any, ClassVar

from xdsl.dialects.builtin import TupleType
from xdsl.ir import Attribute, Dialect, Operation, OpTraits, SSAValue
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.constraints import unknown_attribute
from p2o.dialects.core.dtypes import BOOL
from p2o.dialects.core.ssa import operands_of
from p2o.dialects.core.types import ArrayType, is_none, make_type, type_info
from p2o.dialects.paddle.schema import Schema, op_names, schema
from p2o.dialects.weights import Dense, to_tensor
from p2o.support.suggestions import nearest

__all__ = ["PaddleOp", "dialect", "op_class"]


class PaddleOp(Operation):
    """The base of every op. Schema attributes are its properties."""

    short_name: ClassVar[str]
    schema: ClassVar[Schema | None]
    traits = OpTraits(tuple)

    def __post_init__(self) -> None:
        if self.schema and len(self.properties) < len(self.schema.attributes):
            given = self.properties | {
                n: self.attributes.pop(n) for n in self.schema.attributes if n in self.attributes
            }
            self.properties = given | {name: value for name, value in self.schema.defaults.items() if name not in given}

    def operand(self, name: str) -> SSAValue:
        assert self.schema
        return self.operands[self.schema.operands.index(name)]

    def attrs(self) -> dict[str, Any]:
        """The attributes as Python values."""
        attrs = {name: to_python(value) for name, value in self.properties.items()}
        if isinstance(values := attrs.get("values"), Attribute) and isinstance(dense := to_tensor(values), Dense):
            attrs["values"] = tuple(dense.array.reshape(-1).tolist())
        return attrs

    def verify_(self) -> None:
        if self.schema is None:
            return
        self._verify_signature(self.schema)
        self._verify_attributes(self.schema)
        if check := _CHECKS.get(self.short_name):
            check(self)

    def _verify_signature(self, schema: Schema) -> None:
        operands = operands_of(self)
        _verify_count("operands", len(operands), schema.operands, schema.variadic_operands)
        _verify_count("results", len(self.results), schema.results, schema.variadic_results)
        if len(self.regions) != schema.regions:
            raise VerifyException(f"has {len(self.regions)} regions, but takes {schema.regions}")
        for index, operand in enumerate(operands):
            if index in schema.required_operands and is_none(operand.type):
                raise VerifyException(f"needs its operand '{schema.operands[index]}'")
        for result in self.results:
            if not _is_paddle_type(result.type):
                raise VerifyException(f"has a result of type {result.type}, which Paddle does not have")
        info = type_info(operands[0].type) if schema.floating else None
        if info and not (info.dtype.is_float or info.dtype.is_complex):
            raise VerifyException(f"takes a floating-point '{schema.operands[0]}', not {info.dtype}")

    def _verify_attributes(self, schema: Schema) -> None:
        for name, kind in schema.attributes.items():
            if name not in self.properties:
                for misspelt in nearest(name, [*self.attributes, *(self.properties.keys() - schema.attributes)]):
                    raise VerifyException(unknown_attribute(misspelt, schema.attributes))
                raise VerifyException(f"needs the attribute '{name}'")
            if not kind.accepts(to_python(self.properties[name])):
                raise VerifyException(f"needs {kind.description} for '{name}', not {self.properties[name]}")
        if len(self.properties) > len(schema.attributes):
            unknown = next(name for name in self.properties if name not in schema.attributes)
            raise VerifyException(unknown_attribute(unknown, schema.attributes))


def _is_paddle_type(type: Attribute) -> bool:
    if type_info(type) or is_none(type):
        return True
    return isinstance(type, TupleType) and all(map(_is_paddle_type, type.types))


def _verify_count(what: str, count: int, names: tuple[str, ...], variadic: bool) -> None:
    if count < len(names) - 1 if variadic else count != len(names):
        expected = f"at least {len(names) - 1}" if variadic else len(names)
        raise VerifyException(f"has {count} {what}, but takes {expected} ({', '.join(names)})")


def _verify_regions(op: PaddleOp, arguments: int, yields: int) -> None:
    for region in op.regions:
        if len(region.blocks) != 1 or not (last := region.block.last_op) or last.name != "paddle.yield":
            raise VerifyException("needs one block that ends in paddle.yield in each region")
        if len(region.block.args) != arguments:
            raise VerifyException(f"has a block with {len(region.block.args)} arguments, but passes {arguments}")
        if len(last.operands) != yields:
            raise VerifyException(f"has a region that yields {len(last.operands)} values, but needs {yields}")


def _verify_condition(op: PaddleOp) -> None:
    info = type_info(op.operands[0].type)
    if info is None or info.dtype is not BOOL:
        raise VerifyException(f"needs a boolean condition, not {op.operands[0].type}")


def _verify_if(op: PaddleOp) -> None:
    _verify_condition(op)
    _verify_regions(op, 0, len(op.results))


def _verify_while(op: PaddleOp) -> None:
    _verify_condition(op)
    if len(op.results) != len(op.operands) - 1:
        raise VerifyException(f"carries {len(op.operands) - 1} values, but has {len(op.results)} results")
    _verify_regions(op, len(op.results), len(op.operands))


def _verify_parameter(op: PaddleOp) -> None:
    tensor = to_tensor(op.properties["value"])
    if tensor is None or type_info(op.results[0].type) != type_info(make_type(tensor.dtype, tensor.shape)):
        raise VerifyException("needs a 'value' that is a tensor of its result's type")


def _verify_tuple_access(op: PaddleOp) -> None:
    packed = op.operands[0].type
    if not isinstance(packed, TupleType):
        raise VerifyException(f"takes a tuple, not {packed}")
    size = len(packed.types)
    if not (0 <= op.attrs()["index"] < size if op.short_name == "tuple_slice" else len(op.results) == size):
        raise VerifyException(f"does not fit a tuple of {size} items")


def _verify_yield(op: PaddleOp) -> None:
    if not isinstance(op.parent_op(), PaddleOp) or op.next_op:
        raise VerifyException("must end the region of a paddle op")


_CHECKS = {
    "yield": _verify_yield,
    "if": _verify_if,
    "while": _verify_while,
    "pylayer": lambda op: _verify_regions(op, 0, len(op.results)),
    "parameter": _verify_parameter,
    "tuple_split": _verify_tuple_access,
    "tuple_slice": _verify_tuple_access,
}


@cache
def op_class(name: str) -> type[PaddleOp]:
    """The class of `paddle.<name>`, made on first use. A name without a schema is a custom op."""
    fields: dict[str, Any] = {"name": f"paddle.{name}", "short_name": name, "schema": schema(name)}
    if name == "yield":
        fields["traits"] = OpTraits(lambda: (IsTerminator(),))
    return type("PaddleOp", (PaddleOp,), fields)


def dialect() -> Dialect:
    return Dialect("paddle", [op_class(name) for name in op_names()], [ArrayType])
