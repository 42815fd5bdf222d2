from functools import partial

import numpy as np

from p2o.passes.optimize.arithmetic import scan_outputs
from support.rules import Match, Miss, op, rule_tests


def decode(buffer, x, trips, start=0, step=1, reads=False, goes_on=None, **attrs):
    """Writes a new state into a row of the buffer on each trip."""

    def body(index, counter, state, rows):
        state = op.Sin(state + op.ReduceSum(rows, [1]) if reads else state + 1.0)
        place = op.Expand(counter, op.Shape(x))
        return counter + step, state, op.ScatterElements(rows, place, state, axis=1, **attrs)

    return op.Loop(trips, body, start, x, buffer, goes_on=goes_on)[1:]


def while_counting(buffer, x, trips):
    return decode(buffer, x, None, goes_on=lambda counter, *_: op.Less(counter, trips))


def until_the_data_says(buffer, x):
    """Only a write past the buffer's end would stop it, if the state stayed small."""
    return decode(buffer, x, None, goes_on=lambda _, state, rows: op.Less(op.ReduceSum(state, keepdims=0), -99.0))


def by_trip_number(buffer, x, trips):
    def body(index, first, second):
        row, place = x * op.cast(index, "float32"), op.Expand(index, op.Shape(x))
        return op.ScatterElements(first, place, row, axis=-1), op.ScatterElements(second, place, op.Cos(row), axis=-1)

    return op.Loop(trips, body, buffer, op.Neg(buffer))


INPUTS = {"buffer": "n,6,2", "x": "n,1,2", "trips": np.int64(2)}
TRIPS = [{}, {"trips": 0}, {"trips": 6}, {"n": 1}, {"n": 0}]

CASES = {
    scan_outputs.buffer_as_scan_output: [
        Match(decode, **INPUTS, sizes=TRIPS, stops=[{"trips": 7}]),
        Match(by_trip_number, buffer="n,6", x="n,1", trips=np.int64(4), sizes=TRIPS),
        Match(while_counting, **INPUTS),
        Miss(until_the_data_says, buffer="n,6,2", x="n,1,2"),
        Miss(partial(decode, reads=True), **INPUTS),
        Miss(partial(decode, start=1), **INPUTS),
        Miss(partial(decode, step=2), **INPUTS),
        Miss(partial(decode, reduction="add"), **INPUTS),
        Miss(decode, **INPUTS | {"x": "n,1,1"}),
    ],
}
test_rule = rule_tests(CASES)
