"""The fused attention ops, which programs hold if they were saved on a GPU. Tensors are [batch, time, head, depth]."""

from __future__ import annotations

import math

from p2o.dialects.core.dtypes import INT32, INT64
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import positions
from p2o.passes.formulas.statistics import at_least_float32
from p2o.support.diagnostics import Refusal


def _by_head(onnx: Builder, x: Value, perm: list[int], heads: Dim) -> Value:
    """Where there are fewer heads than `heads`, each serves a run of consecutive ones."""
    y = onnx.transpose(at_least_float32(onnx, x), perm)
    if x.shape[2] in (1, heads):
        return y
    return onnx.Gather(y, onnx.arange(heads) / (heads // x.shape[2]), axis=1)


def _attend(
    onnx: Builder, q: Value, k: Value, v: Value, mask: Value | None, lead: Dim | None, scale: float, dropout: float
) -> Value:
    """Query i sees the keys up to i + `lead`, or all if that is None. A scale that is not positive means the usual."""
    _, queries, heads, depth = q.shape
    y = _by_head(onnx, q, [0, 2, 1, 3], heads) @ _by_head(onnx, k, [0, 2, 3, 1], heads)
    y = y * (scale if scale > 0 else 1 / onnx.Sqrt(onnx.scalar(depth, y.dtype)))
    y = y if mask is None else y + onnx.cast(mask, y.dtype)
    if lead is None:
        y = onnx.Softmax(y, axis=-1)
    else:
        visible = onnx.arange(k.shape[1]) < onnx.unsqueeze(onnx.arange(queries) + (lead + 1), 1)
        y = onnx.Softmax(onnx.Where(visible, y, -math.inf), axis=-1)
        if not isinstance(lead, int) or lead < 0:  # A query that sees no key gets zeros.
            y = onnx.Where(visible, y, 0)
    if dropout:
        y = onnx.Dropout(y, dropout, True)
    return onnx.cast(onnx.transpose(y @ _by_head(onnx, v, [0, 2, 1, 3], heads), [0, 2, 1, 3]), q.dtype)


@lowers("flash_attn", ignores=["return_softmax", "rng_name"], limits="only the first result")
def flash_attn(
    onnx: Builder,
    q: Value,
    k: Value,
    v: Value,
    seed: Value | None = None,
    mask: Value | None = None,
    *,
    dropout: float,
    causal: bool,
    is_test: bool,
) -> Value:
    """The causal mask ends at the last key, so that a few new queries see all of a cache."""
    return _attend(onnx, q, k, v, mask, k.shape[1] - q.shape[1] if causal else None, 0, 0 if is_test else dropout)


@lowers("memory_efficient_attention", limits="only the first result; no packed sequences")
def memory_efficient_attention(
    onnx: Builder,
    q: Value,
    k: Value,
    v: Value,
    bias: Value | None,
    *packing: Value | None,
    causal: bool,
    dropout_p: float,
    scale: float,
    is_test: bool,
) -> Value:
    if any(operand is not None for operand in packing[:4]):
        raise Refusal("has sequences packed end to end; pad them into a batch, and give a mask")
    return _attend(onnx, q, k, v, bias, 0 if causal else None, scale, 0 if is_test else dropout_p)


@lowers("flash_attn_qkvpacked", ignores=["return_softmax", "rng_name"], limits="only the first result")
def packed_flash_attn(
    onnx: Builder, qkv: Value, seed: Value | None, mask: Value | None, *, dropout: float, causal: bool, is_test: bool
) -> Value:
    """The third axis holds groups of query heads, then the keys, then the values."""
    batch, steps, parts, heads, depth = qkv.shape
    q = onnx.reshape(onnx.slice(qkv, 2, 0, -2), [batch, steps, (parts - 2) * heads, depth])
    k, v = (onnx.Gather(qkv, index, axis=2) for index in (-2, -1))
    return flash_attn(onnx, q, k, v, seed, mask, dropout=dropout, causal=causal, is_test=is_test)


def _hiding(onnx: Builder, is_visible: Value) -> Value:
    """A mask to add to the scores."""
    return onnx.Where(is_visible, 0.0, -math.inf)


def _sequence_and_distance(onnx: Builder, x: Value, bounds: Value) -> tuple[Value, Value]:
    """For each of the steps that are packed end to end, its sequence, and how far it is from the end of that."""
    steps, ends = onnx.arange(x.shape[0]), onnx.slice(onnx.cast(bounds, INT64), 0, 1)
    sequence = onnx.ReduceSum(onnx.cast(onnx.unsqueeze(steps, 1) >= ends, INT32), [1], keepdims=False)
    return sequence, onnx.Gather(ends, sequence) - steps


@lowers("flash_attn_unpadded", ignores=["return_softmax", "rng_name"], limits="only the first result; no mask")
def unpadded_flash_attn(
    onnx: Builder,
    q: Value,
    k: Value,
    v: Value,
    query_bounds: Value,
    key_bounds: Value,
    seed: Value | None,
    mask: Value | None,
    *longest: Value,
    scale: float,
    dropout: float,
    causal: bool,
    is_test: bool,
) -> Value:
    """Tensors are [step, head, depth], with the sequences end to end."""
    if mask is not None:
        raise Refusal("has a mask for sequences that are packed end to end; pad them into a batch")
    query_sequence, query_distance = _sequence_and_distance(onnx, q, query_bounds)
    key_sequence, key_distance = _sequence_and_distance(onnx, k, key_bounds)
    is_visible = onnx.Equal(onnx.unsqueeze(query_sequence, 1), key_sequence)
    if causal:
        is_visible &= key_distance >= onnx.unsqueeze(query_distance, 1)
    q, k, v = (onnx.unsqueeze(x, 0) for x in (q, k, v))
    return onnx.squeeze(_attend(onnx, q, k, v, _hiding(onnx, is_visible), None, scale, 0 if is_test else dropout), 0)


@lowers("fused_dot_product_attention", limits="only the first result; no padding mask")
def dot_product_attention(
    onnx: Builder,
    q: Value,
    k: Value,
    v: Value,
    bias: Value | None,
    *bounds: Value | None,
    scaling_factor: float,
    dropout_probability: float,
    is_training: bool,
    mask_type_str: str,
    bias_type_str: str,
) -> Value:
    if mask_type_str not in ("none", "causal"):
        raise Refusal(f"has the mask type '{mask_type_str}'; give the mask as a bias")
    if bias is not None and bias_type_str != "post_scale_bias":
        bias = bias * scaling_factor if bias_type_str == "pre_scale_bias" else None
    lead = 0 if mask_type_str == "causal" else None
    return _attend(onnx, q, k, v, bias, lead, scaling_factor, dropout_probability if is_training else 0)


@lowers("variable_length_memory_efficient_attention", limits="not causal after a pre-cache")
def variable_length_attention(
    onnx: Builder,
    q: Value,
    k: Value,
    v: Value,
    query_lengths: Value,
    key_lengths: Value,
    mask: Value | None,
    *,
    scale: float,
    causal: bool,
    pre_cache_length: int,
) -> Value:
    """Tensors are [batch, head, time, depth]. A query past its sequence's length gets zeros."""
    if causal and pre_cache_length:
        raise Refusal("is causal and has a pre-cache; give the causal mask as its mask")
    queries, keys = (onnx.reshape(onnx.cast(x, INT64), [-1, 1, 1, 1]) for x in (query_lengths, key_lengths))
    hidden = _hiding(onnx, positions(onnx, k, 2) < keys + pre_cache_length)
    bias = onnx.move_axis(hidden, 2, 3)
    if mask is not None:  # It may be made for the longest sequences that the model takes.
        bias += onnx.cast(onnx.Slice(mask, [0, 0], [q.shape[2], k.shape[2]], [2, 3]), bias.dtype)
    is_inside = positions(onnx, q, 2) < queries
    q, k, v = (onnx.move_axis(x, 1, 2) for x in (q, k, v))
    y = _attend(onnx, q, k, v, bias, 0 if causal else None, scale, 0)
    return onnx.Where(is_inside, onnx.move_axis(y, 2, 1), 0)
