"""What the rules for older forms share."""

from __future__ import annotations

from typing import Any

import numpy as np

from p2o.passes.builder import Builder, Node, Value
from p2o.support.diagnostics import Refusal


def respell(onnx: Builder, node: Node, name: str, /, *operands: Any, **attrs: Any) -> list[Value]:
    """An op with the results of `node`."""
    return onnx.emit(name, *operands, like=node.outputs, outputs=node.count, **attrs)


def with_attributes(onnx: Builder, node: Node, **changes: Any) -> list[Value]:
    return respell(onnx, node, node.name, *node.inputs, **node.attrs | changes)


def ints(value: Value) -> tuple[int, ...]:
    if value.ints is None:
        raise Refusal("gets at run time what was an attribute")
    return value.ints


def number(value: Value) -> float:
    if value.item is None or not (np.isnan(value.item) or float(np.float32(value.item)) == value.item):
        raise Refusal("gets a number that a float attribute can't hold")
    return float(value.item)


def from_front(x: Value, axes: tuple[int, ...], added: int = 0) -> list[int]:
    """Counts from the front where the rank is known, since opsets below 11 have no negative axes."""
    return [axis if axis >= 0 or x.dims is None else axis + x.rank + added for axis in axes]
