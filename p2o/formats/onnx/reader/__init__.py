"""Imports an ONNX file into the onnx dialect. Only this reader needs the `onnx` package, which is slow to import."""

from p2o.formats.onnx.reader.model import ImportedModel, import_onnx

__all__ = ["ImportedModel", "import_onnx"]
