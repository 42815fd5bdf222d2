from functools import partial

import numpy as np

from p2o.passes.optimize.transformers import rotary
from support.layers import heads_of
from support.rules import Match, Miss, op, rule_tests, weight

Fused, Left = partial(Match, opset=23), partial(Miss, opset=23)


def rotate(x, cos, sin, cut=2, sign=-1.0):
    first, second = op.Slice(x, [0], [cut], [3]), op.Slice(x, [cut], [2**31 - 1], [3])
    return x * cos + op.Concat(second * sign, first, axis=-1) * sin


def looked_up(x, positions, head_axis=2, repeated=True, **changes):
    angles = np.tile(weight(9, 2), 2) if repeated else weight(9, 4)
    cos, sin = (op.Unsqueeze(op.Gather(f(angles), op.Mod(positions, 9)), [head_axis]) for f in (np.cos, np.sin))
    return rotate(x, cos, sin, **changes)


def computed(x, positions):
    """As PyTorch's exports compute the angles."""
    half = op.Unsqueeze(op.cast(positions, "float32"), [-1]) * weight(2)
    angles = op.Concat(half, half, axis=-1)
    first, second = op.Split(x, axis=-1, num_outputs=2, outputs=2)
    return op.Sin(angles) * op.Concat(op.Neg(second), first, axis=3) + op.Cos(angles) * x


INPUTS = {"x": "n,t,3,4", "positions": "int64:n,t"}

CASES = {
    rotary.rotary_embedding: [
        Fused(lambda x, positions: looked_up(heads_of(x, 8, 3), positions), x="n,t,8", positions="int64:n,t"),
        Fused(partial(looked_up, head_axis=1), x="n,3,t,4", positions="int64:n,t"),
        Fused(computed, x="n,3,t,4", positions="int64:t"),
        Fused(
            looked_up,
            x="n,t,3,4",
            positions="int64:m,s",
            sizes=[dict.fromkeys("ntms", 3) | dict.fromkeys(ones, 1) for ones in ("", "nt", "ms", "ns")],
        ),
        Left(partial(looked_up, repeated=False), **INPUTS),
        Left(partial(looked_up, cut=1), **INPUTS),
        Left(partial(looked_up, sign=2.0), **INPUTS),
        Left(rotate, x="n,t,3,4", cos="n,t,1,4", sin="n,t,1,4"),
    ],
}
test_rule = rule_tests(CASES)
