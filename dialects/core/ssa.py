"""The only code that touches xDSL's private fields. Its public forms copy or check, which costs time for each op."""

from __future__ import annotations

from xdsl.ir import Attribute, Operation, SSAValue


def operands_of(op: Operation) -> tuple[SSAValue, ...]:
    """`op.operands`, without the view that it builds on each call."""
    return op._operands


def set_type(value: SSAValue, type: Attribute) -> None:
    """Changes a value's type in place. xDSL would replace the value, and so invalidate every table keyed by it."""
    value._type = type


def name_of(value: SSAValue) -> str | None:
    return value._name


def set_name(value: SSAValue, name: str | None) -> None:
    """Sets a name hint that is already known to be valid."""
    value._name = name
