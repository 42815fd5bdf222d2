"""Gives the values of a model their types, through ONNX's own inference."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, defs, helper, shape_inference
from onnx.checker import ValidationError

from p2o.formats.onnx.reader.inlining import graphs, opsets_of, subgraphs
from p2o.formats.onnx.reader.types import forget_sizes

_CODES = {f"tensor({name.lower()})": code for name, code in TensorProto.DataType.items()}


def infer_types(model: ModelProto) -> ModelProto:
    for graph in graphs(model.graph):
        _forget_doubtful_sizes(graph)
    while True:
        # The importer says better what is wrong with a model on which inference fails.
        with suppress(shape_inference.InferenceError, ValidationError, ValueError, RuntimeError, IndexError):
            model = shape_inference.infer_shapes(model)
        if not any([_declare_element_types(graph, opsets_of(model)) for graph in graphs(model.graph)]):
            return model


def _forget_doubtful_sizes(graph: GraphProto) -> None:
    """Passes rely on sizes, but runtimes don't check these, and an edit of a model's inputs leaves them stale."""
    inferable = {name for node in graph.node if not node.domain for name in node.output}
    doubtful = [info for info in graph.value_info if info.name in inferable]
    for node in graph.node:
        if node.op_type == "Loop":  # What it carries may change size from trip to trip.
            for body in subgraphs(node):
                doubtful += [*body.input[2:], *body.output[1 : len(body.input) - 1]]
    for info in doubtful:
        forget_sizes(info.type)


def _declare_element_types(graph: GraphProto, opsets: Mapping[str, int]) -> bool:
    """ONNX infers nothing for many ops of ai.onnx.ml. Returns whether their schemas told anything new."""
    infos = (*graph.input, *graph.output, *graph.value_info)
    known = {info.name: info.type.tensor_type.elem_type for info in infos if info.type.WhichOneof("value")}
    count = len(graph.value_info)
    for node in graph.node:
        if node.domain and 0 < opsets.get(node.domain, 0) < 1 << 31:
            for name, code in _schema_types(node, opsets[node.domain], known):
                if name not in known:
                    known[name] = code
                    graph.value_info.append(helper.make_tensor_value_info(name, code, None))
    return len(graph.value_info) > count


def _schema_types(node: NodeProto, opset: int, known: Mapping[str, int]) -> Iterator[tuple[str, int]]:
    if defs.has(node.op_type, opset, node.domain):
        schema = defs.get_schema(node.op_type, opset, node.domain)
        bound = {formal.type_str: known.get(name) for formal, name in zip(schema.inputs, node.input)}
        for formal, name in zip(schema.outputs, node.output):
            if code := _CODES.get(formal.type_str) or bound.get(formal.type_str):
                yield name, code
