"""Replaces a model's weights by seeded numbers, so that a bug report gives none away."""

from __future__ import annotations

import math

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from p2o.dialects.core.dtypes import Array
from p2o.dialects.onnx import ConstantOp
from p2o.dialects.weights import Dense, Tensor, tensor_attr, to_tensor
from p2o.dialects.weights.evaluation import load

NEEDS_REAL_WEIGHTS = "it fails with its own weights, but not with seeded ones; to write those out, add --real-weights"
_LONGEST_SHAPE = 8
"""A vector of integers up to this long is taken for sizes or axes."""


def weight_of(op: Operation) -> Tensor | None:
    """None for other ops, and for what keeps no secret: numbers of a formula, shapes, and all zeros or all ones."""
    tensor = to_tensor(op.properties["value"]) if op.name == "paddle.parameter" or isinstance(op, ConstantOp) else None
    if tensor is None or tensor.dtype.numpy.hasobject:
        return None
    is_formula = isinstance(op, ConstantOp) and math.prod(tensor.shape) <= 1
    is_shape = not tensor.dtype.is_float and math.prod(tensor.shape) <= _LONGEST_SHAPE
    if is_formula or is_shape or any((load(tensor) == number).all() for number in (0, 1)):
        return None
    return tensor


def seeded_like(array: Array, rng: np.random.Generator) -> Array:
    """It keeps only what ops depend on: the range of integers, and the sign and order of magnitude of floats."""
    if not array.size or array.dtype.kind == "b":
        return np.asarray(rng.random(array.shape) < 0.5, array.dtype)
    if array.dtype.kind in "iu":
        return np.asarray(rng.integers(int(array.min()), int(array.max()), array.shape, array.dtype, endpoint=True))
    sizes = np.nan_to_num(np.abs(array).astype(float), posinf=0)
    scale = 2.0 ** round(math.log2(sizes.mean() or 1))
    is_positive = array.dtype.kind != "c" and (array >= 0).all()
    values = rng.uniform(0.5, 1.5, array.shape) if is_positive else rng.standard_normal(array.shape)
    return np.asarray(values * scale, array.dtype)


def set_weight(op: Operation, array: Array) -> None:
    tensor = to_tensor(op.properties["value"])
    assert tensor is not None
    op.properties["value"] = tensor_attr(Dense(tensor.dtype, tensor.shape, array))


def seed_weights(module: ModuleOp, rng: np.random.Generator) -> ModuleOp:
    for op in module.walk():
        if weight := weight_of(op):
            set_weight(op, seeded_like(load(weight), rng))
    return module


def inlined(module: ModuleOp) -> ModuleOp:
    """With no reference to a weight file."""
    for op in module.walk():
        for name, attribute in op.properties.items():
            if (tensor := to_tensor(attribute)) and not isinstance(tensor, Dense):
                op.properties[name] = tensor_attr(Dense(tensor.dtype, tensor.shape, load(tensor)))
    return module
