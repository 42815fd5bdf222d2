"""Spells an op another way where the runtime's kernel for it is slow."""

from __future__ import annotations

import numpy as np

from p2o.dialects.core.dtypes import FLOAT32, INT32, INT64
from p2o.dialects.onnx.inference.sizes import Dim, product
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.optimize.arithmetic import trades
from p2o.passes.optimize.transposes import permutation
from p2o.passes.rewriting.rule_set import RuleSet, either_order, may_reassociate, only_use_of

RULES = RuleSet()

_SHORTEST_RUN = 16
"""Items that one step of a Gather must copy to be worth two transposes."""
_MOST_ROWS_BESIDE_BIAS = 256
"""Beside more rows, adding the bias is too small a share of the time to matter."""
_WIDE_OUTPUTS = range(1 << 12, 1 << 15)
"""Narrower results stay in the processor's cache. Wider weights would take too much memory to extend."""
_MOST_SAMPLED_CHANNELS = 4
"""With more, GridSample's own kernel shares its coordinates well enough."""


def _is_resampling(indices: Value, size: Dim) -> bool:
    """Whether the indices are likely to pick much of an axis of this size."""
    count = indices.shape[0]
    if isinstance(count, int):
        return isinstance(size, int) and count >= max(size / 4, 4)
    values = [indices]
    for value in values:
        if value.made_by("Range"):
            return True
        if value.producer and len(values) < 16:
            values += [operand for operand in value.producer.operands if operand.dims == indices.dims]
    return False


@RULES.on("Gather", when="contiguous_kernels", writes=["Transpose"], late=True)
def gather_whole_rows(onnx: Builder, node: Node) -> Value | None:
    """Gather(image, columns, axis=3) -> Transpose(Gather(Transpose(image), columns, axis=1))

    Along the last axis, the runtime copies one number at a time. Resizing to a computed size gathers like that.
    """
    x, indices = node[0], node[1]
    if x.dims is None or x.rank != 4 or x.axis(node.attrs["axis"]) != 3 or indices.rank != 1 or x.tensor is not None:
        return None
    run = product(size for size in x.shape[1:3] if isinstance(size, int))
    if run < _SHORTEST_RUN or not x.dtype.is_float or not _is_resampling(indices, x.shape[3]):
        return None
    return onnx.move_axis(onnx.Gather(onnx.move_axis(x, 3, 1), indices, axis=1), 1, 3)


@RULES.on("Add", when="contiguous_kernels", writes=["Pad"], unless_narrowed=True, late=True)
def bias_as_row(onnx: Builder, node: Node) -> Value | None:
    """x @ w + bias -> Pad(x, 1) @ Concat(w, bias), where the result is far wider than x

    That saves a pass over the result, as in a recogniser's last layer.
    """
    for result, bias in either_order(node):
        layer = only_use_of(result, "MatMul") if bias.tensor is not None else None
        if layer is None or result.dtype is not FLOAT32 or layer[1].tensor is None or not layer[1].has_one_use:
            continue
        x, weight = layer[0], layer[1]
        if weight.rank != 2 or bias.shape != weight.shape[1:]:
            continue
        if weight.shape[0] <= _MOST_ROWS_BESIDE_BIAS and weight.shape[1] in _WIDE_OUTPUTS:
            extended = onnx.Pad(x, [0] * (2 * x.rank - 1) + [1], 1)
            return extended @ onnx.concat([weight, onnx.unsqueeze(bias, 0)], 0)
    return None


@RULES.on("MatMul", when="contiguous_kernels", writes=["Gemm"], unless_narrowed=True, late=True)
def column_as_row(onnx: Builder, node: Node) -> Value | None:
    """x @ column -> Reshape(Gemm(row, Flatten(x), transB=1))

    The runtime has a kernel for one row of results, and none for one column. Additive attention scores like this.
    """
    x, column = node[0], node[1]
    if column.tensor is None or x.dtype is not FLOAT32 or column.rank != 2 or column.shape[1] != 1:
        return None
    if x.rank != 3 or column.shape[0] < _SHORTEST_RUN:
        return None
    row = onnx.Gemm(onnx.reshape(column, [1, column.shape[0]]), onnx.Flatten(x, axis=2), transB=1)
    batch, rows, _ = x.shape
    if onnx.is_positive(rows):  # In a loop, a shape without the batch is usually the same on every trip.
        return onnx.Reshape(row, onnx.vector([-1, rows, 1]))
    return onnx.Reshape(row, onnx.vector([batch, rows, 1]), allowzero=1)


def _image_of(rows: Value) -> Value | None:
    """The image, if `rows` is [batch, pixel, channel], made from it."""
    transpose = rows.made_by("Transpose")
    flattening = transpose[0].made_by("Reshape") if transpose and permutation(transpose) == (0, 2, 1) else None
    if not flattening or flattening[0].dims is None or flattening[0].rank != 4:
        return None
    image = flattening[0]
    has_pixels = all(map(rows.builder.is_positive, image.shape[1:]))  # Conv fails without.
    return image if has_pixels and flattening.output.shape[:2] == image.shape[:2] else None


