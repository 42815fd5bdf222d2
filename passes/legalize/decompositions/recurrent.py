"""Recurrent layers, one step at a time. Several runtimes ignore the lengths of sequences, or lack these ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from p2o.dialects.core.dtypes import INT64
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.legalize.registry import decomposes
from p2o.passes.legalize.traits.by_op import USUAL_ACTIVATIONS
from p2o.passes.legalize.unrolling import repeat
from p2o.support.diagnostics import Refusal

_Function = Callable[[Value], Value]
_Cell = Callable[[int, Value, _Function, Sequence[Value]], list[Value]]
"""From the direction, the weighed input, what weighs a hidden state, and the states, to the next states."""


def _layer(
    onnx: Builder, cell: _Cell, operands: Sequence[Value | None], state_count: int, attrs: dict[str, Any]
) -> list[Value]:
    padded = [*operands, *[None] * (5 + state_count - len(operands))]
    x, w, r, bias, lengths, *initial = padded
    assert x is not None and w is not None and r is not None
    if attrs["layout"] or "clip" in attrs:
        raise Refusal("clips or has the batch first")
    steps, batch, hidden = x.shape[0], x.shape[1], r.shape[2]

    last = onnx.scalar(steps - 1)

    def one_way(side: int, backwards: bool) -> list[Value]:
        w_side, r_side = (onnx.transpose(onnx.Gather(weights, side), [1, 0]) for weights in (w, r))
        biases = [] if bias is None else onnx.split(onnx.Gather(bias, side), 0, [w.shape[1]] * 2)
        weighed = x @ w_side + biases[0] if biases else x @ w_side

        def weigh(state: Value) -> Value:
            return state @ r_side + biases[1] if biases else state @ r_side

        def step(index: Value, *states: Value) -> Trip:
            time = last - index if backwards else index
            following = cell(side, onnx.Gather(weighed, time), weigh, states)
            if lengths is None:
                return Trip(following, scanned=following[:1])
            goes_on = onnx.unsqueeze(onnx.cast(lengths, INT64) > time, 1)
            kept = [onnx.Where(goes_on, new, old).assume(old.shape) for new, old in zip(following, states)]
            return Trip(kept, scanned=[onnx.Where(goes_on, following[0], 0)])

        start = [onnx.full([batch, hidden], 0, x.dtype) if s is None else onnx.Gather(s, side) for s in initial]
        *final, y = repeat(onnx, step, start, steps)
        y = y.assume([steps, batch, hidden])
        if lengths is not None:  # ONNX Runtime's op gives an empty sequence the state 0.
            final = [onnx.Where(onnx.unsqueeze(lengths > 0, 1), state, 0) for state in final]
        return [onnx.Gather(y, last - onnx.arange(steps)) if backwards else y, *final]

    ways = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[attrs["direction"]]
    outputs, *states = zip(*(one_way(side, backwards) for side, backwards in enumerate(ways)))
    return [onnx.stack(outputs, 1), *(onnx.stack(sides, 0) for sides in states)]


def _gates(onnx: Builder, x: Value, count: int) -> list[Value]:
    return onnx.split(x, 1, [x.shape[1] // count] * count)


def _activations(onnx: Builder, name: str, side: int, attrs: dict[str, Any]) -> list[_Function]:
    usual = USUAL_ACTIVATIONS[name]
    names = attrs.get("activations", usual * 2)[side * len(usual) :][: len(usual)]
    if not set(names) <= {"Relu", "Sigmoid", "Tanh"}:
        raise Refusal("has an activation with parameters")
    return [getattr(onnx, activation) for activation in names]


@decomposes("RNN")
def rnn(onnx: Builder, *operands: Value | None, **attrs: Any) -> list[Value]:
    def cell(side: int, x: Value, weigh: _Function, states: Sequence[Value]) -> list[Value]:
        return [_activations(onnx, "RNN", side, attrs)[0](x + weigh(states[0]))]

    return _layer(onnx, cell, operands, 1, attrs)


@decomposes("GRU")
def gru(onnx: Builder, *operands: Value | None, linear_before_reset: int, **attrs: Any) -> list[Value]:
    def cell(side: int, x: Value, weigh: _Function, states: Sequence[Value]) -> list[Value]:
        (gate, candidate), (hidden,) = _activations(onnx, "GRU", side, attrs), states
        (x_update, x_reset, x_new), (h_update, h_reset, h_new) = _gates(onnx, x, 3), _gates(onnx, weigh(hidden), 3)
        reset = gate(x_reset + h_reset)
        new = candidate(x_new + (reset * h_new if linear_before_reset else _gates(onnx, weigh(reset * hidden), 3)[2]))
        return [new + gate(x_update + h_update) * (hidden - new)]

    return _layer(onnx, cell, operands, 1, attrs)


@decomposes("LSTM")
def lstm(onnx: Builder, *operands: Value | None, input_forget: int, **attrs: Any) -> list[Value]:
    if input_forget:
        raise Refusal("is not the LSTM that Paddle has")
    peepholes = operands[7] if len(operands) > 7 else None

    def cell(side: int, x: Value, weigh: _Function, states: Sequence[Value]) -> list[Value]:
        (gate, candidate, squash), (hidden, memory) = _activations(onnx, "LSTM", side, attrs), states
        write, output, forget, new = _gates(onnx, x + weigh(hidden), 4)
        if peepholes is not None:
            to_write, to_output, to_forget = _gates(onnx, onnx.slice(peepholes, 0, side, side + 1), 3)
            write, forget = write + to_write * memory, forget + to_forget * memory
        memory = gate(forget) * memory + gate(write) * candidate(new)
        return [gate(output if peepholes is None else output + to_output * memory) * squash(memory), memory]

    return _layer(onnx, cell, operands[:7], 2, attrs)
