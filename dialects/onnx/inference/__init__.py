"""Infers the element type, shape and (for shape arithmetic) items of an op's results."""

from __future__ import annotations

from typing import TypeVar

from p2o.dialects.core.dtypes import BY_CODE, BY_NAME, FLOAT32, INT32, UINT8, DType
from p2o.dialects.onnx.inference import layers, movement, uncommon  # noqa: F401 (they register their rules)
from p2o.dialects.onnx.inference.elements import ELEMENT_RULES
from p2o.dialects.onnx.inference.facts import AnyNode, Facts, UnknownRank
from p2o.dialects.onnx.inference.scan import declared_yields, scan_results
from p2o.dialects.onnx.inference.shapes import SHAPE_RULES, Dims
from p2o.dialects.onnx.schema import Schema
from p2o.dialects.weights import to_tensor
from p2o.support.diagnostics import Refusal

_MAKE_SEQUENCES = frozenset(
    ["SequenceConstruct", "SequenceEmpty", "SequenceErase", "SequenceInsert", "SplitToSequence"]
)


F = TypeVar("F", bound=Facts)


def infer(node: AnyNode, schema: Schema, result_class: type[F]) -> list[F] | None:
    """None if even the element types don't follow from the operands and attributes."""
    if node.name == "Scan":
        return [result_class(result.dtype, result.dims) for result in scan_results(node, declared_yields(node))]
    dtypes = [_dtype(node, schema, index) for index in range(node.count)]
    shapes = shapes_of(node)
    containers = ("seq",) if node.name in _MAKE_SEQUENCES else node[0].containers if node.name == "Identity" else ()
    results = [result_class(dtype, shape, containers) for dtype, shape in zip(dtypes, shapes) if dtype]
    if len(results) < node.count:
        return None
    if (rule := ELEMENT_RULES.get(node.name)) and (blank := results[0].elements) is not None:
        elements = rule(node)
        if elements is not None and len(elements) == len(blank):
            bound = 1 << results[0].dtype.bits - 1
            results[0]._elements = tuple(
                None if isinstance(e, int) and not -bound <= e < bound else e for e in elements
            )
    return results


def shapes_of(node: AnyNode) -> list[Dims | None]:
    rule = SHAPE_RULES.get(node.name)
    try:
        shapes = rule(node) if rule else None
    except UnknownRank:
        shapes = None
    except (IndexError, ValueError, ZeroDivisionError):
        raise Refusal(f"has operands or attributes that don't fit together, for ONNX's {node.name}") from None
    every: list[Dims | None] = shapes if isinstance(shapes, list) else [shapes]
    return every + [None] * (node.count - len(every))


def _dtype(node: AnyNode, schema: Schema, index: int) -> DType | None:
    variable = schema.output(index).variable
    if schema.output(index).mixed or schema.name.startswith(("Optional", "SequenceMap")):
        return None
    for position, value in enumerate(node.inputs):
        if value is not None and schema.input(position).variable == variable:
            return value.dtype
    if len(allowed := schema.types[variable]) == 1:
        return BY_NAME.get(next(iter(allowed)))
    return _chosen_dtype(node, schema.name)


def _chosen_dtype(node: AnyNode, name: str) -> DType | None:
    """The type of a result that no operand shares: an attribute chooses it, or the op has a default."""
    attrs = node.attrs
    if code := attrs.get("to") or attrs.get("dtype") or attrs.get("output_dtype") or attrs.get("output_datatype"):
        return code if isinstance(code, DType) else BY_CODE.get(code)
    match name:
        case "ConstantOfShape":
            tensor = to_tensor(attrs["value"]) if "value" in attrs else None
            return tensor.dtype if tensor else FLOAT32
        case "QuantizeLinear":
            return UINT8 if node.optional(2) is None else node[2].dtype
        case "DequantizeLinear" | "RMSNormalization":
            return node[1].dtype
        case "LayerNormalization" | "RMSLayerNormalization":
            return BY_CODE.get(attrs["stash_type"])
        case "SequenceEmpty":
            return FLOAT32
        case "Multinomial":
            return INT32
        case "Bernoulli" | "EyeLike" | "RandomNormalLike" | "RandomUniformLike":
            return node[0].dtype
    return node[0].dtype if "Sequence" in name else None
