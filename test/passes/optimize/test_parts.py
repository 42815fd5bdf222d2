from p2o.passes.optimize import parts
from support.rules import Match, Miss, op, rule_tests


def stack(x, axis):
    return op.Concat(*(op.Unsqueeze(part, [axis]) for part in (op.Sin(x), op.Cos(x), op.Exp(x))), axis=axis)


def split_reshaped(x, shape, use=op.Flatten):
    return [use(part) for part in op.Split(op.Reshape(x, shape), [1, 3], axis=1, outputs=2)]


def heads(x, count=3, perm=(2, 0, 3, 1, 4), use=op.Gather):
    packed = op.Transpose(op.Reshape(x, [0, 0, count, 2, 12 // count]), perm=perm)
    return [use(packed, index) for index in (1, 0, -1)]


CASES = {
    parts.gather_from_one: [
        Match(lambda x: op.Gather(x, 0, axis=1), x="n,1,m", leaves="Squeeze"),
        Match(lambda x: op.Gather(x, [[-1]], axis=-2), x="n,1,m", leaves="Unsqueeze"),
        Miss(lambda x: op.Gather(x, 0), x="n,1,m", stops=[{"n": 0}]),
        Miss(lambda x: op.Gather(x, [0, 0], axis=1), x="n,1,m"),
    ],
    parts.gather_from_stack: [
        Match(lambda x: op.Gather(stack(x, 1), -2, axis=1), x="n,m", leaves="Cos"),
        Match(lambda x: op.Gather(stack(x, -1), [2], axis=2), x="n,m", leaves="Exp Unsqueeze"),
        Match(lambda x: op.Gather(stack(x, 0), -3), x="n,m", leaves="Sin"),
        Miss(lambda x: op.Gather(stack(x, 1), 1), x="n,1"),
        Miss(lambda x, y: op.Gather(op.Concat(x, y, axis=0), 1), x="2,m", y="1,m"),
    ],
    parts.flattened_stack: [
        Match(lambda x: op.Reshape(stack(x, 1), [0, 6]), x="n,2", leaves="Sin Cos Exp Concat"),
        Match(lambda x: op.Reshape(stack(x, -2), [0, 2, 3]), x="n,2", leaves="Sin Cos Exp Concat Reshape"),
        Miss(lambda x: op.Reshape(stack(x, 2), [0, 6]), x="n,2"),
        Miss(lambda x, y: op.Reshape(op.Concat(op.Unsqueeze(x, [1]), y, axis=1), [0, 6]), x="n,2", y="n,2,2"),
    ],
    parts.split_before_reshaping: [
        Match(lambda x: split_reshaped(x, [0, 4, 2, 3]), x="n,4,6", leaves="Split Squeeze Reshape"),
        Miss(lambda x: split_reshaped(x, [0, 4, 2, 3]), x="n,6,4"),
        Miss(lambda x: split_reshaped(x, [0, 4, 2, 3], op.Exp), x="n,4,6"),
    ],
    parts.split_heads: [
        Match(heads, x="n,m,24", leaves="Reshape Transpose Split"),
        Match(lambda x: heads(x, count=2), x="n,m,24", leaves="Reshape Transpose Split"),
        Miss(lambda x: heads(x, perm=(2, 0, 1, 3, 4)), x="n,m,24"),
        Miss(lambda x: heads(x, use=lambda packed, index: packed + float(index)), x="n,m,24"),
        Miss(lambda x: heads(x, count=4), x="n,m,24"),
    ],
}

test_rule = rule_tests(CASES)
