"""Ops on sequences (LoD). There is one sequence a run, so its steps are simply the rows."""

from __future__ import annotations

from xdsl.ir import SSAValue

from p2o.dialects.core.dtypes import INT32
from p2o.dialects.core.types import make_type
from p2o.formats.pdmodel.emitter import dtype_of
from p2o.formats.pdmodel.source import Results, Source, translates
from p2o.support.diagnostics import Refusal

_SEVERAL = "makes several sequences for a later op, but ONNX has no LoD, so p2o converts models that take one at a time"


@translates("gru")
def gru(op: Source) -> Results:
    attrs = {"activation": "tanh", "gate_activation": "sigmoid", "is_reverse": False, "origin_mode": False}
    return op.as_legacy("Input Weight Bias? H0?", "Hidden", **attrs)


@translates("lstm")
def lstm(op: Source) -> Results:
    activations = {"gate_activation": "sigmoid", "cell_activation": "tanh", "candidate_activation": "tanh"}
    return op.as_legacy("Input Weight Bias H0? C0?", "Hidden Cell", use_peepholes=True, is_reverse=False, **activations)


@translates("gru_unit")
def gru_unit(op: Source) -> Results:
    attrs = {"activation": 2, "gate_activation": 1, "origin_mode": False}
    return op.as_legacy("Input HiddenPrev Weight Bias?", "Hidden ResetHiddenPrev Gate", **attrs)


@translates("lstm_unit")
def lstm_unit(op: Source) -> Results:
    return op.as_legacy("X C_prev", "H C", forget_bias=0.0)


@translates("crf_decoding")
def crf_decoding(op: Source) -> Results:
    return op.as_legacy("Emission Transition Label? Length?", "ViterbiPath:int64")


@translates("ctc_align")
def ctc_align(op: Source) -> Results:
    attrs = {"blank": 0, "merge_repeated": True, "padding_value": 0}
    return op.as_legacy("Input InputLength?", "Output OutputLength", **attrs)


@translates("row_conv")
def row_conv(op: Source) -> Results:
    return op.as_legacy("X Filter")


@translates("add_position_encoding")
def add_position_encoding(op: Source) -> Results:
    return op.as_legacy("X", alpha=1.0, beta=1.0)


@translates("im2sequence")
def im2sequence(op: Source) -> SSAValue:
    op.ignore("out_stride")  # It applies to the input Y, which is refused.
    attrs = {"strides": op.attr("strides", (1, 1)), "paddings": op.attr("paddings", (0, 0, 0, 0))}
    x = op.makes_sequences("X")
    patches = op.emit("unfold", x, kernel_sizes=op.attr("kernels"), dilations=(1, 1), **attrs)
    return op.emit("flatten", op.emit("transpose", patches, perm=(0, 2, 1)), start_axis=0, stop_axis=1)


@translates("lod_reset")
def lod_reset(op: Source) -> SSAValue:
    """It returns X with the boundaries that Y has, or holds if it has none."""
    op.ignore("append", "Y")
    x, boundaries = op.input("X"), op.attr("target_lod", ())
    if not op.is_followed_by_lod_reader:
        return x
    if (y := op.optional("Y")) is None and len(boundaries) > 2:
        raise Refusal(_SEVERAL)
    holds_boundaries = y is not None and dtype_of(y) is INT32 and not op.declared("Y").lod_level
    return op.emit("legacy.one_sequence", x, y) if holds_boundaries else x


@translates("sequence_pool")
def sequence_pool(op: Source) -> Results:
    return op.as_legacy("X", pooltype="AVERAGE", pad_value=0.0)


@translates("sequence_softmax")
def sequence_softmax(op: Source) -> SSAValue:
    return op.emit("softmax", op.input("X"), axis=0)


@translates("sequence_reverse")
def sequence_reverse(op: Source) -> Results:
    return {"Y": op.emit("flip", op.input("X"), axis=(0,))}


@translates("sequence_concat")
def sequence_concat(op: Source) -> SSAValue:
    return op.emit("concat", op.inputs("X"), 0)


@translates("sequence_reshape")
def sequence_reshape(op: Source) -> SSAValue:
    return op.emit("reshape", op.input("X"), (-1, op.attr("new_dim")))


@translates("sequence_slice")
def sequence_slice(op: Source) -> SSAValue:
    start, length = (op.emit("reshape", op.input(slot), (1,)) for slot in ("Offset", "Length"))
    return op.slice(op.input("X"), 0, start, op.emit("add", start, length))


@translates("sequence_expand", "sequence_expand_as")
def sequence_expand(op: Source) -> SSAValue:
    """X is repeated once for each item of Y at the level `ref_level`. An outer level has one item."""
    x, y, level, levels = op.input("X"), op.input("Y"), op.attr("ref_level", -1), op.declared("Y").lod_level
    if 0 <= level < levels - 1:
        return x
    is_sequence = op.type == "sequence_expand" and op.declared("X").lod_level > 0
    if is_sequence and op.is_followed_by_lod_reader:
        raise Refusal(_SEVERAL)
    return op.emit("legacy.repeat_for_rows", x if is_sequence else op.only_item("X"), y)


@translates("sequence_conv")
def sequence_conv(op: Source) -> Results:
    if op.attr("paddingTrainable", False) or op.attr("contextStride", 1) != 1:
        raise Refusal("has a learnt padding or a stride, which p2o doesn't convert")
    op.rename(contextLength="length", contextStart="start")
    return op.as_legacy("X Filter", length=..., start=0)


@translates("sequence_pad")
def sequence_pad(op: Source) -> Results:
    return op.as_legacy("X PadValue", "Out Length:int64", padded_length=-1)


@translates("sequence_unpad")
def sequence_unpad(op: Source) -> SSAValue:
    return op.emit("legacy.sequence_unpad", op.makes_sequences("X"), op.input("Length"))


@translates("sequence_erase")
def sequence_erase(op: Source) -> Results:
    return op.as_legacy("X", tokens=...)


@translates("sequence_enumerate")
def sequence_enumerate(op: Source) -> Results:
    return op.as_legacy("X", win_size=..., pad_value=0)


@translates("lod_rank_table")
def lod_rank_table(op: Source) -> SSAValue:
    """DynamicRNN sorts its sequences by length in such a table. For one sequence, its length is all there is."""
    if op.attr("level", 0) or op.declared("X").lod_level > 1:
        raise Refusal("steps through sequences of sequences, which p2o doesn't convert")
    return op.size(op.input("X"), 0)


@translates("max_sequence_len")
def max_sequence_len(op: Source) -> SSAValue:
    return op.input("RankTable")


@translates("reorder_lod_tensor_by_rank", "shrink_rnn_memory")
def same_sequences(op: Source) -> SSAValue:
    op.ignore("RankTable", "I")
    return op.input("X")


@translates("lod_tensor_to_array")
def rows_to_array(op: Source) -> SSAValue:
    op.ignore("RankTable")
    x = op.input("X")
    return op.create("legacy.rows", [x], [make_type(dtype_of(x), None, ("array",))]).results[0]


@translates("array_to_lod_tensor")
def array_to_rows(op: Source) -> SSAValue:
    op.ignore("RankTable")
    array = op.input("X")
    types = [make_type(dtype_of(array), None), make_type(INT32, (None,))]
    return op.create("array_to_tensor", [array], types, {"axis": 0, "use_stack": False}).results[0]
