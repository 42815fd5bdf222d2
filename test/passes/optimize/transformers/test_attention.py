from functools import partial

import numpy as np

from p2o.passes.optimize.transformers import attention
from support.layers import attend, heads_of, repeat_heads, swap_heads
from support.rules import Match, Miss, op, rule_tests, weight

LOWEST = np.finfo("float32").min
# ONNX Runtime's Attention stops on empty operands.
Fused = partial(Match, opset=23, sizes=[{}, {"n": 1, "t": 1}])
Left = partial(Miss, opset=23, sizes=[{}])
QKV = {"q": "n,t,2,4", "k": "n,s,2,4", "v": "n,s,2,3"}


def masked(q, k, v, mask):
    return attend(q, k, v, lambda scores: scores + mask)


def padded(q, k, v, keep, low):
    return masked(q, k, v, op.Where(op.Unsqueeze(keep, [1, 2]), 0.0, low))


def filled(q, k, v, keep, low=-np.inf):
    return attend(q, k, v, lambda scores: op.Where(keep, scores + weight(2, 1, 1), np.float32(low)))


def grouped(q, k, v):
    return attend(q, repeat_heads(k, 2, 3), repeat_heads(v, 2, 3))


def encoder(x, keep):
    mask = (1.0 - op.cast(op.Unsqueeze(keep, [1, 2]), "float32")) * -10000.0
    y = masked(heads_of(x, 8, 2), heads_of(x, 8, 2), heads_of(x, 8, 2), mask)
    return op.Reshape(swap_heads(y), [0, 0, 8])


def over_selection(x):
    rows = op.Compress(x, op.Greater(op.ReduceMax(x, [0, 2, 3], keepdims=0), 9.0), axis=1)
    return attend(rows, x, x)


def step(q, k, v, past_k, past_v, read=lambda cache: cache, **attrs):
    keys, values = op.Concat(past_k, k, axis=2), op.Concat(past_v, v, axis=2)
    return op.Attention(q, keys, values, **attrs), read(keys), values


STEP = {"q": "n,4,2,3", "k": "n,2,2,3", "v": "n,2,2,5", "past_k": "n,2,p,3", "past_v": "n,2,p,5"}
ROWS = np.float32([[0, -1, 2], [LOWEST] * 3, [-np.inf] * 3, [-np.inf, LOWEST, LOWEST], [np.nan, 0, 0], [-1e4] * 3])
KEEP = np.array([[True, False, True], [False, False, False]])
THREE_KEYS = {"q": "2,6,2,4", "k": "2,3,2,4", "v": "2,3,2,4"}

CASES = {
    attention.attention: [
        Fused(attend, **QKV),
        Fused(masked, **QKV, mask="n,1,1,s"),
        Fused(masked, **THREE_KEYS, mask=ROWS, tolerance=1e-3),
        Fused(partial(padded, low=LOWEST), **THREE_KEYS, keep=KEEP),
        Fused(partial(padded, low=np.float32(-np.inf)), **THREE_KEYS, keep=KEEP),
        Fused(filled, **THREE_KEYS, keep=np.tile(KEEP, (3, 1))),
        Fused(grouped, q="n,t,6,4", k="n,s,2,4", v="n,s,2,4"),
        Fused(
            masked,
            q="a,t,2,4",
            k="b,s,2,4",
            v="c,s,2,4",
            mask="d,1,u,r",
            sizes=[dict.fromkeys("abcdtusr", 3) | dict.fromkeys(ones, 1) for ones in ("", "abc", "bcd", "acdt", "bur")],
        ),
        Left(partial(attend, axis=2), **QKV),
        Left(partial(filled, low=-2), **THREE_KEYS, keep=np.tile(KEEP, (3, 1))),
        Left(attend, q="n,t,2,4", k="n,s,1,4", v="n,s,2,4"),
        Left(over_selection, x="2,3,2,4"),
    ],
    attention.take_cache: [
        Fused(step, **STEP, leaves="Attention", sizes=[{}, {"p": 0}]),
        Left(partial(step, is_causal=1), **STEP),
        Left(partial(step, read=op.Neg), **STEP),
    ],
    attention.attend_to_joined_heads: [
        Fused(encoder, x="n,t,8", keep="bool:n,t"),
        Fused(lambda x: grouped(heads_of(x, 8, 6), heads_of(x, 8, 2), heads_of(x, 8, 2)), x="n,t,8"),
        Left(lambda q, k, v: op.Attention(swap_heads(q), k, v), q="n,t,2,4", k="n,2,s,4", v="n,2,s,4"),
    ],
}
test_rule = rule_tests(CASES)