@RULES.on("Transpose", when="blocked_layout", late=True)
def project_pixels_by_convolution(onnx: Builder, node: Node) -> Value | None:
    """Transpose(Transpose(Reshape(image)) @ w + bias) -> Reshape(Conv1x1(image, Transpose(w), bias))"""
    addition = only_use_of(node[0], "Add")
    layer = only_use_of(addition[0] if addition else node[0], "MatMul")
    if not layer or permutation(node) != (0, 2, 1) or node.output.dtype is not FLOAT32:
        return None
    weight, bias = layer[1], addition[1] if addition else None
    if weight.tensor is None or weight.rank != 2 or (bias is not None and bias.shape != weight.shape[1:]):
        return None
    if (image := _image_of(layer[0])) is None or weight.size == 0:
        return None
    kernel = onnx.unsqueeze(onnx.transpose(weight, [1, 0]), 2, 3)
    return None if kernel.tensor is None else onnx.reshape(onnx.Conv(image, kernel, bias), node.output.shape)


def _one_hot_indices(value: Value) -> Value | None:
    """The signed indices, as a column, if `value` is `Cast(indices == [0, 1, 2, ...])`."""
    cast = value.made_by("Cast")
    comparison = cast[0].made_by("Equal") if cast else None
    for indices, classes in either_order(comparison) if comparison else ():
        is_column = indices.dtype in (INT32, INT64) and indices.dims == (value.shape[0], 1)
        if is_column and classes.dims == value.shape[1:] and classes.ints == tuple(range(int(classes.size))):
            return indices
    return None


@RULES.on("Gemm", writes=["Gather"], late=True)
def look_up_one_hot(onnx: Builder, node: Node) -> Value | None:
    """Gemm(Concat(x, one_hot(i)), w, bias) -> Gemm(x, w[:n], Gather(w[n:] + bias, i))

    Recurrent decoders feed their last class back like this. An index out of range picks a row of zeros, as before.
    The weights must be finite, since a product spreads an infinity that a lookup would pass over.
    """
    stack, weight, bias = only_use_of(node[0], "Concat"), node[1], node.optional(2)
    if not stack or len(stack.inputs) != 2 or node[0].axis(stack.attrs["axis"]) != 1 or not may_reassociate(weight):
        return None
    is_plain = [node.attrs[name] for name in ("alpha", "beta", "transA", "transB")] == [1, 1, 0, 0]
    if not is_plain or weight.tensor is None or not weight.has_one_use:
        return None
    if (bias is not None and (bias.tensor is None or bias.rank != 1)) or (
        indices := _one_hot_indices(stack[1])
    ) is None:
        return None
    classes = int(stack[1].shape[1])
    dense, rows = onnx.split(weight, 0, [weight.shape[0] - classes, classes])
    if rows.const is None or not np.isfinite(rows.const).all():
        return None
    table = onnx.Pad(rows, [0, 0, 1, 0])  # Both -1 and `classes` pick the new row.
    table = table if bias is None else table + bias
    return onnx.Gemm(stack[0], dense, onnx.Gather(table, onnx.Clip(onnx.squeeze(indices, 1), -1, classes)))


def _blend(low: Value, high: Value, share: Value) -> Value:
    return low + (high - low) * share


@RULES.on("GridSample", when="contiguous_kernels", writes=["GatherElements"], level=2, unless_narrowed=True, late=True)
def sample_by_gathering(onnx: Builder, node: Node) -> Value | None:
    """GridSample(image, grid) -> four GatherElements of the padded image, blended

    For a bilinear warp of a picture to its own size, with zeros around it. An infinite pixel may become NaN.
    """
    image, grid = node[0], node[1]
    if (node.attrs["mode"], node.attrs["padding_mode"]) != ("linear", "zeros") or image.rank != 4:
        return None
    batch, channels, height, width = image.shape
    is_picture = isinstance(channels, int) and channels <= _MOST_SAMPLED_CHANNELS
    if not is_picture or {image.dtype, grid.dtype} != {FLOAT32} or grid.shape[:3] != (batch, height, width):
        return None

    # Coordinates are [batch, 2, pixel], with the column before the row.
    sizes = onnx.unsqueeze(onnx.vector([width, height], FLOAT32), 1)
    places = onnx.reshape(onnx.move_axis(grid, 3, 1), [batch, 2, height * width]) + 1
    places = places * ((sizes - 1) / 2) if node.attrs["align_corners"] else places * (sizes / 2) - 0.5
    places = onnx.Min(onnx.Max(places, -1), sizes)
    corners = onnx.Floor(places)
    across, down = onnx.split(places - corners, 1, [1, 1])
    column, row = onnx.split(onnx.cast(corners, INT32), 1, [1, 1])

    # The padding is one pixel before the image and two after it. The Clip catches what a NaN is cast to.
    stride = onnx.scalar(width + 3, INT32)
    pixels = onnx.reshape(onnx.Pad(image, [0, 0, 1, 1, 0, 0, 2, 2]), [batch, channels, (height + 3) * (width + 3)])
    first = onnx.Clip(row * stride + column + (stride + 1), 0, onnx.scalar((height + 2) * (width + 3) - 2, INT32))
    first = onnx.Expand(first, [1, channels, 1])
    a, b, c, d = (onnx.GatherElements(pixels, first + step, axis=2) for step in (0, 1, stride, stride + 1))
    result = onnx.reshape(_blend(_blend(a, b, across), _blend(c, d, across), down), node.output.shape)
    trades.record(node, "grid_sample")
    return result
