"""Decides whether an op's result can be a constant, and makes it."""

from __future__ import annotations

import math

import numpy as np

from p2o.dialects.weights import Dense, Derived, Stored, Tensor, byte_size
from p2o.dialects.weights.evaluation import FILLS, RELABELINGS, can_evaluate, evaluate, load
from p2o.passes.builder.value import Node

MOST_GROWTH = 1 << 20
"""Bytes that one fold may add to the model."""
MOST_GROWTH_BY_FILLING = 1 << 16
MOST_TOTAL_GROWTH = 1 << 26
_LARGEST_READ_AT_ONCE = 1 << 15
_MOST_STEPS = 24


def _steps(tensor: Tensor | None) -> int:
    return 1 + sum(map(_steps, tensor.operands)) if isinstance(tensor, Derived) else 0


def _is_at_hand(tensor: Tensor) -> bool:
    return isinstance(tensor, Dense) or (isinstance(tensor, Stored) and byte_size(tensor) <= _LARGEST_READ_AT_ONCE)


class ConstantFolder:
    def __init__(self) -> None:
        self._budget = MOST_TOTAL_GROWTH

    def fold(self, node: Node) -> Tensor | None:
        if len(node.outputs) != 1:
            return None
        result = node.output
        shape = result.static_shape
        if shape is None or not result.dtype.is_computable:
            return None
        if 0 in shape:
            return Dense(result.dtype, shape, np.zeros(shape, result.dtype.numpy))
        if result._elements is not None and all(isinstance(item, int) for item in result._elements):
            return Dense(result.dtype, shape, np.array(result._elements, result.dtype.numpy).reshape(shape))
        return self._evaluate(node, shape) if can_evaluate(node.name) else None

    def _evaluate(self, node: Node, shape: tuple[int, ...]) -> Tensor | None:
        dtype = node.output.dtype
        growth = math.prod(shape) * dtype.itemsize
        tensors = []
        for value in node.operands:
            if value.tensor is None or not value.dtype.is_computable:
                return None
            tensors.append(value.tensor)
            growth -= 0 if value.shared else byte_size(value.tensor)
        # A runtime fills or transposes as it loads, so a second copy of a tied table would gain nothing.
        is_cheap = node.name in FILLS or node.name == "Transpose"
        if growth > min(MOST_GROWTH_BY_FILLING if is_cheap else MOST_GROWTH, self._budget):
            return None
        self._budget -= max(growth - 1024, 0)
        if node.name in RELABELINGS:
            first = tensors[0]
            if byte_size(first) != math.prod(shape) * dtype.itemsize:
                return None
            return (
                Dense(dtype, shape, first.array.reshape(shape))
                if isinstance(first, Dense)
                else first._replace(shape=shape)
            )
        operands = tuple(None if value is None else value.tensor for value in node.inputs)
        if all(map(_is_at_hand, tensors)):
            array = evaluate(node.name, [tensor and load(tensor) for tensor in operands], node.attrs, dtype, shape)
            return None if array is None else Dense(dtype, shape, array)
        if (
            node.name in FILLS
            or node.name == "CumSum"
            or node.attrs.get("mode", "constant") != "constant"
            or sum(map(_steps, tensors)) >= _MOST_STEPS
        ):
            return None
        return Derived(dtype, shape, node.name, operands, node.attrs)
