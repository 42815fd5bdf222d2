"""Whole blocks of a transformer, as `paddle.incubate.nn` saves them. Their last result is the block's output."""

from __future__ import annotations

from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings.fused._steps import activated, dropped, normalized, plus, refuse_parallelism


@lowers("fused_feedforward", ignores=["dropout1_seed_val", "dropout2_seed_val"], limits="only the output")
def feedforward(
    onnx: Builder,
    x: Value,
    seed1: Value | None,
    seed2: Value | None,
    weight1: Value,
    bias1: Value | None,
    weight2: Value,
    bias2: Value | None,
    ln1_scale: Value | None,
    ln1_bias: Value | None,
    ln2_scale: Value | None,
    ln2_bias: Value | None,
    *,
    pre_layer_norm: bool,
    ln1_epsilon: float,
    ln2_epsilon: float,
    act_method: str,
    dropout1_prob: float,
    dropout2_prob: float,
    dropout1_implementation: str,
    dropout2_implementation: str,
    is_test: bool,
    dropout1_fix_seed: bool,
    dropout2_fix_seed: bool,
    add_residual: bool,
    ring_id: int,
) -> Value:
    refuse_parallelism(ring_id)
    is_seeded = dropout1_fix_seed or dropout2_fix_seed or seed1 is not None or seed2 is not None
    y = normalized(onnx, x, ln1_scale, ln1_bias, ln1_epsilon) if pre_layer_norm else x
    y = activated(onnx, plus(onnx, y @ weight1, bias1), act_method)
    y = dropped(onnx, y, dropout1_prob, dropout1_implementation, is_test=is_test, is_seeded=is_seeded)
    y = plus(onnx, y @ weight2, bias2)
    y = dropped(onnx, y, dropout2_prob, dropout2_implementation, is_test=is_test, is_seeded=is_seeded)
    y = x + y if add_residual else y
    return y if pre_layer_norm else normalized(onnx, y, ln2_scale, ln2_bias, ln2_epsilon)


def _project(onnx: Builder, x: Value, weight: Value, bias: Value | None, heads: int) -> list[Value]:
    """Queries, keys and values as [batch, head, time, depth]. The weight is [width, 3 * heads * depth]."""
    y = plus(onnx, x @ weight, None if bias is None else onnx.reshape(bias, [-1]))
    y = onnx.transpose(onnx.reshape(y, [*x.shape[:2], 3, heads, weight.shape[1] // (3 * heads)]), [2, 0, 3, 1, 4])
    return [onnx.Gather(y, index) for index in range(3)]


@lowers("fused_attention", ignores=["attn_dropout_seed", "dropout_seed"], limits="only the output and the cache")
def attention(
    onnx: Builder,
    x: Value,
    ln_scale: Value | None,
    ln_bias: Value | None,
    qkv_weight: Value,
    qkv_bias: Value | None,
    cache: Value | None,
    mask: Value | None,
    out_weight: Value,
    out_bias: Value | None,
    ln_scale_2: Value | None,
    ln_bias_2: Value | None,
    *,
    num_heads: int,
    transpose_qkv_wb: bool,
    pre_layer_norm: bool,
    epsilon: float,
    attn_dropout_rate: float,
    is_test: bool,
    attn_dropout_fix_seed: bool,
    attn_dropout_implementation: str,
    dropout_rate: float,
    dropout_fix_seed: bool,
    dropout_implementation: str,
    ln_epsilon: float,
    add_residual: bool,
    ring_id: int,
) -> tuple[Value | None, ...]:
    refuse_parallelism(ring_id)
    is_seeded = attn_dropout_fix_seed or dropout_fix_seed
    if not transpose_qkv_wb:  # The weight is [3, heads, depth, width].
        num_heads = int(qkv_weight.shape[1])
        qkv_weight = onnx.transpose(onnx.reshape(qkv_weight, [-1, qkv_weight.shape[3]]), [1, 0])
    y = normalized(onnx, x, ln_scale, ln_bias, epsilon) if pre_layer_norm else x
    q, k, v = _project(onnx, y, qkv_weight, qkv_bias, num_heads)
    if cache is not None:
        k, v = (onnx.concat([onnx.Gather(cache, index), new], 2) for index, new in enumerate((k, v)))
    y = onnx.Softmax(plus(onnx, (q * int(q.shape[3]) ** -0.5) @ onnx.move_axis(k, 2, 3), mask), axis=-1)
    y = dropped(onnx, y, attn_dropout_rate, attn_dropout_implementation, is_test=is_test, is_seeded=is_seeded)
    y = onnx.reshape(onnx.move_axis(y @ v, 1, 2), [*x.shape[:2], num_heads * v.shape[3]])
    y = plus(onnx, y @ out_weight, out_bias)
    y = dropped(onnx, y, dropout_rate, dropout_implementation, is_test=is_test, is_seeded=is_seeded)
    y = x + y if add_residual else y
    y = y if pre_layer_norm else normalized(onnx, y, ln_scale_2, ln_bias_2, ln_epsilon)
    for_training = [None] * (len(onnx.source.results) - 2)
    return *for_training, None if cache is None else onnx.stack([k, v], 0), y
