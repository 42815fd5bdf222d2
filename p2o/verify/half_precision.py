"""Finds the float16 values that overflow.

Comparing outputs can't: on a CPU, ONNX Runtime computes float16 ops in float32.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto

from p2o.runtime.engines import Engine
from p2o.runtime.inputs import Feed
from p2o.runtime.onnx_editing import Recorder, copy_model, load_graph, seed_random_nodes, subgraphs, walk
from p2o.verify.bench import Bench

LARGEST = float(np.finfo(np.float16).max)
_MOST_TO_NAME = 8


class RangeCheck:
    """Runs a float32 twin of the file, which also returns the largest finite magnitude of each float16 value."""

    def __init__(self, file: Path, bench: Bench) -> None:
        self._bench, self._folder = bench, tempfile.TemporaryDirectory(prefix="p2o-")
        self._twin = copy_model(file, Path(self._folder.name))
        model = load_graph(self._twin)
        halves = _half_values(model)
        recorder, self._layers = Recorder(model), list[str]()
        for graph, node in list(walk(model.graph)):
            for value in (value for value in node.output if value in halves and not subgraphs(node)):
                recorder.export(graph, _largest_finite(recorder, graph, value), TensorProto.FLOAT)
                self._layers += [_layer_of(graph, node)]
        _widen(model)
        seed_random_nodes(model)
        onnx.save(model, self._twin)

    def complaint(self, feed: Feed) -> str | None:
        """It names the layers that overflow on these inputs, in their order."""
        wide = {name: array.astype(np.float32) if array.dtype == np.float16 else array for name, array in feed.items()}
        bench = Bench(self._bench.pipeline, Engine("onnxruntime"))
        with bench.blaming_the_model():
            results = bench.open(self._twin).run(wide, {})
        largest: dict[str, float] = {}
        for layer, log in zip(self._layers, results[len(results) - len(self._layers) :]):
            largest[layer] = max(largest.get(layer, 0), float(log.max(initial=0)))
        overflows = {layer: magnitude for layer, magnitude in largest.items() if magnitude > LARGEST}
        return _describe(overflows, self._bench.pipeline.fp16_keep) if overflows else None


def _describe(overflows: dict[str, float], kept: tuple[str, ...]) -> str:
    named = [f"{layer} reaches {magnitude:,.0f}" for layer, magnitude in overflows.items()][:_MOST_TO_NAME]
    if len(overflows) > len(named):
        named.append(f"and {len(overflows) - len(named)} more")
    keep = ",".join(dict.fromkeys((*kept, *overflows)))
    return (
        f"float16 holds up to {LARGEST:,.0f}, but {', '.join(named)}; a GPU or NPU gives infinities or NaN there. "
        f"Use --fp16-samples, or --fp16-keep {keep}"
    )


def _graphs(model: ModelProto) -> list[GraphProto]:
    return [model.graph, *(inner for _, node in walk(model.graph) for inner in subgraphs(node))]


def _half_values(model: ModelProto) -> set[str]:
    typed = (info for g in _graphs(onnx.shape_inference.infer_shapes(model)) for info in (*g.value_info, *g.output))
    return {info.name for info in typed if info.type.tensor_type.elem_type == TensorProto.FLOAT16}


def _layer_of(graph: GraphProto, node: NodeProto) -> str:
    """A node is named after its layer and its Paddle op. A cast to float16 is for the sake of its first user."""
    if node.op_type == "Cast":
        node = next((user for user in graph.node if node.output[0] in user.input), node)
    layer: str = node.name.rpartition("/")[0] or node.op_type
    return layer


def _largest_finite(recorder: Recorder, graph: GraphProto, value: str) -> str:
    """An infinity that float32 has too, such as a mask's, is no overflow."""
    zero, flat = recorder.constant(graph, np.zeros(1, np.float32)), recorder.constant(graph, np.array([-1]))
    sizes = recorder.add(graph, "Abs", recorder.add(graph, "Reshape", value, flat))
    is_finite = recorder.add(graph, "Less", sizes, recorder.constant(graph, np.full(1, np.inf, np.float32)))
    finite = recorder.add(graph, "Compress", sizes, is_finite)
    return recorder.add(graph, "ReduceMax", recorder.add(graph, "Concat", finite, zero, axis=0))


def _widen(model: ModelProto) -> None:
    for graph in _graphs(model):
        del graph.value_info[:]
        for port in (*graph.input, *graph.output):
            if port.type.tensor_type.elem_type == TensorProto.FLOAT16:
                port.type.tensor_type.elem_type = TensorProto.FLOAT
        for attribute in (attribute for node in graph.node for attribute in node.attribute):
            if attribute.name in ("to", "dtype") and attribute.i == TensorProto.FLOAT16:
                attribute.i = TensorProto.FLOAT
            elif attribute.t.data_type == TensorProto.FLOAT16:
                attribute.t.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(attribute.t).astype("f")))
        for weight in (weight for weight in graph.initializer if weight.data_type == TensorProto.FLOAT16):
            graph.node.insert(
                0, onnx.helper.make_node("Cast", [f"{weight.name}/half"], [weight.name], to=TensorProto.FLOAT)
            )
            weight.name += "/half"
