"""Older forms of Resize, back to Upsample."""

from __future__ import annotations

from p2o.dialects.core.dtypes import FLOAT32
from p2o.passes.builder import Builder, Node
from p2o.passes.legalize.older_forms._spelling import respell
from p2o.passes.legalize.registry import older_form
from p2o.passes.rewriting.rewriter import Replacement
from p2o.support.diagnostics import Refusal

_SINCE_18 = {"antialias": 0, "keep_aspect_ratio_policy": "stretch", "axes": None}


def _attributes_of_11(node: Node) -> dict[str, object]:
    if any(node.attrs.get(name) != default for name, default in _SINCE_18.items()):
        raise Refusal("has an attribute of opset 18")
    return {name: value for name, value in node.attrs.items() if name not in _SINCE_18}


def _upsampling_scales(node: Node) -> list[float]:
    """Runtimes agree on the oldest forms only where they enlarge."""
    attrs, scales = _attributes_of_11(node), node.optional(2)
    if scales is None or scales.const is None or not scales.size or scales.const.min() < 1:
        raise Refusal("may shrink")
    is_old_mode = attrs["mode"] == "linear" or (attrs["mode"], attrs["nearest_mode"]) == ("nearest", "floor")
    if not is_old_mode or attrs["coordinate_transformation_mode"] != "asymmetric":
        raise Refusal("has a mode of opset 11")
    return list(map(float, scales.const))


@older_form("Resize", before=9)
def upsample_with_attribute(onnx: Builder, node: Node) -> Replacement:
    return respell(onnx, node, "UpsampleV7", node[0], scales=_upsampling_scales(node), mode=node.attrs["mode"])


@older_form("Resize", before=10)
def upsample(onnx: Builder, node: Node) -> Replacement:
    return respell(onnx, node, "UpsampleV9", node[0], _upsampling_scales(node), mode=node.attrs["mode"])


@older_form("Resize", before=11)
def resize_by_scales(onnx: Builder, node: Node) -> Replacement:
    return respell(onnx, node, "ResizeV10", node[0], _upsampling_scales(node), mode=node.attrs["mode"])


@older_form("Resize", before=13)
def resize_with_empty_operands(onnx: Builder, node: Node) -> Replacement:
    resize_without_symmetry(onnx, node)
    roi, scales = (onnx.constant([], FLOAT32) if node.optional(index) is None else node[index] for index in (1, 2))
    return respell(onnx, node, "ResizeV11", node[0], roi, scales, node.optional(3), **_attributes_of_11(node))


@older_form("Resize", before=19)
def resize_without_symmetry(onnx: Builder, node: Node) -> None:
    if node.attrs["coordinate_transformation_mode"] == "half_pixel_symmetric":
        raise Refusal("has a mode of opset 19")
