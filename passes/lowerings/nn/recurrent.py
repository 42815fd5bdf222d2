"""Recurrent networks and sequence decoding."""

from __future__ import annotations

from typing import Any

from p2o.dialects.core.dtypes import INT32, INT64
from p2o.dialects.weights import to_tensor
from p2o.dialects.weights.evaluation import load
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import lowers
from p2o.support.diagnostics import Refusal

# For each mode: the ONNX op, and which of Paddle's gates each of its gates is.
_CELLS = {
    "LSTM": ("LSTM", (0, 3, 1, 2)),
    "GRU": ("GRU", (1, 0, 2)),
    "RNN_TANH": ("RNN", (0,)),
    "RNN_RELU": ("RNN", (0,)),
}


def _is_zero(x: Value) -> bool:
    if node := x.made_by("Expand", "Cast"):
        return _is_zero(node[0])
    if node := x.made_by("ConstantOfShape"):
        fill = to_tensor(node.attrs["value"]) if "value" in node.attrs else None
        return fill is None or not load(fill).any()
    return x.const is not None and not x.const.any()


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
    (name, gates), directions = _CELLS[mode], 2 if is_bidirec else 1
    attrs: dict[str, Any] = {"hidden_size": hidden_size, "direction": "bidirectional" if is_bidirec else "forward"}
    if name == "GRU":
        attrs["linear_before_reset"] = 1
    elif name == "RNN":
        attrs["activations"] = ["Relu" if mode == "RNN_RELU" else "Tanh"] * directions
    rows = [gate * hidden_size + row for gate in gates for row in range(hidden_size)]

    def stacked(first: int) -> Value:
        weights = onnx.stack(weight_list[first : first + 2 * directions : 2], 0)
        return weights if name == "RNN" else onnx.Gather(weights, rows, axis=1)

    lengths = None if sequence_length is None else onnx.cast(sequence_length, INT32)
    initial = [None if _is_zero(state) else state for state in pre_state[: 2 if name == "LSTM" else 1]]
    final = []
    for layer in range(num_layers):
        start, biases = layer * directions, 2 * (num_layers + layer) * directions
        bias = onnx.concat([stacked(biases), stacked(biases + 1)], 1)
        own = [s if s is None or num_layers == 1 else onnx.slice(s, 0, start, start + directions) for s in initial]
        operands = x, stacked(2 * start), stacked(2 * start + 1), bias, lengths, *own
        y, *last = onnx.emit(name, *operands, outputs=1 + len(initial), **attrs)
        final.append(last)
        joined = [*x.shape[:2], directions * hidden_size]
        x = onnx.reshape(onnx.move_axis(y, 1, 2), joined) if is_bidirec else onnx.squeeze(y, 1)

    states = [onnx.concat(layers, 0) for layers in zip(*final)]
    if lengths is not None:  # An empty sequence keeps its state, which ONNX Runtime would zero.
        is_empty = onnx.unsqueeze(lengths < 1, 1)
        states = [new if old is None else onnx.Where(is_empty, old, new) for old, new in zip(initial, states)]
    return x, None, states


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
