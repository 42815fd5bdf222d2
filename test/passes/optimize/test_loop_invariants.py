import numpy as np

from p2o.passes.optimize import loop_invariants
from support.rules import Match, Miss, op, rule_tests, weight


def summed(invariant, trips=None, condition=True):
    """A loop that adds up `invariant(inputs)` on each trip."""

    def formula(count, **inputs):
        def body(index, total):
            return total + op.ReduceSum(op.cast(invariant(**inputs), "float32"), keepdims=0)

        return op.Loop(count if trips is None else trips, body, 0.0, condition=condition)

    return formula


def hoisted(invariant, ops, **inputs):
    sizes = [{"count": 2}, {"count": 0}, {"count": 0, "n": 0}]
    return Match(summed(invariant), count="int64:", sizes=sizes, leaves=f"{ops} ReduceSum Loop Add", **inputs)


def kept(invariant, bad, good=(), kind=Miss, **inputs):
    """With the `bad` inputs, the op fails, but only if the loop makes a trip. In a `Match`, other ops move."""
    sizes = [{"count": 2, **dict(good)}, {"count": 0, **bad}]
    return kind(summed(invariant), count="int64:", sizes=sizes, stops=[{"count": 1, **bad}], **inputs)


CASES = {
    loop_invariants.hoist_invariants: [
        hoisted(lambda x, y: op.Clip(op.Exp(x) * y, 0.0, 1.0), "Exp Mul Clip", x="n,3", y="n,1"),
        hoisted(lambda x, y: op.Transpose(x) @ op.Gemm(x, y, transB=1), "Transpose Gemm MatMul", x="n,3", y="4,3"),
        hoisted(lambda x: op.Gather(op.Reshape(x, [0, 2, 3]), [-3, 2], axis=2), "Reshape Gather", x="n,6"),
        hoisted(lambda x: op.Reshape(x, [-1, 3]), "Reshape", x="n,6"),
        hoisted(lambda x: op.Squeeze(op.Slice(x, [1], [9]), [1]), "Slice Squeeze", x="n,1"),
        hoisted(lambda x, y: op.Concat(x, op.Tile(y, [2, 1]), axis=0), "Tile Concat", x="n,3", y="2,3"),
        hoisted(lambda x: op.Split(x, [1, 2], axis=1, outputs=2)[1], "Split", x="n,3"),
        hoisted(lambda x, y: op.Expand(y, op.Shape(x)), "Shape Expand", x="n,3", y="3"),
        hoisted(lambda x: op.Range(0, op.Size(x), 1) / 2, "Size Range Div Cast", x="n"),
        Match(summed(lambda x: op.Gather(x, 2), trips=1), count=0, x="n", leaves="Gather Loop Add"),
        Miss(summed(lambda x: op.Gather(x, 2), trips=0), count=0, x="n"),
        Miss(summed(lambda x: op.Gather(x, 2), trips=2, condition=False), count=0, x="n"),
        Miss(summed(lambda x: op.RandomUniformLike(x, low=1.0, high=1.0), trips=2), count=0, x="n"),
        kept(lambda x: op.Conv(x, weight(3, 2, 4)), {"n": 3}, x="1,2,n"),
        kept(lambda x: op.Gather(x, 2), {"n": 2}, x="n"),
        kept(lambda x, i: op.Gather(x, i), {"i": 3}, x="3", i=2),
        kept(lambda x, low: op.Clip(x, low), {"n": 2}, {"n": 1}, x="3", low="n"),
        kept(lambda x, y: x + y, {"n": 2}, x="n", y="5"),
        kept(lambda x, y: x @ y, {"n": 2}, x="2,n", y="5,2"),
        kept(lambda x, y: x @ y, {"n": 2}, x="n,2,2", y="5,2,2"),
        kept(lambda x, y: op.Gemm(x, y, transA=1), {"n": 2}, x="n,5", y="5,2"),
        kept(lambda x, y: op.Gemm(x, x, y), {"n": 2}, x="5,5", y="n"),
        kept(lambda x: op.Reshape(x, [-1, 5]), {"n": 4}, x="n"),
        kept(lambda x: op.Reshape(x, [0, -1]), {"n": 0}, x="n,m,2"),
        kept(lambda x: op.Reshape(x, op.vector(op.size(x, 1), op.size(x, 0))), {"n": 0}, x="n,m", kind=Match),
        kept(lambda x: op.Squeeze(x, [0]), {"n": 2}, {"n": 1}, x="n,2"),
        kept(lambda x, y: op.Concat(x, y, axis=0), {"n": 2}, x="2,n", y="2,5"),
        kept(lambda x: op.Split(x, [2, 3], outputs=2)[0], {"n": 4}, x="n"),
        kept(lambda x: op.Expand(x, [2, 5]), {"n": 4}, x="n"),
        kept(lambda x, k: op.Tile(x, k), {"k": [-1]}, x="3", k=np.array([2])),
        kept(lambda x, k: op.Slice(x, [0], [3], [0], k), {"k": [0]}, x="3", k=np.array([2])),
        kept(lambda k: op.Range(0, 5, k), {"k": 0}, k=2),
        kept(lambda x, k: x / k, {"k": 0}, x="int64:3", k=2),
    ],
}

test_rule = rule_tests(CASES)
