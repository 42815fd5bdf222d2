import numpy as np

from p2o.passes.optimize import constants
from support.rules import Match, Miss, op, rule_tests, weight


def sizes_one_by_one(x, *axes):
    return op.vector(*(op.Unsqueeze(op.Gather(op.Shape(x), axis), [0]) for axis in axes))


def expand_as_pytorch_does(x, shape):
    ones = op.ConstantOfShape(op.Shape(shape), value=np.array([1]))
    return op.Expand(x, op.Where(op.Equal(shape, ones * -1), ones, shape))


def pads_as_pytorch_orders_them(amounts, start=(-1,)):
    pairs = op.Slice(op.Reshape(amounts, [-1, 2]), start, [-(2**63) + 1], [0], [-1])
    return op.Reshape(op.Transpose(pairs, perm=[1, 0]), [-1])


def comparisons(a, b, names=("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")):
    return [getattr(op, name)(a, b) for name in names]


CASES = {
    constants.fold: [
        Match(lambda x: x + op.Exp(weight(3)) * weight(3), x="n,3", leaves="Add"),
        Match(lambda x: op.size(x, 1) * 2, x="n,3", leaves=""),
        Miss(lambda x: x + op.ReduceSum(op.Expand(1.0, [512, 512])), x="n"),
        Miss(lambda x: x + op.RandomUniformLike(weight(3), low=1.0, high=1.0), x="n,3"),
    ],
    constants.fold_split: [
        Match(lambda x: [x * part for part in op.Split(weight(2, 3), [1, 2], axis=1, outputs=2)], x="n,2,1"),
        Match(lambda x: [x * part for part in op.Split(weight(4), num_outputs=2, outputs=2)], x="n,1"),
        Miss(lambda k: op.Split(weight(3), k, outputs=2), k=np.array([1, 2])),
        Miss(lambda x: op.Split(x, [1, 2], outputs=2), x="3"),
    ],
    constants.read_sizes_early: [
        Match(lambda x: op.Shape(op.Exp(x)), x="n,3,m", leaves="Shape"),
        Match(lambda x: op.Shape(op.ReduceSum(x, [0, 3], keepdims=0)), x="2,3,m,k", leaves="Shape"),
        Miss(lambda x: op.Shape(op.Transpose(x)), x="n,m"),
        Miss(lambda x: op.Shape(op.Unsqueeze(x, [0])), x="n,m"),
    ],
    constants.recompute_sizes: [
        Match(lambda x: sizes_one_by_one(x, 1, 2), x="n,m,k,2", leaves="Shape"),
        Match(lambda x: op.cast(sizes_one_by_one(x, 0, 1), "int32"), x="n,m,k", leaves="Shape Cast"),
        Miss(lambda x, k: op.vector(op.Shape(x), k), x="n,m", k="int64:1"),
        Miss(lambda x: op.vector(op.Shape(x), 4), x="n,m"),
    ],
    constants.rearrange_sizes: [
        Match(
            lambda x: op.Pad(x, pads_as_pytorch_orders_them(op.vector(1, op.size(x, 0), 2, 3))),
            x="n,m",
            leaves="Shape Concat Pad",
        ),
        Miss(lambda x, k: pads_as_pytorch_orders_them(op.vector(1, k, op.Shape(x))), x="n,m", k="int64:1"),
        Miss(lambda x, k: pads_as_pytorch_orders_them(op.vector(1, 2, op.Shape(x)), k), x="n,m", k=np.array([0])),
    ],
    constants.compare_sizes: [
        Match(lambda x, y: expand_as_pytorch_does(y, op.Shape(x)), x="n,m", y="1,1", leaves="Shape Expand"),
        Match(lambda x: comparisons(op.Shape(x), -1) + comparisons([-2, -1], op.Shape(x)), x="n,m", leaves=""),
        Match(lambda x: comparisons(op.Shape(x), op.Add(op.Shape(op.Exp(x)), [0, 1])), x="n,m", leaves=""),
        Match(lambda x: comparisons(op.Shape(x), 0, ["Less", "GreaterOrEqual"]), x="n,m", leaves=""),
        Match(lambda x: op.Equal(op.Shape(op.Pad(x, [0, -1])), -1), x="n", sizes=[{}, {"n": 1}], leaves=""),
        Miss(lambda x: comparisons(op.Shape(x), 0, ["Equal", "Greater", "LessOrEqual"]), x="n,m"),
        Miss(lambda x: comparisons(op.Shape(x) - 1, -1, ["Equal", "Greater", "LessOrEqual"]), x="n,m"),
        Miss(lambda x: comparisons(op.size(x, 0), op.size(x, 1)), x="n,m"),
        Miss(lambda x, k: op.Equal(op.vector(op.Shape(x), k), -1), x="n", k=np.array([-1])),
    ],
    constants.choose_sizes: [
        Match(
            lambda x, y: expand_as_pytorch_does(y, op.vector(op.size(x, 0), -1)),
            x="n,m",
            y="1,3",
            leaves="Shape Concat Expand",
        ),
        Match(lambda x: op.Where([True, False], 7, op.Shape(x)), x="n,m", leaves="Shape Concat"),
        Miss(lambda x, c: op.Where(c, 7, op.Shape(x)), x="n,m", c="bool:2"),
        Miss(lambda x: op.Where([[True, False], [False, True]], 7, op.Shape(x)), x="n,m"),
    ],
}

test_rule = rule_tests(CASES)
