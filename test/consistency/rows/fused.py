"""Most fused ops have no CPU kernel, and two need AVX-512. Each reference is the same formula in Paddle's plain ops."""

from functools import partial

import numpy as np
import paddle
import paddle.incubate.nn.functional as fused
import paddle.nn.functional as F
from paddle import _C_ops

from consistency.raw_ops import raw_op, without_kernel
from consistency.table import Sample, eagerly, row

FLOAT32 = ["float32"]
QUANTIZED = {"quant_scale": 0.25, "quant_max_bound": 127.0, "quant_min_bound": -127.0}


GPU_ONLY = """fast_ln fast_rms_norm fused_attention fused_bias_act fused_bias_dropout_residual_layer_norm
    fused_dropout_add fused_feedforward fused_partial_rope fused_rms_norm_ext
    fused_rotary_position_embedding""".split()  # noqa: SIM905


def against(function, plain, *inputs, dynamic_axes=(0,), like=lambda x: [], **keywords):
    """Only the first input has dynamic axes, and those that have its shape."""
    dynamic = [dynamic_axes if array.shape == inputs[0].shape else [] for array in inputs]
    function = without_kernel(function, *GPU_ONLY, like=like)
    return Sample(function, *inputs, dynamic=dynamic, reference=eagerly(plain, **keywords), **keywords)


def layer_norm(x, scale, bias):
    return F.layer_norm(x, x.shape[-1:], scale, bias, 0.001)


def inverse_rms(x):
    return paddle.rsqrt((x * x).mean(-1, keepdim=True) + 0.001)


def int8(x):
    return (x * (127 * 0.25)).round().clip(-127, 127).astype("int8")


@row("fused_gemm_epilogue", dtypes=FLOAT32)
def gemm_epilogue(draw):
    def plain(x, y, bias, trans_x=False, trans_y=False, activation=None):
        activate = {None: paddle.assign, "relu": F.relu, "gelu": partial(F.gelu, approximate=True)}[activation]
        return activate(paddle.matmul(x, y, trans_x, trans_y) + bias)

    function = fused.fused_linear_activation
    yield against(function, plain, draw(2, 3, 4), draw(4, 5), draw(5))
    yield against(function, plain, draw(3, 4), draw(8, 4), draw(8), trans_y=True, activation="gelu")
    yield against(function, plain, draw(4, 3), draw(4, 128), draw(128), trans_x=True, activation="relu")


@row("fc")
def fc(draw):
    def function(x, weight, bias, **attrs):
        like = [x.flatten(attrs["in_num_col_dims"]) @ weight]
        return raw_op("fc", x, weight, bias, like=like, padding_weights=False, **attrs)

    for split, width, activation in ((1, 12, ""), (2, 4, "relu")):
        inputs = draw(2, 3, 4), draw(width, 5), draw(5)
        yield Sample(function, *inputs, dynamic=[[0], [], []], in_num_col_dims=split, activation_type=activation)


@row("fused_bias_act", dtypes=FLOAT32)
def bias_act(draw):
    def plain(x, bias, act_method):
        x += bias
        gate, y = x.chunk(2, -1)
        return {"gelu": F.gelu(x), "swiglu": F.silu(gate) * y, "geglu": F.gelu(gate) * y}[act_method]

    def of_integers(x, bias, scales, shift, smooth):
        return fused.fused_bias_act(x, bias, scales, shift, smooth, "gelu", "fp32", **QUANTIZED)

    def plain_of_integers(x, bias, scales, shift, smooth):
        return int8((F.gelu(x.astype("float32") * scales + bias) + shift) * smooth)

    for method in ("gelu", "swiglu", "geglu"):
        yield against(fused.fused_bias_act, plain, draw(3, 8), draw(8), act_method=method)
    yield against(of_integers, plain_of_integers, draw(3, 8, dtype="int32"), *(draw(8) / 3 for _ in range(4)))


@row("fused_dropout_add", dtypes=FLOAT32)
def dropout_add(draw):
    def function(x, y, mode):
        return _C_ops.fused_dropout_add(x, y, None, 0.25, True, mode, 0, False)[0]

    def plain(x, y, mode):
        return F.dropout(x, 0.25, training=False, mode=mode) + y

    for mode in ("upscale_in_train", "downscale_in_infer"):
        yield against(function, plain, draw(3, 4), draw(3, 4), mode=mode)


