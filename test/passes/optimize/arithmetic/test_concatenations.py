from p2o.passes.optimize.arithmetic import concatenations
from support.layers import conv
from support.rules import Match, Miss, op, rule_tests


def aggregate(x, *channels, size=1):
    stack = op.Concat(*(op.Relu(conv(x, 1, count)) for count in channels), axis=1)
    return conv(stack, sum(channels), 2, size)


CASES = {
    concatenations.convolve_parts: [
        Match(lambda x: aggregate(x, 16, 32, 16), x="n,1,256,256", sizes=[{"n": 1}, {"n": 0}]),
        Miss(lambda x: aggregate(x, 16, 32, 16), x="1,1,8,8"),
        Miss(lambda x: aggregate(x, 24, 40), x="1,1,256,256"),
        Miss(lambda x: aggregate(x, 16, 48), x="1,1,h,w"),
    ],
}
test_rule = rule_tests(CASES)
