"""Shows an op to the shape rules, which know only the newest form of each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.dtypes import FLOAT32, INT64, DType
from p2o.dialects.onnx.inference.facts import AnyNode, Facts, Node
from p2o.dialects.onnx.inference.shapes import REDUCTIONS
from p2o.dialects.onnx.ops import SchemaOp
from p2o.dialects.onnx.schema import MIN_OPSET, Schema, schema, schema_at
from p2o.dialects.weights import Dense

_NOW_OPERANDS: dict[str, dict[str, int]] = {
    **{name: {"axes": 1} for name in (*REDUCTIONS, "Squeeze", "Unsqueeze")},
    "DFT": {"axis": 2},
    "Pad": {"pads": 1},
    "Slice": {"starts": 1, "ends": 2, "axes": 3},
    "Split": {"split": 1},
    "TopK": {"k": 1},
}
"""Attributes of older forms, and the operands that they have become."""
_SUCCESSORS = {"Scatter": "ScatterElements", "Upsample": "Resize"}
_SHAPED_LIKE_THE_INPUT = ("BatchNormalizationV7", "GroupNormalizationV18")
"""Their other operands have other shapes than in the newest form."""


def constant(value: Any, dtype: DType) -> Facts:
    array = np.array(value, dtype.numpy)
    facts = Facts(dtype, array.shape)
    facts.tensor = Dense(dtype, array.shape, array)
    return facts


def newest_view(op: SchemaOp, operands: Sequence[Facts | None]) -> tuple[AnyNode, Schema] | None:
    """The op as its newest form would have it, and that form. None for a form that no rule describes."""
    own, inputs, attrs = op.schema, list(operands), op.attrs()
    newest = schema(_SUCCESSORS.get(own.name, own.name)) or own
    if own is not newest:
        if schema_at(own.name, max(own.since, MIN_OPSET)) is not own or op.short_name == "ScanV8":
            return None
        if op.short_name in _SHAPED_LIKE_THE_INPUT:
            del inputs[1:]
        elif newest.name == "Resize" and len(own.inputs) <= 2:  # It had no region of interest.
            inputs[1:] = [None, constant(attrs.pop("scales"), FLOAT32) if "scales" in attrs else inputs[1]]
        for name, index in _NOW_OPERANDS.get(own.name, {}).items():
            if name in attrs:
                inputs += [None] * (index + 1 - len(inputs))
                inputs[index] = constant(attrs.pop(name), INT64)
        attrs = {name: to_python(value) for name, value in newest.defaults.items()} | attrs
    while inputs and inputs[-1] is None:
        inputs.pop()
    node = Node(newest.name, inputs, attrs, len(op.results))
    node.op = op
    return node, newest
