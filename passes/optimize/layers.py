"""Joins a convolution or matrix product with its neighbours: other such layers, padding and cropping."""

from __future__ import annotations

from p2o.dialects.onnx.inference.movement import FAR, slice_steps
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.rewriting.rule_set import RuleSet, either_order, may_reassociate, only_use_of

RULES = RuleSet()


@RULES.on("Add")
def join_parallel_convolutions(onnx: Builder, node: Node) -> Value | None:
    """The sum of two centred convolutions of one input is one convolution, if one's window covers the other's."""
    for first, second in either_order(node):
        large, small = only_use_of(first, "Conv"), only_use_of(second, "Conv")
        if not large or not small or large[0] is not small[0] or not may_reassociate(first):
            return None
        if any(value.const is None and value.tensor is None for conv in (large, small) for value in conv.operands[1:]):
            return None
        count = first.rank - 2
        defaults = {"strides": (1,) * count, "dilations": (1,) * count, "pads": (0, 0) * count}
        a, b = defaults | large.attrs, defaults | small.attrs
        if any(a[key] != b[key] for key in ("strides", "group", "auto_pad")) or a["auto_pad"] != "NOTSET":
            return None
        margins = [outer - inner for outer, inner in zip(a["pads"], b["pads"])]
        grown = [size + margins[i] + margins[count + i] for i, size in enumerate(small[1].shape[2:])]
        if (
            {*a["dilations"], *b["dilations"]} == {1}
            and min(margins) >= 0
            and large[1].shape == (*small[1].shape[:2], *grown)
        ):
            weight = large[1] + onnx.Pad(small[1], [0, 0, *margins[:count], 0, 0, *margins[count:]])
            biases = [conv[2] for conv in (large, small) if conv.optional(2) is not None]
            bias = biases[0] + biases[1] if len(biases) == 2 else biases[0] if biases else None
            return None if weight.tensor is None else onnx.Conv(large[0], weight, bias, **large.attrs)
    return None


@RULES.on("Conv")
def fold_padding(onnx: Builder, node: Node) -> Value | None:
    pad = only_use_of(node[0], "Pad")
    if not pad or pad.attrs["mode"] != "constant" or pad.optional(3) is not None or node.attrs["auto_pad"] != "NOTSET":
        return None
    pads, rank = pad[1].ints, node[0].rank
    if (
        pads is None
        or min(pads) < 0
        or any(pads[:2] + pads[rank : rank + 2])
        or (pad.optional(2) is not None and pad[2].item != 0)
    ):
        return None
    spatial = pads[2:rank] + pads[rank + 2 :]
    total = [outer + inner for outer, inner in zip(spatial, node.attrs.get("pads", (0,) * len(spatial)))]
    return onnx.Conv(pad[0], *node.inputs[1:], **node.attrs | {"pads": total})


@RULES.on("Slice")
def fold_cropping(onnx: Builder, node: Node) -> Value | None:
    """Dropping the first rows of a padded convolution is padding less."""
    conv = only_use_of(node[0], "Conv")
    if not conv or "pads" not in conv.attrs or not (cuts := slice_steps(node)):
        return None
    pads, strides = list(conv.attrs["pads"]), conv.attrs.get("strides", (1,) * node[0].rank)
    for axis, start, end, step in cuts:
        if axis < 2 or step != 1 or not (isinstance(start, int) and start >= 0 and isinstance(end, int) and end >= FAR):
            return None
        pads[axis - 2] -= start * strides[axis - 2]
    return onnx.Conv(*conv.inputs, **conv.attrs | {"pads": pads}) if min(pads) >= 0 else None


def _is_linear_layer(gemm: Node) -> bool:
    is_plain = [gemm.attrs[name] for name in ("alpha", "beta", "transA", "transB")] == [1, 1, 0, 0]
    return is_plain and all(weight.tensor is not None for weight in gemm.operands[1:])


@RULES.on("Gemm")
def join_linear_layers(onnx: Builder, second: Node) -> Value | None:
    """Two with nothing between them are one, which is cheaper unless they narrow in the middle."""
    first = only_use_of(second[0], "Gemm")
    if not first or not may_reassociate(second[0]) or not (_is_linear_layer(first) and _is_linear_layer(second)):
        return None
    (inputs, middle), outputs = first[1].shape, second[1].shape[1]
    if inputs * outputs > middle * (inputs + outputs) or first.optional(2) is None or first[2].shape != (middle,):
        return None
    weight, bias = first[1] @ second[1], first[2] @ second[1]
    bias = bias if second.optional(2) is None else bias + second[2]
    return None if weight.tensor is None or bias.tensor is None else onnx.Gemm(first[0], weight, bias)