@row("fused_rms_norm_quant", dtypes=FLOAT32)
def rms_norm_quant(draw):
    def function(x, residual, weight, norm_bias, bias):
        return [
            fused.fused_rms_norm(x, weight, None, 0.001, 2)[0],
            fused.fused_rms_norm(x, weight, norm_bias, 0.001, 2, bias, residual)[:2],
            fused.fused_rms_norm(x, weight, None, 0.001, 2, **QUANTIZED)[0],
        ]

    def plain(x, residual, weight, norm_bias, bias):
        total, alone = x + residual + bias, x * inverse_rms(x) * weight
        return alone, total * inverse_rms(total) * weight + norm_bias, total, int8(alone)

    yield against(function, plain, draw(2, 3, 4), draw(2, 3, 4), draw(4), draw(4), draw(4), dynamic_axes=(0, 1))


@row("fused_rms_norm_ext", ops=["fused_rms_norm_ext", "fast_rms_norm"], dtypes=FLOAT32)
def rms_norm_ext(draw):
    def function(x, scale):
        return fused.fused_rms_norm_ext(x, scale, 0.001), _C_ops.fast_rms_norm(x, scale, 0.001)

    def plain(x, scale):
        return [x * inverse_rms(x) * scale, inverse_rms(x).flatten()] * 2

    yield against(function, plain, draw(3, 4), draw(4), like=lambda x: [x, x[:, 0]])


@row("fused_bias_residual_layernorm", dtypes=FLOAT32)
def bias_residual_layernorm(draw):
    def function(x, residual, weight, norm_bias, bias):
        return [
            fused.fused_layer_norm(x, weight, norm_bias, 0.001, begin_norm_axis=2)[0],
            fused.fused_layer_norm(x, weight, norm_bias, 0.001, 0.5, 2, bias, residual)[:3],
            fused.fused_layer_norm(x, None, None, 0.001, 0.5, 2, bias, residual)[0],
            fused.fused_layer_norm(x, weight, norm_bias, 0.001, begin_norm_axis=2, **QUANTIZED)[0],
        ]

    def plain(x, residual, weight, norm_bias, bias):
        total, alone = x + residual * 0.5 + bias, layer_norm(x, weight, norm_bias)
        return alone, layer_norm(total, weight, norm_bias), total, total.mean(-1).flatten(), total, int8(alone)

    yield against(function, plain, draw(2, 3, 4), draw(2, 3, 4), draw(4), draw(4), draw(4), dynamic_axes=(0, 1))


@row("fused_layer_norms", ops=["fast_ln", "skip_layernorm", "fused_bias_dropout_residual_layer_norm"], dtypes=FLOAT32)
def layer_norms(draw):
    def function(x, residual, scale, shift, bias):
        dropout = {"dropout_rate": 0.25, "ln_epsilon": 0.001, "training": False, "mode": "downscale_in_infer"}
        return [
            _C_ops.fast_ln(x, scale, shift, 0.001),
            raw_op("skip_layernorm", x, residual, scale, shift, like=[x], epsilon=0.001, begin_norm_axis=1),
            fused.fused_bias_dropout_residual_layer_norm(x, residual, bias, scale, shift, **dropout)[0],
        ]

    def plain(x, residual, scale, shift, bias):
        first, *others = (layer_norm(y, scale, shift) for y in (x, x + residual, (x + bias) * 0.75 + residual))
        return first, x.mean(1), paddle.rsqrt(x.var(1, unbiased=False) + 0.001), *others

    yield against(
        function, plain, draw(3, 4), draw(3, 4), draw(4), draw(4), draw(4), like=lambda x: [x, x[:, 0], x[:, 0]]
    )


def turned(x, cos, sin, neighbours):
    if neighbours:
        return x * cos + paddle.stack([-x[..., 1::2], x[..., ::2]], -1).reshape(x.shape) * sin
    first, second = x.chunk(2, -1)
    return x * cos + paddle.concat([-second, first], -1) * sin


@row("fused_rotary_position_embedding", dtypes=FLOAT32)
def rotary_position_embedding(draw):
    def function(q, k, sin, cos, positions=None, **keywords):
        return fused.fused_rotary_position_embedding(q, k, None, sin, cos, positions, **keywords)[:2]

    def plain(q, k, sin, cos, positions=None, use_neox_rotary_style=True, time_major=False):
        tables = [table.reshape([-1, 8]) for table in (cos, sin)]
        tables = [table[None] if positions is None else table[positions] for table in tables]
        tables = [(table.transpose([1, 0, 2]) if time_major else table).unsqueeze(2) for table in tables]
        return [turned(x, *tables, use_neox_rotary_style) for x in (q, k)]

    def without_tables(q):
        angles = paddle.arange(3.0).reshape([1, 3, 1, 1]) * 100 ** (-paddle.arange(0.0, 8, 2).repeat_interleave(2) / 8)
        return turned(q, angles.cos(), angles.sin(), neighbours=True)

    q, k, table = draw(2, 3, 4, 8), draw(2, 3, 2, 8), partial(draw, low=-1, high=1)
    yield against(function, plain, q, k, table(1, 3, 1, 8), table(1, 3, 1, 8), dynamic_axes=())
    yield against(function, plain, q, k, table(2, 8), table(2, 8), time_major=True, dynamic_axes=())
    yield against(function, plain, q, k, table(9, 8), table(9, 8), draw.indices(9, 2, 3), use_neox_rotary_style=False)
    computed = partial(fused.fused_rotary_position_embedding, rotary_emb_base=100.0)
    yield against(lambda q: computed(q)[0], without_tables, q, dynamic_axes=(0, 1))


