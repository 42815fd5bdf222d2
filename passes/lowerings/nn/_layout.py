"""ONNX's layers want the channels on axis 1, where Paddle's may have them last."""

from __future__ import annotations

from p2o.passes.builder import Builder, Value


def is_channels_last(data_format: str) -> bool:
    return data_format.upper() in ("NLC", "NWC", "NHWC", "NDHWC")


def channels_first(onnx: Builder, x: Value, data_format: str) -> Value:
    return onnx.move_axis(x, -1, 1) if is_channels_last(data_format) else x


def in_layout(onnx: Builder, x: Value, data_format: str) -> Value:
    """Undoes `channels_first`."""
    return onnx.move_axis(x, 1, -1) if is_channels_last(data_format) else x
