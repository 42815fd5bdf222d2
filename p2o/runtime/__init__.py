"""Runs ONNX files, .mlir files and Paddle models on ONNX Runtime, OpenVINO, ONNX's reference evaluator or Paddle.

    runtime = RuntimeBuilder("model.onnx", [Engine("onnxruntime", threads=2)]).create_runtime()
    outputs = runtime.run({"x": image})

It logs to the `logging` logger `p2o.runtime`.
"""

from p2o.runtime.builder import Runtime, RuntimeBuilder
from p2o.runtime.engines import Engine, EngineError, available_engines
from p2o.runtime.tensors import Device, Tensor, TensorError, Tensors
from p2o.support.version import __version__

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
]
