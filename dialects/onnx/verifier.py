"""Checks an ONNX op against its schema."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException

from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.constraints import unknown_attribute
from p2o.dialects.core.dtypes import DType
from p2o.dialects.core.types import is_none, type_info
from p2o.dialects.onnx.schema import Formal, Schema, type_key
from p2o.dialects.weights import to_tensor


def _list_of(*classes: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, tuple) and all(isinstance(item, classes) for item in value)


_KINDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "int": ("an integer", lambda value: isinstance(value, int)),
    "float": ("a number", lambda value: isinstance(value, int | float)),
    "string": ("a string", lambda value: isinstance(value, str)),
    "ints": ("a list of integers", _list_of(int)),
    "floats": ("a list of numbers", _list_of(int, float)),
    "strings": ("a list of strings", _list_of(str)),
    "tensor": ("a tensor", lambda value: isinstance(value, Attribute) and to_tensor(value) is not None),
    "element_type": ("an element type", lambda value: isinstance(value, DType)),
    "type_proto": ("a type", lambda value: isinstance(value, Attribute) and type_info(value) is not None),
}


def verify_op(op: Operation, schema: Schema, properties: Mapping[str, Attribute]) -> None:
    bound: dict[str, str] = {}
    _verify_values("operand", op.operand_types, schema.inputs, schema, bound)
    _verify_values("result", op.result_types, schema.outputs, schema, bound)
    _verify_attributes(properties, schema)
    _verify_regions(op, schema)
    if schema.name == "Cast" and (info := type_info(op.results[0].type)) and info.dtype.mlir != op.properties["to"]:
        raise VerifyException(f"casts to {op.properties['to']}, but its result is {op.results[0].type}")


def _verify_values(
    what: str, types: Sequence[Attribute], formals: list[Formal], schema: Schema, bound: dict[str, str]
) -> None:
    needed = len([formal for formal in formals if not formal.optional and not formal.mixed])
    if len(types) < needed or (len(types) > len(formals) and not (formals and formals[-1].variadic)):
        names = ", ".join(map(str, formals))
        raise VerifyException(f"has {len(types)} {what}s, but takes ({names})")
    for index, type in enumerate(types):
        formal = formals[min(index, len(formals) - 1)]
        if is_none(type):
            if not formal.optional:
                raise VerifyException(f"needs its {what} '{formal.name}'")
            continue
        info = type_info(type)
        if info is None or (key := type_key(info)) not in schema.types[formal.variable]:
            raise VerifyException(f"does not take {type} for its {what} '{formal.name}'")
        if not formal.mixed and bound.setdefault(formal.variable, key) != key:
            raise VerifyException(f"needs {bound[formal.variable]} for its {what} '{formal.name}', not {key}")


def _verify_attributes(properties: Mapping[str, Attribute], schema: Schema) -> None:
    for name, attribute in properties.items():
        if name not in schema.kinds:
            raise VerifyException(unknown_attribute(name, schema.kinds))
        description, accepts = _KINDS[schema.kinds[name]]
        if not accepts(to_python(attribute)):
            raise VerifyException(f"needs {description} for '{name}', not {attribute}")
    for name in schema.required:
        if name not in properties:
            raise VerifyException(f"needs the attribute '{name}'")


def verify_region_ends(op: Operation) -> list[Operation]:
    """Returns the terminators."""
    ends = [region.block.last_op for region in op.regions if len(region.blocks) == 1]
    yields = [last for last in ends if last and last.name == "onnx.Yield"]
    if len(yields) != len(op.regions):
        raise VerifyException("needs one block that ends in onnx.Yield in each region")
    for region, last in zip(op.regions, yields):
        for type in (*region.block.arg_types, *last.operand_types):
            if type_info(type) is None:
                raise VerifyException(f"has a region that takes or yields {type}, which is not a type of ONNX")
    return yields


def _verify_regions(op: Operation, schema: Schema) -> None:
    if len(op.regions) != len(schema.regions):
        raise VerifyException(f"has {len(op.regions)} regions, but takes {len(schema.regions)}")
    arguments, yields = len(op.operands), len(op.results)
    if schema.name == "If":
        arguments = 0
    elif schema.name == "Loop":  # Its first two operands may be left out, and its body yields a condition too.
        arguments, yields = max(arguments, 2), yields + 1
    elif schema.name == "Scan" and schema.since == 8:  # It takes the sequences' lengths first.
        arguments -= 1
    for region, last in zip(op.regions, verify_region_ends(op)):
        if len(region.block.args) != arguments:
            raise VerifyException(f"has a block with {len(region.block.args)} arguments, but passes {arguments}")
        if len(last.operands) != yields:
            raise VerifyException(f"has a region that yields {len(last.operands)} values, but needs {yields}")
