"""Work along one axis of a tensor."""

from __future__ import annotations

from p2o.passes.builder import Builder, Dim, Value


def along(onnx: Builder, vector: Value, axis: int, x: Value) -> Value:
    """Shapes a vector so that it broadcasts along one axis of `x`."""
    return onnx.reshape(vector, [-1, *[1] * (x.rank - 1 - x.axis(axis))])


def scale_and_shift(onnx: Builder, x: Value, axis: int, scale: Value | None, bias: Value | None) -> Value:
    x = x if scale is None else x * along(onnx, onnx.cast(scale, x.dtype), axis, x)
    return x if bias is None else x + along(onnx, onnx.cast(bias, x.dtype), axis, x)


def gather_or_fill(onnx: Builder, x: Value, axis: int, indices: Value, fill: float) -> Value:
    """An index that equals the size of the axis gives `fill`."""
    pads = [1 if index == x.rank + axis else 0 for index in range(2 * x.rank)]
    return onnx.Gather(onnx.Pad(x, pads, fill or None), indices, axis=axis)


def resized(x: Value, axis: int, *sizes: Dim) -> list[Dim]:
    """The shape of `x`, with these sizes in place of one axis."""
    axis = x.axis(axis)
    return [*x.shape[:axis], *sizes, *x.shape[axis + 1 :]]


def flat(onnx: Builder, x: Value) -> Value:
    return onnx.reshape(x, [-1])


def positions(onnx: Builder, x: Value, axis: int) -> Value:
    """0, 1, 2, ... along an axis of `x`, in a shape that broadcasts against it."""
    return onnx.unsqueeze(onnx.arange(x.shape[axis]), *range(1, x.rank - x.axis(axis)))
