"""The ops of a model that can run in int8, under the names that the ranges file and the ONNX file give them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from p2o.dialects.core.dtypes import FLOAT32, Array
from p2o.dialects.core.types import is_none, type_info
from p2o.dialects.naming import Names
from p2o.dialects.onnx import ConstantOp, StandardOp
from p2o.dialects.weights.evaluation import load, slabs
from p2o.passes.precision.matrices import Matrix, constant_tensor, looked_up_in, multiplied_by, readers, weight_name
from p2o.passes.precision.ranges import Choice, Mode
from p2o.passes.targets import target_of

_SMALLEST_TABLE = 1 << 16
_PLAIN_REPEATS = [("nearest", "asymmetric", "floor"), ("nearest", "half_pixel", "round_prefer_floor")]


class Activation(NamedTuple):
    """A computed tensor, seen as channels along one axis."""

    value: SSAValue
    axis: int
    name: str


@dataclass(eq=False)
class Layer:
    name: str
    kind: str
    """`Product` for MatMul and Gemm, `Table` for an embedding, and otherwise the op's name."""
    op: StandardOp
    inputs: list[Activation]
    """They are the op's first operands."""
    result: Activation | None
    """None if the result is float even when the layer is quantised."""
    modes: tuple[Mode, ...]
    last: Operation
    """The op itself, or the Add of a MatMul's bias."""
    weight: Matrix | None = None
    bias: ConstantOp | None = None

    @property
    def activations(self) -> list[Activation]:
        return [*self.inputs, self.result] if self.result else self.inputs

    def choice(self, mode: Mode) -> Choice:
        if self.weight is None:
            return Choice(mode)
        energy = sum(float(np.square(slab, dtype=float).sum()) for slab in slabs(self.weight.tensor))
        return Choice(mode, weight_name(self.weight.constant), math.sqrt(energy))

    def scale_and_shift(self) -> tuple[Array, Array]:
        """Of a batch norm."""
        scale, bias, mean, variance = (_array(value).astype(float) for value in self.op.operands[1:])
        scale = scale / np.sqrt(variance + self.op.attrs()["epsilon"])
        return scale, bias - mean * scale

    def bounds(self) -> tuple[float, float]:
        """Of a Relu or Clip."""
        bounds = clip_bounds(self.op)
        assert bounds is not None
        return bounds


def clip_bounds(op: Operation) -> tuple[float, float] | None:
    """None unless it is a Relu, or a Clip between constants."""
    if op.name == "onnx.Relu":
        return 0, math.inf
    if op.name != "onnx.Clip" or not all(map(_is_constant_or_absent, op.operands[1:])):
        return None
    bounds = [-math.inf, math.inf]
    for index, value in enumerate(op.operands[1:]):
        if not is_none(value.type):
            bounds[index] = _array(value).item()
    return bounds[0], bounds[1]


def repeats_of(resize: StandardOp) -> list[int] | None:
    """How many times a Resize repeats each pixel along each spatial axis. None if it does anything else."""
    attrs, scales = resize.attrs(), constant_tensor(resize.operands[2]) if len(resize.operands) > 2 else None
    rounding = attrs["mode"], attrs["coordinate_transformation_mode"], attrs["nearest_mode"]
    if scales is None or "axes" in attrs or rounding not in _PLAIN_REPEATS:
        return None
    factors = load(scales).tolist()
    is_whole = factors[:2] == [1, 1] and all(factor.is_integer() for factor in factors)
    return [int(factor) for factor in factors[2:]] if is_whole else None


def is_gate(value: SSAValue) -> bool:
    """Whether it has one number for each channel of a sample, as a squeeze-and-excite block gives."""
    return set(_dims(value)[2:]) == {1}


def find_layers(function: FuncOp) -> dict[str, Layer]:
    """In the model's order. What runs inside a loop or branch can't be measured, and isn't among them."""
    names, fuses = Names(function), target_of(function).prefers("integer_kernels")
    found = (_layer(op, names, fuses) for op in function.body.block.ops if isinstance(op, StandardOp))
    return {layer.name: layer for layer in found if layer and not _shares_weight_with_a_region(layer)}


