import numpy as np

from p2o.passes.optimize import reshapes
from support.rules import Match, Miss, op, rule_tests

END = 2**63 - 1


def reshape(x, *sizes):
    """With sizes that are computed, and of which 0 is one like any other."""
    return op.Reshape(x, op.vector(*sizes), allowzero=1)


def merged(x):
    return reshape(x, op.size(x, 0), op.size(x, 1) * op.size(x, 2))


def item(x, start, end, axis=0):
    return op.Squeeze(op.Slice(x, [start], [end], [axis]), [axis])


def padded_as_a_volume(x, pads, added=(2,), removed=(2,), mode="constant"):
    return op.Squeeze(op.Pad(op.Unsqueeze(x, added), pads, 1.5, mode=mode), removed)


CASES = {
    reshapes.join_reshapes: [
        Match(lambda x: op.Flatten(op.Unsqueeze(x, [1])), x="n,2,3", leaves="Reshape"),
        Match(lambda x: op.Unsqueeze(op.Squeeze(x, [1]), [0, 2]), x="n,1,3", leaves="Unsqueeze"),
        Match(lambda x: op.Squeeze(op.Transpose(x, perm=[1, 0, 2]), [0]), x="n,1,m", leaves="Squeeze"),
        Match(lambda x: op.Reshape(op.Reshape(x, [-1, 2]), [-1, 1, 2]), x="n", sizes=[{"n": 4}], stops=[{"n": 5}]),
        Match(lambda x: op.Unsqueeze(op.Reshape(x, [0, -1]), [1]), x="n,m,2", leaves="Reshape"),
        Match(lambda x: reshape(op.Flatten(x), op.size(x, 1), 2, op.size(x, 0)), x="n,m,2"),
        Miss(lambda x: op.Reshape(op.Unsqueeze(x, [0]), op.vector(op.size(x, 1), op.size(x, 0))), x="n,m"),
        Miss(lambda x: op.Unsqueeze(merged(x), [1]), x="n,m,2"),
        Miss(lambda x: op.Unsqueeze(op.Squeeze(x, [1]), [1]), x="n,m", sizes=[{"m": 1}], stops=[{"m": 2}]),
        Miss(lambda x: op.Reshape(op.Reshape(x, [-1, 4]), [-1, 2]), x="n", sizes=[{"n": 8}], stops=[{"n": 6}]),
        Miss(lambda x: op.Reshape(op.Reshape(x, [-1, 3]), [-1, 2]), x="n", sizes=[{"n": 6}], stops=[{"n": 4}]),
        Miss(lambda x: op.Flatten(op.Transpose(x, perm=[0, 2, 1])), x="n,2,3"),
        Miss(lambda x: op.Reshape(op.Flatten(x, axis=2), [0, 0, 1]), x="n,m,k,j"),
    ],
    reshapes.constant_shape: [
        Match(lambda x: reshape(x, op.size(x, 0), 2, 3), x="n,6", leaves="Reshape"),
        Match(lambda x: reshape(x, op.size(x, 0) * op.size(x, 1), 2, 3), x="n,m,6", leaves="Reshape"),
        Match(lambda x: op.Reshape(x, op.vector(op.size(x, 0), -1)), x="n,m,6", leaves="Reshape"),
        Match(lambda x: reshape(x, op.size(x, 0), 2, 3), x="n,m", sizes=[{"m": 6}], stops=[{"m": 12}]),
        Match(lambda x: op.Reshape(x, op.vector(op.Shape(x, end=2), -1)), x="n,m,k,2", leaves="Reshape"),
        Miss(merged, x="n,m,k"),
        Miss(lambda x, y: reshape(x, op.size(y, 0), 3), x="n,3", y="m", sizes=[{"m": 5}], stops=[{"m": 4}]),
        Miss(lambda x, k: reshape(x, k, 3), x="n,3", k=np.array([5]), stops=[{"k": [4]}]),
    ],
    reshapes.range_of_scalars: [
        Match(lambda x: op.Range(1, op.If(True, lambda: op.Shape(x), lambda: op.Size(x)), 2), x="n"),
        Miss(lambda x: op.Range(1, op.Size(x), 2), x="n"),
    ],
    reshapes.constant_expansion: [
        Match(lambda x: op.Expand(x, op.vector(2, op.size(x, 0), 4)), x="n,1", leaves="Expand"),
        Match(lambda x: op.Expand(x, op.vector(op.size(x, 1), 4)), x="n,m,1", leaves="Expand"),
        Miss(lambda x: op.Expand(x, op.vector(4, op.size(x, 0), 1, 1)), x="n,1"),
    ],
    reshapes.slice_of_one: [
        Match(lambda x: (item(x, 1, 2, axis=1), item(x, -1, 9, axis=-1)), x="n,3", leaves="Gather Gather"),
        Match(lambda x: (item(x, 2, 3), item(x, -2, -1)), x="n,3", leaves="Gather Gather", stops=[{"n": 2}]),
        Match(lambda x: item(x, -1, END), x="n,3", leaves="Gather", stops=[{"n": 0}]),
        Miss(lambda x: item(x, -7, 1, axis=1), x="n,3"),
        Miss(lambda x: item(x, -2, END), x="n,3", sizes=[{"n": 1}], stops=[{"n": 2}]),
        Miss(lambda x: op.Squeeze(op.Slice(x, [1], [2], [1]), [2]), x="n,3,1"),
    ],
    reshapes.reduction_keeps_dims: [
        Match(lambda x: op.Squeeze(op.ReduceSum(x, [0, -1]), [2, 0]), x="n,m,3", leaves="ReduceSum"),
        Match(lambda x: op.Unsqueeze(op.ReduceMax(x, [1], keepdims=0), [-2]), x="n,2,3", leaves="ReduceMax"),
        Miss(lambda x: op.Squeeze(op.ReduceSum(x, [0, 2]), [2]), x="n,m,3"),
        Miss(lambda x: op.Unsqueeze(op.ReduceSum(x, [1], keepdims=0), [0]), x="n,m,3"),
        Miss(lambda x: op.Unsqueeze(op.ReduceSum(x, [1]), [1]), x="n,m,3"),
        Miss(lambda x: op.Unsqueeze(op.ReduceSum(x, [1], keepdims=0), [1, -2]), x="n,m,3"),
    ],
    reshapes.join_slices: [
        Match(lambda x: op.Slice(op.Slice(x, [1], [END], [1]), [0], [-1], [0]), x="n,m", leaves="Slice"),
        Match(lambda x: op.Slice(op.Slice(x, [1], [END], [-1], [2]), [0], [-1], [0]), x="n,m", leaves="Slice"),
        Match(lambda x: op.Slice(op.Slice(x, [1], [END], [1], [2]), [0], [9], [0], [2]), x="n,m", leaves="Slice"),
        Miss(lambda x: op.Slice(op.Slice(x, [1], [END], [-1]), [0], [-1], [1]), x="n,m"),
        Miss(lambda x, k: op.Slice(op.Slice(x, k, [END], [1]), [0], [-1], [0]), x="n,m", k=np.array([1])),
    ],
    reshapes.padding_in_a_higher_rank: [
        Match(lambda x: padded_as_a_volume(x, [0, 0, 0, 1, 0, 3, 0, 2]), x="n,2,m", leaves="Pad"),
        Match(lambda x: padded_as_a_volume(x, [0, 0, 0, 1, 0, 0, 0, 2], [-2], mode="edge"), x="n,2,m", leaves="Pad"),
        Miss(lambda x: padded_as_a_volume(x, [0, 0, 1, 1, 0, 0, -1, 2]), x="n,2,m"),
        Miss(lambda x: padded_as_a_volume(x, [0, 0, 0, 1, 0, 0, 0, 2], removed=[1]), x="n,1,m"),
    ],
}

test_rule = rule_tests(CASES)
