"""Workarounds that change the padding, strides or kernels of convolutions and pools."""

from __future__ import annotations

from p2o.passes.builder import Builder, Node, Value
from p2o.passes.formulas.rounding import barrier
from p2o.passes.formulas.windows import onnx_pads, pad_spatial, slide
from p2o.passes.legalize.older_forms._spelling import respell, with_attributes
from p2o.passes.legalize.older_forms.layers import pool_without_ceil_mode
from p2o.passes.legalize.registry import without
from p2o.passes.legalize.traits.general import WINDOWED, is_pointwise
from p2o.passes.rewriting.rewriter import Replacement

without("ceil_mode=1", on=["AveragePool", "MaxPool"])(pool_without_ceil_mode)


@without("implicit_strides", on=WINDOWED)
def explicit_strides(onnx: Builder, node: Node) -> Replacement:
    return with_attributes(onnx, node, strides=[1] * (node[0].rank - 2))


@without("auto_pad=SAME_UPPER", on=["AveragePool", "Conv", "MaxPool"])
def explicit_padding(onnx: Builder, node: Node) -> Replacement:
    x, attrs = node[0], node.attrs_with(auto_pad="NOTSET")
    if max(attrs.get("dilations", [1])) > 1:
        return None
    kernel = attrs.get("kernel_shape") or node[1].shape[2:]
    windows = slide(x.shape[2:], kernel, attrs.get("strides", [1] * len(kernel)), (), "SAME")
    if all(window.has_fixed_padding for window in windows):
        return with_attributes(onnx, node, auto_pad="NOTSET", pads=onnx_pads(windows))
    if node.name == "Conv":
        return respell(onnx, node, "Conv", pad_spatial(onnx, x, windows), *node.inputs[1:], **attrs)
    return None


@without("uneven_pads", "padded_point", on=["AveragePool", "Conv", "MaxPool"])
def padding_first(onnx: Builder, node: Node) -> Replacement:
    """A window that reaches past the edge also holds the item at the edge, so repeating that keeps the maximum."""
    attrs, pads = dict(node.attrs), node.attrs["pads"]
    is_maximum = node.name == "MaxPool"
    if attrs.get("ceil_mode") or node.count > 1 or (is_maximum and max(attrs.get("dilations", [1])) > 1):
        return None
    del attrs["pads"]
    every_axis = [0, 0, *pads[: len(pads) // 2], 0, 0, *pads[len(pads) // 2 :]]

    def slid(x: Value, *weights: Value | None) -> Value:
        padded = onnx.Pad(x, every_axis, mode="edge" if is_maximum else "constant")
        if is_pointwise(node):  # OpenVINO would fuse them, and move the strides before the pads.
            padded = barrier(onnx, padded)
        return onnx.emit(node.name, padded, *weights, **attrs)[0]

    if node.name == "AveragePool" and not attrs["count_include_pad"]:
        return slid(node[0]) / slid(onnx.full([1, 1, *node[0].shape[2:]], 1, node[0].dtype))
    return slid(node[0], *node.inputs[1:])


@without("winograd_chain", on=["Conv"])
def one_more_column(onnx: Builder, node: Node) -> Replacement:
    """Winograd's method is used only for square kernels."""
    size = node.attrs["kernel_shape"][0]
    less, more = (size - 1) // 2, size // 2
    same = {"SAME_UPPER": (less, less, more, more), "SAME_LOWER": (more, more, less, less)}
    top, left, bottom, right = same.get(node.attrs["auto_pad"]) or node.attrs.get("pads", (0,) * 4)
    weight = onnx.concat([node[1], onnx.full([*node[1].shape[:3], 1], 0, node[1].dtype)], 3)
    attrs = node.attrs_with(auto_pad="NOTSET", kernel_shape=[size, size + 1], pads=[top, left, bottom, right + 1])
    return respell(onnx, node, "Conv", node[0], weight, *node.inputs[2:], **attrs)


@without("skips_reshaped", on=["Conv"])
def gathered_first(onnx: Builder, node: Node) -> Replacement:
    """A kernel of one item reads only the items that its strides lead to."""
    x, strides = node[0], node.attrs["strides"]
    if any(node.attrs.get("pads", ())):
        return padding_first(onnx, node)
    for axis, stride in enumerate(strides, 2):
        x = onnx.Gather(x, onnx.Range(0, onnx.scalar(x.shape[axis]), stride), axis=axis)
    return respell(onnx, node, "Conv", x, *node.inputs[1:], **node.attrs_with(strides=[1] * len(strides)))


@without("uneven_pads", "output_padding", on=["ConvTranspose"])
def cropping_afterwards(onnx: Builder, node: Node) -> Replacement:
    attrs, rank = dict(node.attrs), node[0].rank - 2
    pads, extras = attrs.pop("pads", (0, 0) * rank), attrs.pop("output_padding", (0,) * rank)
    y = onnx.ConvTranspose(node[0], node[1], **attrs)
    if any(extras):
        y = onnx.Pad(y, [0, 0, *[0] * rank, 0, 0, *extras])
    for axis, before, after in zip(range(2, y.rank), pads, pads[rank:]):
        y = onnx.slice(y, axis, before, y.shape[axis] - after) if before or after else y
    return y if node.optional(2) is None else y + onnx.reshape(node[2], [-1, *[1] * rank])
