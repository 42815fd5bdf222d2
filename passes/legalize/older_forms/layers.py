"""Older forms of arithmetic, and of the layers of networks."""

from __future__ import annotations

from p2o.dialects.onnx.inference.shapes import SHAPE_RULES
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.legalize.older_forms._spelling import number, respell, with_attributes
from p2o.passes.legalize.registry import older_form
from p2o.passes.legalize.upgrade import OLD_HAMMING_COEFFICIENTS
from p2o.passes.rewriting.rewriter import Replacement
from p2o.support.diagnostics import Refusal


@older_form("Max", "Mean", "Min", "Sum", before=8)
def without_broadcasting(onnx: Builder, node: Node) -> None:
    if any(value.shape != node[0].shape for value in node.operands):
        raise Refusal("broadcasts")


@older_form("Clip", before=11)
def clip_with_attributes(onnx: Builder, node: Node) -> Replacement:
    low, high = (None if node.optional(index) is None else number(node[index]) for index in (1, 2))
    if low is not None and high is not None:
        low = min(low, high)  # The upper bound wins, but ONNX Runtime refuses such attributes.
    return respell(onnx, node, "ClipV6", node[0], min=low, max=high)


@older_form("Mod", before=28)
def mod_of_floats(onnx: Builder, node: Node) -> Value | None:
    """Only integers could take the sign of the divisor."""
    if node.attrs["fmod"] or not node[0].dtype.is_float:
        return None
    rest = onnx.Mod(node[0], node[1], fmod=1)
    return onnx.Where(onnx.Sign(rest) * onnx.Sign(node[1]) < 0, rest + node[1], rest)


@older_form("Gemm", before=11)
def gemm_with_bias(onnx: Builder, node: Node) -> Replacement:
    return respell(onnx, node, "Gemm", node[0], node[1], [0], **node.attrs) if node.optional(2) is None else None


@older_form("Gemm", before=29)
def gemm_of_matrices(onnx: Builder, node: Node) -> None:
    if node[0].dims is not None and node[0].rank != 2:
        raise Refusal("multiplies what is not a matrix")


@older_form("HammingWindow", before=29)
def hamming_with_fixed_coefficients(onnx: Builder, node: Node) -> Replacement:
    attrs = dict(node.attrs)
    if any(attrs.pop(name) != value for name, value in OLD_HAMMING_COEFFICIENTS.items()):
        raise Refusal("has other coefficients")
    return respell(onnx, node, "HammingWindowV17", node[0], **attrs)


@older_form("Dropout", before=12)
def dropout_for_inference(onnx: Builder, node: Node) -> None:
    raise Refusal("could not be told to train")


@older_form("AveragePool", before=19)
@older_form("LpPool", before=18)
@older_form("MaxPool", before=10)
def pool_without_dilations(onnx: Builder, node: Node) -> Replacement:
    return with_attributes(onnx, node, dilations=None) if set(node.attrs.get("dilations", ())) == {1} else None


@older_form("AveragePool", "MaxPool", before=10)
def pool_without_ceil_mode(onnx: Builder, node: Node) -> Replacement:
    """More padding at the end, which doesn't count, makes room for the last window."""
    attrs = node.attrs
    if not attrs["ceil_mode"]:
        return None
    if attrs["auto_pad"] != "NOTSET" or "dilations" in attrs:
        raise Refusal("rounds up")
    x, kernel, count = node[0], attrs["kernel_shape"], len(attrs["kernel_shape"])
    pads, strides = attrs.get("pads", (0, 0) * count), attrs.get("strides", (1,) * count)
    before, after = pads[:count], pads[count:]
    room = [min(end + stride, size) - 1 for end, stride, size in zip(after, strides, kernel)]
    if attrs.get("count_include_pad") and any(pads):
        x = onnx.Pad(x, [0, 0, *before, 0, 0, *after])
        before, room = (0,) * count, [total - end for total, end in zip(room, after)]
    kept = {name: value for name, value in attrs.items() if name not in ("ceil_mode", "count_include_pad")}
    return respell(onnx, node, node.name, x, **kept | {"pads": [*before, *room]})


@older_form("AveragePool", "LpPool", "MaxPool", before=22)
def pool_without_needless_ceil_mode(onnx: Builder, node: Node) -> Replacement:
    """ONNX's inference counted a last window that starts in the padding, which runtimes drop."""
    if not node.attrs["ceil_mode"] or node.output.static_shape is None:
        return None
    floored = SHAPE_RULES[node.name](Node(node.name, node.inputs, node.attrs | {"ceil_mode": 0}))
    return with_attributes(onnx, node, ceil_mode=0) if floored and floored[0] == node.output.dims else None


@older_form("GridSample", before=20)
def grid_sample_of_images(onnx: Builder, node: Node) -> Replacement:
    if node[0].rank != 4:
        raise Refusal("samples a volume")
    mode = {"linear": "bilinear", "cubic": "bicubic"}.get(node.attrs["mode"], node.attrs["mode"])
    return respell(onnx, node, "GridSampleV16", *node.inputs, **node.attrs | {"mode": mode})


@older_form("GroupNormalization", before=21)
def scale_for_each_group(onnx: Builder, node: Node) -> None:
    raise Refusal("has a scale for each channel")
