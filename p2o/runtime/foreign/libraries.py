"""Loads an ONNX file in OpenCV, MNN, ncnn or tract, in this process, in the way that each one's users do."""

from __future__ import annotations

import contextlib
import subprocess
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import Array

Feed = Mapping[str, Array]
"""In the order of the model's inputs."""
Runner = Callable[[Feed], Sequence[Array]]


class Request(NamedTuple):
    file: Path
    outputs: Sequence[str]
    folder: Path
    """An empty one, for the files that a runtime's own converter writes."""
    threads: int


def load_opencv(request: Request, first: Feed) -> Runner:
    import cv2

    cv2.setNumThreads(request.threads)
    net = cv2.dnn.readNetFromONNX(str(request.file))

    def run(feed: Feed) -> Sequence[Array]:
        for name, array in feed.items():
            # OpenCV 4 would take a plain array of three axes for a picture with its channels last.
            net.setInput(cv2.Mat(array, wrap_channels=False) if array.ndim == 3 else array, name)
        return [np.empty(0) if result is None else np.array(result) for result in net.forward(list(request.outputs))]

    return run


def load_mnn(request: Request, first: Feed) -> Runner:
    import _tools  # The converter itself. The mnnconvert command around it sends usage reports.
    import MNN

    file, converted = request.file.absolute(), request.folder.absolute() / "model.mnn"
    with contextlib.chdir(request.folder):  # It keeps large weights in a file there, whose name is always the same.
        _tools.mnnconvert(["mnnconvert", "-f", "ONNX", "--modelFile", str(file), "--MNNModel", str(converted)])
    if not converted.exists():
        raise ValueError("MNN's converter rejects the file")
    settings = MNN.nn.create_runtime_manager(({"backend": 0, "numThread": request.threads, "precision": "high"},))
    module = MNN.nn.load_module_from_file(str(converted), list(first), list(request.outputs), runtime_manager=settings)

    def tensor(array: Array) -> Any:
        """MNN computes in two types."""
        dtype, code = (np.float32, MNN.expr.float) if array.dtype.kind == "f" else (np.int32, MNN.expr.int)
        return MNN.expr.const(np.ascontiguousarray(array, dtype), list(array.shape), MNN.expr.NCHW, code)

    def run(feed: Feed) -> Sequence[Array]:
        if not (results := module.forward([tensor(array) for array in feed.values()])):
            raise ValueError("MNN gives no results")
        plain = [MNN.expr.convert(result, MNN.expr.NCHW) for result in results]
        # Reading an empty result raises.
        return [np.empty(result.shape) if 0 in result.shape else np.array(result.read()) for result in plain]

    return run


def load_ncnn(request: Request, first: Feed) -> Runner:
    """pnnx converts the file for the shapes of `first`. An ncnn tensor has no batch axis."""
    import ncnn

    if any(array.shape[:1] != (1,) for array in first.values()):
        raise ValueError("ncnn takes only inputs whose first axis is a batch of 1")
    package = find_spec("pnnx")  # Its Python module needs PyTorch, and its program doesn't.
    if package is None or package.origin is None:
        raise ValueError("pnnx, which converts ONNX files for ncnn, is not installed")
    (request.folder / "model.onnx").symlink_to(request.file.absolute())
    shapes = ",".join(f"[{','.join(map(str, array.shape))}]" for array in first.values())
    command = [str(Path(package.origin).with_name("pnnx")), "model.onnx", f"inputshape={shapes}", "fp16=0"]
    if subprocess.run(command, cwd=request.folder, check=False).returncode:
        raise ValueError("pnnx rejects the file")
    net = ncnn.Net()
    net.opt.num_threads, net.opt.use_vulkan_compute = request.threads, False
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    if net.load_param(f"{request.folder}/model.ncnn.param") or net.load_model(f"{request.folder}/model.ncnn.bin"):
        raise ValueError("ncnn lacks a layer that pnnx wrote")

    def run(feed: Feed) -> Sequence[Array]:
        with net.create_extractor() as extractor:
            for index, array in enumerate(feed.values()):
                item = np.ascontiguousarray(array[0], np.float32)
                extractor.input(f"in{index}", ncnn.Mat(item).clone())
            results = [extractor.extract(f"out{index}") for index in range(len(request.outputs))]
            if any(status for status, _ in results):
                raise ValueError("ncnn gives no results")
            return [np.array(result)[None] for _, result in results]

    return run


def load_tract(request: Request, first: Feed) -> Runner:
    """tract optimises the model for the shapes of `first`."""
    import tract

    model = tract.onnx().load(str(request.file))
    for index, array in enumerate(first.values()):
        dtype = "bool" if array.dtype == bool else f"{array.dtype.kind}{array.itemsize * 8}"
        model.set_input_fact(index, ",".join([*map(str, array.shape), dtype]))
    for index in range(len(request.outputs)):
        model.set_output_fact(index, None)
    try:
        runnable = model.into_model().into_runnable()
    except tract.TractError:  # The file names a size inside the model, which tract can't equate with a number.
        runnable = tract.onnx().load(str(request.file)).into_model().into_runnable()
    return lambda feed: [result.to_numpy() for result in runnable.run(list(feed.values()))]


LOADERS: dict[str, Callable[[Request, Feed], Runner]] = {
    "opencv": load_opencv,
    "mnn": load_mnn,
    "ncnn": load_ncnn,
    "tract": load_tract,
}
