"""Turns the nodes of a typed ONNX graph into ops."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from onnx import GraphProto, NodeProto
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

from p2o.dialects.core.attributes import si64_attr, str_attr, to_python
from p2o.dialects.core.locations import NODE_NAME
from p2o.dialects.core.types import NONE, TypeInfo, make_type, type_info
from p2o.dialects.onnx import ConstantOp, CustomOp, NoValueOp, YieldOp, op_class
from p2o.dialects.onnx.forms import op_name
from p2o.dialects.onnx.inference import infer
from p2o.dialects.onnx.schema import Formal, Schema, schema_at
from p2o.dialects.weights import Tensor, tensor_attr
from p2o.formats.onnx.reader.attributes import constant_of, custom_attributes, standard_attributes
from p2o.formats.onnx.reader.inlining import domain_of
from p2o.formats.onnx.reader.tensors import TensorReader
from p2o.formats.onnx.reader.types import read_type
from p2o.passes.builder import Node, Value
from p2o.passes.builder.emitter import WEIGHT_NAME
from p2o.support.diagnostics import P2OError, Refusal

_UNTYPED = "has no known type, or a sparse or opaque one; declare a tensor type for it in the graph"


def _slots(names: Sequence[str], formals: Sequence[Formal]) -> list[str]:
    """Each optional operand and result has a slot, also when it is absent."""
    return [*names, *("" for formal in formals[len(names) :] if formal.optional)]


class GraphImporter:
    """Imports one graph. Its subgraphs get importers of their own."""

    def __init__(
        self, opsets: Mapping[str, int], tensors: TensorReader, outer: ChainMap[str, SSAValue] | None = None
    ) -> None:
        self._opsets = opsets
        self._tensors = tensors
        self._values = ChainMap[str, SSAValue]() if outer is None else outer.new_child()
        self._types: dict[str, TypeInfo] = {}
        self._block = Block()

    def run(self, graph: GraphProto, terminator: type[Operation]) -> Block:
        for info in (*graph.value_info, *graph.output, *graph.input):
            if declared := read_type(info.type):
                self._types[info.name] = declared
        initializers = {proto.name: self._tensors.read(proto) for proto in graph.initializer}
        for name, tensor in initializers.items():
            self._constant(name, tensor)
        for name in (info.name for info in graph.input if info.name not in initializers):
            if name not in self._types:
                raise P2OError(f"the input '{name}' {_UNTYPED}")
            self._define(name, self._block.insert_arg(make_type(*self._types[name]), len(self._block.args)))
        for node in graph.node:
            try:
                self._node(node)
            except (Refusal, VerifyException) as fault:
                label = node.name or next(filter(None, node.output), "")
                raise P2OError(f"the {node.op_type} node '{label}' {fault}") from None
        for info in graph.output:
            if not info.name or info.name not in self._values:
                raise P2OError(f"no node computes the output '{info.name}'; export the model again")
        self._block.add_op(terminator.create(operands=[self._values[info.name] for info in graph.output]))
        return self._block

    def _define(self, name: str, value: SSAValue) -> None:
        if not name:
            return
        if name in self._values.maps[0]:
            raise P2OError(f"the value '{name}' is defined twice; export the model again")
        self._values[name] = value

    def _constant(self, name: str, tensor: Tensor) -> None:
        op = ConstantOp.create(
            result_types=[make_type(tensor.dtype, tensor.shape)],
            properties={"value": tensor_attr(tensor)},
            attributes={WEIGHT_NAME: str_attr(name.partition("\0")[0])},
        )
        self._block.add_op(op)
        self._define(name, op.results[0])

    def _operands(self, names: Sequence[str]) -> list[SSAValue]:
        if "" in names and "" not in self._values:
            self._block.add_op(none := NoValueOp.create(result_types=[NONE]))
            self._values[""] = none.results[0]
        for name in names:
            if name not in self._values:
                raise Refusal(f"uses '{name}', which nothing before it defines; the nodes must be in order")
        return [self._values[name] for name in names]

    def _regions(self, node: NodeProto, names: Iterable[str]) -> list[Region]:
        graphs = {attribute.name: attribute.g for attribute in node.attribute if attribute.HasField("g")}
        return [
            Region(GraphImporter(self._opsets, self._tensors, self._values).run(graphs[name], YieldOp))
            for name in names
            if name in graphs
        ]

    def _node(self, node: NodeProto) -> None:
        domain = domain_of(node)
        if domain not in self._opsets:
            raise Refusal(f"is in the domain '{domain or 'ai.onnx'}', for which the model names no opset")
        if not domain and node.op_type == "Constant":
            tensor = constant_of(node, self._tensors)
            self._constant(node.output[0], tensor)
            return
        op = self._custom(node, domain) if domain else self._standard(node, self._opsets[""])
        if node.name:
            op.attributes[NODE_NAME] = str_attr(node.name)
        self._block.add_op(op)
        for name, result in zip(node.output, op.results):
            self._define(name, result)

    def _result_types(self, names: Sequence[str]) -> list[Attribute]:
        for name in filter(None, names):
            if name not in self._types:
                raise Refusal(f"gives '{name}', which {_UNTYPED}")
        return [make_type(*self._types[name]) if name else NONE for name in names]

    def _custom(self, node: NodeProto, domain: str) -> Operation:
        attributes = custom_attributes(node, self._tensors)
        return CustomOp.create(
            operands=self._operands(node.input),
            result_types=self._result_types(node.output),
            properties={"function_name": str_attr(node.op_type)},
            attributes={"domain_name": str_attr(domain), "domain_version": si64_attr(self._opsets[domain])}
            | attributes,
            regions=self._regions(node, to_python(attributes["region_names"]) if "region_names" in attributes else ()),
        )

    def _standard(self, node: NodeProto, opset: int) -> Operation:
        form = schema_at(node.op_type, opset)
        if form is None:
            raise Refusal(f"is not an op of opset {opset}; a custom op needs a domain of its own")
        operands = self._operands(_slots(node.input, form.inputs))
        properties = form.defaults | standard_attributes(node, form, self._tensors)
        regions = self._regions(node, form.regions)
        name, exact_name = op_name(form.name, opset), f"{form.name}V{form.since}"
        if any(output and output not in self._types for output in node.output):
            self._infer_element_types(node, form, operands, properties)
        result_types = self._result_types(_slots(node.output, form.outputs))

        def build(name: str, regions: Sequence[Region]) -> Operation:
            made = op_class(name)
            assert made is not None
            op = made.create(operands=operands, result_types=result_types, properties=properties, regions=regions)
            try:
                op.verify_()
            except VerifyException:
                op.operands = ()
                raise
            return op

        if not regions:
            with suppress(VerifyException):  # The newest form may have lost an element type or a result.
                return build(name, ())
        return build(name if regions else exact_name, regions)

    def _infer_element_types(
        self, node: NodeProto, form: Schema, operands: Sequence[SSAValue], properties: Mapping[str, Attribute]
    ) -> None:
        """ONNX infers nothing for the oldest forms, and for some that it defines as functions."""
        infos = [type_info(operand.type) for operand in operands]
        inputs = [info and Value(info.dtype, None, info.containers) for info in infos]
        attrs = {name: to_python(value) for name, value in properties.items()}
        with suppress(AssertionError, LookupError):  # The node is malformed.
            for name, value in zip(node.output, infer(Node("", inputs, attrs, len(node.output)), form, Value) or ()):
                if "Sequence" not in form.name:
                    self._types.setdefault(name, value.info)
