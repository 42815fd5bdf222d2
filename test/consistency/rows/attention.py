"""The fused ops have no CPU kernel, so their reference is the unfused attention that Paddle runs on a CPU."""

from functools import partial

import numpy as np
import paddle
import paddle.nn.functional as F

from consistency.raw_ops import raw_op, without_kernel
from consistency.table import FLOATS, Sample, eagerly, row

attention = partial(F.scaled_dot_product_attention, training=False)
DYNAMIC = {"dynamic": [[0, 1], [0, 1], [0, 1], [0, 2, 3]]}


def heads(draw, queries=3, keys=5, groups=4):
    return draw(2, queries, 4, 8) / 2, draw(2, keys, groups, 8) / 2, draw(2, keys, groups, 8)


@row("scaled_dot_product_attention", ops=["matmul", "softmax"], dtypes=FLOATS)
def scaled_dot_product_attention(draw):
    yield Sample(attention, *heads(draw), draw(2, 1, 3, 5), **DYNAMIC, scale=0.25)
    yield Sample(attention, *heads(draw), draw(2, 1, 3, 5, dtype="bool") | (np.arange(5) == 0), **DYNAMIC)
    yield Sample(attention, *heads(draw, groups=2), **DYNAMIC, is_causal=True)


@row("flash_attn", dtypes=["float32"])
def flash_attn(draw):
    def flash(q, k, v, mask=None, causal=False):
        return raw_op("flash_attn", q, k, v, None, mask, like=[q] * 4, dropout=0.1, causal=causal, is_test=True)[0]

    def cached(q, k, v):
        """The newest queries see what they would in the whole sequence."""
        return attention(paddle.concat([q[:, :2], q], 1), k, v, is_causal=True)[:, 2:]

    yield Sample(flash, *heads(draw), draw(2, 1, 3, 5), **DYNAMIC, reference=eagerly(attention))
    yield Sample(flash, *heads(draw, groups=1), **DYNAMIC, reference=eagerly(attention))
    yield Sample(flash, *heads(draw, groups=2), **DYNAMIC, causal=True, reference=eagerly(cached))


@row("memory_efficient_attention", dtypes=["float32"])
def memory_efficient_attention(draw):
    def fused(q, k, v, bias=None, is_causal=False, scale=-1.0):
        operands = q, k, v, bias, *[None] * 4, *[paddle.full([1], -1)] * 2
        attrs = {"causal": is_causal, "dropout_p": 0.0, "scale": scale, "is_test": True}
        return raw_op("memory_efficient_attention", *operands, like=[q] * 3, **attrs)[0]

    yield Sample(fused, *heads(draw), draw(2, 4, 3, 5), **DYNAMIC, reference=eagerly(attention))
    settings = {"is_causal": True, "scale": 0.25}
    yield Sample(fused, *heads(draw), **DYNAMIC, **settings, reference=eagerly(attention, **settings))


@row("flash_attn_qkvpacked", dtypes=["float32"])
def flash_attn_qkvpacked(draw):
    def packed(qkv):
        like = [qkv[:, :, :2].flatten(2, 3)] * 4
        return raw_op("flash_attn_qkvpacked", qkv, None, None, like=like, causal=True, is_test=True)[0]

    def apart(qkv):
        return attention(qkv[:, :, :2].flatten(2, 3), qkv[:, :, 2], qkv[:, :, 3], is_causal=True)

    yield Sample(packed, draw(2, 3, 4, 2, 8) / 2, dynamic=[[0, 1]], reference=eagerly(apart))


@row("flash_attn_unpadded", dtypes=["float32"])
def flash_attn_unpadded(draw):
    def packed(q, k, v, bounds, is_causal):
        operands = q, k, v, bounds, bounds, None, None, *[paddle.full([1], 3)] * 2
        return raw_op("flash_attn_unpadded", *operands, like=[q] * 4, scale=0.25, causal=is_causal, is_test=True)[0]

    def one_by_one(q, k, v, bounds, is_causal):
        pieces = zip(*(x[None].split(bounds.diff().tolist(), 1) for x in (q, k, v)))
        return paddle.concat([attention(*piece, is_causal=is_causal, scale=0.25) for piece in pieces], 1)[0]

    inputs = draw(5, 4, 8), draw(5, 2, 8), draw(5, 2, 8), np.array([0, 2, 5], "int32")
    for causal in (False, True):
        reference = eagerly(one_by_one, is_causal=causal)
        yield Sample(packed, *inputs, dynamic=[[0]] * 4, is_causal=causal, reference=reference)


@row("fused_dot_product_attention", dtypes=["float32"])
def fused_dot_product_attention(draw):
    def fused(q, k, v, bias=None, is_causal=False, scale=0.25):
        kinds = "causal" if is_causal else "none", "none" if bias is None else "post_scale_bias"
        return paddle._C_ops.fused_dot_product_attention(q, k, v, bias, None, None, scale, 0.1, False, *kinds)[0]

    fused = without_kernel(fused, "fused_dot_product_attention")
    yield Sample(fused, *heads(draw), draw(2, 1, 3, 5), **DYNAMIC, reference=eagerly(attention, scale=0.25))
    yield Sample(
        fused, *heads(draw), is_causal=True, **DYNAMIC, reference=eagerly(attention, is_causal=True, scale=0.25)
    )


@row("variable_length_memory_efficient_attention", dtypes=["float32"])
def variable_length_attention(draw):
    def fused(*tensors):
        attrs = {"scale": 0.25, "causal": False, "pre_cache_length": 0}
        return raw_op("variable_length_memory_efficient_attention", *tensors, like=tensors[:1], **attrs)

    def one_by_one(q, k, v, query_lengths, key_lengths, mask):
        y = paddle.zeros_like(q)
        for i, (rows, columns) in enumerate(zip(query_lengths.tolist(), key_lengths.tolist())):
            scores = paddle.matmul(q[i, :, :rows], k[i, :, :columns], transpose_y=True) * 0.25
            y[i, :, :rows] = F.softmax(scores + mask[i, :, :rows, :columns]) @ v[i, :, :columns]
        return y

    lengths = np.array([3, 2], "int32"), np.array([4, 5], "int32")
    inputs = draw(2, 4, 3, 8), draw(2, 4, 5, 8), draw(2, 4, 5, 8), *lengths, draw(2, 1, 6, 6)
    yield Sample(fused, *inputs, dynamic=[[0, 2]] * 3 + [[0]] * 3, reference=eagerly(one_by_one))
