from p2o.passes.optimize.transformers import heads
from support.layers import attend, repeat_heads
from support.rules import Match, Miss, op, rule_tests


def expanded(y, axis=2):
    """As PyTorch's exports repeat the heads of [batch, 2, position, 4]."""
    spread = op.Expand(op.Unsqueeze(y, [axis]), [1, 1, 3, 1, 1] if axis == 2 else [1, 3, 1, 1, 1])
    return op.Reshape(spread, op.vector(op.size(y, 0), 6, op.size(y, 2), 4), allowzero=1)


CASES = {
    heads.multiply_by_groups: [
        Match(
            lambda q, k, v: attend(q, repeat_heads(k, 2, 3), repeat_heads(v, 2, 3)),
            q="n,t,6,4",
            k="n,s,2,4",
            v="n,s,2,4",
        ),
        Match(lambda x, y: x @ expanded(y), x="n,6,t,s", y="n,2,s,4"),
        Match(lambda x, y: x @ op.Gather(y, [0, 0, 1, 1], axis=1), x="1,4,t,3", y="n,2,3,5"),
        Miss(lambda x, y: x @ expanded(y, axis=1), x="n,6,t,s", y="n,2,s,4"),
        Miss(lambda x, y: x @ op.Gather(y, [0, 1, 0, 1], axis=1), x="n,4,t,3", y="n,2,3,5"),
    ],
}
test_rule = rule_tests(CASES)
