"""Encodes a function as an ONNX graph, all but the bytes of its weights."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.attributes import str_attr, to_python
from p2o.dialects.core.locations import describe
from p2o.dialects.core.ssa import operands_of
from p2o.dialects.core.types import type_info
from p2o.dialects.naming import Names
from p2o.dialects.onnx import ConstantOp, CustomOp, NoValueOp, StandardOp
from p2o.dialects.onnx.schema import Schema, schema_at, type_key
from p2o.dialects.weights import Tensor, byte_size, tensor_attr, to_tensor
from p2o.formats.onnx.writer.fields import Function, Graph, Node
from p2o.formats.onnx.writer.values import (
    attribute_proto,
    graph_attribute,
    kind_of,
    port_info,
    tensor_proto,
    value_info,
)
from p2o.formats.protobuf import message, string
from p2o.support.diagnostics import P2OError

LARGEST_INLINE = 1024
"""Shape inference reads a tensor up to this size only if it is inline, and in the graph that uses it."""

MOST_ELEMENTS = 1 << 47
"""In one tensor. A 64-bit process can address no more bytes."""

_NOT_EXPORTED = CustomOp.RESERVED | {"inputs_for_infer", "output_element_type", "shape_infer_pattern"}
"""The last three are hints to onnx-mlir's inference."""


def _node(op_type: str, name: str, inputs: Sequence[str], outputs: Sequence[str], *rest: bytes) -> bytes:
    names = [*[string(Node.INPUT, value) for value in inputs], *[string(Node.OUTPUT, value) for value in outputs]]
    return b"".join([*names, string(Node.NAME, name), string(Node.OP_TYPE, op_type), *rest])


def _present(names: Iterable[str]) -> list[str]:
    kept = list(names)
    while kept and not kept[-1]:
        kept.pop()
    return kept


def _refuse_absurd_sizes(op: Operation, values: Iterable[SSAValue]) -> None:
    """Runtimes overflow on such a size while they load the model."""
    for value in values:
        if (info := type_info(value.type)) and math.prod(filter(None, info.dims or ())) > MOST_ELEMENTS:
            raise P2OError(describe(op, f"has a {value.type}, which no memory can hold; check the sizes of the inputs"))


def _written_attributes(op: StandardOp, form: Schema) -> dict[str, Attribute]:
    """Defaults are written too, because MNN, OpenCV and ncnn assume others than ONNX's.

    Three are not. Some runtimes refuse `auto_pad` beside `pads`, RNN's default `activations` are for two directions,
    and ONNX's reference evaluator fails on CastLike's `round_mode`.
    """
    held = form.defaults | {name: value for name, value in op.properties.items() if name in form.kinds}
    for name in ("auto_pad", "activations", "round_mode"):
        if name in form.defaults and held[name] == form.defaults[name]:
            del held[name]
    return dict(sorted(held.items()))


