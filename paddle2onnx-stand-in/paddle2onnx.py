"""p2o, under the name that PaddleX and paddle.onnx.export import."""

from p2o.compat.paddle2onnx import __version__, dygraph2onnx, export

__all__ = ["__version__", "dygraph2onnx", "export"]
