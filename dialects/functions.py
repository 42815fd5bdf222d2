"""Functions as models: entry points, and the names of inputs, outputs and their dynamic axes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from p2o.dialects.core.attributes import str_attr, to_python
from p2o.dialects.onnx import EntryPointOp
from p2o.support.diagnostics import P2OError

DEFAULT_ENTRY_POINT = "main_graph"
OPSET = "onnx.opset"
"""The module attribute that says which opset its ops are written for. Without it, they have their newest forms."""
VERBATIM = "onnx.verbatim"
"""The module attribute that says that its ops are still those of an ONNX file, and so need no legalizing."""
METADATA = "onnx.metadata"
"""The module attribute, a dictionary of strings, that becomes the model's `metadata_props`."""
MODEL_FIELDS = {"onnx.model_domain": "domain", "onnx.model_version": "model_version", "onnx.doc_string": "doc_string"}
"""The module attributes that become these fields of the model, in the order of their numbers."""
DOMAIN = "onnx.domain"
"""Marks a function as the body of the custom op that has its name, in this domain."""
ATTRIBUTES = "onnx.attributes"
"""The names of the attributes that such an op carries. Their values are already built into the body."""


class Port(NamedTuple):
    """An input or output of a function."""

    name: str
    axis_names: Mapping[int, str] = {}
    default: Attribute | None = None
    """The tensor that an input has if none is fed."""
    doc: str = ""


def functions(module: ModuleOp) -> list[FuncOp]:
    return [op for op in module.ops if isinstance(op, FuncOp) and not op.is_declaration]


def terminator(block: Block) -> Operation:
    assert block.last_op is not None
    return block.last_op


def returned(function: FuncOp) -> Sequence[SSAValue]:
    return terminator(function.body.block).operands


def opset_of(module: ModuleOp) -> int | None:
    opset = to_python(module.attributes[OPSET]) if OPSET in module.attributes else None
    return opset if isinstance(opset, int) else None


def make_module(name: str, body: Block, inputs: Sequence[Port], outputs: Sequence[Port]) -> ModuleOp:
    """A module whose one entry point is the function with this body."""
    function = FuncOp(name, (body.arg_types, terminator(body).operand_types), Region(body))
    set_ports(function, inputs, outputs)
    return ModuleOp([function, EntryPointOp.create(properties={"func": SymbolRefAttr(name)})])


def metadata_of(op: Operation) -> Mapping[str, Attribute]:
    """That of a module or, where it holds several models, of an entry point."""
    metadata = op.attributes.get(METADATA)
    return metadata.data if isinstance(metadata, DictionaryAttr) else {}


def calls(function: FuncOp) -> list[CallOp]:
    return [op for op in function.walk() if isinstance(op, CallOp)]


def callee_of(call: CallOp) -> str:
    return call.callee.root_reference.data


def is_private(function: FuncOp) -> bool:
    return function.sym_visibility == str_attr("private")


def declared_entry_points(module: ModuleOp) -> list[str]:
    return list(dict.fromkeys(op.function_name for op in module.ops if isinstance(op, EntryPointOp)))


def entry_points(module: ModuleOp) -> list[str]:
    """Those that are declared. Else the functions that no other calls: the public ones, if there are any."""
    if declared := declared_entry_points(module):
        return declared
    models = [function for function in functions(module) if DOMAIN not in function.attributes]
    called = {callee_of(call) for function in models for call in calls(function)}
    models = [function for function in models if function.sym_name.data not in called] or models
    return [function.sym_name.data for function in [f for f in models if not is_private(f)] or models]


def entry_function(module: ModuleOp, name: str | None = None) -> FuncOp:
    names = entry_points(module)
    if not names:
        raise P2OError("there is no function to export")
    if name is None and len(names) > 1:
        raise P2OError(f"there are several entry points: {', '.join(names)}; pick one with --entry-point")
    if name is not None and name not in names:
        raise P2OError(f"there is no entry point '{name}'; there is: {', '.join(names)}")
    for function in functions(module):
        if function.sym_name.data == (name or names[0]):
            return function
    raise P2OError(f"the entry point '{name or names[0]}' has no body")


def entry_functions(module: ModuleOp) -> list[FuncOp]:
    return [entry_function(module, name) for name in entry_points(module)]


def update_type(function: FuncOp) -> None:
    """Makes the signature follow the arguments and the returned values."""
    body = function.body.block
    function.function_type = FunctionType.from_lists(body.arg_types, terminator(body).operand_types)


def inputs(function: FuncOp) -> list[Port]:
    return _ports(function.arg_attrs, "input", len(function.args))


def outputs(function: FuncOp) -> list[Port]:
    return _ports(function.res_attrs, "output", len(returned(function)))


def _ports(dictionaries: ArrayAttr[DictionaryAttr] | None, stem: str, count: int) -> list[Port]:
    ports = []
    for index in range(count):
        given = dictionaries.data[index].data if dictionaries and index < len(dictionaries) else {}
        name, axes, doc = (a.data if isinstance(a := given.get(key), StringAttr) else "" for key in _PORT_KEYS)
        pairs = (pair.partition(":") for pair in axes.split(","))
        axis_names = {int(axis): label for axis, _, label in pairs if axis.isdecimal()}
        ports.append(Port(name or f"{stem}_{index}", axis_names, given.get("onnx.default"), doc))
    return ports


_PORT_KEYS = ("onnx.name", "onnx.dim_params", "onnx.doc_string")


def set_ports(function: FuncOp, inputs: Sequence[Port], outputs: Sequence[Port]) -> None:
    function.arg_attrs = ArrayAttr(map(_dictionary, inputs)) if inputs else None
    function.res_attrs = ArrayAttr(map(_dictionary, outputs)) if outputs else None


def _dictionary(port: Port) -> DictionaryAttr:
    entries: dict[str, Attribute] = {} if port.default is None else {"onnx.default": port.default}
    if port.axis_names:
        pairs = (f"{axis}:{name.replace(',', '_')}" for axis, name in sorted(port.axis_names.items()))
        entries["onnx.dim_params"] = str_attr(",".join(pairs))
    if port.doc:
        entries["onnx.doc_string"] = str_attr(port.doc)
    return DictionaryAttr({**entries, "onnx.name": str_attr(port.name)})
