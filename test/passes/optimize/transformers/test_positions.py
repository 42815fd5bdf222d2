import numpy as np

from p2o.passes.optimize.transformers import positions
from support.rules import Match, Miss, op, rule_tests, weight


def head(x):
    return x @ weight(4, 6) + weight(6)


def boxes(x, picks):
    deltas = op.Relu(head(x)) @ weight(6, 2) + weight(1, 9, 2)
    return op.GatherND(op.Sigmoid(deltas), picks)


def last_and_all(x):
    scores = head(x)
    return op.Gather(scores, -1, axis=1), scores


def levels(a, b, head=head):
    return op.Split(head(op.Concat(a, b, axis=1)), [2, 3], axis=1, outputs=2)


PICKS = np.int64([[[0, 8], [0, 2]], [[1, -1], [0, 0]]])

CASES = {
    positions.select_before_head: [
        Match(lambda x: op.Gather(head(x), -1, axis=1), x="n,t,4", leaves="Gather Gemm", stops=[{"t": 0}]),
        Match(lambda x: op.Gather(op.Softmax(head(x), axis=2), 0, axis=-2), x="n,t,4", leaves="Gather Gemm Softmax"),
        Match(lambda x: op.Slice(head(x), [-1], [2**31], [1]), x="n,t,4", leaves="Slice MatMul Add"),
        Match(lambda x: op.Gather(x @ weight(4, 6) - weight(1, 1, 6), 0, axis=1), x="n,t,4"),
        Match(boxes, x="2,9,4", picks=PICKS, stops=[{"picks": PICKS + 1}]),
        Miss(lambda x: op.Gather(head(x), -1, axis=2), x="n,t,4"),
        Miss(lambda x: op.Gather(op.Softmax(head(x), axis=1), -1, axis=1), x="n,t,4"),
        Miss(lambda x: op.Gather(head(x), [0, 1, 1, 0], axis=1), x="n,2,4"),
        Miss(lambda x: op.Gather(weight(3, 5) @ x, 0, axis=1), x="n,5,4"),
        Miss(last_and_all, x="n,t,4"),
    ],
    positions.head_on_each_part: [
        Match(levels, a="n,2,4", b="n,3,4", leaves="MatMul MatMul Add Add"),
        Miss(levels, a="n,3,4", b="n,2,4"),
        Miss(lambda a, b: levels(a, b, lambda x: x @ weight(4, 6) + weight(5, 6)), a="n,2,4", b="n,3,4"),
    ],
}
test_rule = rule_tests(CASES)
