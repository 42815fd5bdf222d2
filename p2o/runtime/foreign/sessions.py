"""Sessions for OpenCV, MNN, ncnn and tract, whose results get the types and ranks that the file declares."""

from __future__ import annotations

import shutil
import tempfile
import threading
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx

from p2o.dialects.core.dtypes import BY_CODE, Array
from p2o.runtime.engines import Engine
from p2o.runtime.foreign.libraries import LOADERS, Feed, Request, Runner
from p2o.runtime.tensors import HOST, Device


class ForeignSession:
    """It loads the model on the first run, since ncnn and tract compile for the shapes of the inputs."""

    devices: Sequence[Device] = (HOST,)

    def __init__(self, engine: Engine, path: Path, reserved: Sequence[str] = ()) -> None:
        if engine.context != HOST:
            raise ValueError(f"there is no device '{engine.device}'; there is: cpu")
        if engine.options:
            raise ValueError(f"it has no option '{engine.options[0][0]}'")
        self._engine, self._file, self._lock = engine, path, threading.Lock()
        self._folder = Path(tempfile.mkdtemp(prefix="p2o-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        model = onnx.load(path, "protobuf", load_external_data=bool(reserved))
        weights = {tensor.name for tensor in model.graph.initializer}
        self._inputs = [port.name for port in model.graph.input if port.name not in weights]
        if reserved:
            model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in reserved)
            self._file = self._folder / "reserved.onnx"
            onnx.save(model, self._file)
        self._outputs = onnx.GraphProto(output=model.graph.output).output  # A copy, so that the weights are freed.
        self._runners: dict[object, Runner] = {}

    def run(self, feed: Mapping[str, Array], bound: Mapping[str, Array]) -> list[Array]:
        ordered = {name: np.asarray(feed[name], order="C") for name in self._inputs}
        with self._lock:  # None of these libraries runs one model on two threads at once.
            results = self._runner(ordered)(ordered)
        return [_as_declared(result, port) for result, port in zip(results, self._outputs, strict=True)]

    def _runner(self, feed: Feed) -> Runner:
        shapes = tuple(array.shape for array in feed.values()) if self._engine.needs_fixed_shapes else None
        if shapes not in self._runners:
            outputs, folder = [port.name for port in self._outputs], Path(tempfile.mkdtemp(dir=self._folder))
            request = Request(self._file, outputs, folder, self._engine.threads or 1)
            self._runners = {shapes: LOADERS[self._engine.name](request, feed)}
        return self._runners[shapes]


def _as_declared(result: Array, port: onnx.ValueInfoProto) -> Array:
    """Some of these libraries have no int64 or bool, or add and drop axes of size 1."""
    tensor = port.type.tensor_type
    if dtype := BY_CODE.get(tensor.elem_type):
        result = result.astype(dtype.numpy, copy=False)
    sizes = [dim.dim_value if dim.HasField("dim_value") else -1 for dim in tensor.shape.dim]
    if not tensor.HasField("shape") or len(sizes) == result.ndim or sizes.count(-1) > 1:
        return result
    return result.reshape(sizes)
