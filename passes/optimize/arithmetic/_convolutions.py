"""Reads a convolution of images into the terms that the rules of this package use."""

from __future__ import annotations

from typing import NamedTuple

from p2o.dialects.core.dtypes import FLOAT32
from p2o.passes.builder import Node, Value

CHANNEL_BLOCK = 16
"""Runtimes process this many channels at a time, and pad or reorder a tensor that has no multiple of it."""


class Convolution(NamedTuple):
    x: Value
    weight: Value
    bias: Value | None
    inputs: int
    """Channels of `x`."""
    outputs: int
    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    pads: tuple[int, ...]
    """Top, left, bottom and right."""
    group: int

    def is_centred(self, size: int) -> bool:
        """Whether it is dense, has a square window of this size, and keeps the size of the image."""
        is_dense = self.group == 1 and self.strides == self.dilations == (1, 1)
        return is_dense and self.kernel == (size, size) and self.pads == (size // 2,) * 4


def read_convolution(node: Node | None) -> Convolution | None:
    """A Conv or ConvTranspose of float32 images with explicit padding, whose weights no other op uses.

    A rule that rewrote shared weights would leave two copies of them in the file.
    """
    if node is None or node.output.dtype is not FLOAT32 or node.attrs["auto_pad"] != "NOTSET":
        return None
    weight, group = node[1], node.attrs["group"]
    if any(value.tensor is None for value in node.operands[1:]) or not weight.has_one_use:
        return None
    if (
        weight.rank != 4
        or weight.size == 0
        or "output_shape" in node.attrs
        or any(node.attrs.get("output_padding", ()))
    ):
        return None
    whole, per_group, *kernel = map(int, weight.shape)
    inputs, outputs = (per_group * group, whole) if node.name == "Conv" else (whole, per_group * group)
    strides, dilations = (node.attrs.get(name, (1, 1)) for name in ("strides", "dilations"))
    pads = node.attrs.get("pads", (0, 0, 0, 0))
    return Convolution(
        node[0], weight, node.optional(2), inputs, outputs, tuple(kernel), strides, dilations, pads, group
    )
