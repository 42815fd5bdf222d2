from functools import partial

import numpy as np

from p2o.passes.optimize.transformers import caches
from support.layers import attend, heads_of, repeat_heads
from support.rules import Match, Miss, op, rule_tests, weight


def generate(x, keys, values, trips, read=None):
    """A decoder of one layer, with grouped heads."""

    def body(index, x, keys, values):
        x = op.Reshape(x, [2, 1, 16])
        keys, values = (op.Concat(cache, heads_of(x, 16, 2), axis=1) for cache in (keys, values))
        y = attend(heads_of(x, 16, 4), repeat_heads(keys, 2, 2), repeat_heads(values, 2, 2))
        y = op.Reshape(y, [0, 1, 16])
        return (y + read(keys) + read(values) if read else y), keys, values

    return op.Loop(trips, body, x, keys, values, grows=True)


def two_lengths(a, b, trips, step=1):
    def body(index, total, a, b):
        first, second = (op.Slice(weight(40), [0], op.Shape(x) + 1) for x in (a, b))
        total = total + op.ReduceSum(first, keepdims=0) * op.ReduceMax(second, keepdims=0)
        return total, op.Concat(a, [1.0], axis=0), op.Concat(b, [2.0] * step, axis=0)

    return op.Loop(trips, body, 0.0, a, b, grows=True)


DECODER = {"x": "2,1,16", "keys": "2,p,2,4", "values": "2,p,2,4", "trips": np.int64(3)}
TRIPS = [{}, {"trips": 0}, {"p": 0}]

CASES = {
    caches.carry_heads_first: [
        Match(generate, **DECODER, sizes=TRIPS),
        Match(generate, **DECODER, sizes=TRIPS, opset=23),
        Miss(partial(generate, read=partial(op.ReduceMean, keepdims=0)), **DECODER),
    ],
    caches.share_cache_lengths: [
        Match(two_lengths, a="p", b="p", trips=np.int64(3), sizes=TRIPS),
        Miss(two_lengths, a="p", b="q", trips=np.int64(3)),
        Miss(partial(two_lengths, step=2), a="p", b="p", trips=np.int64(3)),
    ],
}
test_rule = rule_tests(CASES)
