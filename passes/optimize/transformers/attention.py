"""Forms the standard Attention op. Its operands are [batch, head, position, depth], until their heads are joined."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.traits import IsTerminator

from p2o.dialects.core.dtypes import FLOAT32
from p2o.dialects.onnx.inference.shapes import broadcast
from p2o.dialects.onnx.inference.sizes import as_atom
from p2o.passes.builder import Builder, Dim, Node, Size, Value
from p2o.passes.optimize.fusions import factors_of
from p2o.passes.optimize.transformers.heads import SWAP_HEADS, without_repeats
from p2o.passes.optimize.transformers.masks import as_softmax_reads_it
from p2o.passes.optimize.transposes import permutation
from p2o.passes.rewriting.rule_set import RuleSet, only_reader_of, only_use_of

RULES = RuleSet()

_ABSORBING = -1e30
"""Adding an ordinary score to a number this low gives the same number."""
_MOST_MASKS = 3


class _Scores(NamedTuple):
    """`queries @ transposed_keys * scale`, and the masks after it."""

    queries: Value
    transposed_keys: Value
    scale: float
    masks: tuple[tuple[Node, int], ...] = ()
    """Each is an Add or a Where, with the index of the operand that it adds or fills in."""


def _unscaled(value: Value) -> tuple[Value, float]:
    factors, scale = factors_of(value)
    return (factors[0], scale) if len(factors) == 1 else (value, 1.0)


def _read_product(value: Value) -> _Scores | None:
    value, scale = _unscaled(value)
    if not (product := only_reader_of(value, "MatMul")):
        return None
    (queries, query_scale), (keys, key_scale) = map(_unscaled, product.operands)
    scale *= query_scale * key_scale
    is_plausible = keys.made_by("Transpose") and 1e-6 < scale < 1e6
    return _Scores(queries, keys, scale) if is_plausible and queries.rank == keys.rank == 4 else None


def _read_scores(value: Value, depth: int = _MOST_MASKS) -> _Scores | None:
    masking = only_use_of(value, "Add", "Where") if depth else None
    if masking is None:
        return _read_product(value)
    last = len(masking.inputs) - 1
    for own, other in (last - 1, last), (last, last - 1):
        fill = masking[other].item
        if masking.name == "Where" and (fill is None or not fill <= _ABSORBING):
            continue
        if scores := _read_scores(masking[own], depth - 1):
            return scores._replace(masks=(*scores.masks, (masking, other)))
    return None


def _joined_mask(onnx: Builder, scores: _Scores) -> Value | None:
    """What the masks make of scores that are all zero."""
    mask = None
    for masking, other in scores.masks:
        if masking.name == "Add":
            mask = masking[other] if mask is None else mask + masking[other]
        else:
            kept = 0 if mask is None else mask
            mask = onnx.Where(masking[0], *((masking[1], kept) if other == 1 else (kept, masking[2])))
    return mask


def _batch_sizes(value: Value) -> list[Dim]:
    """Sizes that all equal the batch's. The parts of a cache have one batch size, or their Concat fails."""
    if (node := value.made_by("Transpose")) and permutation(node)[0] == 0:
        return _batch_sizes(node[0])
    if (node := value.made_by("Squeeze", "Unsqueeze")) and node[0].shape[0] == value.shape[0] != 1:
        return _batch_sizes(node[0])
    if (node := value.made_by("Concat")) and value.axis(node.attrs["axis"]) != 0:
        return [part.shape[0] for part in node.operands]
    return [value.shape[0]]


def expanded_like(onnx: Builder, x: Value, axis: int, like: Value, like_axis: int) -> Value:
    """`x` broadcast along `axis` with the size that `like` has along `like_axis`."""
    own, other = x.shape[axis], like.shape[like_axis]
    if broadcast([own], [other]) == (own,):
        return x
    size = other if isinstance(other, int) else onnx.Shape(like, start=like_axis, end=like_axis + 1)
    return onnx.Expand(x, onnx.vector([size if index == axis else 1 for index in range(x.rank)]))


def _broadcast_operands(onnx: Builder, q: Value, k: Value, v: Value, mask: Value | None) -> list[Value | None]:
    """MatMul and Add broadcast any size of 1, and Attention few. Usually only a model's first layer needs this."""
    if mask is not None:
        mask = onnx.unsqueeze(mask, *range(4 - mask.rank))
        q = expanded_like(onnx, expanded_like(onnx, q, 0, mask, 0), 2, mask, 2)
        mask = expanded_like(onnx, expanded_like(onnx, mask, 2, q, 2), 3, v, 2)

    def fits(x: Value) -> bool:
        return any(broadcast([size], q.shape[:1]) == q.shape[:1] for size in _batch_sizes(x))

    for x in k, v:
        q = q if fits(x) else expanded_like(onnx, q, 0, x, 0)
    k, v = (x if q.shape[0] in _batch_sizes(x) else expanded_like(onnx, x, 0, q, 0) for x in (k, v))
    return [q, k, v, mask]


def _is_a_count(size: Dim) -> bool:
    """Whether it counts what the model has found, and so may well be zero. One broadcast with an input's is not."""
    if not isinstance(size, Size):
        return False
    parts = atom.broadcast_of if (atom := as_atom(size)) else ()
    return all(part.depends_on_data for part in (size, *parts))


