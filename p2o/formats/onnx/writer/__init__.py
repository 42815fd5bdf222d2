"""Exports the onnx dialect as an ONNX file."""
