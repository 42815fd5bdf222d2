"""An ONNX file as the reference for what p2o makes of it. ONNX Runtime runs it without optimisations."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import onnx
from xdsl.ir import Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.dtypes import Array
from p2o.dialects.onnx import ConstantOp, NoValueOp
from p2o.formats.onnx.reader import import_onnx
from p2o.passes.builder.emitter import WEIGHT_NAME
from p2o.runtime.engines import Engine
from p2o.runtime.onnx_editing import copy_model, load_graph, seed_random_nodes
from p2o.runtime.reference import History, Point, Run
from p2o.runtime.sessions import open_in
from p2o.support.worker import Worker


class OnnxReference:
    """It shows the values of the main graph, but not those inside loops, branches and functions."""

    name = "the original"

    def __init__(self, file: Path, worker: Worker) -> None:
        self.module, weight_files = import_onnx(file)
        self.path = str(file)
        self.files: Sequence[Path] = [file, *weight_files]
        self._file, self._worker = file, worker
        self._body = functions.entry_function(self.module).body.block

    def can_show(self, point: Point) -> bool:
        return (
            point.op.parent is self._body
            and point.value in self._names
            and not isinstance(point.value.owner, ConstantOp)
        )

    def run(
        self,
        feed: Mapping[str, Array],
        watched: Sequence[Point] = (),
        given: Mapping[SSAValue, History] = {},
        *,
        resume: bool = False,
    ) -> Run:
        model, feed = load_graph(self._copy), dict(feed)
        graph, names = model.graph, [self._names[point.value] for point in watched]
        for value, (array,) in given.items():  # The node gives up the name to an input.
            name = self._names[value]
            node = next(node for node in graph.node if name in node.output)
            node.output[list(node.output).index(name)] = own = f"{name}/p2o_own"
            names = [own if point.is_result and point.value is value else n for n, point in zip(names, watched)]
            graph.input.append(_port(name, array))
            feed[name] = array
        count = len(graph.output)
        for index, name in enumerate(names):
            graph.node.append(onnx.helper.make_node("Identity", [name], [f"p2o_value_{index}"]))
            graph.output.add(name=f"p2o_value_{index}")
        seed_random_nodes(model)
        (results,) = self._run(model, feed, 1)
        return Run(results[:count], {point: [array] for point, array in zip(watched, results[count:])})

    def run_alone(
        self, ops: Sequence[Operation], operands: Mapping[SSAValue, Array], results: Sequence[SSAValue], times: int = 1
    ) -> list[History] | None:
        if not self._names.keys() >= {*operands, *results}:
            return None
        model, feed = load_graph(self._copy), {self._names[value]: array for value, array in operands.items()}
        graph, made = model.graph, {self._names.get(result) for op in ops for result in op.results}
        nodes = [node for node in graph.node if not made.isdisjoint(node.output)]
        weights = [weight for weight in graph.initializer if weight.name in made]
        inputs = [_port(name, array) for name, array in feed.items()]
        outputs = [onnx.ValueInfoProto(name=self._names[value]) for value in results]
        graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, inputs, outputs, weights))
        return [list(history) for history in zip(*self._run(model, feed, times))]

    def doubt(self, op: Operation) -> str | None:
        return None

    def _run(self, model: onnx.ModelProto, feed: Mapping[str, Array], times: int) -> list[list[Array]]:
        onnx.save(model, file := self._copy.with_name("edited.onnx"))
        return open_in(self._worker, Engine("onnxruntime", optimization="none"), file).run_each([feed] * times)

    @cached_property
    def _copy(self) -> Path:
        self._folder = tempfile.TemporaryDirectory(prefix="p2o-")
        return copy_model(self._file, Path(self._folder.name))

    @cached_property
    def _names(self) -> dict[SSAValue, str]:
        """The importer makes an op of each node, in order, unless it inlines functions."""
        model, function = load_graph(self._file), functions.entry_function(self.module)
        names: dict[SSAValue, str] = {
            value: port.name for value, port in zip(function.args, functions.inputs(function))
        }
        constants = (op for op in self._body.ops if isinstance(op, ConstantOp))
        names |= {op.results[0]: to_python(op.attributes[WEIGHT_NAME]) for op in constants}
        nodes = [node for node in model.graph.node if node.op_type != "Constant"]
        ops = [op for op in self._body.ops if op.results and not isinstance(op, ConstantOp | NoValueOp)]
        if len(nodes) == len(ops) and not model.functions:
            names |= {
                value: name for op, node in zip(ops, nodes) for value, name in zip(op.results, node.output) if name
            }
        return names


def _port(name: str, array: Array) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
