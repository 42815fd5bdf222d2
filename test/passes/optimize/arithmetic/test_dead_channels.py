from functools import partial

import numpy as np

from p2o.passes.optimize.arithmetic import dead_channels
from support.rules import Match, Miss, op, rule_tests, weight

Narrowed, Kept = partial(Match, level=2, x="n,3,h,w"), partial(Miss, level=2, x="n,3,h,w")


def faint(array, factor, axis=0):
    """Every other channel is scaled."""
    factors = np.float32([1, factor] * 16).reshape(-1, *[1] * (array.ndim - 1 - axis))
    return array * factors


def pair(x, rows=1.0, columns=1.0, bias=1.0, activation=op.Relu):
    hidden = activation(
        op.Conv(x, faint(weight(32, 3, 3, 3), rows), faint(weight(32), bias), strides=[2, 1], pads=[1] * 4)
    )
    return op.Conv(hidden, faint(weight(4, 32, 1, 1), columns, axis=1))


def block(x, filters):
    """A depthwise layer with zero padding turns a constant channel into one that differs at the border."""
    y = op.HardSwish(op.Conv(x, faint(weight(32, 3, 1, 1), 1e-12), weight(32)))
    y = op.BatchNormalization(y, weight(32), weight(32), weight(32), weight(32) ** 2 + 1)
    y = op.Conv(y, faint(weight(32, 1, 3, 3), filters), weight(32), group=32, pads=[1] * 4)
    return op.Conv(op.HardSwish(y), weight(4, 32, 1, 1), weight(4))


def with_a_faint_result(x):
    """The last result reads only the faint channels, and is then magnified."""
    columns = weight(4, 32, 1, 1)
    columns[3, ::2] = 0
    y = op.Conv(op.Relu(op.Conv(x, faint(weight(32, 3, 1, 1), 1e-9))), columns)
    return op.Abs(y) * np.float32([1, 1, 1, 1e9]).reshape(4, 1, 1)


CASES = {
    dead_channels.remove_dead_channels: [
        Narrowed(lambda x: pair(x, rows=1e-12)),
        Narrowed(lambda x: pair(x, columns=1e-12)),
        Narrowed(lambda x: pair(x, rows=1e-5, columns=1e-5), x=weight(1, 3, 5, 5) * 1000, tolerance=1e-3),
        Narrowed(lambda x: block(x, filters=1e-12)),
        Kept(lambda x: block(x, filters=1)),
        Kept(lambda x: pair(x, rows=1e-4)),
        Kept(lambda x: pair(x, rows=1e-9, columns=1e9, bias=1e-9)),
        Kept(lambda x: pair(x, rows=1e-12, activation=op.Sign)),
        Kept(with_a_faint_result),
    ],
}
test_rule = rule_tests(CASES)
