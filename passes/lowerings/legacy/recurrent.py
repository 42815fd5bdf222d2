"""The recurrent ops of Paddle 1, on one sequence. Each takes an input that is already projected to its gates."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from p2o.dialects.core.dtypes import FLOAT32
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import is_used, lowers
from p2o.passes.lowerings.tensor.slicing import flip
from p2o.support.diagnostics import Refusal

_ACTIVATIONS = {"identity": "Identity", "sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu"}
"""In the order of the numbers that `gru_unit` has for them."""


def _activations(*names: str) -> list[str]:
    if unknown := {*names} - {*_ACTIVATIONS, ""}:
        raise Refusal(f"has the activation '{min(unknown)}', which is none of {', '.join(_ACTIVATIONS)}")
    return [_ACTIVATIONS[name or "identity"] for name in names]


def _hidden_size(weight: Value) -> int:
    if not isinstance(size := weight.shape[0], int):
        raise Refusal("needs weights of a fixed size")
    return size


def _unprojected(onnx: Builder, x: Value, bias: Value, width: int) -> tuple[Value, Value, Value]:
    """An input, matrix and bias that give `x + bias`. ONNX's ops project, so they can take over the layer before."""
    if (add := x.made_by("Add")) and add[1].tensor is not None and add[1].size == width and add[0].shape == x.shape:
        x, bias = add[0], bias + onnx.reshape(add[1], [width])
    if (product := x.made_by("MatMul")) and product[1].tensor is not None and product[0].rank == product[1].rank == 2:
        return product[0], product[1], bias
    return x, onnx.constant(np.eye(width), x.dtype), bias


def _as_onnx_op(
    onnx: Builder,
    name: str,
    x: Value,
    weight: Value,
    bias: Value,
    arrange: Callable[[Value], Value],
    states: Sequence[Value | None],
    *peepholes: Value | None,
    **attrs: Any,
) -> Value:
    """`arrange` turns Paddle's gates, on the last axis, into ONNX's."""
    size, width = _hidden_size(weight), int(weight.shape[1])
    x, projection, bias = _unprojected(onnx, x, bias, width)
    matrices = (onnx.unsqueeze(onnx.transpose(arrange(matrix), [1, 0]), 0) for matrix in (projection, weight))
    biases = onnx.unsqueeze(onnx.concat([arrange(bias), onnx.constant(np.zeros(width), x.dtype)], 0), 0)
    initial = (None if state is None else onnx.reshape(state, [1, 1, size]) for state in states)
    y = onnx.emit(name, onnx.unsqueeze(x, 1), *matrices, biases, None, *initial, *peepholes, hidden_size=size, **attrs)
    return onnx.squeeze(y[0], 1, 2)


def _as_loop(
    onnx: Builder,
    x: Value,
    cell: Callable[..., Sequence[Value]],
    states: Sequence[Value | None],
    size: int,
    is_reverse: bool,
) -> tuple[Value, ...]:
    """Each state after each step."""

    def step(index: Value, *before: Value) -> Trip:
        after = cell(onnx.unsqueeze(onnx.Gather(x, -1 - index if is_reverse else index), 0), *before)
        return Trip(after, scanned=[onnx.squeeze(state, 0) for state in after])

    initial = [onnx.full([1, size], 0, x.dtype) if s is None else onnx.reshape(s, [1, size]) for s in states]
    steps = [y.assume([x.shape[0], size]) for y in onnx.loop(step, initial, trips=x.shape[0])[len(states) :]]
    return tuple(flip(onnx, y, axis=(0,)) if is_reverse else y for y in steps)


def _gru_matrices(onnx: Builder, weight: Value) -> tuple[Value, Value]:
    """The weight is declared [D, 3D], but its memory is a [D, 2D] matrix and then a [D, D] one."""
    size = _hidden_size(weight)
    rows = onnx.reshape(weight, [3 * size, size])
    return onnx.reshape(onnx.slice(rows, 0, 0, 2 * size), [size, 2 * size]), onnx.slice(rows, 0, 2 * size)


def _gru_step(
    onnx: Builder, x: Value, hidden: Value, matrices: Sequence[Value], activations: Sequence[str], origin_mode: bool
) -> tuple[Value, Value, Value]:
    """The gates are update, reset and candidate. Gives the new state, the old one after the reset, and the gates."""
    size, (gate, candidate) = _hidden_size(matrices[1]), activations
    gates = onnx.emit(gate, onnx.slice(x, 1, 0, 2 * size) + hidden @ matrices[0])[0]
    update, reset = onnx.split(gates, 1, [size, size])
    kept = reset * hidden
    new = onnx.emit(candidate, onnx.slice(x, 1, 2 * size) + kept @ matrices[1])[0]
    start, end = (new, hidden) if origin_mode else (hidden, new)
    return start + update * (end - start), kept, onnx.concat([gates, new], 1)


