"""Computes an op through other element types, where ONNX or the target lacks its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from p2o.dialects.core.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64, DType
from p2o.dialects.onnx import StandardOp
from p2o.dialects.onnx.schema import Formal, Schema, schema_at, type_key
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.legalize.kernels import faulty_types
from p2o.passes.legalize.magnitudes import is_small
from p2o.passes.legalize.traits.general import data_of
from p2o.passes.targets import Target
from p2o.passes.targets.profile import runnable_types

_CARRIERS = (INT32, INT64, FLOAT32, FLOAT64)
_INTEGER_BITS = {FLOAT32: 24, FLOAT64: 53}
_TYPED_BY_ATTRIBUTE = ("Cast", "CastLike", "ConstantOfShape")
_GROWING = ("Gemm", "MatMul", "Pow")
"""Small operands of these can have large results."""


class TypePromotion(NamedTuple):
    op_type: str
    carriers: Mapping[int, DType]
    """The types to compute in, by place among the operands and then the results. Empty if the op is fine."""
    lossy: Mapping[DType, DType]
    """The types that their carriers don't hold."""


def _holds(carrier: DType, value: Value) -> bool:
    dtype = value.dtype
    if dtype is carrier or dtype.is_float:
        return dtype is carrier or (carrier.is_float and carrier.bits > dtype.bits)
    if carrier.is_float:
        return dtype.bits <= _INTEGER_BITS[carrier] or (carrier is FLOAT64 and is_small(value))
    return carrier.bits > dtype.bits


def _is_plain(value: Value) -> bool:
    dtype = value.dtype
    return not value.containers and dtype.is_computable and (dtype.is_float or dtype.is_integer or dtype.is_bool)


def _formals(node: Node, own: Schema, form: Schema) -> Iterator[Formal | None]:
    """For each operand and result. An operand that is an attribute in `form` counts if it has the data's type."""
    for index in range(len(node.inputs)):
        if index < len(form.inputs) or form.inputs[-1].variadic:
            yield form.input(index)
        else:
            yield form.inputs[0] if own.input(index).variable == own.inputs[0].variable else None
    for index in range(node.count):
        yield form.output(index) if index < len(form.outputs) or form.outputs[-1].variadic else None


def _groups(node: Node, form: Schema) -> Iterator[tuple[str, dict[int, Value]]]:
    """The operands and results that must have one type, by their places, with their type variable."""
    assert isinstance(node.op, StandardOp)
    groups: dict[tuple[str, int | None], dict[int, Value]] = {}
    for place, (formal, value) in enumerate(zip(_formals(node, node.op.schema, form), [*node.inputs, *node.outputs])):
        if formal and value is not None and value.ssa is not None:
            groups.setdefault((formal.variable, place if formal.mixed else None), {})[place] = value
    return ((variable, members) for (variable, _), members in groups.items())


def _carrier(node: Node, members: Mapping[int, Value], allowed: Set[str]) -> tuple[DType, list[DType]] | None:
    """The type to compute a group in, and the types that it doesn't hold."""
    candidates = [carrier for carrier in _CARRIERS if carrier.name in allowed]
    if not candidates or not all(map(_is_plain, members.values())):
        return None
    operands = [value for place, value in members.items() if place < len(node.inputs)]
    held = operands if operands and node.name not in _GROWING else list(members.values())
    carrier = next((c for c in candidates if all(_holds(c, value) for value in held)), candidates[-1])
    lost = [value.dtype for value in held if not _holds(carrier, value)]
    return None if any(dtype.is_float for dtype in lost) and not carrier.is_float else (carrier, lost)


def find_promotion(target: Target, node: Node, opset: int, excluded: Set[str] = frozenset()) -> TypePromotion | None:
    """How the op can run in `opset`, or None if it can't. Its data may have none of the `excluded` types."""
    assert isinstance(node.op, StandardOp)
    name = node.op.schema.name
    form = schema_at(name, opset)
    if form is None or (runnable := runnable_types(target, name, opset)) is None:
        return None
    carriers, lossy = dict[int, DType](), dict[DType, DType]()
    for variable, members in _groups(node, form):
        allowed = runnable[variable] - faulty_types(target, name, node)
        if excluded and data_of(node) in members.values():
            allowed -= excluded
        keys = {type_key(value.info) for value in members.values()}
        if len(keys) == 1 and keys <= allowed:
            continue
        if name in _TYPED_BY_ATTRIBUTE or form.regions or (found := _carrier(node, members, allowed)) is None:
            return None
        carriers |= dict.fromkeys(members, found[0])
        lossy |= dict.fromkeys(found[1], found[0])
    return TypePromotion(name, carriers, lossy)


def promote(onnx: Builder, node: Node, promotion: TypePromotion) -> list[Value]:
    for dtype, carrier in promotion.lossy.items():
        reason = f"{onnx.target.name} has no {dtype} {promotion.op_type}"
        onnx.inexact(f"would lose precision in {carrier}, and {reason}; cast its operands to {carrier} in the model")
    inputs = [
        value if value is None else onnx.cast(value, promotion.carriers.get(place, value.dtype))
        for place, value in enumerate(node.inputs)
    ]
    like = [
        Value(promotion.carriers.get(place, value.dtype), value.dims, value.containers)
        for place, value in enumerate(node.outputs, len(inputs))
    ]
    attrs = dict(node.attrs)
    if "dtype" in attrs:
        attrs["dtype"] = like[0].dtype
    results = onnx.emit(node.name, *inputs, like=like, outputs=len(like), **attrs)
    if promotion.op_type == "ReduceMax" and node.output.dtype is BOOL:  # The maximum of nothing is negative.
        return [results[0] > 0]
    return [onnx.cast(result, value.dtype) for result, value in zip(results, node.outputs)]
