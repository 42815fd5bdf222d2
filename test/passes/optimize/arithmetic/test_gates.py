from p2o.passes.optimize.arithmetic import gates
from support.layers import conv, upsample
from support.rules import Match, Miss, op, rule_tests


def level(x, bias=False, narrow=2, pooled=op.GlobalAveragePool):
    """One level of a feature pyramid, with a squeeze-and-excitation gate on its lateral branch."""
    wide = conv(op.Relu(conv(upsample(x, 2), 3, narrow, 3)), narrow, 8, bias=bias)
    gate = op.Sigmoid(conv(pooled(wide), 8, 8))
    return conv(wide * gate + upsample(op.Relu(conv(x, 3, 8)), 2), 8, 5, 3)


def uneven_level(x, coarse):
    wide = conv(x, 2, 8, bias=False)
    return conv(wide * op.Sigmoid(op.GlobalAveragePool(wide)) + upsample(coarse, 2), 8, 5, 3)


HALVES = {"n": 2, "i": 2, "j": 3}

CASES = {
    gates.fold_gate: [
        Match(level, x="n,3,h,w", level=2),
        Match(level, x="1,3,4,5", level=2),
        Match(
            uneven_level,
            x="n,2,h,w",
            coarse="n,8,i,j",
            level=2,
            sizes=[HALVES | {"h": 4, "w": 6}, HALVES | {"h": 1, "w": 6}],
            stops=[HALVES | {"h": 3, "w": 6}],
        ),
        Miss(lambda x: level(x, bias=True), x="n,3,h,w", level=2),
        Miss(lambda x: level(x, narrow=4), x="n,3,h,w", level=2),
        Miss(lambda x: level(x, pooled=op.Relu), x="n,3,h,w", level=2),
    ],
    gates.pool_before_convolving: [
        Match(lambda x: op.GlobalAveragePool(conv(x, 3, 8)), x="n,3,h,w", leaves="GlobalAveragePool Conv"),
        Miss(lambda x: op.GlobalAveragePool(conv(x, 3, 8, 3)), x="n,3,h,w"),
        Miss(lambda x: op.GlobalAveragePool(conv(x, 3, 8, pads=[1] * 4)), x="n,3,h,w"),
        Miss(lambda x: op.GlobalAveragePool(conv(x, 3, 8, strides=[2, 2])), x="n,3,h,w"),
    ],
}
test_rule = rule_tests(CASES)
