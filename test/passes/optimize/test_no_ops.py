import itertools

import numpy as np
import pytest

from p2o.dialects.core.dtypes import BY_NAME
from p2o.passes.optimize import no_ops
from support.rules import Match, Miss, op, rule_tests, weight

END = 2**63 - 1
SPECIAL = np.array([np.nan, -np.inf, np.inf, -2.5, 0, 7], "float32")
LARGE = np.array([2**24 + 1, -(2**31), 300, -3], "int32")


def filled(like, number):
    return op.ConstantOfShape(op.Shape(like), value=np.array([number]))


def casts(x, *dtypes):
    for dtype in dtypes:
        x = op.cast(x, dtype)
    return x


def chain_of_concats(x, y, axis):
    return op.Concat(y, op.Concat(op.Concat(x, y, axis=axis), op.Exp(x), axis=axis), axis=-1)


CASES = {
    no_ops.identity: [
        Match(lambda x: op.Exp(op.Identity(x)), x="n,3", leaves="Exp"),
    ],
    no_ops.dropout: [
        Match(lambda x: op.Exp(op.Dropout(x, 0.5)), x="n,3", leaves="Exp"),
        Match(lambda x: op.Exp(op.Dropout(x, 0.5, False)), x="n,3", leaves="Exp"),
        Miss(lambda x: op.Dropout(x, 0.0, True), x="n,3"),
        Miss(lambda x: op.Dropout(x, 0.5, outputs=2), x="n,3"),
    ],
    no_ops.same_shape: [
        Match(lambda x: op.Reshape(x, [0, -1]), x="n,3", leaves=""),
        Match(lambda x: op.Expand(x, [1, 3]), x="n,3", leaves=""),
        Match(lambda x: op.Tile(op.Flatten(x), [1, 1]), x="n,3", leaves=""),
        Miss(lambda x: op.Reshape(x, [3, -1]), x="n,3"),
        Miss(lambda x, s: op.Reshape(x, op.vector(s, 3)), x="n,3", s=np.array([5]), stops=[{"s": [4]}]),
        Miss(lambda x, y: op.Expand(x, op.Shape(y)), x="5", y="n", stops=[{"n": 4}]),
    ],
    no_ops.whole_slice: [
        Match(lambda x: op.Slice(x, [0, -3], [END, 9]), x="n,3", leaves=""),
        Miss(lambda x: op.Slice(x, [-1], [-END], [1], [-1]), x="n,3"),
        Miss(lambda x: op.Slice(x, [0], [3]), x="n,3"),
    ],
    no_ops.whole_gather: [
        Match(lambda x: op.Gather(x, [0, 1, 2], axis=1), x="n,3", leaves=""),
        Miss(lambda x: op.Gather(x, [0, 2, 1], axis=1), x="n,3"),
        Miss(lambda x: op.Gather(x, [0, 1, 2]), x="n,3", stops=[{"n": 2}]),
    ],
    no_ops.no_padding: [
        Match(lambda x: op.Pad(x, [0, 0, 0, 0]), x="n,3", leaves=""),
        Miss(lambda x: op.Pad(x, [0, 1, 0, -1]), x="n,3"),
    ],
    no_ops.one_part: [
        Match(lambda x: op.Split(x, [3], axis=1), x="n,3", leaves=""),
        Miss(lambda x: op.Split(x, [1, 2], axis=1, outputs=2), x="n,3"),
        Miss(lambda x: op.Split(x, [5]), x="n,3", stops=[{"n": 4}]),
    ],
    no_ops.one_operand: [
        Match(lambda x: op.Max(op.Mean(op.Min(op.Sum(x)))), x="n,3", leaves=""),
        Miss(lambda x: op.Sum(x, x), x="n,3"),
    ],
    no_ops.concat: [
        Match(lambda x, y: chain_of_concats(x, y, 1), x="n,3", y="n,2", leaves="Exp Concat"),
        Match(lambda x: op.Concat(np.zeros((2, 0), "float32"), x, axis=1), x="2,n", leaves=""),
        Match(lambda x: op.Concat(op.Concat(x, axis=0), x, axis=0), x="n,3", leaves="Concat"),
        Miss(lambda x, y: op.Concat(op.Concat(x, y, axis=0), op.Concat(y, x, axis=0), axis=1), x="n,3", y="2,3"),
        Miss(lambda x, y: (inner := op.Concat(x, y, axis=0), op.Concat(inner, x, axis=0)), x="n,3", y="2,3"),
    ],
    no_ops.neutral_operand: [
        Match(lambda x: op.Pow((1.0 * (0.0 + x) - 0.0) / 1.0, 1.0), x=SPECIAL, leaves=""),
        Match(lambda x: op.Xor(op.Or(op.And(x, True), False), False), x="bool:n,3", leaves=""),
        Miss(lambda x: (0.0 - x, 1.0 / x, op.Pow(1.0, x)), x="n,3"),
        Miss(lambda x: x + np.zeros(5, "float32"), x="n"),
        Miss(lambda x: x * [1.0, 1.0, 2.0], x="n,3"),
    ],
    no_ops.scale_twice: [
        Match(lambda x: x * 0.3 * 4.0, x="n,3", leaves="Mul", tolerance=0),
        Match(lambda x: x * 3 * 5, x="int64:n,3", leaves="Mul"),
        Miss(lambda x: x * 0.3 * 3.0, x="n,3", tolerance=0),
        Miss(lambda x: x * 2.0**100 * 2.0**100, x=np.array([1e-35, 0], "float32")),
        Miss(lambda x: x * 2.0**-100 * 2.0**-100, x=np.array([1e35, np.inf], "float32")),
        Miss(lambda x: x * np.float16(512) * np.float16(512), x=np.array([1e-3, 0], "float16")),
    ],
    no_ops.negated_term: [
        Match(lambda x, y: x * -1.0 + y, x="n,3", y="3", leaves="Sub"),
        Match(lambda x, y: y + op.Neg(x), x="n,3", y="3", leaves="Sub"),
        Miss(lambda x, y: x * -2.0 + y, x="n,3", y="3"),
        Miss(lambda x, y: x * [[-1.0]] + y, x="3", y="3"),
    ],
    no_ops.clip_twice: [
        Match(lambda x: op.Clip(op.Clip(x, -3.0, 5.0), -1.0, 6.0), x=SPECIAL, leaves="Clip"),
        Match(lambda x: op.Clip(op.Clip(x, -1.0, 2.0), 2.0, 6.0), x=SPECIAL, leaves="Clip"),
        Miss(lambda x: op.Clip(op.Clip(x, -3.0, -1.0), 1.0, 6.0), x=SPECIAL),
        Miss(lambda x: op.Clip(op.Clip(x, None, 5.0), -1.0, 6.0), x=SPECIAL),
        Miss(lambda x, low: op.Clip(op.Clip(x, low, 5.0), -1.0, 6.0), x=SPECIAL, low=""),
    ],
    no_ops.twice_negated: [
        Match(lambda x, c: (op.Neg(op.Neg(x)), op.Not(op.Not(c))), x=SPECIAL, c="bool:n", leaves=""),
        Miss(lambda x: op.Neg(op.Abs(x)), x=SPECIAL),
    ],
    no_ops.twice_rectified: [
        Match(lambda x: op.Relu(op.Relu(x)), x=SPECIAL, leaves="Relu"),
        Miss(lambda x: op.Relu(op.LeakyRelu(x)), x=SPECIAL),
    ],
    no_ops.known_choice: [
        Match(lambda x, y: (op.Where(True, x, y), op.Where([False] * 3, y, op.Exp(x))), x="n,3", y="3", leaves="Exp"),
        Miss(lambda x, y: op.Where([True, True, False], x, y), x="n,3", y="3"),
        Miss(lambda x, y: op.Where(False, x, y), x="n,3", y="3"),
        Miss(lambda x, y: op.Where(True, x, y), x="5", y="n", stops=[{"n": 4}]),
    ],
    no_ops.negated_choice: [
        Match(lambda c, x, y: op.Where(op.Not(c), x, y), c="bool:n,3", x="n,3", y="3", leaves="Where"),
        Miss(lambda c, x, y: (d := op.Not(c), op.Where(d, x, y)), c="bool:n,3", x="n,3", y="3"),
    ],
    no_ops.needless_expansion: [
        Match(lambda x, y: op.Expand(y, op.Shape(x)) - x, x="n,m,3", y="m,1", leaves="Sub"),
        Match(lambda x: op.Where(op.Less(x, 0.0), filled(x, np.float32(2)), x), x="n,3", leaves="Less Where"),
        Match(lambda x, y: x / op.Expand(y, op.Shape(x)), x="n,3", y="3", leaves="Div"),
        Miss(lambda x, y: op.Expand(y, op.Shape(x)) * y, x="n,3", y="3"),
        Miss(lambda x, y: op.Expand(y, [1, 3]) * x, x="3", y="3"),
        Miss(lambda x, y, z: op.Expand(y, op.Shape(z)) * x, x="5", y="1", z="n", stops=[{"n": 4}]),
        Miss(lambda x: x / filled(x, 2), x="int64:n"),
    ],
    no_ops.expand_last: [
        Match(lambda x: weight(3) - op.Expand(weight(3), op.Shape(x)), x="n,3", leaves="Shape Expand"),
        Match(lambda x: op.cast(filled(x, 2), "float32") * weight(3), x="n,3", leaves="Shape Expand"),
        Miss(lambda x, y: op.Expand(y, op.Shape(x)) + weight(3), x="n,3", y="3"),
    ],
    no_ops.cast_like: [
        Match(lambda x, y: op.CastLike(x, op.Abs(y)), x="n,3", y="int32:2", leaves="Cast"),
    ],
    no_ops.same_type: [
        Match(lambda x: op.cast(x, "float32"), x="n,3", leaves=""),
        Miss(lambda x: op.cast(x, "int32"), x="n,3"),
    ],
    no_ops.cast_twice: [
        Match(lambda x: casts(x, "float64", "float32"), x=SPECIAL, leaves=""),
        Match(lambda x: casts(x, "int64", "int8"), x=LARGE, leaves="Cast"),
        Match(lambda x: casts(x, "float64", "int32"), x=LARGE, leaves=""),
        Match(lambda x: casts(x, "float32", "bool"), x="bool:n", leaves=""),
        Miss(lambda x: casts(x, "float32", "int32"), x=LARGE),
        Miss(lambda x: casts(x, "float64", "uint8"), x=LARGE),
        Miss(lambda x: casts(x, "uint32", "int64"), x=LARGE),
        Miss(lambda x: casts(x, "int64", "float32"), x="n,3"),
        Miss(lambda x: casts(x, "bool", "float32"), x="n,3"),
        Miss(lambda x: casts(x, "float32", "float64"), x="float64:n,3", tolerance=0),
    ],
    no_ops.nothing_to_reduce: [
        Match(lambda x: op.ReduceMax(op.ReduceMean(x, [1]), [-1]), x="n,1", leaves=""),
        Miss(lambda x: op.ReduceSum(x, [0]), x="n,1"),
        Miss(lambda x: op.ReduceSum(x, [1], keepdims=0), x="n,1"),
    ],
}

test_rule = rule_tests(CASES)

NUMBERS = ["bool", "int8", "uint8", "int16", "int32", "uint32", "int64", "bfloat16", "float16", "float32", "float64"]


def extremes(dtype):
    if dtype.is_float:
        return [1 + 2.0 ** -{16: 7, 32: 23, 64: 52}[dtype.bits], 1 + 2.0**-10, 2.0**100, -1.0]
    return [False, True] if dtype.is_bool else [np.iinfo(dtype.numpy).min, np.iinfo(dtype.numpy).max]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_type_holds_another_if_its_hardest_values_survive():
    for wide, narrow in itertools.permutations(map(BY_NAME.get, NUMBERS), 2):
        values = narrow.cast(np.array(extremes(narrow)))
        assert no_ops.holds(wide, narrow) == (wide.cast(values).tolist() == values.tolist()), (wide, narrow)
