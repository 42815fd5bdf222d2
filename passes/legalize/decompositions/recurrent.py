"""Recurrent layers, one step at a time. Several runtimes ignore the lengths of sequences, or lack these ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from p2o.dialects.core.dtypes import INT64
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.legalize.registry import decomposes
from p2o.passes.legalize.unrolling import repeat
from p2o.support.diagnostics import Refusal

_Cell = Callable[[int, Value, Value, Sequence[Value]], list[Value]]
"""From the direction, the weighed input, the weighed hidden state and the states, to the next states."""


def _layer(
    onnx: Builder, cell: _Cell, operands: Sequence[Value | None], state_count: int, attrs: dict[str, Any]
) -> list[Value]:
    padded = [*operands, *[None] * (5 + state_count - len(operands))]
    x, w, r, bias, lengths, *initial = padded
    assert x is not None and w is not None and r is not None
    if attrs["layout"] or "clip" in attrs or len(initial) > state_count:
        raise Refusal("clips, has peepholes or has the batch first")
    steps, batch, hidden = x.shape[0], x.shape[1], r.shape[2]

    last = onnx.scalar(steps - 1)

    def one_way(side: int, backwards: bool) -> list[Value]:
        w_side, r_side = (onnx.transpose(onnx.Gather(weights, side), [1, 0]) for weights in (w, r))
        biases = [] if bias is None else onnx.split(onnx.Gather(bias, side), 0, [w.shape[1]] * 2)
        weighed = x @ w_side + biases[0] if biases else x @ w_side

        def step(index: Value, *states: Value) -> Trip:
            time = last - index if backwards else index
            recurrence = states[0] @ r_side + biases[1] if biases else states[0] @ r_side
            following = cell(side, onnx.Gather(weighed, time), recurrence, states)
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


@decomposes("RNN")
def rnn(onnx: Builder, *operands: Value | None, activations: Sequence[str], **attrs: Any) -> list[Value]:
    if not set(activations) <= {"Relu", "Sigmoid", "Tanh"}:
        raise Refusal("has an activation with parameters")
    return _layer(onnx, lambda side, x, h, _: onnx.emit(activations[side], x + h), operands, 1, attrs)


@decomposes("GRU")
def gru(onnx: Builder, *operands: Value | None, linear_before_reset: int, **attrs: Any) -> list[Value]:
    if not linear_before_reset or "activations" in attrs:
        raise Refusal("is not the GRU that Paddle has")

    def cell(_: int, x: Value, h: Value, states: Sequence[Value]) -> list[Value]:
        (x_update, x_reset, x_new), (h_update, h_reset, h_new) = _gates(onnx, x, 3), _gates(onnx, h, 3)
        new = onnx.Tanh(x_new + onnx.Sigmoid(x_reset + h_reset) * h_new)
        return [new + onnx.Sigmoid(x_update + h_update) * (states[0] - new)]

    return _layer(onnx, cell, operands, 1, attrs)


@decomposes("LSTM")
def lstm(onnx: Builder, *operands: Value | None, input_forget: int, **attrs: Any) -> list[Value]:
    if input_forget or "activations" in attrs:
        raise Refusal("is not the LSTM that Paddle has")

    def cell(_: int, x: Value, h: Value, states: Sequence[Value]) -> list[Value]:
        write, output, forget, new = _gates(onnx, x + h, 4)
        memory = onnx.Sigmoid(forget) * states[1] + onnx.Sigmoid(write) * onnx.Tanh(new)
        return [onnx.Sigmoid(output) * onnx.Tanh(memory), memory]

    return _layer(onnx, cell, operands, 2, attrs)
