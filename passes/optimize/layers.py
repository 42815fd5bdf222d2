"""Joins a convolution or matrix product with its neighbours: other such layers, padding and cropping."""

from __future__ import annotations

import functools
from typing import Any

from p2o.dialects.onnx.inference.movement import FAR, slice_steps
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.rewriting.rule_set import RuleSet, may_reassociate, only_use_of

RULES = RuleSet()


def _window(conv: Node) -> dict[str, Any]:
    """A convolution's attributes, with the defaults of those that are lists."""
    count = conv[1].rank - 2
    return {"strides": (1,) * count, "dilations": (1,) * count, "pads": (0, 0) * count} | conv.attrs


def _margins(large: Node, small: Node) -> list[int] | None:
    """The zeros around the small kernel that make it the large one, if both then visit the same places."""
    a, b = _window(large), _window(small)
    if any(a[key] != b[key] for key in ("strides", "group")) or {a["auto_pad"], b["auto_pad"]} != {"NOTSET"}:
        return None
    margins, count = [outer - inner for outer, inner in zip(a["pads"], b["pads"])], len(a["strides"])
    grown = [size + margins[axis] + margins[count + axis] for axis, size in enumerate(small[1].shape[2:])]
    if {*a["dilations"], *b["dilations"]} != {1} or min(margins) < 0 or large[1].shape != (*small[1].shape[:2], *grown):
        return None
    return [0, 0, *margins[:count], 0, 0, *margins[count:]]


@RULES.on("Add")
def join_parallel_convolutions(onnx: Builder, node: Node) -> Value | None:
    """Conv(x, a) + Conv(x, b) -> Conv(x, a + Pad(b)), if one's window covers the other's

    Strides and groups must be equal, and the weights constant. The sum rounds no worse than the two did.
    """
    first, second = only_use_of(node[0], "Conv"), only_use_of(node[1], "Conv")
    if not first or not second or first[0] is not second[0] or not may_reassociate(node.output):
        return None
    for large, small in ((first, second), (second, first)):
        if (margins := _margins(large, small)) is not None:
            weight = large[1] + onnx.Pad(small[1], margins)
            biases = [*large.operands[2:], *small.operands[2:]]
            bias = functools.reduce(onnx.Add, biases) if biases else None
            return None if weight.tensor is None else onnx.Conv(large[0], weight, bias, **large.attrs)
    return None


@RULES.on("Conv")
def fold_padding(onnx: Builder, node: Node) -> Value | None:
    """Conv(Pad(x)) -> Conv(x, pads), if only spatial axes are padded, with zeros, and nothing is cropped"""
    pad = only_use_of(node[0], "Pad")
    if not pad or pad.attrs["mode"] != "constant" or pad.optional(3) is not None or node.attrs["auto_pad"] != "NOTSET":
        return None
    pads, rank = pad[1].ints, node[0].rank
    adds_zeros = pad.optional(2) is None or pad[2].item == 0
    if pads is None or not adds_zeros or min(pads) < 0 or any(pads[:2] + pads[rank : rank + 2]):
        return None
    spatial = pads[2:rank] + pads[rank + 2 :]
    total = [outer + inner for outer, inner in zip(spatial, _window(node)["pads"])]
    return onnx.Conv(pad[0], *node.inputs[1:], **node.attrs_with(pads=total))


@RULES.on("Slice")
def fold_cropping(onnx: Builder, node: Node) -> Value | None:
    """Conv(x, pads)[:, :, k:] -> Conv(x, less padding), if the rows that are dropped start in the padding

    A Slice may leave nothing, where a Conv would fail. So the window must still fit, on as little as one row.
    """
    conv = only_use_of(node[0], "Conv")
    if not conv or "pads" not in conv.attrs or not (cuts := slice_steps(node)):
        return None
    window, count = _window(conv), conv[1].rank - 2
    pads = list(window["pads"])
    for axis, start, end, step in cuts:
        if axis < 2 or step != 1 or not (isinstance(start, int) and start >= 0 and isinstance(end, int) and end >= FAR):
            return None
        pads[axis - 2] -= start * window["strides"][axis - 2]
        size = conv[0].shape[axis] if isinstance(conv[0].shape[axis], int) else 1
        reach = (conv[1].shape[axis] - 1) * window["dilations"][axis - 2] + 1
        if pads[axis - 2] < 0 or size + pads[axis - 2] + pads[count + axis - 2] < reach:
            return None
    return onnx.Conv(*conv.inputs, **conv.attrs_with(pads=pads))


def _is_linear_layer(gemm: Node) -> bool:
    is_plain = [gemm.attrs[name] for name in ("alpha", "beta", "transA", "transB")] == [1, 1, 0, 0]
    return is_plain and all(weight.tensor is not None for weight in gemm.operands[1:])


@RULES.on("Gemm")
def join_linear_layers(onnx: Builder, second: Node) -> Value | None:
    """Gemm(Gemm(x, a, b), c, d) -> Gemm(x, a @ c, b @ c + d), unless the layers narrow in the middle

    Its error has the same bound as theirs: the rounding of a sum of the terms of `|x| @ |a| @ |c|`.
    """
    first = only_use_of(second[0], "Gemm")
    if not first or not may_reassociate(second[0]) or not (_is_linear_layer(first) and _is_linear_layer(second)):
        return None
    (inputs, middle), outputs = first[1].shape, second[1].shape[1]
    if inputs * outputs > middle * (inputs + outputs) or first.optional(2) is None or first[2].shape != (middle,):
        return None
    weight, bias = first[1] @ second[1], first[2] @ second[1]
    bias = bias if second.optional(2) is None else bias + second[2]
    return None if weight.tensor is None or bias.tensor is None else onnx.Gemm(first[0], weight, bias)


@RULES.on("Conv", "ConvTranspose", late=True)
def explicit_kernel(onnx: Builder, node: Node) -> Value | None:
    """Conv(x, w) -> Conv(x, w, kernel_shape), since OpenCV 4 doesn't read that from the weight"""
    if "kernel_shape" in node.attrs or node[1].static_shape is None:
        return None
    return onnx.emit(node.name, *node.inputs, **node.attrs_with(kernel_shape=node[1].shape[2:]))[0]
