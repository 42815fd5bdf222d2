"""Brings the ops of any opset to their newest forms, which are what the other passes know."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.dtypes import FLOAT32
from p2o.dialects.core.locations import describe
from p2o.dialects.onnx import StandardOp
from p2o.dialects.onnx.forms import op_name
from p2o.dialects.onnx.inference.shapes import REDUCTIONS
from p2o.dialects.onnx.schema import MIN_OPSET, schema
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.formulas.axes import along
from p2o.passes.rewriting.rewriter import Replacement, Rewriter
from p2o.support.diagnostics import P2OError, Refusal

_AS_OPERANDS = {
    **dict.fromkeys([*REDUCTIONS, "Squeeze", "Unsqueeze"], ("axes",)),
    "Clip": ("min", "max"),
    "Pad": ("pads", "value"),
    "Reshape": ("shape",),
    "Slice": ("starts", "ends", "axes"),
    "Split": ("split",),
}
"""Attributes that have become the operands after the first."""
_OBSOLETE = ("consumed_inputs", "broadcast", "is_test", "output_sequence")
_GONE = "has a form that newer opsets lack; export the model with a newer opset"
OLD_HAMMING_COEFFICIENTS = {"alpha": float(np.float32(25 / 46)), "beta": float(np.float32(21 / 46))}

Attrs = dict[str, Any]
_Upgrade = Callable[[Builder, Node, Attrs], Replacement]
_UPGRADES: dict[str, _Upgrade] = {}


def _upgrades(*names: str) -> Callable[[_Upgrade], _Upgrade]:
    def register(function: _Upgrade) -> _Upgrade:
        _UPGRADES.update(dict.fromkeys(names, function))
        return function

    return register


def upgrade(onnx: Builder, node: Node) -> Replacement:
    """What replaces an op that has a versioned name."""
    assert isinstance(node.op, StandardOp)
    form = node.op.schema
    attrs = {name: value for name, value in node.attrs.items() if name not in _OBSOLETE}
    if special := _UPGRADES.get(op_name(form.name, max(form.since, MIN_OPSET))):
        return special(onnx, node, attrs)
    moved = [attrs.pop(name, None) for name in _AS_OPERANDS.get(form.name, ()) if name in form.kinds]
    operands = [*node.inputs, *(list(item) if isinstance(item, tuple) else item for item in moved)]
    if form.name == "Split" and all(operand is None for operand in operands[1:]):
        attrs["num_outputs"] = node.count
    return _newest(onnx, node, form.name, *operands, **attrs)


def _newest(onnx: Builder, node: Node, name: str, /, *operands: Any, **attrs: Any) -> list[Value]:
    form = schema(name)
    assert form is not None
    if node.op.regions or attrs.keys() - form.kinds.keys() or node.name == "TileV1":
        raise Refusal(_GONE)
    return onnx.emit(name, *operands, like=node.outputs, outputs=node.count, **attrs)


@_upgrades("HardmaxV11", "LogSoftmaxV11", "SoftmaxV11")
def _softmax(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    """It took all the axes from `axis` on as one."""
    x, axis, name = node[0], attrs["axis"], node.name.rpartition("V")[0]
    if axis == -1 or (x.dims is not None and all(dim == 1 for dim in x.shape[axis:][1:])):
        return onnx.emit(name, x, axis=axis)
    return onnx.Reshape(onnx.emit(name, onnx.Flatten(x, axis=axis), axis=1)[0], onnx.Shape(x), allowzero=1)


@_upgrades("PRelu")
def _prelu(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    """Before opset 7, a vector of slopes went along the channels."""
    x, slope = node.operands
    is_by_channel = node.name in ("PReluV1", "PReluV6") and slope.rank == 1 < x.rank
    return onnx.PRelu(x, along(onnx, slope, 1, x) if is_by_channel else slope)


@_upgrades("Add", "And", "Div", "Equal", "Greater", "Less", "Mul", "Or", "Pow", "Sub", "Xor")
def _broadcasting(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    """Before opset 7, `axis` said where the axes of the second operand start."""
    assert isinstance(node.op, StandardOp)
    a, b = node.operands
    if node.attrs.get("broadcast") and "axis" in attrs:
        b = onnx.unsqueeze(b, *range(b.rank, a.rank - a.axis(attrs["axis"])))
    return _newest(onnx, node, node.op.schema.name, a, b)


@_upgrades("TopKV1")
def _top_k(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    return _newest(onnx, node, "TopK", node[0], [attrs["k"]], axis=attrs["axis"])


@_upgrades("DropoutV7", "DropoutV10")
def _dropout(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    return [node[0], *(onnx.full(onnx.Shape(node[0]), 1, mask.dtype) for mask in node.outputs[1:])]


@_upgrades("BatchNormalizationV7")
def _batch_normalization(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    if node.count > 1 or not attrs.pop("spatial", 1):
        raise Refusal("is in training mode, or has statistics for every position; export the model for inference")
    return _newest(onnx, node, "BatchNormalization", *node.inputs, **attrs)


@_upgrades("ScatterV9")
def _scatter(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    return _newest(onnx, node, "ScatterElements", *node.inputs, **attrs)


@_upgrades("ResizeV10", "UpsampleV7", "UpsampleV9")
def _upsample(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    if node.name == "UpsampleV1":
        raise Refusal(_GONE)
    scales = onnx.constant(attrs.pop("scales"), FLOAT32) if "scales" in attrs else node[1]
    rounding = "floor"
    if node.name == "ResizeV10" and attrs["mode"] == "nearest":  # ONNX Runtime rounds up where it shrinks.
        if scales.const is None or scales.const.min() < 1 < scales.const.max():
            raise Refusal("may both shrink and enlarge, and rounds differently for each; export with opset 11 or newer")
        rounding = "ceil" if scales.const.min() < 1 else rounding
    attrs |= {"coordinate_transformation_mode": "asymmetric", "nearest_mode": rounding}
    return _newest(onnx, node, "Resize", node[0], None, scales, **attrs)


@_upgrades("ResizeV11")
def _resize(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    if attrs["coordinate_transformation_mode"] == "tf_half_pixel_for_nn":
        raise Refusal("uses tf_half_pixel_for_nn, which newer opsets lack")
    operands = [None if value is None or value.dims == (0,) else value for value in node.inputs]
    return _newest(onnx, node, "Resize", *operands, **attrs)


@_upgrades("GridSampleV16")
def _grid_sample(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    return _newest(onnx, node, "GridSample", *node.inputs, **attrs | {"mode": attrs["mode"].removeprefix("bi")})


@_upgrades("RoiAlignV10")
def _roi_align(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    return _newest(onnx, node, "RoiAlign", *node.inputs, coordinate_transformation_mode="output_half_pixel", **attrs)


@_upgrades("DFTV17")
def _dft(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    return _newest(onnx, node, "DFT", node[0], node.optional(1), attrs.pop("axis"), **attrs)


@_upgrades("HammingWindowV17")
def _hamming_window(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    return _newest(onnx, node, "HammingWindow", node[0], **attrs, **OLD_HAMMING_COEFFICIENTS)


@_upgrades("GroupNormalizationV18")
def _group_normalization(onnx: Builder, node: Node, attrs: Attrs) -> Replacement:
    """Its scale and bias had an item for each group, and now have one for each channel."""
    channels, groups = node[0].shape[1], attrs["num_groups"]
    group_of = onnx.constant(np.arange(groups).repeat(channels // groups))
    return _newest(
        onnx, node, "GroupNormalization", node[0], *(onnx.Gather(node[i], group_of) for i in (1, 2)), **attrs
    )


def _is_older_form(op: Operation) -> bool:
    return isinstance(op, StandardOp) and op.schema.name != op.short_name


class _Upgrader(Rewriter):
    def replacement(self, node: Node) -> Replacement:
        return upgrade(self.onnx, node) if _is_older_form(node.op) else None

    def refused(self, node: Node, refusal: Refusal) -> None:
        raise P2OError(describe(node.op, str(refusal)))


class UpgradeOnnx(ModulePass):
    """Replaces the older forms of onnx ops, such as onnx.SqueezeV11, with the newest."""

    name = "upgrade-onnx"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions.functions(op):
            if any(map(_is_older_form, function.walk())):
                _Upgrader(function).run()
        op.attributes.pop(functions.OPSET, None)
        op.attributes.pop(functions.VERBATIM, None)
