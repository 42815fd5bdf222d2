"""Runs ONNX files, .mlir files and Paddle models on ONNX Runtime, OpenVINO, Paddle and other engines.

    runtime = RuntimeBuilder("model.onnx", [Engine("onnxruntime", threads=2)]).create_runtime()
    outputs = runtime.run({"x": image})

It logs to the `logging` logger `p2o.runtime`.
"""

from typing import TYPE_CHECKING

from p2o.support.lazy import lazy_attributes
from p2o.support.version import __version__
from p2o.support.version import describe_version as version

if TYPE_CHECKING:
    from p2o.runtime.builder import Runtime, RuntimeBuilder
    from p2o.runtime.engines import Engine, EngineError, available_engines
    from p2o.runtime.tensors import Device, Tensor, TensorError, Tensors

# A worker imports this package too, and needs none of the compiler.
_HOMES = {
    **dict.fromkeys(["Runtime", "RuntimeBuilder"], ".builder"),
    **dict.fromkeys(["Engine", "EngineError", "available_engines"], ".engines"),
    **dict.fromkeys(["Device", "Tensor", "TensorError", "Tensors"], ".tensors"),
}
__getattr__ = lazy_attributes(__name__, _HOMES)

__all__ = [
    "Device",
    "Engine",
    "EngineError",
    "Runtime",
    "RuntimeBuilder",
    "Tensor",
    "TensorError",
    "Tensors",
    "__version__",
    "available_engines",
    "version",
]
