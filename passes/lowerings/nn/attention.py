"""The fused attention ops, which programs hold if they were saved on a GPU. Tensors are [batch, time, head, depth]."""

from __future__ import annotations

import math

from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import lowers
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