def _layer(op: StandardOp, names: Names, fuses: bool) -> Layer | None:
    """`fuses`: whether the target needs us to say which ops between the layers run in int8."""
    info = type_info(op.results[0].type)
    if info is None or info.dtype is not FLOAT32 or info.dims is None or info.containers:
        return None
    name, kind = names.nodes[op], op.short_name

    def activation(value: SSAValue, axis: int = 1) -> Activation:
        return Activation(value, axis, f"{names.values[value]}:{axis}")

    if (table := looked_up_in(op)) and math.prod(table.tensor.shape) >= _SMALLEST_TABLE:
        return Layer(name, "Table", op, [], None, ("weights",), op, table)
    if (matrix := multiplied_by(op)) and len(info.dims) > 1 and (ending := _bias_of(op, matrix)):
        modes: tuple[Mode, ...] = ("static", "dynamic") if fuses else ("static",)
        return Layer(name, "Product", op, [activation(op.operands[0], -1)], None, modes, ending[0], matrix, ending[1])
    if kind not in _FITS or len(info.dims) < 3 or not (fuses or kind == "Conv") or not _FITS[kind](op):
        return None
    inputs = [activation(value) for value in (op.operands if kind in ("Add", "Concat", "Mul") else op.operands[:1])]
    modes = ("static", "channels") if kind == "HardSwish" else ("static",)
    layer = Layer(name, kind, op, inputs, activation(op.results[0]) if fuses else None, modes, op)
    if kind == "Conv":
        weight, *bias = (value.owner for value in op.operands[1:] if isinstance(value.owner, ConstantOp))
        layer.weight, layer.bias = Matrix(weight, 1), next(iter(bias), None)
    return layer if all(_dims(x.value) and not constant_tensor(x.value) for x in inputs) else None


def _bias_of(op: StandardOp, matrix: Matrix) -> tuple[Operation, ConstantOp | None] | None:
    """The op that ends a product, and the vector that it adds. None for a Gemm that adds anything else."""

    def is_bias(value: SSAValue) -> bool:
        tensor = constant_tensor(value)
        return tensor is not None and tensor.shape in ((matrix.outputs,), (1, matrix.outputs))

    last, addends = op, [value for value in op.operands[2:] if not is_none(value.type)]
    if not all(map(is_bias, addends)):
        return None
    user = op.results[0].get_user_of_unique_use()
    if not addends and isinstance(user, StandardOp) and user.name == "onnx.Add" and user.parent is op.parent:
        addends = list(filter(is_bias, user.operands))
        last = user if addends else op
    return last, next((value.owner for value in addends if isinstance(value.owner, ConstantOp)), None)


def _shares_weight_with_a_region(layer: Layer) -> bool:
    """The loop or branch would keep the float weight, so that it would be stored twice."""
    uses = readers(layer.weight.constant.results[0]) if layer.weight else []
    return any(op.parent is not layer.op.parent for op, _ in uses)


def _dims(value: SSAValue) -> tuple[int | None, ...]:
    info = type_info(value.type)
    return tuple(info.dims or ()) if info else ()


def _array(value: SSAValue) -> Array:
    tensor = constant_tensor(value)
    assert tensor is not None
    return load(tensor)


def _is_constant_or_absent(value: SSAValue) -> bool:
    return is_none(value.type) or constant_tensor(value) is not None


def _has_constant_parameters(op: StandardOp) -> bool:
    has_one_result = all(is_none(result.type) for result in op.results[1:])
    return has_one_result and all(map(_is_constant_or_absent, op.operands[1:]))


def _have_the_same_channels(op: StandardOp) -> bool:
    a, b = map(_dims, op.operands)
    return len(a) == len(b) and a[1] == b[1] and a[1] is not None


_FITS: dict[str, Callable[[StandardOp], bool]] = {
    **dict.fromkeys(
        ["BatchNormalization", "Clip", "Conv", "GlobalAveragePool", "HardSwish", "MaxPool", "Relu"],
        _has_constant_parameters,
    ),
    "Add": _have_the_same_channels,
    "Concat": lambda op: op.attrs()["axis"] == 1,
    "Mul": lambda op: _have_the_same_channels(op) and sum(map(is_gate, op.operands)) == 1,
    "Resize": lambda op: repeats_of(op) is not None,
}
