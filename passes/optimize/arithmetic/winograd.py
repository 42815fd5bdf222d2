"""Winograd's minimal filtering F(m, r), down the height of an image (Lavin and Gray, 2015).

A tile of m rows of results takes n = m + r - 1 products with a row of the kernel, in place of m * r:

    results = A' ((G kernel) * (B' rows))

The columns are still convolved directly, so all but the last step are Conv ops, which stay in a runtime's blocked
memory layout. Tiles in two dimensions need fewer products, but lose that in moving the data.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import Array
from p2o.passes.builder import Builder, Node, Size, Value
from p2o.passes.optimize.arithmetic import trades
from p2o.passes.optimize.arithmetic._convolutions import CHANNEL_BLOCK, Convolution, read_convolution
from p2o.passes.rewriting.rule_set import RuleSet

RULES = RuleSet()

_POINTS = (1, 0, -1, 2, -1 / 2, 1 / 2, -2, -3 / 4, 4 / 3)
"""Where the polynomials are evaluated, besides at infinity. More points would lose too many digits."""
_TALLEST_TILE = 6
_TRANSFORM_COST = 100
"""Moving one value through a transform takes as long as this many multiplications in a dense convolution."""
_FOLDING_COST = 30
"""The same for moving one value into or out of the batch, which a dilation needs."""
_LOADING_COST = 20
"""The same for fetching one weight from memory."""
_ASSUMED_SIZE = 24
"""For a height or width that is not known. It is low, so that small inputs don't get slower."""
_MOST_TIME = 0.85
"""The share of a direct convolution's time that the estimate must stay under."""


class _Transforms(NamedTuple):
    of_rows: Array
    """B', n by n."""
    of_kernel: Array
    """G, n by r."""
    of_products: Array
    """A', m by n."""


def _transforms(tile: int, kernel: int) -> _Transforms:
    """Toom and Cook's construction: evaluate two polynomials, multiply, and interpolate; all transposed."""
    count = tile + kernel - 1

    def evaluation(coefficients: int) -> Array:
        return np.vstack([np.vander(_POINTS[: count - 1], coefficients, increasing=True), np.eye(coefficients)[-1]])

    interpolation = np.linalg.inv(evaluation(count)).round(12)
    return _Transforms(*(m.astype(np.float32) for m in (interpolation.T, evaluation(kernel), evaluation(tile).T)))


def _time(layer: Convolution, tile: int, height: int, width: int) -> float:
    """An estimate for a result of this size, as a share of the direct convolution's time."""
    (rows, columns), dilation = layer.kernel, layer.dilations[0]
    points, products, moved = tile + rows - 1, columns * layer.inputs * layer.outputs, layer.inputs + layer.outputs
    tiles = math.ceil(height / (tile * dilation)) * dilation * width
    time = points * (tiles * (products + _TRANSFORM_COST * moved) + _LOADING_COST * products)
    if dilation > 1:
        time += _FOLDING_COST * moved * height * width
    return time / (rows * products * (height * width + _LOADING_COST))


def _best_tile(layer: Convolution, result: Value) -> int | None:
    """None if the method doesn't apply to the layer, or would not be faster."""
    if layer.group != 1 or layer.strides != (1, 1) or layer.inputs % CHANNEL_BLOCK or layer.outputs % CHANNEL_BLOCK:
        return None
    dilation = layer.dilations[0]
    if 0 in result.shape or (dilation > 1 and (isinstance(result.shape[2], Size) or layer.pads[0] % dilation)):
        return None
    height, width = (size if isinstance(size, int) else _ASSUMED_SIZE for size in result.shape[2:])
    tiles = range(2, min(_TALLEST_TILE, len(_POINTS) + 2 - layer.kernel[0]) + 1)
    time, tile = min(((_time(layer, tile, height, width), tile) for tile in tiles), default=(1, None))
    return tile if time < _MOST_TIME else None


def _filter_rows(onnx: Builder, layer: Convolution, x: Value, tile: int, top: int, bottom: int) -> Value:
    """The convolution without dilation of its rows. The result has whole tiles, so it may have rows to spare."""
    transforms = _transforms(tile, layer.kernel[0])
    products = []
    for point, (of_rows, of_kernel) in enumerate(zip(transforms.of_rows, transforms.of_kernel)):
        depthwise = np.tile(of_rows.reshape(1, 1, -1, 1), (layer.inputs, 1, 1, 1))
        rows = onnx.Conv(x, depthwise, group=layer.inputs, strides=[tile, 1], pads=[top, 0, bottom + tile - 1, 0])
        # The first point is 1, so its product is added to every row of the tile, as a bias must be.
        bias = layer.bias if point == 0 else None
        weight = onnx.MatMul(of_kernel.reshape(1, -1), layer.weight)
        pads = [0, layer.pads[1], 0, layer.pads[3]]
        products.append(onnx.Conv(rows, weight, bias, pads=pads, dilations=[1, layer.dilations[1]]))
    batch, channels, tiles, width = products[0].shape
    stacked = onnx.reshape(onnx.concat(products, 3), [batch, channels, tiles, len(products), width])
    return onnx.reshape(onnx.MatMul(transforms.of_products, stacked), [batch, channels, tiles * tile, width])


def _filter_dilated_rows(onnx: Builder, layer: Convolution, tile: int, height: int) -> Value:
    """With the dilation d, every d-th row makes an image of its own, and these go into the batch."""
    step, top = layer.dilations[0], layer.pads[0] // layer.dilations[0]
    batch, channels, rows, width = layer.x.shape
    rows_each = math.ceil(int(rows) / step)
    x = onnx.Pad(layer.x, [0, 0, 0, 0, 0, 0, rows_each * step - rows, 0])
    x = onnx.transpose(onnx.reshape(x, [batch, channels, rows_each, step, width]), [0, 3, 1, 2, 4])
    x = onnx.reshape(x, [batch * step, channels, rows_each, width])
    bottom = max(math.ceil(height / step) + layer.kernel[0] - 1 - rows_each - top, 0)
    y = _filter_rows(onnx, layer, x, tile, top, bottom)
    _, outputs, result_rows, columns = y.shape
    y = onnx.transpose(onnx.reshape(y, [batch, step, outputs, result_rows, columns]), [0, 2, 3, 1, 4])
    return onnx.reshape(y, [batch, outputs, result_rows * step, columns])


@RULES.on("Conv", when="matrix_products", writes=["MatMul", "Pad", "Slice"], level=2, unless_narrowed=True, late=True)
def winograd(onnx: Builder, node: Node) -> Value | None:
    """Conv(x, w) -> MatMul(A', Concat(Conv(Conv(x, B'[i]), G[i] w) for each point i))

    For a dense layer with stride 1, where an estimate says that it is faster. Rounding errors grow to about 1e-5 of
    the tile's largest values, and an infinity or NaN spreads through its tile.
    """
    layer = read_convolution(node)
    if layer is None or layer.kernel[0] < 3 or (tile := _best_tile(layer, node.output)) is None:
        return None
    height = node.output.shape[2]
    if layer.dilations[0] == 1:
        y = _filter_rows(onnx, layer, layer.x, tile, layer.pads[0], layer.pads[2])
    else:
        y = _filter_dilated_rows(onnx, layer, tile, int(height))
    y = y if y.shape[2] == height else onnx.slice(y, 2, 0, height)
    trades.record(node, "winograd", added_bytes=(tile - 1) * layer.kernel[1] * layer.inputs * layer.outputs * 4)
    return y.assume(node.output.shape)
