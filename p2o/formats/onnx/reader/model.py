"""Turns an ONNX model into a module: inlines its functions, infers its types, and keeps its interface."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from onnx import GraphProto, ModelProto, helper
from xdsl.dialects.builtin import DictionaryAttr, ModuleOp, UnitAttr
from xdsl.ir import Attribute

from p2o.dialects import functions
from p2o.dialects.core.attributes import i64_attr, str_attr, to_attribute
from p2o.dialects.functions import Port
from p2o.dialects.onnx import ReturnOp
from p2o.dialects.onnx.inference.walk import infer_ranks
from p2o.dialects.onnx.schema import DEFAULT_OPSET, NEWEST_OPSET
from p2o.dialects.verification import verify_strictly
from p2o.dialects.weights import tensor_attr
from p2o.formats.files.parts import file_part
from p2o.formats.onnx.reader.file import load_model
from p2o.formats.onnx.reader.graph import GraphImporter
from p2o.formats.onnx.reader.inference import infer_types
from p2o.formats.onnx.reader.inlining import Inliner, domain_of, graphs
from p2o.formats.onnx.reader.tensors import TensorReader
from p2o.formats.onnx.reader.types import axis_names
from p2o.support.diagnostics import P2OError, StrPath, reporting_on

_FIRST_IR_VERSION_WITH_OPSETS = 3
_FIRST_IR_VERSION_WITH_DEFAULTS = 4
"""Before it, every initializer had to be listed as an input, and was a constant all the same."""


class ImportedModel(NamedTuple):
    module: ModuleOp
    weight_files: list[Path]


def import_onnx(path: StrPath, entry_point: str = functions.DEFAULT_ENTRY_POINT) -> ImportedModel:
    part = file_part(path)
    if part is None:
        raise P2OError("there is no such file; give the path of an .onnx file", file=path)
    model, tensors = load_model(part), TensorReader(part)
    with reporting_on(part.name):
        _check_text(model)
        opsets = _inline_functions(model)
        for graph in graphs(model.graph):
            _prepare(graph, tensors)
        defaults = _take_defaults(model, tensors)
        constants = {proto.name for proto in model.graph.initializer}
        inputs = [info for info in model.graph.input if info.name not in constants]
        input_ports = [
            Port(info.name, axis_names(info.type), defaults.get(info.name), info.doc_string) for info in inputs
        ]
        output_ports = [Port(info.name, axis_names(info.type), doc=info.doc_string) for info in model.graph.output]
        body = GraphImporter(opsets, tensors).run(infer_types(model).graph, ReturnOp)
        module = functions.make_module(entry_point, body, input_ports, output_ports)
        module.attributes.update(_module_attributes(model, opsets.get("", DEFAULT_OPSET)))
        verify_strictly(module)
        infer_ranks(functions.entry_function(module))  # ONNX's inference drops those of what a loop carries.
    return ImportedModel(module, list(tensors.files))


def _check_text(message: Any) -> None:
    """Protobuf hands over a string that is not UTF-8 as bytes."""
    for field, value in message.ListFields():
        if field.type in (field.TYPE_MESSAGE, field.TYPE_STRING):
            for item in value if hasattr(value, "extend") else [value]:
                if field.message_type:
                    _check_text(item)
                elif isinstance(item, bytes):
                    raise P2OError(f"a {field.name} in the model is not UTF-8 text; copy or export the model again")


def _inline_functions(model: ModelProto) -> dict[str, int]:
    """Returns the opset of each domain."""
    if model.ir_version < _FIRST_IR_VERSION_WITH_OPSETS and not model.opset_import:
        model.opset_import.add(version=1)
    inliner = Inliner(model)
    inliner.run(model.graph)
    if not 1 <= (opset := inliner.opsets.get("", DEFAULT_OPSET)) <= NEWEST_OPSET:
        raise P2OError(f"the model has opset {opset}, and p2o knows 1 to {NEWEST_OPSET}; export it for one of those")
    del model.functions[:], model.opset_import[:]
    model.opset_import.extend(helper.make_opsetid(domain, version) for domain, version in inliner.opsets.items())
    return inliner.opsets


def _take_defaults(model: ModelProto, tensors: TensorReader) -> dict[str, Attribute]:
    """Removes the initializers that a feed may override, so that nothing is inferred from their contents."""
    graph, defaults = model.graph, {}
    names = {info.name for info in graph.input if model.ir_version >= _FIRST_IR_VERSION_WITH_DEFAULTS}
    for index, proto in reversed(list(enumerate(graph.initializer))):
        if proto.name in names:
            defaults[proto.name] = tensor_attr(tensors.read(proto))
            del graph.initializer[index]
    model.ir_version = max(model.ir_version, _FIRST_IR_VERSION_WITH_DEFAULTS)
    return defaults


def _prepare(graph: GraphProto, tensors: TensorReader) -> None:
    """Gives ONNX's inference what it needs."""
    graph.initializer.extend(map(tensors.to_dense, graph.sparse_initializer))
    del graph.sparse_initializer[:]
    for proto in (*graph.initializer, *(a.t for node in graph.node for a in node.attribute if a.HasField("t"))):
        tensors.load_if_small(proto)
    for node in graph.node:
        node.domain = domain_of(node)


def _module_attributes(model: ModelProto, opset: int) -> dict[str, Attribute]:
    attributes = {functions.OPSET: i64_attr(opset), functions.VERBATIM: UnitAttr()}
    if metadata := {entry.key: str_attr(entry.value) for entry in model.metadata_props}:
        attributes[functions.METADATA] = DictionaryAttr(metadata)
    fields = {name: getattr(model, field) for name, field in functions.MODEL_FIELDS.items()}
    return attributes | {name: to_attribute(value) for name, value in fields.items() if value}
