"""Edits ONNX files, so that any engine shows the values inside them and repeats its random numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper

from p2o.dialects.core.dtypes import Array
from p2o.dialects.onnx.ops import RANDOM_OPS
from p2o.runtime.reference import History


def load_graph(file: Path) -> ModelProto:
    """The model without its external data. Save an edited copy in the same folder."""
    return onnx.load(file, "protobuf", load_external_data=False)


def copy_model(file: Path, folder: Path) -> Path:
    """A copy that is cheap to edit, because its weights are in a file beside it."""
    copy = folder / "model.onnx"
    onnx.save(onnx.load(file, "protobuf"), copy, save_as_external_data=True, location="weights", size_threshold=4096)
    return copy


def subgraphs(node: NodeProto) -> list[GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def walk(graph: GraphProto) -> Iterator[tuple[GraphProto, NodeProto]]:
    """Every node, with the graph that holds it."""
    for node in list(graph.node):
        yield graph, node
        for inner in subgraphs(node):
            yield from walk(inner)


def random_nodes(model: ModelProto) -> list[NodeProto]:
    return [node for _, node in walk(model.graph) if node.op_type in RANDOM_OPS - {"Dropout"}]


def seed_random_nodes(model: ModelProto) -> None:
    """Two models with the same random nodes in the same order then draw the same numbers in a new session."""
    for number, node in enumerate(random_nodes(model)):
        if all(attribute.name != "seed" for attribute in node.attribute):
            # The first draws from small seeds are alike.
            node.attribute.append(helper.make_attribute("seed", float(np.random.default_rng(number).integers(1 << 24))))


class Recorder:
    """Adds outputs that log values each time they are computed, however deep in loops and branches they are.

    A log is a pair of vectors, because few engines have sequences: all the elements, and each rank and shape.
    """

    def __init__(self, model: ModelProto) -> None:
        self._top, self._count = model.graph, 0
        self._holders = {id(inner): (inner, *place) for place in walk(model.graph) for inner in subgraphs(place[1])}

    def record(self, graph: GraphProto, value: str, element_type: int) -> None:
        """Adds two outputs, for `read_log`."""
        elements = self.add(graph, "Reshape", value, self.constant(graph, np.array([-1])))
        shape = self.add(graph, "Shape", value)
        self.export(graph, elements, element_type)
        self.export(graph, self.add(graph, "Concat", self.add(graph, "Shape", shape), shape, axis=0), TensorProto.INT64)

    def export(self, graph: GraphProto, vector: str, element_type: int) -> None:
        """Adds one output: all that `vector` holds during a run, end to end."""
        empty = np.zeros(0, helper.tensor_dtype_to_np_dtype(element_type))

        def port(name: str) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, element_type, [None])

        while graph is not self._top:
            _, outer, holder = self._holders[id(graph)]
            if holder.op_type == "If":
                for branch in subgraphs(holder):
                    branch.output.append(port(vector if branch is graph else self.constant(branch, empty)))
                holder.output.append(vector := self._name())
            else:  # A Loop's body takes a trip number and a condition before its state, and gives a condition.
                slot = len(graph.input) - 2
                graph.input.append(port(so_far := self._name()))
                graph.output.insert(1 + slot, port(self.add(graph, "Concat", so_far, vector, axis=0)))
                holder.input.extend([""] * (2 - len(holder.input)) + [self.constant(outer, empty)])
                holder.output.insert(slot, vector := self._name())
            graph = outer
        graph.output.append(port(vector))

    def add(self, graph: GraphProto, op: str, *inputs: str, **attributes: object) -> str:
        graph.node.append(helper.make_node(op, inputs, [name := self._name()], **attributes))  # type: ignore[arg-type]
        return name

    def constant(self, graph: GraphProto, array: Array) -> str:
        graph.initializer.append(onnx.numpy_helper.from_array(array, name := self._name()))
        return name

    def _name(self) -> str:
        self._count += 1
        return f"p2o_log_{self._count}"


def read_log(elements: Array, shapes: Array) -> History:
    history, numbers, start = [], iter(shapes.tolist()), 0
    for rank in numbers:
        shape = [next(numbers) for _ in range(rank)]
        history.append(elements[start : (start := start + math.prod(shape))].reshape(shape))
    return history