@lowers("legacy.gru")
def gru(
    onnx: Builder,
    x: Value,
    weight: Value,
    bias: Value | None,
    initial: Value | None,
    *,
    activation: str,
    gate_activation: str,
    is_reverse: bool,
    origin_mode: bool,
) -> Value:
    size, matrices = _hidden_size(weight), _gru_matrices(onnx, weight)
    activations = _activations(gate_activation, activation)
    offset = onnx.constant(np.zeros(3 * size), x.dtype) if bias is None else onnx.reshape(bias, [3 * size])
    if x.dtype is not FLOAT32 or activations[0] != "Sigmoid" or "Identity" in activations:

        def cell(row: Value, hidden: Value) -> Sequence[Value]:
            return _gru_step(onnx, row, hidden, matrices, activations, origin_mode)[:1]

        return _as_loop(onnx, x + offset, cell, [initial], size, is_reverse)[0]

    def arrange(gates: Value) -> Value:
        """ONNX's update gate keeps the old state, as in `origin_mode`. Otherwise, 1 - sigmoid(a) = sigmoid(-a)."""
        return gates if origin_mode else gates * np.repeat([-1, 1, 1], size)

    attrs = {"activations": activations, "direction": "reverse" if is_reverse else "forward"}
    return _as_onnx_op(onnx, "GRU", x, onnx.concat(matrices, 1), offset, arrange, [initial], **attrs)


@lowers("legacy.gru_unit")
def gru_unit(
    onnx: Builder,
    x: Value,
    hidden: Value,
    weight: Value,
    bias: Value | None,
    *,
    activation: int,
    gate_activation: int,
    origin_mode: bool,
) -> tuple[Value, Value, Value]:
    activations = [list(_ACTIVATIONS.values())[number] for number in (gate_activation, activation)]
    return _gru_step(
        onnx, x if bias is None else x + bias, hidden, _gru_matrices(onnx, weight), activations, origin_mode
    )


@lowers("legacy.lstm")
def lstm(
    onnx: Builder,
    x: Value,
    weight: Value,
    bias: Value,
    initial_hidden: Value | None,
    initial_cell: Value | None,
    *,
    use_peepholes: bool,
    is_reverse: bool,
    gate_activation: str,
    cell_activation: str,
    candidate_activation: str,
) -> tuple[Value, ...]:
    """The gates are candidate, input, forget and output. The bias ends with the peepholes of the last three."""
    size, bias, states = _hidden_size(weight), onnx.reshape(bias, [-1]), [initial_hidden, initial_cell]
    gate, candidate, squash = activations = _activations(gate_activation, candidate_activation, cell_activation)
    offset = onnx.slice(bias, 0, 0, 4 * size)

    def blocks(gates: Value, *order: int) -> Value:
        return onnx.Gather(gates, (np.array(order)[:, None] * size + np.arange(size)).reshape(-1), axis=-1)

    # ONNX's op gives only the last cell.
    if x.dtype is FLOAT32 and "Identity" not in activations and not is_used(onnx, 1):
        peepholes = onnx.unsqueeze(blocks(bias, 4, 6, 5), 0) if use_peepholes else None
        attrs = {"activations": activations, "direction": "reverse" if is_reverse else "forward"}
        return (
            _as_onnx_op(onnx, "LSTM", x, weight, offset, lambda g: blocks(g, 1, 3, 2, 0), states, peepholes, **attrs),
        )

    def step(row: Value, hidden: Value, cell: Value) -> Sequence[Value]:
        parts = onnx.split(row + hidden @ weight, 1, [size] * 4)

        def opened(index: int, seen: Value) -> Value:
            return onnx.emit(gate, parts[index] + seen * blocks(bias, 3 + index) if use_peepholes else parts[index])[0]

        cell = onnx.emit(candidate, parts[0])[0] * opened(1, cell) + cell * opened(2, cell)
        return opened(3, cell) * onnx.emit(squash, cell)[0], cell

    return _as_loop(onnx, x + offset, step, states, size, is_reverse)


@lowers("legacy.lstm_unit")
def lstm_unit(onnx: Builder, x: Value, cell: Value, *, forget_bias: float) -> tuple[Value, Value]:
    enter, forget, leave, candidate = onnx.split(x, 1, [x.shape[1] // 4] * 4)
    cell = onnx.Sigmoid(forget + forget_bias) * cell + onnx.Sigmoid(enter) * onnx.Tanh(candidate)
    return onnx.Sigmoid(leave) * onnx.Tanh(cell), cell
