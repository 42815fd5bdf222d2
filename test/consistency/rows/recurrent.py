import numpy as np
import paddle
from paddle import _C_ops

from consistency.table import Sample, row

GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}


def recurrent(draw, mode, layers=1, directions=1, lengths=None, has_state=True):
    """5 steps of 3 sequences, with 4 features in and 2 hidden."""
    rows, states = 2 * GATES[mode], 2 if mode == "LSTM" else 1
    widths = [width for layer in range(layers) for width in (2 * directions if layer else 4, 2) * directions]
    weights = [draw(rows, width, low=-1, high=1) for width in widths] + [draw(rows, low=-1, high=1) for _ in widths]

    def run(x, *rest):
        if has_state:
            initial = list(rest[:states])
        else:
            batch = x.shape[1] if x.shape[1] > 0 else paddle.shape(x)[1]
            initial = [paddle.zeros([layers * directions, batch, 2], x.dtype)] * states
        operands = x, initial, list(map(paddle.assign, weights)), rest[-1] if lengths else None
        dropout_state = paddle.zeros([1], "uint8")
        y, _, final = _C_ops.rnn(*operands, dropout_state, 0.0, directions == 2, 4, 2, layers, mode, 0, True)
        return y, final

    inputs = [draw(5, 3, 4), *(draw(layers * directions, 3, 2, low=-1, high=1) for _ in range(states * has_state))]
    dynamic = [[0, 1], *[[1]] * (len(inputs) - 1), [0]]
    return Sample(run, *inputs, *([np.array(lengths, "int32")] if lengths else []), dynamic=dynamic, label=mode)


@row("rnn")
def rnn(draw):
    for mode in GATES:
        yield recurrent(draw, mode, has_state=False)
        yield recurrent(draw, mode, layers=2, directions=2, lengths=[4, 0, 2])
    yield recurrent(draw, "LSTM", layers=3, lengths=[5, 1, 3], has_state=False)
    yield recurrent(draw, "GRU", directions=2)


@row("viterbi_decode")
def viterbi_decode(draw):
    for lengths, has_ends in (([6, 1, 3], True), ([2, 4, 0], False), ([1, 1, 0], True)):
        inputs = draw(3, 6, 5), draw(5, 5), np.array(lengths)
        yield Sample(paddle.text.viterbi_decode, *inputs, include_bos_eos_tag=has_ends)
