"""Ops that read the boundaries of sequences."""

import numpy as np
from graph import case

T = (5, 3)
"""The lengths of the two samples."""


@case()
def gru(g):
    x = g.op("elementwise_add", X=g.op("mul", X=g.input(T, 2, lod=1), Y=g.weight(2, 9)), Y=g.weight(9), axis=1)
    weights = {"Weight": g.weight(3, 9), "Bias": g.weight(1, 9)}
    yield g.op("gru", "Hidden", Input=x, **weights)
    yield g.op("gru", "Hidden", Input=x, H0=g.input(1, 3), is_reverse=True, origin_mode=True, **weights)
    yield g.op("gru", "Hidden", Input=g.input(T, 9, lod=1), Weight=weights["Weight"], activation="relu")
    yield g.op("gru", "Hidden", Input=x, gate_activation="tanh", activation="identity", is_reverse=True, **weights)


@case()
def lstm(g):
    x, weight = g.op("mul", X=g.input(T, 2, lod=1), Y=g.weight(2, 12)), g.weight(3, 12)
    peeping = {"Input": x, "Weight": weight, "Bias": g.weight(1, 21), "H0": g.input(1, 3), "C0": g.input(1, 3)}
    yield g.op("lstm", "Hidden", Input=x, Weight=weight, Bias=g.weight(1, 12), use_peepholes=False)
    for outputs in ("Hidden", "Hidden Cell"):
        yield g.op("lstm", outputs, is_reverse=True, **peeping)
        yield g.op("lstm", outputs, cell_activation="relu", candidate_activation="sigmoid", **peeping)


@case()
def gru_unit(g):
    operands = {"Input": g.input(T, 9), "HiddenPrev": g.input(T, 3), "Weight": g.weight(3, 9), "Bias": g.weight(1, 9)}
    yield g.op("gru_unit", "Hidden ResetHiddenPrev Gate", **operands)
    yield g.op("gru_unit", "Hidden", origin_mode=True, activation=3, **operands)


@case(1)
def lstm_unit(g):
    yield g.op("lstm_unit", "H C", X=g.input(T, 12), C_prev=g.input(T, 3), forget_bias=0.5)


@case()
def crf_decoding(g):
    scores = {"Emission": g.input((7, 1), 4, lod=1), "Transition": g.weight(6, 4, low=-3, high=3)}
    yield g.op("crf_decoding", "ViterbiPath:int64", **scores)
    yield g.op("crf_decoding", "ViterbiPath:int64", Label=g.input((7, 1), 1, lod=1, dtype="int64", low=0), **scores)
    scores["Emission"] = g.input(3, 6, 4)
    yield g.op("crf_decoding", "ViterbiPath:int64", Length=g.given([[4], [1], [5]], [[6], [2], [3]], "int64"), **scores)


@case()
def ctc_align(g):
    tokens = g.given([[1], [1], [0], [1], [2], [2]], [[0], [0]], "int32", lod=1)
    yield [g.op("ctc_align", "Output", Input=tokens, merge_repeated=merges) for merges in (False, True)]
    padded = {
        "Input": g.input(3, 7, dtype="int32", low=0, high=3),
        "InputLength": g.given([[7], [2], [5]], None, "int32"),
    }
    yield g.op("ctc_align", "Output OutputLength", blank=1, padding_value=9, **padded)


@case()
def sequence_pool(g):
    x = g.input(T, 3, lod=1)
    yield [g.op("sequence_pool", X=x, pooltype=kind) for kind in ("AVERAGE", "SUM", "SQRT", "MAX", "LAST", "FIRST")]
    yield g.op("fill_constant_batch_size_like", Input=x, shape=[-1, 2], value=1.0, dtype=x.dtype)


@case()
def sequence_windows(g):
    x = g.input(T, 4, lod=1)
    for start, length in ((-1, 3), (1, 2), (-4, 2)):
        yield g.op("sequence_conv", X=x, Filter=g.weight(4 * length, 2), contextStart=start, contextLength=length)
    yield g.op("row_conv", X=x, Filter=g.weight(3, 4))
    yield g.op("add_position_encoding", X=x, alpha=0.5, beta=2.0), g.op("add_position_encoding", X=g.input(2, T, 6))
    ids = g.input(T, 1, lod=1, dtype="int64", low=0, high=5)
    yield g.op("sequence_enumerate", X=ids, win_size=3, pad_value=9), g.op("sequence_erase", X=ids, tokens=[1, 3])


@case()
def sequence_shapes(g):
    x, row = g.input(T, 4, lod=1), g.input(1, 2)
    yield g.op("sequence_reverse", "Y", X=x), g.op("sequence_concat", X=[x, g.input((2, 4), 4, lod=1)])
    yield g.op("sequence_reshape", X=x, new_dim=2), g.op("sequence_softmax", X=g.input(T, 1, lod=1))
    yield g.op("sequence_slice", X=x, Offset=g.given([[1]], None, "int64"), Length=g.given([[3]], [[2]], "int64"))
    yield g.op("sequence_expand", X=row, Y=x), g.op("sequence_expand_as", X=row, Y=x)
    for length in (-1, 6):
        padded, lengths = g.op("sequence_pad", "Out Length:int64", X=x, PadValue=g.input(1), padded_length=length)
        yield padded, lengths
    yield g.op("sequence_pool", X=g.op("sequence_unpad", X=padded, Length=lengths), pooltype="SUM")


@case()
def unpad_of_a_batch(g):
    lengths = g.given([3, 1], [2, 4], "int64")
    yield (
        g.op("sequence_unpad", X=g.input(2, 4, 3), Length=lengths),
        g.op("sequence_unpad", X=g.input(2, 4), Length=lengths),
    )


@case()
def text_line(g):
    """A picture becomes a sequence, as in CRNN."""
    picture = g.given(g.draw((1, 2, 3, 6)), g.draw((1, 2, 3, 9)), shape=[-1, 2, 3, -1])
    columns = g.op("im2sequence", X=picture, kernels=[3, 2], strides=[1, 2], paddings=[0, 1, 0, 2])
    yield columns, g.op("gru", "Hidden", Input=g.op("mul", X=columns, Y=g.weight(12, 6)), Weight=g.weight(2, 6))


@case()
def lod_reset(g):
    x, offsets = g.input(T, 2), g.given(np.array([0, 5], "int32"), np.array([0, 3], "int32"))
    for y in (offsets, g.input(T, 1, lod=1)):
        yield g.op("sequence_pool", X=g.op("lod_reset", X=x, Y=y), pooltype="MAX")
