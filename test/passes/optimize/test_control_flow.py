import numpy as np

from p2o.passes.optimize import control_flow
from support.rules import Match, Miss, op, rule_tests, weight

BOTH = [{"c": True}, {"c": False}]
ALL_TRUTHS = [{"c": c, "a": [a], "b": [b]} for c in (True, False) for a in (True, False) for b in (True, False)]
TRIPS = [{"trips": 3}, {"trips": 1}, {"trips": 0}]


def choose(c, a, b):
    return op.If(c, lambda: a, lambda: b)


def loop(body, kept=slice(None)):
    """A loop over two tensors, of whose results only some are used."""
    return {"formula": lambda trips, x, y: op.Loop(trips, body, x, y)[kept], "trips": "int64:", "x": "3", "y": "3"}


CASES = {
    control_flow.known_condition: [
        Match(lambda x: op.If(True, lambda: op.Sin(x), lambda: op.Cos(x)), x="n", leaves="Sin"),
        Match(lambda x: op.If(op.Equal(op.Size(x), 2), lambda: op.Sin(x), lambda: x + weight(3)), x="3", leaves="Add"),
        Miss(lambda c, x: op.If(c, lambda: op.Sin(x), lambda: op.Cos(x)), c="bool:", x="n", sizes=BOTH),
    ],
    control_flow.needless_results: [
        Match(
            lambda c, x: op.If(c, lambda: (x, op.Exp(x), op.Sin(x)), lambda: (x, op.Tanh(x), op.Cos(x)))[::2],
            c="bool:",
            x="n",
            sizes=BOTH,
            leaves="If Sin Cos",
        ),
        Miss(lambda c, x: op.If(c, lambda: (x, op.Sin(x)), lambda: (op.Cos(x), x)), c="bool:", x="n", sizes=BOTH),
        Miss(lambda c: op.If(c, lambda: weight(3), lambda: weight(3)), c="bool:", sizes=BOTH),
    ],
    control_flow.choice_between_scalars: [
        Match(choose, c="bool:1", a="", b="", sizes=[{"c": [True]}, {"c": [False]}], leaves="Reshape Where"),
        Match(choose, c="bool:", a="bool:1", b="bool:1", sizes=ALL_TRUTHS, leaves="And Not And Or"),
        Miss(choose, c="bool:", a="2", b="2", sizes=BOTH),
        Miss(lambda c, a, i: op.If(c, lambda: op.Gather(a, i), lambda: op.Gather(a, 0)), c=False, a="2", i=7),
    ],
    control_flow.settled_sizes: [
        Match(**loop(lambda i, a, b: (op.Sin(a), a + b)), sizes=TRIPS),
        Miss(**loop(lambda i, a, b: (op.Concat(a, b, axis=0), op.Concat(b, a, axis=0))), sizes=TRIPS),
    ],
    control_flow.needless_state: [
        Match(**loop(lambda i, a, b: (a * b, b)), sizes=TRIPS, leaves="Loop Mul"),
        Match(**loop(lambda i, a, b: (op.Exp(a), op.Sin(b)), kept=1), sizes=TRIPS, leaves="Loop Sin"),
        Match(**loop(lambda i, a, b: (op.Exp(a), op.Sin(b), op.Cos(b)), kept=2), sizes=TRIPS, leaves="Loop Sin Cos"),
        Match(**loop(lambda i, a, b: (op.Sin(a), b, op.Cos(a)), kept=0), sizes=TRIPS, leaves="Loop Sin"),
        Miss(**loop(lambda i, a, b: (b, a)), sizes=TRIPS),
        Miss(**loop(lambda i, a, b: (op.Sin(a), a + b), kept=1), sizes=TRIPS),
        Miss(**loop(lambda i, a, b: (op.Sin(a), np.ones(3, "float32"))), sizes=TRIPS),
    ],
}

test_rule = rule_tests(CASES)
