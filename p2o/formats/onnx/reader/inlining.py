"""Replaces the calls of a model's local functions with their bodies, which have no types of their own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, OperatorSetIdProto, ValueInfoProto

from p2o.dialects.onnx.schema import schema_at
from p2o.formats.limits import DEEPEST_NESTING, MOST_OPS
from p2o.support.diagnostics import P2OError

_Key = tuple[str, str, str]


def subgraphs(node: NodeProto) -> list[GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def walk(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    for node in nodes:
        yield node
        for graph in subgraphs(node):
            yield from walk(graph.node)


def graphs(main: GraphProto) -> Iterator[GraphProto]:
    yield main
    for node in walk(main.node):
        yield from subgraphs(node)


def domain_of(proto: NodeProto | OperatorSetIdProto) -> str:
    return "" if proto.domain == "ai.onnx" else str(proto.domain)


def opsets_of(proto: ModelProto | FunctionProto) -> dict[str, int]:
    return {domain_of(opset): opset.version for opset in proto.opset_import}


def _callee(node: NodeProto) -> _Key:
    return node.domain, node.op_type, node.overload


class Inliner:
    def __init__(self, model: ModelProto) -> None:
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self._sizes: dict[_Key, int] = {}
        self._calls = 0
        self.opsets = opsets_of(model)
        """With those that only functions import."""

    def run(self, graph: GraphProto) -> None:
        if self._size(graph.node, 0) > MOST_OPS:
            raise P2OError(f"with its functions inlined, the model has more ops than the limit of {MOST_OPS}")
        if self._sizes:
            self._inline(graph, 0)

    def _size(self, nodes: Iterable[NodeProto], depth: int) -> int:
        if depth > DEEPEST_NESTING:
            raise P2OError(f"functions call themselves, or are nested deeper than the limit of {DEEPEST_NESTING}")
        size = 0
        for key in map(_callee, walk(nodes)):
            if key in self._functions and key not in self._sizes:
                self._import_opsets(self._functions[key])
                self._sizes[key] = self._size(self._functions[key].node, depth + 1)
            size += 1 + self._sizes.get(key, 0)
        return size

    def _import_opsets(self, function: FunctionProto) -> None:
        own = opsets_of(function)
        self.opsets = own | self.opsets
        for name in (node.op_type for node in walk(function.node) if not domain_of(node) and "" in own):
            if schema_at(name, own[""]) is not schema_at(name, self.opsets[""]):
                versions = f"its opset {own['']} and the model's, {self.opsets['']}; give both the same opset"
                raise P2OError(f"the function '{function.name}' has a {name}, which differs between {versions}")

    def _inline(self, graph: GraphProto, depth: int) -> None:
        if depth > DEEPEST_NESTING:
            raise P2OError(f"loops and branches are nested deeper than the limit of {DEEPEST_NESTING}")
        pending, nodes = list(reversed(graph.node)), []
        while pending:
            node = pending.pop()
            if function := self._functions.get(_callee(node)):
                pending += reversed(self._expand(node, function, graph))
            else:
                for inner in subgraphs(node):
                    self._inline(inner, depth + 1)
                nodes.append(node)
        del graph.node[:]
        graph.node.extend(nodes)

    def _expand(self, call: NodeProto, function: FunctionProto, graph: GraphProto) -> list[NodeProto]:
        if len(call.input) > len(function.input) or len(call.output) > len(function.output):
            raise P2OError(f"a call of the function '{function.name}' has too many inputs or outputs")
        self._calls += 1
        suffix = f"\0{self._calls}"  # The names of values inside a graph are not kept.
        names = dict.fromkeys(["", *function.input], "") | dict(zip(function.input, call.input))
        body = GraphProto(node=function.node, value_info=function.value_info)
        for formal, actual in zip(function.output, call.output):
            if actual and formal in names:
                body.node.add(op_type="Identity", input=[formal], output=[actual + suffix])
                names[actual + suffix] = actual
            elif actual:
                names[formal] = actual
        typed = {info.name for info in body.value_info} - names.keys()
        value_infos = [info for info in body.value_info if info.name in typed]
        _rename(body, lambda name: names.get(name, name + suffix), call.name or function.name)
        _bind(body, {attribute.name: attribute for attribute in (*function.attribute_proto, *call.attribute)})
        graph.value_info.extend(value_infos)
        return list(body.node)


def _rename(graph: GraphProto, renamed: Callable[[str], str], scope: str) -> None:
    infos: list[ValueInfoProto] = [*graph.input, *graph.output, *graph.value_info]
    for named in (*infos, *graph.initializer, *(sparse.values for sparse in graph.sparse_initializer)):
        named.name = renamed(named.name)
    for node in graph.node:
        node.name = f"{scope}/{node.name or node.op_type}"
        node.input[:], node.output[:] = list(map(renamed, node.input)), list(map(renamed, node.output))
        for inner in subgraphs(node):
            _rename(inner, renamed, scope)


def _bind(graph: GraphProto, arguments: Mapping[str, AttributeProto]) -> None:
    """Resolves references to the function's attributes. One that has neither a value nor a default is left out."""
    for node in graph.node:
        for inner in subgraphs(node):
            _bind(inner, arguments)
        for index, attribute in reversed(list(enumerate(node.attribute))):
            if attribute.ref_attr_name in arguments:
                name = attribute.name
                attribute.CopyFrom(arguments[attribute.ref_attr_name])
                attribute.name = name
            elif attribute.ref_attr_name:
                del node.attribute[index]
