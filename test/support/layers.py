"""Layers for the tests of rewrite rules. Their weights keep the results near 1 in size."""

import numpy as np

from support.rules import op, weight


def conv(x, inputs, outputs, size=1, *, bias=True, group=1, **attrs):
    """Padded to keep the image's size, unless `pads` is given."""
    rows, columns = np.broadcast_to(size, 2).tolist()
    down, across = attrs.get("dilations", (1, 1))
    kernel = weight(outputs, inputs // group, rows, columns) * np.float32(2 / np.sqrt(inputs // group * rows * columns))
    attrs.setdefault("pads", [rows // 2 * down, columns // 2 * across] * 2)
    return op.Conv(x, kernel, weight(outputs) if bias else None, group=group, **attrs)


def upsample(x, factor, **attrs):
    nearest = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return op.Resize(x, None, np.float32([1, 1, factor, factor]), **nearest | attrs)


def swap_heads(x):
    return op.Transpose(x, perm=[0, 2, 1, 3])


def heads_of(x, inputs, heads, depth=4):
    """A projection of [batch, position, inputs] to [batch, position, heads, depth]."""
    return op.Reshape(x @ (weight(inputs, heads * depth) / np.float32(np.sqrt(inputs))), [0, 0, heads, depth])


def repeat_heads(x, heads, times, depth=4):
    """As PaddleNLP repeats each head of [batch, position, heads, depth]."""
    return op.Reshape(op.Tile(op.Unsqueeze(x, [3]), [1, 1, 1, times, 1]), [0, 0, heads * times, depth])


def attend(q, k, v, masked=lambda scores: scores, axis=-1):
    """On [batch, position, head, depth]. The result has its heads first."""
    scores = (swap_heads(q) * 0.5) @ op.Transpose(k, perm=[0, 2, 3, 1])
    return op.Softmax(masked(scores), axis=axis) @ swap_heads(v)
