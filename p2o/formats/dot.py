"""Draws either dialect as a Graphviz graph, with a box around each layer and each body."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.locations import NODE_NAME, origin
from p2o.dialects.core.types import is_none, type_info
from p2o.dialects.onnx import CustomOp
from p2o.passes.analysis.dataflow import is_constant
from p2o.support.diagnostics import printable

_STYLE = [
    'graph [fontname="Helvetica", fontsize=11, labeljust=l, color=gray60, style=rounded, newrank=true]',
    'node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", fillcolor=white]',
    'edge [fontname="Helvetica", fontsize=9, color=gray30]',
]
_PORT = "shape=ellipse, style=filled, fillcolor=lightblue"

Layer = tuple[str, ...]


def to_dot(module: ModuleOp, entry_point: str | None = None) -> str:
    """Every function, or only the entry point that is named."""
    drawn = [functions.entry_function(module, entry_point)] if entry_point else functions.functions(module)
    drawing = _Drawing()
    clusters = [line for function in drawn for line in drawing.function(function)]
    return "\n".join(["digraph model {", *_indented([*_STYLE, *clusters, *drawing.edges]), "}\n"])


class _Drawing:
    """Graphviz's identifiers are numbers, so names from the model appear only in labels."""

    def __init__(self) -> None:
        self.edges: list[str] = []
        self._nodes: dict[SSAValue, str] = {}
        self._numbers = itertools.count()

    def function(self, function: FuncOp) -> list[str]:
        inputs, outputs = ([port.name for port in ports(function)] for ports in (functions.inputs, functions.outputs))
        return self._cluster(function.sym_name.data, self._block(function.body.block, (), inputs, outputs))

    def _block(
        self, block: Block, outer: Layer, inputs: Sequence[str], outputs: Sequence[str], owner: str | None = None
    ) -> Iterator[str]:
        """A dashed edge leads from each value that a body yields to the op that owns the body."""
        *ops, last = block.ops
        for name, argument in zip(inputs, block.args):
            yield self._node(self._new_id(), [name], (), [argument], _PORT)
        # Nodes are made in the order of the ops, so that each comes after those that it has edges from.
        drawn = [(_layer(op, outer), list(self._op(op, outer))) for op in ops if not _is_folded_in(op)]
        yield from self._grouped(drawn)
        for name, value in zip(outputs, last.operands):
            yield self._node(node := self._new_id(), [name], [value], (), _PORT)
            if owner:
                self.edges.append(f"{node} -> {owner} [style=dashed]")

    def _grouped(self, drawn: Sequence[tuple[Layer, list[str]]]) -> Iterator[str]:
        children: dict[str, list[tuple[Layer, list[str]]]] = {}
        for layer, lines in drawn:
            if layer:
                children.setdefault(layer[0], []).append((layer[1:], lines))
            else:
                yield from lines
        for name, members in children.items():
            yield from self._cluster(name, self._grouped(members))

    def _op(self, op: Operation, outer: Layer) -> Iterator[str]:
        title = op.name
        if isinstance(op, CustomOp):
            title = f"{_text(op, 'domain_name')}.{_text(op, 'function_name')}"
        yield self._node(node := self._new_id(), [title], op.operands, op.results)
        layer = (*outer, *_layer(op, outer))
        for index, region in enumerate(op.regions):
            block, name = region.block, ("then", "else")[index] if len(op.regions) == 2 else "body"
            inputs = [f"argument {i}" for i in range(len(block.args))]
            outputs = [f"yield {i}" for i in range(len(functions.terminator(block).operands))]
            yield from self._cluster(f"{name} of {title}", self._block(block, layer, inputs, outputs, node))

    def _new_id(self) -> str:
        return f"n{next(self._numbers)}"

    def _node(
        self, node: str, lines: list[str], operands: Iterable[SSAValue], results: Iterable[SSAValue], style: str = ""
    ) -> str:
        """A constant operand is a line of the label, which keeps the picture small."""
        for operand in operands:
            if operand in self._nodes:
                self.edges.append(f"{self._nodes[operand]} -> {node} [label={_quoted(' ' + _type(operand))}]")
            elif isinstance(operand.owner, Operation) and not is_none(operand.type):
                name = _text(operand.owner, "name") or _text(operand.owner, "onnx.name") or "constant"
                lines.append(f"{name}: {_type(operand)}")
        self._nodes.update(dict.fromkeys(results, node))
        return f"{node} [{', '.join(filter(None, (f'label={_quoted(*lines)}', style)))}]"

    def _cluster(self, label: str, lines: Iterable[str]) -> list[str]:
        return [f"subgraph cluster_{self._new_id()} {{", *_indented([f"label={_quoted(label)}", *lines]), "}"]


def _is_folded_in(op: Operation) -> bool:
    is_literal = not op.operands and any(map(is_constant, op.results))
    return is_literal or op.name in ("onnx.Constant", "onnx.NoValue", "paddle.none")


def _layer(op: Operation, outer: Layer) -> Layer:
    """Its path, from the layer of the op whose body it is in. An ONNX node's name ends in that of the op."""
    name = _text(op, NODE_NAME)
    path = tuple(filter(None, (name.rpartition("/")[0] if name else origin(op).layer or "").split("/")))
    return path[len(outer) :] if path[: len(outer)] == outer else path


def _text(op: Operation, name: str) -> str:
    found = op.get_attr_or_prop(name)
    return found.data if isinstance(found, StringAttr) else ""


def _type(value: SSAValue) -> str:
    if (info := type_info(value.type)) is None:
        return "tuple"
    sizes = "..." if info.dims is None else ",".join("?" if size is None else str(size) for size in info.dims)
    return " of ".join((*info.containers, f"{info.dtype.name}[{sizes}]"))


def _quoted(*lines: str) -> str:
    """Graphviz reads backslashes and HTML entities even between quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": " "})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]
