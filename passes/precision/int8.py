"""Quantises the layers that a ranges file names, with QuantizeLinear and DequantizeLinear.

ONNX Runtime runs an op in int8 if DequantizeLinear makes its operands and QuantizeLinear takes its result, so there the
levels go from layer to layer. Other runtimes want only the inputs of convolutions and products quantised, and decide
the rest themselves.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.dtypes import FLOAT32, INT8, INT32, UINT8, Array, DType
from p2o.dialects.core.types import type_info
from p2o.dialects.weights import Dense
from p2o.dialects.weights.evaluation import load
from p2o.passes.builder import Node, Value
from p2o.passes.formulas.axes import along
from p2o.passes.precision.blocked import BlockedMatrix, Scheme
from p2o.passes.precision.grids import SWISH_KNEE, TOP, Grid, plan_grids, relabeled
from p2o.passes.precision.labels import require_onnx
from p2o.passes.precision.layers import Activation, Layer, find_layers, repeats_of
from p2o.passes.precision.matrices import weight_name
from p2o.passes.precision.ranges import Channels, Choice, Mode, Ranges, stale
from p2o.passes.precision.rounding import Rounded, round_filters
from p2o.passes.rewriting.rewriter import Replacement, Rewriter
from p2o.support.diagnostics import P2OError, reporting_on

_FRACTIONS = Grid(1 / TOP, 0)


@dataclass(frozen=True)
class QuantizeInt8(ModulePass):
    """Quantises layers and their activations to int8, as a ranges file says."""

    name = "quantize-int8"

    ranges: str

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        require_onnx(op, self.name)
        with reporting_on(self.ranges):
            apply_ranges(functions.entry_function(op), Ranges.read(self.ranges))


def apply_ranges(function: FuncOp, ranges: Ranges) -> None:
    if not ranges.layers:
        raise P2OError("these ranges name no layer to quantise; write them with --int8 FOLDER --save-ranges FILE")
    layers = find_layers(function)
    for name, choice in ranges.layers.items():
        _check(name, layers.get(name), choice, ranges.tensors)
    modes = {layer: ranges.layers[name].mode for name, layer in layers.items() if name in ranges.layers}
    Quantizer(function, modes, ranges.tensors).run()


def _check(name: str, layer: Layer | None, choice: Choice, seen: Mapping[str, Channels]) -> None:
    if layer is None or choice.mode not in layer.modes:
        raise stale(f"there is no layer '{name}' that can be quantised in the mode '{choice.mode}'")
    if not math.isclose(layer.choice(choice.mode).norm, choice.norm, rel_tol=1e-5):
        raise stale(f"'{name}' no longer has the weight '{choice.weight}' as it was")
    for x in layer.activations:
        info = type_info(x.value.type)
        channels = info.dims[x.axis] if info and info.dims else None
        if x.name not in seen or channels not in (None, len(seen[x.name].low)):
            raise stale(f"they lack the tensor '{x.name}' of '{name}'")


class Quantizer(Rewriter):
    """Each layer's result is replaced by a dequantised copy, which dies if only quantised layers use it."""

    def __init__(self, function: FuncOp, modes: Mapping[Layer, Mode], seen: Mapping[str, Channels]) -> None:
        super().__init__(function)
        self.modes, self.seen = modes, seen
        self.pending = {layer.last: layer for layer in modes}
        self.fuses = self.onnx.target.prefers("integer_kernels")
        symmetric = self.onnx.target.prefers("symmetric_activations")
        self.dtype = INT8 if symmetric else UINT8
        self.grids = plan_grids(modes, seen, symmetric)
        self.levels: dict[Activation, Value] = {}
        self.dynamic_levels: dict[Activation, list[Value]] = {}
        self.levels_behind: dict[SSAValue | None, Value] = {}

    def replacement(self, node: Node) -> Replacement:
        if node.name == "Shape" and node[0].ssa in self.levels_behind:
            return self.onnx.Shape(self.levels_behind[node[0].ssa], **node.attrs)
        if (layer := self.pending.pop(node.op, None)) is None:
            return None
        rules: dict[str, Callable[[Layer], Value]] = {
            "BatchNormalization": self._batch_norm,
            "Clip": self._clip,
            "Conv": self._conv,
            "HardSwish": self._hard_swish,
            "Product": self._product,
            "Relu": self._clip,
            "Resize": self._resize,
            "Table": self._table,
        }
        y = rules.get(layer.kind, self._enclosed)(layer)
        if layer.result is None:
            return y
        self.levels[layer.result], grid = y, self.grids[layer.result]
        restored = self._scaled(self._dequantize(y, grid), grid.gains, layer.result.axis)
        self.levels_behind[restored.ssa] = y
        return restored

    # Activations

    def _quantize(self, x: Value, grid: Grid) -> Value:
        return self.onnx.QuantizeLinear(x, np.float32(grid.step), self.onnx.constant(grid.zero, self.dtype))

    def _dequantize(self, levels: Value, grid: Grid) -> Value:
        """Without the gains."""
        return self.onnx.DequantizeLinear(levels, np.float32(grid.step), self.onnx.constant(grid.zero, self.dtype))

    def _scaled(self, x: Value, gains: Array | None, axis: int) -> Value:
        """A Mul, since ONNX Runtime's QuantizeLinear per channel is a hundred times slower along the last axis."""
        return x if gains is None else x * along(self.onnx, self.onnx.constant(gains, FLOAT32), axis, x)

    def _equalized(self, layer: Layer, index: int = 0) -> Value:
        x, gains = layer.inputs[index], self.grids[layer.inputs[index]].gains
        return self._scaled(self.onnx.values[layer.op.operands[index]], None if gains is None else 1 / gains, x.axis)

    def _input(self, layer: Layer, index: int = 0, *, as_rows: bool = False) -> tuple[Value, Grid]:
        """The levels of an input, and their grid."""
        x, grid = layer.inputs[index], self.grids[layer.inputs[index]]
        if x not in self.levels or not self.levels[x].is_alive:
            floats = self._equalized(layer, index)
            if as_rows and floats.rank > 2:
                floats = self.onnx.Reshape(floats, [-1, len(self.seen[x.name].mean)])
            self.levels[x] = self._quantize(floats, grid)
        return self.levels[x], grid

    def _result(self, layer: Layer, y: Value) -> Value:
        return self._quantize(y, self.grids[layer.result]) if layer.result else y

    def _gains(self, x: Activation) -> Array:
        gains = self.grids[x].gains
        return np.ones(len(self.seen[x.name].mean)) if gains is None else gains

    # Weights

    def _rounded(self, layer: Layer, filters: Array, bias: Array, result_gains: Array | None = None) -> Rounded:
        """`filters` is [outputs, taps, inputs of a group]. They take over the gains of the input and the result."""
        [x], (outputs, _, inputs) = layer.inputs, filters.shape
        by_group = self._gains(x).reshape(-1, 1, inputs)
        filters = filters * np.repeat(by_group.astype(np.float32), outputs // len(by_group), axis=0)
        if result_gains is not None:
            filters, bias = filters / result_gains[:, None, None].astype(np.float32), bias / result_gains
        return round_filters(filters, bias, self.seen[x.name].divided_by(self._gains(x)), self.grids[x].step)

    def _constant(self, layer: Layer, role: str, array: Array, dtype: DType) -> Value:
        stem = weight_name(layer.weight.constant) if layer.weight else layer.name
        return self.onnx.from_tensor(Dense(dtype, array.shape, dtype.cast(array)), f"{stem}.{role}")

    def _weight(self, layer: Layer, levels: Array, steps: Array, axis: int) -> Value:
        operands = self._constant(layer, "levels", levels, INT8), self._constant(layer, "scales", steps, FLOAT32)
        return self.onnx.DequantizeLinear(*operands, np.zeros(len(steps), np.int8), axis=axis)

    def _bias(self, layer: Layer, rounded: Rounded, grid: Grid) -> Value:
        if not self.fuses:
            return self._constant(layer, "bias", rounded.bias, FLOAT32)
        steps = rounded.steps * np.float32(grid.step)
        levels = np.rint(rounded.bias / steps).clip(np.iinfo(np.int32).min, np.iinfo(np.int32).max)
        operands = self._constant(layer, "bias", levels, INT32), self._constant(layer, "bias_scales", steps, FLOAT32)
        return self.onnx.DequantizeLinear(*operands, axis=0)

    def _convolve(self, layer: Layer, weight: Array, bias: Array, gains: Array | None, **attrs: Any) -> Value:
        """The layer's input under these filters, in units of the result's `gains`."""
        levels, grid = self._input(layer)
        outputs, inputs, *_ = weight.shape
        rounded = self._rounded(layer, weight.reshape(outputs, inputs, -1).transpose(0, 2, 1), bias, gains)
        filters = self._weight(layer, rounded.levels.transpose(0, 2, 1).reshape(weight.shape), rounded.steps, axis=0)
        return self.onnx.Conv(self._dequantize(levels, grid), filters, self._bias(layer, rounded, grid), **attrs)

    def _per_channel(self, layer: Layer, scale: Array, shift: Array, gains: Array | None) -> Value:
        """`x * scale + shift` as a depthwise Conv, which is the only fast int8 op with a factor for each channel."""
        spatial = [1] * (self._input(layer)[0].rank - 2)
        return self._convolve(layer, scale.reshape(-1, 1, *spatial), shift, gains, group=len(scale))

    # Layers. One that has a `result` returns its levels, and the others return floats.

    def _conv(self, layer: Layer) -> Value:
        assert layer.weight is not None
        weight = load(layer.weight.tensor)
        gains = self.grids[layer.result].gains if layer.result else None
        return self._result(layer, self._convolve(layer, weight, _bias(layer, len(weight)), gains, **layer.op.attrs()))

    def _product(self, layer: Layer) -> Value:
        """A Gemm takes its bias into the int8 kernel, which a MatMul can't."""
        assert layer.weight is not None
        onnx, matrix, x = self.onnx, load(layer.weight.tensor), self.onnx.values[layer.op.operands[0]]
        rows = matrix if layer.weight.axis else matrix.T
        rounded = self._rounded(layer, rows[:, None], _bias(layer, len(rows)))
        if self.modes[layer] == "dynamic":
            return self._dynamic_product(layer, rounded)
        levels, grid = self._input(layer, as_rows=self.fuses)
        operands = self._dequantize(levels, grid), self._weight(layer, rounded.levels[:, 0].T, rounded.steps, axis=1)
        if not self.fuses:
            return onnx.MatMul(*operands) + self._bias(layer, rounded, grid)
        return onnx.reshape(onnx.Gemm(*operands, self._bias(layer, rounded, grid)), [*x.shape[:-1], len(rows)])

    def _dynamic_product(self, layer: Layer, rounded: Rounded) -> Value:
        onnx, [x] = self.onnx, layer.inputs
        if x not in self.dynamic_levels:
            self.dynamic_levels[x] = onnx.emit("DynamicQuantizeLinear", self._equalized(layer), outputs=3)
        levels, step, zero = self.dynamic_levels[x]
        weight = self._constant(layer, "levels", rounded.levels[:, 0].T, INT8)
        sums = onnx.MatMulInteger(levels, weight, zero, np.zeros(len(rounded.steps), np.int8))
        y = onnx.cast(sums, FLOAT32) * (step * self._constant(layer, "scales", rounded.steps, FLOAT32))
        return y + self._constant(layer, "bias", rounded.bias, FLOAT32)

    def _table(self, layer: Layer) -> Value:
        assert layer.weight is not None
        scheme, name = Scheme(8, layer.weight.inputs, signed=True), weight_name(layer.weight.constant)
        table = BlockedMatrix(self.onnx, layer.weight.tensor, 1, scheme, name)
        return table.rows(self.onnx.values[layer.op.operands[1]], for_nbits=False)

    def _enclosed(self, layer: Layer) -> Value:
        operands = [self._dequantize(*self._input(layer, index)) for index in range(len(layer.inputs))]
        return self._result(layer, self.onnx.emit(layer.kind, *operands, **layer.op.attrs())[0])

    def _resize(self, layer: Layer) -> Value:
        """Gathers with the channels last, as int8 kernels keep them. Resize would copy one byte at a time."""
        onnx, levels = self.onnx, self._input(layer)[0]
        pixels = onnx.move_axis(levels, 1, -1)
        for axis, repeats in reversed(list(enumerate(repeats_of(layer.op) or (), 1))):
            pixels = onnx.Gather(pixels, onnx.arange(pixels.shape[axis] * repeats) / repeats, axis=axis)
        return onnx.move_axis(pixels, -1, 1)

    def _clip(self, layer: Layer) -> Value:
        levels, grid = self._input(layer)
        return self._between(levels, *(np.rint(grid.zero + bound / grid.step) for bound in layer.bounds()))

    def _between(self, levels: Value, low: float, high: float) -> Value:
        """Nothing to do if quantising has clipped them already."""
        if low <= 0 and high >= TOP:
            return levels
        return self.onnx.Clip(levels, *(int(min(max(bound, 0), TOP)) for bound in (low, high)))

    def _batch_norm(self, layer: Layer) -> Value:
        assert layer.result is not None
        levels, grid = self._input(layer)
        gains = self.grids[layer.result].gains
        if relabeled(layer, grid, gains):
            return levels
        return self._result(layer, self._per_channel(layer, *layer.scale_and_shift(), gains))

    def _hard_swish(self, layer: Layer) -> Value:
        """`x * clip(x / 6 + 0.5, 0, 1)`. If -3 is a level, the second factor is the clipped levels on another grid."""
        levels, grid = self._input(layer)
        knee = grid.level_of(-SWISH_KNEE)
        if knee is not None and knee >= 0:
            width = 2 * (grid.zero - knee)
            gate = self._dequantize(self._between(levels, knee, knee + width), Grid(1 / width, knee))
        else:
            ones = np.ones(len(self.seen[layer.inputs[0].name].mean))
            ramp = self._per_channel(layer, ones / (2 * SWISH_KNEE), ones / 2, gains=None)
            gate = self._dequantize(self._quantize(ramp, _FRACTIONS), _FRACTIONS)
        return self._result(layer, self._dequantize(levels, grid) * gate)


def _bias(layer: Layer, outputs: int) -> Array:
    return load(layer.bias.tensor).reshape(-1).astype(float) if layer.bias else np.zeros(outputs)