def _suits_attention(node: Node, scores: _Scores) -> bool:
    queries, keys, values = scores.queries, scores.transposed_keys, node[1]
    heads, length = queries.shape[1], values.shape[2]
    if not isinstance(heads, int) or not keys.shape[1] == values.shape[1] == node.output.shape[1] == heads:
        return False
    if isinstance(keys.shape[3], int) and keys.shape[3] != length:  # One key would be broadcast by the mask.
        return False
    sizes = (*queries.shape, *values.shape)
    is_nested = node.op.parent is not node.output.builder.entry  # In a loop, every size looks like a count.
    return 0 not in sizes and (is_nested or not any(map(_is_a_count, sizes)))


@RULES.on("MatMul", from_opset=23)
def attention(onnx: Builder, node: Node) -> Value | None:
    """Softmax(q @ Transpose(k) * scale + mask) @ v -> Attention(q, k, v, mask)

    The mask may also be a Where that puts in a very low number, and k and v may repeat their heads. ONNX Runtime
    stops on an empty batch or text, so the rule leaves attention over what the model has selected, such as boxes.
    """
    softmax, values = only_use_of(node[0], "Softmax"), node[1]
    if not softmax or values.dtype is not FLOAT32 or softmax.attrs["axis"] not in (-1, 3):
        return None
    if not node[0].rank == values.rank == 4 or not (scores := _read_scores(softmax[0])):
        return None
    if not _suits_attention(node, scores):
        return None
    keys = onnx.transpose(scores.transposed_keys, [0, 1, 3, 2])
    if (grouped := [without_repeats(onnx, x) for x in (keys, values)])[0].shape[1] == grouped[1].shape[1]:
        keys, values = grouped
    if (mask := _joined_mask(onnx, scores)) is not None:
        mask = as_softmax_reads_it(onnx, mask)
    return onnx.Attention(*_broadcast_operands(onnx, scores.queries, keys, values, mask), scale=scores.scale)


def _appending(value: Value, reader: Node) -> Node | None:
    """The Concat that adds new positions to a cache, if only `reader` reads the result before it is returned."""
    stack = value.made_by("Concat")
    if not stack or len(stack.inputs) != 2 or value.axis(stack.attrs["axis"]) != 2 or value.ssa is None:
        return None
    others = [use.operation for use in value.ssa.uses if use.operation is not reader.op]
    is_returned = all(op.has_trait(IsTerminator) and op.parent is reader.op.parent for op in others)
    return stack if others and is_returned and isinstance(stack[1].shape[2], int) and stack[1].shape[2] else None


@RULES.on("Attention", from_opset=23, writes=["Attention"], late=True)
def take_cache(onnx: Builder, node: Node) -> Value | None:
    """Attention(q, Concat(past_k, k), Concat(past_v, v)) -> Attention(q, k, v, past_k, past_v), which extends both

    Not for a causal Attention, whose triangle would move, nor for one that may get no new position.
    """
    if len(node.inputs) > 4 or len(node.outputs) > 1 or node.attrs["is_causal"] or node[0].rank != 4:
        return None
    if max(node.attrs["left_window_size"], node.attrs["right_window_size"]) >= 0 or node[1] is node[2]:
        return None
    keys, values = _appending(node[1], node), _appending(node[2], node)
    if not keys or not values or keys[1].shape[2] != values[1].shape[2]:
        return None
    operands = node[0], keys[1], values[1], node.optional(3), keys[0], values[0]
    result, *caches = onnx.emit("Attention", *operands, outputs=3, **node.attrs)
    for old, new in zip((keys.output, values.output), caches):
        onnx.ssa(old).replace_uses_with_if(onnx.ssa(new), lambda use: use.operation is not node.op)
    return result


def has_joined_heads(value: Value) -> bool:
    """Whether a [batch, head, position, depth] tensor can become [batch, position, heads * depth] without a copy."""
    transpose = value.made_by("Transpose")
    is_static = isinstance(value.shape[1], int) and isinstance(value.shape[3], int)
    return is_static and (value.shape[2] == 1 or (transpose is not None and permutation(transpose) == SWAP_HEADS))


def join_heads(onnx: Builder, value: Value) -> Value:
    return onnx.Reshape(onnx.transpose(value, SWAP_HEADS), [0, 0, value.shape[1] * value.shape[3]])


def split_heads(onnx: Builder, value: Value, heads: Dim) -> Value:
    return onnx.transpose(onnx.Reshape(value, [0, 0, heads, value.shape[2] // heads]), SWAP_HEADS)


def _is_cache(keys: Value) -> bool:
    transpose = keys.made_by("Transpose")
    return (transpose[0] if transpose else keys).made_by("Concat") is not None


@RULES.on("Attention", from_opset=23, writes=["Attention"], late=True)
def attend_to_joined_heads(onnx: Builder, node: Node) -> list[Value] | None:
    """Attention(split(q), split(k), split(v)) -> split(Attention(q, k, v)), where split is Transpose(Reshape(x))

    The new split cancels the model's own joining of the heads. A cache is left to the rules that carry it better.
    """
    q, k, v = node.operands[:3]
    if q.rank != 4 or not all(map(has_joined_heads, (q, k, v))) or _is_cache(k):
        return None
    attrs = node.attrs_with(q_num_heads=q.shape[1], kv_num_heads=k.shape[1])
    operands = [*(join_heads(onnx, x) for x in (q, k, v)), *node.inputs[3:]]
    result, *others = onnx.emit("Attention", *operands, outputs=len(node.outputs), **attrs)
    return [split_heads(onnx, result, q.shape[1]), *others]