class GraphEncoder:
    def __init__(self, function: FuncOp, opset: int) -> None:
        self.function = function
        self.opset = opset
        self.names = Names(function)
        self.initializers: dict[str, Tensor] = {}
        """Those of the main graph. The caller streams them."""
        self.custom_ops: dict[tuple[str, str], int] = {}
        """The version of each custom op, by domain and name."""
        self.node_count = 0
        self._local: dict[SSAValue, tuple[str, Tensor]] | None = None
        self._value_infos: list[bytes] = []

    def graph(self) -> bytes:
        """The main GraphProto, without its initializers."""
        function, names = self.function, self.names
        body = function.body.block
        _refuse_absurd_sizes(function, body.args)
        nodes = self._nodes(body, names.outputs)
        inputs = list(zip(body.args, functions.inputs(function)))
        for value, port in inputs:
            if port.default is not None and (default := to_tensor(port.default)):
                self.initializers[names.values[value]] = default
        outputs = zip(names.outputs, functions.returned(function), functions.outputs(function))
        return b"".join(
            [
                *[message(Graph.NODE, node) for node in nodes],
                string(Graph.NAME, function.sym_name.data),
                *[port_info(Graph.INPUT, names.values[value], value.type, port) for value, port in inputs],
                *[port_info(Graph.OUTPUT, name, value.type, port) for name, value, port in outputs],
                *self._value_infos,
            ]
        )

    def function_body(self) -> bytes:
        """The inputs, outputs and nodes of a FunctionProto, which has no initializers."""
        body = self.function.body.block
        nodes = self._nodes(body, self.names.outputs)
        constants = [
            _node("Constant", name, [], [name], attribute_proto("value", tensor_attr(tensor), "tensor"))
            for name, tensor in self.initializers.items()
        ]
        inputs = [string(Function.INPUT, self.names.values[argument]) for argument in body.args]
        outputs = [string(Function.OUTPUT, name) for name in self.names.outputs]
        declared = self.function.attributes.get(functions.ATTRIBUTES)
        names = to_python(declared) if isinstance(declared, ArrayAttr) else ()
        attributes = [string(Function.ATTRIBUTE, str(name)) for name in names]
        encoded = [message(Function.NODE, node) for node in (*constants, *nodes)]
        return b"".join([*inputs, *outputs, *attributes, *encoded])

    def _subgraph(self, name: str, block: Block) -> bytes:
        outer = self._local, self._value_infos
        self._local, self._value_infos = {}, []
        yielded, outputs = functions.terminator(block).operands, list[str]()
        for value in yielded:
            # A subgraph's output must be the result of one of its own nodes, and of no other output.
            own = self.names.values[value]
            is_own = isinstance(value.owner, StandardOp | CustomOp) and value.owner.parent is block
            is_own |= value.owner is block and not self._has_identity(value)
            outputs.append(own if is_own and own not in outputs else self.names.unique_values.claim(f"{name}_out"))
        encoded = b"".join(
            [
                *[message(Graph.NODE, node) for node in self._nodes(block, outputs)],
                string(Graph.NAME, name),
                *[message(Graph.INITIALIZER, tensor_proto(*constant)) for constant in self._local.values()],
                *[value_info(Graph.INPUT, self.names.values[argument], argument.type) for argument in block.args],
                *[value_info(Graph.OUTPUT, output, value.type) for output, value in zip(outputs, yielded)],
                *self._value_infos,
            ]
        )
        self._local, self._value_infos = outer
        return encoded

    def _nodes(self, block: Block, outputs: Sequence[str]) -> list[bytes]:
        last = functions.terminator(block)
        nodes = [self._encode(op) for op in block.ops if op is not last and not isinstance(op, ConstantOp | NoValueOp)]
        for value, output in zip(last.operands, outputs):
            if (own := self._use(value)) != output:
                if not self._has_identity(value):
                    complaint = f"passes on a {value.type}, which opset {self.opset} can't; choose a newer opset"
                    raise P2OError(describe(last, complaint))
                nodes.append(_node("Identity", self.names.unique_nodes.claim("Identity"), [own], [output]))
        self.node_count += len(nodes)
        return nodes

    def _has_identity(self, value: SSAValue) -> bool:
        form, info = schema_at("Identity", self.opset), type_info(value.type)
        return bool(form and info and type_key(info) in form.types[form.inputs[0].variable])

    def _use(self, value: SSAValue) -> str:
        name = self.names.values[value]
        if isinstance(constant := value.owner, ConstantOp):
            if self._local is None or byte_size(constant.tensor) > LARGEST_INLINE:
                self.initializers[name] = constant.tensor
            else:
                if value not in self._local:
                    self._local[value] = self.names.unique_values.claim(name), constant.tensor
                return self._local[value][0]
        return name

    def _encode(self, op: Operation) -> bytes:
        _refuse_absurd_sizes(op, op.results)
        if isinstance(op, StandardOp):
            op_type, rest = op.schema.name, self._standard_attributes(op)
            # Runtimes fuse more where they know sizes, and their own inference stops at a computed shape.
            is_shaped = op_type in ("Expand", "Reshape", "Resize") and self._local is None
            if is_shaped and not isinstance(operands_of(op)[-1].owner, ConstantOp):
                self._declare_results(op)
        elif isinstance(op, CustomOp):
            op_type, rest = op.attrs()["function_name"], self._custom_attributes(op)
        else:
            raise P2OError(describe(op, "is not an onnx op; run p2o-opt --paddle-to-onnx-pipeline first"))
        inputs, outputs = (
            _present(map(self._use, operands_of(op))),
            _present(map(self.names.values.__getitem__, op.results)),
        )
        if op_type == "Loop":  # Its two optional operands must be listed even if nothing follows them.
            inputs = [*inputs, *[""] * (2 - len(inputs))]
        return _node(op_type, self.names.nodes[op], inputs, outputs, *rest)

    def _declare_results(self, op: Operation) -> None:
        for result in op.results:
            if (name := self.names.values[result]) and name not in self.names.outputs:
                self._value_infos.append(value_info(Graph.VALUE_INFO, name, result.type))

    def _standard_attributes(self, op: StandardOp) -> list[bytes]:
        form = schema_at(op.schema.name, self.opset)
        assert form is not None
        if form.name == "Cast" and form.since == 1:  # It names the type.
            name = op.attrs()["to"].name
            spelling = {"float32": "float", "float64": "double"}.get(name, name).upper()
            return [attribute_proto("to", str_attr(spelling), "string")]
        return [
            *[attribute_proto(name, value, form.kinds[name]) for name, value in _written_attributes(op, form).items()],
            *self._graph_attributes(op, op.schema.regions),
        ]

    def _graph_attributes(self, op: Operation, names: Sequence[str]) -> list[bytes]:
        return [
            graph_attribute(name, self._subgraph(f"{self.names.nodes[op]}_{name}", region.block))
            for name, region in zip(names, op.regions)
        ]

    def _custom_attributes(self, op: CustomOp) -> list[bytes]:
        domain, version = to_python(op.attributes["domain_name"]), op.attributes.get("domain_version")
        self.custom_ops[domain, op.attrs()["function_name"]] = 1 if version is None else to_python(version)
        self._declare_results(op)  # No runtime can infer these.
        empty_lists = op.attributes.get("empty_lists")
        empty_kinds = empty_lists.data if isinstance(empty_lists, DictionaryAttr) else {}
        attributes = []
        for name, value in op.attributes.items():
            if name not in _NOT_EXPORTED:
                kind = to_python(empty_kinds[name]) if name in empty_kinds else kind_of(to_python(value))
                if kind is None:
                    raise P2OError(describe(op, f"has {value} for '{name}', which is no kind of attribute in ONNX"))
                attributes.append(attribute_proto(name, value, kind))
        return [*attributes, *self._graph_attributes(op, op.region_names), string(Node.DOMAIN, domain)]
