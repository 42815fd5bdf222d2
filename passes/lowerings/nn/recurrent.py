"""Recurrent networks and sequence decoding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from p2o.dialects.core.dtypes import FLOAT64, INT32, INT64
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.builder import END
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings._checks import is_zero
from p2o.support.diagnostics import Refusal

# For each mode: the ONNX op, and which of Paddle's gates each of its gates is.
_CELLS = {
    "LSTM": ("LSTM", (0, 3, 1, 2)),
    "GRU": ("GRU", (1, 0, 2)),
    "RNN_TANH": ("RNN", (0,)),
    "RNN_RELU": ("RNN", (0,)),
}


class _Cell(NamedTuple):
    """The weights of one direction of one layer."""

    of_input: Value
    of_state: Value
    input_bias: Value
    state_bias: Value


class _Layer(NamedTuple):
    mode: str
    hidden_size: int
    cells: Sequence[_Cell]
    initial: Sequence[Value | None]
    """The hidden state, and an LSTM's memory, for each direction. None stands for zeros."""
    lengths: Value | None


@lowers("rnn", ignores=["input_size", "seed"], limits="no dropout between layers in training mode")
def rnn(
    onnx: Builder,
    x: Value,
    pre_state: list[Value],
    weight_list: list[Value],
    sequence_length: Value | None,
    dropout_state_in: Value | None,
    *,
    dropout_prob: float,
    is_bidirec: bool,
    hidden_size: int,
    num_layers: int,
    mode: str,
    is_test: bool,
) -> tuple[Value, None, list[Value]]:
    """`weight_list` has the input and hidden weights of each layer and direction, and then their biases likewise."""
    if mode not in _CELLS:
        raise Refusal(f"has the unknown mode '{mode}'")
    if dropout_prob and num_layers > 1 and not is_test:
        raise Refusal("drops out between its layers, as in training; call eval() before exporting the model")
    directions = 2 if is_bidirec else 1
    lengths = None if sequence_length is None else onnx.cast(sequence_length, INT32)
    initial = [None if is_zero(state) else state for state in pre_state[: 2 if mode == "LSTM" else 1]]
    run_layer = _looped_layer if x.dtype is FLOAT64 else _native_layer  # Runtimes have these ops only in float32.
    matrices, biases = weight_list[: len(weight_list) // 2], weight_list[len(weight_list) // 2 :]
    final = []
    for start in range(0, num_layers * directions, directions):
        cells = [
            _Cell(*matrices[2 * i : 2 * i + 2], *biases[2 * i : 2 * i + 2]) for i in range(start, start + directions)
        ]
        own = [s if s is None or num_layers == 1 else onnx.slice(s, 0, start, start + directions) for s in initial]
        x, last = run_layer(onnx, x, _Layer(mode, hidden_size, cells, own, lengths))
        final.append(last)
    return x, None, [onnx.concat(layers, 0) for layers in zip(*final)]


def _native_layer(onnx: Builder, x: Value, layer: _Layer) -> tuple[Value, list[Value]]:
    (name, gates), size, directions = _CELLS[layer.mode], layer.hidden_size, len(layer.cells)
    attrs: dict[str, Any] = {"hidden_size": size, "direction": "forward" if directions == 1 else "bidirectional"}
    if name == "GRU":
        attrs["linear_before_reset"] = 1
    elif name == "RNN":
        attrs["activations"] = ["Relu" if layer.mode == "RNN_RELU" else "Tanh"] * directions
    rows = [gate * size + row for gate in gates for row in range(size)]
    stacks = [onnx.stack(parts, 0) for parts in zip(*layer.cells)]
    of_input, of_state, *biases = stacks if name == "RNN" else [onnx.Gather(stack, rows, axis=1) for stack in stacks]
    operands = x, of_input, of_state, onnx.concat(biases, 1), layer.lengths, *layer.initial
    y, *states = onnx.emit(name, *operands, outputs=1 + len(layer.initial), **attrs)
    if layer.lengths is not None:  # An empty sequence keeps its state, which ONNX Runtime would zero.
        is_empty = onnx.unsqueeze(layer.lengths < 1, 1)
        states = [new if old is None else onnx.Where(is_empty, old, new) for old, new in zip(layer.initial, states)]
    if directions == 1:
        return onnx.squeeze(y, 1), states
    return onnx.reshape(onnx.move_axis(y, 1, 2), [*x.shape[:2], directions * size]), states


def _looped_layer(onnx: Builder, x: Value, layer: _Layer) -> tuple[Value, list[Value]]:
    outputs, states = zip(*(_loop_over_steps(onnx, x, layer, direction) for direction in range(len(layer.cells))))
    return onnx.concat(outputs, 2), [onnx.stack(both, 0) for both in zip(*states)]


def _loop_over_steps(onnx: Builder, x: Value, layer: _Layer, direction: int) -> tuple[Value, list[Value]]:
    """The direction 1 goes backwards. Past its length, a sequence keeps its state and gives zeros."""
    cell, (steps, batch, _) = layer.cells[direction], x.shape
    inputs = x @ onnx.transpose(cell.of_input, [1, 0]) + cell.input_bias
    of_state, times = onnx.transpose(cell.of_state, [1, 0]), onnx.arange(steps)
    times = steps - 1 - times if direction else times

    def step(trip: Value, *old: Value) -> Trip:
        time = onnx.Gather(times, trip)
        new = _next_state(onnx, layer, onnx.Gather(inputs, time), old[0] @ of_state + cell.state_bias, old)
        if layer.lengths is None:
            return Trip(new, scanned=new[:1])
        is_inside = onnx.unsqueeze(onnx.cast(time, INT32) < layer.lengths, 1)
        kept = [onnx.Where(is_inside, after, before) for before, after in zip(old, new)]
        return Trip(kept, scanned=[onnx.Where(is_inside, new[0], 0)])

    zeros = onnx.full([batch, layer.hidden_size], 0, x.dtype)
    initial = [zeros if state is None else onnx.Gather(state, direction) for state in layer.initial]
    *states, y = onnx.loop(step, initial, trips=steps)
    y = onnx.reshape(y, [steps, batch, layer.hidden_size])
    return onnx.slice(y, 0, -1, -END, -1).assume(y.shape) if direction else y, states


def _next_state(
    onnx: Builder, layer: _Layer, from_input: Value, from_state: Value, old: Sequence[Value]
) -> list[Value]:
    sizes = [layer.hidden_size] * len(_CELLS[layer.mode][1])
    if layer.mode == "LSTM":
        admit, forget, candidate, emit = onnx.split(from_input + from_state, 1, sizes)
        memory = onnx.Sigmoid(forget) * old[1] + onnx.Sigmoid(admit) * onnx.Tanh(candidate)
        return [onnx.Sigmoid(emit) * onnx.Tanh(memory), memory]
    if layer.mode == "GRU":
        reset, update, fresh = zip(onnx.split(from_input, 1, sizes), onnx.split(from_state, 1, sizes))
        new = onnx.Tanh(fresh[0] + onnx.Sigmoid(onnx.Add(*reset)) * fresh[1])
        return [new + onnx.Sigmoid(onnx.Add(*update)) * (old[0] - new)]
    return [(onnx.Relu if layer.mode == "RNN_RELU" else onnx.Tanh)(from_input + from_state)]


@lowers("viterbi_decode")
def viterbi_decode(
    onnx: Builder, potentials: Value, transition_params: Value, lengths: Value, *, include_bos_eos_tag: bool
) -> tuple[Value, Value]:
    """The last two rows of the transitions are the scores of stopping and of starting with each tag."""
    (batch, _, tags), lengths = potentials.shape, onnx.unsqueeze(onnx.cast(lengths, INT64), 1)
    longest = onnx.ReduceMax(lengths, keepdims=0)
    last, same_tag = longest - 1, onnx.arange(tags)

    def advance(step: Value, scores: Value) -> Trip:
        """Gives the best tag at this step for each tag at the next. A sequence that has ended stays as it is."""
        through = onnx.unsqueeze(scores, 2) + transition_params
        following = onnx.ReduceMax(through, [1], keepdims=0) + onnx.Gather(potentials, onnx.Min(step + 1, last), axis=1)
        goes_on = step + 1 < lengths
        origin = onnx.Where(goes_on, onnx.ArgMax(through, axis=1, keepdims=0), same_tag)
        return Trip([onnx.Where(goes_on, following, scores)], scanned=[origin])

    scores = onnx.Gather(potentials, 0, axis=1)
    if include_bos_eos_tag:
        scores = scores + onnx.Gather(transition_params, -1)
    scores, origins = onnx.loop(advance, [scores], trips=longest)
    if include_bos_eos_tag:
        scores = onnx.Where(lengths > 0, scores + onnx.Gather(transition_params, -2), scores)

    def trace_back(step: Value, tag: Value) -> Trip:
        tag = onnx.GatherElements(onnx.Gather(origins, last - step), tag, axis=1)
        return Trip([tag], scanned=[onnx.squeeze(tag, 1)])

    backwards, steps = onnx.loop(trace_back, [onnx.ArgMax(scores, axis=1)], trips=longest)[1], onnx.arange(longest)
    path = onnx.Gather(onnx.transpose(onnx.reshape(backwards, [steps.shape[0], batch]), [1, 0]), last - steps, axis=1)
    return onnx.ReduceMax(scores, [1], keepdims=0).assume([batch]), onnx.Where(steps < lengths, path, 0)