@row("fused_partial_rope", dtypes=FLOAT32)
def partial_rope(draw):
    def plain(x, cos, sin):
        apart = x[..., 2:].reshape([2, 3, 2, 3, 2]).transpose([0, 1, 2, 4, 3]).flatten(3)
        return paddle.concat([x[..., :2], turned(apart, cos, sin, neighbours=False)], -1)

    yield against(
        lambda *tensors: _C_ops.fused_partial_rope(*tensors),
        plain,
        draw(2, 3, 2, 8),
        draw(1, 3, 1, 6),
        draw(1, 3, 1, 6),
    )


@row("fused_feedforward", dtypes=FLOAT32)
def feedforward(draw):
    def function(*tensors, **keywords):
        settings = {"ln1_epsilon": 0.001, "ln2_epsilon": 0.001, "training": False, "mode": "downscale_in_infer"}
        return fused.fused_feedforward(*tensors, 0.25, 0.5, **settings, **keywords)

    def plain(x, w1, w2, b1, b2, scale1, shift1, scale2, shift2, activation, pre_layer_norm):
        y = layer_norm(x, scale1, shift1) if pre_layer_norm else x
        y = x + (getattr(F, activation)(y @ w1 + b1) * 0.75 @ w2 + b2) * 0.5
        return y if pre_layer_norm else layer_norm(y, scale2, shift2)

    inputs = draw(2, 3, 4), draw(4, 6), draw(6, 4), draw(6), *(draw(4) for _ in range(5))
    yield against(function, plain, *inputs, activation="relu", pre_layer_norm=True, dynamic_axes=(0, 1))
    yield against(function, plain, *inputs, activation="gelu", pre_layer_norm=False, dynamic_axes=(0, 1))


@row("fused_attention", dtypes=FLOAT32)
def attention(draw):
    def function(x, qkv, out, scale, shift, qkv_bias, out_bias, mask, cache=None, pre_layer_norm=False):
        norms = scale, shift, scale * 2, shift * 2, 0.001
        settings = {"training": False, "num_heads": 2, "transpose_qkv_wb": qkv.ndim == 2, "ln_epsilon": 0.001}
        return fused.fused_multi_head_attention(
            x, qkv, out, pre_layer_norm, *norms, qkv_bias, out_bias, cache, mask, **settings
        )

    def plain(x, qkv, out, scale, shift, qkv_bias, out_bias, mask, cache=None, pre_layer_norm=False):
        y = layer_norm(x, scale, shift) if pre_layer_norm else x
        y = y @ (qkv if qkv.ndim == 2 else qkv.reshape([18, 6]).T) + qkv_bias.flatten()
        q, k, v = y.reshape([2, 4, 3, 2, 3]).transpose([2, 0, 3, 1, 4])
        if cache is not None:
            k, v = paddle.concat([cache[0], k], 2), paddle.concat([cache[1], v], 2)
        y = F.softmax(paddle.matmul(q, k, transpose_y=True) / np.sqrt(3) + mask) @ v
        y = x + y.transpose([0, 2, 1, 3]).flatten(2) @ out + out_bias
        y = y if pre_layer_norm else layer_norm(y, scale * 2, shift * 2)
        return y if cache is None else (y, paddle.stack([k, v]))

    x, out, norm = draw(2, 4, 6) / 3, draw(6, 6), (draw(6), draw(6))
    by_head = x, draw(3, 2, 3, 6) / 3, out, *norm, draw(3, 2, 3), draw(6)
    yield against(function, plain, *by_head, draw(2, 2, 4, 4), pre_layer_norm=True)
    yield against(function, plain, *by_head, draw(2, 2, 4, 9), draw(2, 2, 2, 5, 3), dynamic_axes=())
    yield against(function, plain, x, draw(6, 18) / 3, out, *norm, draw(18), draw(6), draw(2, 2, 4, 4))
