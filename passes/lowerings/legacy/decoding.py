"""From the scores of each step to labels, and the loss of a label."""

from __future__ import annotations

from p2o.dialects.core.dtypes import INT64
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import flat
from p2o.passes.lowerings.legacy.detection import or_minus_one
from p2o.passes.lowerings.nn.recurrent import viterbi_decode


@lowers("legacy.crf_decoding")
def crf_decoding(onnx: Builder, emission: Value, transition: Value, label: Value | None, length: Value | None) -> Value:
    """The first two rows of the transitions are the scores of starting and of stopping with each tag.

    With `length` there is a padded batch, and else one sequence. With `label`, the result says where the two agree.
    """
    scores = onnx.unsqueeze(emission, 0) if length is None else emission
    batch, steps, _ = scores.shape
    lengths = onnx.vector([steps] if length is None else length)
    position, last = onnx.unsqueeze(onnx.arange(steps), 1), onnx.unsqueeze(lengths - 1, 1, 2)
    for row, place in enumerate([onnx.scalar(0, INT64), last]):
        scores = scores + onnx.Where(onnx.Equal(position, place), onnx.Gather(transition, row), 0)
    path = viterbi_decode(onnx, scores, onnx.slice(transition, 0, 2), lengths, include_bos_eos_tag=False)[1]
    if length is None:
        path = onnx.reshape(path, [steps, 1])
    else:
        path = onnx.Pad(path, onnx.vector([0, 0, 0, steps - onnx.ReduceMax(lengths)])).assume([batch, steps])
    if label is None:
        return path
    agrees = onnx.Equal(path, onnx.reshape(label, path.shape))
    return onnx.cast(agrees if length is None else agrees & (onnx.arange(steps) < onnx.unsqueeze(lengths, 1)), INT64)


@lowers("legacy.ctc_align")
def ctc_align(
    onnx: Builder, x: Value, length: Value | None, *, blank: int, merge_repeated: bool, padding_value: int
) -> tuple[Value, ...]:
    """Drops blanks and repeats. Without `length` there is one sequence, and `[[-1]]` stands for an empty result."""
    tokens = onnx.reshape(x, [1, x.shape[0]]) if length is None else x
    steps = onnx.arange(tokens.shape[1])
    is_kept = ~onnx.Equal(tokens, blank)
    if merge_repeated:
        is_kept = is_kept & (~onnx.Equal(tokens, onnx.Gather(tokens, steps - 1, axis=1)) | (steps < 1))
    if length is None:
        rows = onnx.unsqueeze(onnx.Compress(flat(onnx, tokens), flat(onnx, is_kept), axis=0), 1)
        return (or_minus_one(onnx, rows),)
    is_kept = is_kept & (steps < onnx.unsqueeze(onnx.vector(length), 1))
    counts = onnx.ReduceSum(onnx.cast(is_kept, INT64), [1])
    width = onnx.vector(tokens.shape[1:])
    order = onnx.emit("TopK", onnx.Where(is_kept, steps, steps + width), width, axis=1, largest=0, outputs=2)[1]
    aligned = onnx.Where(steps < counts, onnx.GatherElements(tokens, order, axis=1), padding_value)
    return aligned, onnx.cast(counts, x.dtype)


@lowers("legacy.cross_entropy", "legacy.cross_entropy2")
def cross_entropy(onnx: Builder, x: Value, label: Value, *, soft_label: bool, ignore_index: int) -> Value:
    """It takes probabilities, and keeps their logarithm finite."""

    def log(probabilities: Value) -> Value:
        return onnx.Max(onnx.Log(probabilities), -1e20)

    if soft_label:
        return -onnx.ReduceSum(label * log(x), [x.rank - 1])
    index = onnx.cast(label if label.rank == x.rank else onnx.unsqueeze(label, -1), INT64)
    is_ignored = onnx.Equal(index, ignore_index)
    onnx.guard(is_ignored | ((index >= 0) & (index < onnx.vector(x.shape[-1:]))), "got a label out of range")
    losses = onnx.Where(is_ignored, 0, -log(onnx.GatherElements(x, onnx.Where(is_ignored, 0, index), axis=-1)))
    return onnx.reshape(losses, label.shape)
