"""Shape rules of convolutions, pools, products and the other layers of networks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from p2o.dialects.onnx.inference.facts import AnyNode, Facts
from p2o.dialects.onnx.inference.shapes import Dims, broadcast, matrix_product, replaced, shape_of, transposed
from p2o.dialects.onnx.inference.sizes import Dim, differ, function_of, product, spelled
from p2o.support.diagnostics import Refusal


def _windows(node: AnyNode, kernel: Sequence[Dim]) -> list[tuple[Dim, Dim, int, int, int]]:
    """For each spatial axis: its size, the reach of the kernel, the stride, and the padding before and after."""
    count, attrs = len(kernel), node.attrs
    pads = attrs.get("pads", (0, 0) * count)
    reach = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, attrs.get("dilations", (1,) * count))]
    strides = attrs.get("strides", (1,) * count)
    return list(zip(node[0].shape[2:], reach, strides, pads[:count], pads[count:], strict=True))


def _slid(node: AnyNode, kernel: Sequence[Dim]) -> list[Dim]:
    sizes = []
    for size, reach, stride, before, after in _windows(node, kernel):
        slack = size + before + after - reach
        if node.attrs["auto_pad"].startswith("SAME"):
            count = (size + stride - 1) // stride
        elif not node.attrs.get("ceil_mode"):
            count = slack // stride + 1
        elif isinstance(reach, int) and reach - after >= stride:
            count = (slack + stride - 1) // stride + 1
        else:  # A window that would start in the padding is dropped.
            count = (size + before + stride - 1) // stride
        if isinstance(slack, int) and slack < 0:  # Runtimes round such a count in different ways.
            count = function_of("window#", size, reach, stride, before, after)
        sizes.append(count)
    return sizes


def _require_channels(x: Facts, taken: Dim) -> None:
    if differ(x.shape[1], taken):
        raise Refusal(
            f"gets {x.shape[1]} channels, in an input of shape {spelled(x.shape)}, but its filter takes {taken}"
        )


@shape_of("Conv", "ConvInteger", "QLinearConv")
def _conv(node: AnyNode) -> Dims:
    x, filter = node[0], node[3 if node.name == "QLinearConv" else 1]
    _require_channels(x, filter.shape[1] * node.attrs["group"])
    return x.shape[0], filter.shape[0], *_slid(node, filter.shape[2:])


@shape_of("DeformConv")
def _deform_conv(node: AnyNode) -> Dims:
    return node[0].shape[0], node[1].shape[0], *node[2].shape[2:]


@shape_of("ConvTranspose")
def _conv_transpose(node: AnyNode) -> Dims:
    kernel, attrs = node[1].shape[2:], node.attrs
    _require_channels(node[0], node[1].shape[0])
    windows = zip(_windows(node, kernel), attrs.get("output_padding", (0,) * len(kernel)))
    sizes = [
        size * stride if attrs["auto_pad"].startswith("SAME") else (size - 1) * stride + reach - before - after + extra
        for (size, reach, stride, before, after), extra in windows
    ]
    return node[0].shape[0], node[1].shape[1] * attrs["group"], *attrs.get("output_shape", sizes)[-len(kernel) :]


@shape_of("AveragePool", "LpPool", "MaxPool")
def _pool(node: AnyNode) -> list[Dims | None]:
    return [(*node[0].shape[:2], *_slid(node, node.attrs["kernel_shape"]))] * 2


@shape_of("GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool")
def _global_pool(node: AnyNode) -> Dims:
    return *node[0].shape[:2], *[1] * (node[0].rank - 2)


@shape_of("Resize")
def _resize(node: AnyNode) -> Dims:
    x, axes = node[0], node.attrs.get("axes", range(node[0].rank))
    dims: list[Dim | None] = list(x.shape)
    sizes: Dims | None = None
    if node.optional(3) is not None:
        sizes = node[3].elements if node.attrs["keep_aspect_ratio_policy"] == "stretch" else None
    elif node.optional(2) is not None and (scales := node[2].const) is not None:
        sizes = tuple(_scaled(x.shape[axis], scale) for axis, scale in zip(axes, scales.tolist(), strict=True))
    for axis, size in zip(axes, sizes or [None] * len(axes), strict=True):
        dims[axis] = size
    return tuple(dims)


def _scaled(size: Dim, scale: float) -> Dim | None:
    if isinstance(size, int):
        # ONNX's checker multiplies in float64 and ONNX Runtime in float32.
        return int(size * scale) if int(size * scale) == int(np.float32(size) * np.float32(scale)) else None
    numerator, denominator = scale.as_integer_ratio()
    return size * numerator // denominator if denominator <= 64 else function_of("scaled", size, scale)


@shape_of("GridSample")
def _grid_sample(node: AnyNode) -> Dims:
    return *node[0].shape[:2], *node[1].shape[1:-1]


@shape_of("AffineGrid")
def _affine_grid(node: AnyNode) -> Dims | None:
    size = node[1].elements
    return size and (size[0], *size[2:], len(size) - 2)


@shape_of("RoiAlign")
def _roi_align(node: AnyNode) -> Dims:
    return node[1].shape[0], node[0].shape[1], node.attrs["output_height"], node.attrs["output_width"]


@shape_of("DepthToSpace", "SpaceToDepth")
def _depth_and_space(node: AnyNode) -> Dims:
    (n, c, h, w), block = node[0].shape, node.attrs["blocksize"]
    if node.name == "DepthToSpace":
        return n, c // block**2, h * block, w * block
    return n, c * block**2, h // block, w // block


@shape_of("Col2Im")
def _col2im(node: AnyNode) -> Dims | None:
    image, block = node[1].elements, node[2].ints
    return image and (node[0].shape[0], node[0].shape[1] // product(block) if block else None, *image)


@shape_of("MatMul", "MatMulInteger", "QLinearMatMul")
def _matmul(node: AnyNode) -> Dims:
    return matrix_product(node[0].shape, node[3 if node.name == "QLinearMatMul" else 1].shape)


@shape_of("Gemm")
def _gemm(node: AnyNode) -> Dims:
    a, b = node[0].shape, node[1].shape
    return matrix_product(transposed(a) if node.attrs["transA"] else a, transposed(b) if node.attrs["transB"] else b)


@shape_of("DynamicQuantizeLinear")
def _dynamic_quantize_linear(node: AnyNode) -> list[Dims | None]:
    return [node[0].dims, (), ()]


@shape_of("Einsum")
def _einsum(node: AnyNode) -> Dims:
    inputs, arrow, output = node.attrs["equation"].replace(" ", "").partition("->")
    sizes: dict[str, Dim] = {}
    batch: tuple[Dim, ...] = ()
    for term, value in zip(inputs.split(","), node.operands, strict=True):
        before, _, after = term.partition("...")
        dims = list(value.shape)
        if "..." in term:
            batch = broadcast(batch, dims[len(before) : len(dims) - len(after)])
            del dims[len(before) : len(dims) - len(after)]
        for label, dim in zip(before + after, dims, strict=True):
            sizes[label] = broadcast([sizes.get(label, 1)], [dim])[0]
    if not arrow:
        output = "..." + "".join(sorted(label for label in sizes if inputs.count(label) == 1))
    before, ellipsis, after = output.partition("...")
    return *map(sizes.get, before), *(batch if ellipsis else ()), *map(sizes.get, after)


@shape_of("Det")
def _det(node: AnyNode) -> Dims:
    return node[0].shape[:-2]


@shape_of("Attention")
def _attention(node: AnyNode) -> list[Dims | None]:
    """Operands are [batch, heads, length, depth], or [batch, length, heads * depth]. A cache is always the former."""
    queries, keys, values = node[0], node[1], node[2]
    if queries.rank == 4:
        result = (*queries.shape[:3], values.shape[3])
    elif "kv_num_heads" in node.attrs and "q_num_heads" in node.attrs:
        result = (*queries.shape[:2], values.shape[2] // node.attrs["kv_num_heads"] * node.attrs["q_num_heads"])
    else:
        raise Refusal("needs 'q_num_heads' and 'kv_num_heads' for operands of rank 3")
    pasts = [past.shape for past in (node.optional(4), node.optional(5)) if past is not None]
    presents = [(batch, heads, length + keys.shape[-2], depth) for batch, heads, length, depth in pasts]
    return [result, *presents, *[(queries.shape[0], None, None, None)] * 3]


@shape_of("GRU", "LSTM", "RNN")
def _recurrent(node: AnyNode) -> list[Dims | None]:
    (first, second, _), (directions, _, hidden) = node[0].shape, node[2].shape
    if node.attrs["layout"]:
        return [(first, second, directions, hidden), *[(first, directions, hidden)] * 2]
    return [(first, directions, second, hidden), *[(directions, second, hidden)] * 2]


@shape_of("DFT")
def _dft(node: AnyNode) -> Dims:
    x, axis = node[0], -2 if node.optional(2) is None else node[2].item
    if axis is None or (node.attrs["onesided"] and node.attrs["inverse"]):
        return (None,) * x.rank
    size = x.shape[axis] if node.optional(1) is None else (node[1].elements or (None,))[0]
    if size is not None and node.attrs["onesided"]:
        size = size // 2 + 1
    return *replaced(x.shape, axis, size)[:-1], 2
