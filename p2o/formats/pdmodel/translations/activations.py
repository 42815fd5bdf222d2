"""Activations whose constants or formulas have changed."""

from __future__ import annotations

from xdsl.ir import SSAValue

from p2o.formats.pdmodel.source import Results, Source, translates
from p2o.support.diagnostics import Refusal

_CONSTANTS = {
    "relu6": {"threshold": 6.0},
    "hard_swish": {"threshold": 6.0, "scale": 6.0, "offset": 3.0},
    "swish": {"beta": 1.0},
}
_FIRST_WITH_FIXED_CONSTANTS = (2, 6)
"""From this release on, the kernels use the values above whatever the attributes say."""


def _own_constants(op: Source) -> list[float] | None:
    given = {name: op.attr(name, usual) for name, usual in _CONSTANTS[op.type].items()}
    if given == _CONSTANTS[op.type] or op.release >= _FIRST_WITH_FIXED_CONSTANTS:
        return None
    op.changed_since = "its constants are now ignored"
    return list(given.values())


@translates("relu6")
def relu6(op: Source) -> SSAValue | Results:
    constants = _own_constants(op)
    return op.emit("clip", op.input("X"), 0.0, *constants) if constants else op.by_table()


@translates("hard_swish")
def hard_swish(op: Source) -> SSAValue | Results:
    """x * clip(x + offset, 0, threshold) / scale"""
    if not (constants := _own_constants(op)):
        return op.by_table()
    x, (threshold, scale, offset) = op.input("X"), constants
    gate = op.emit("clip", op.emit("scale", x, 1.0, bias=offset), 0.0, threshold)
    return op.emit("scale", op.emit("multiply", x, gate), 1 / scale)


@translates("swish")
def swish(op: Source) -> SSAValue | Results:
    """x * sigmoid(beta * x)"""
    if not (constants := _own_constants(op)):
        return op.by_table()
    x = op.input("X")
    return op.emit("multiply", x, op.emit("sigmoid", op.emit("scale", x, *constants)))


@translates("leaky_relu")
def leaky_relu(op: Source) -> SSAValue | Results:
    """Paddle 1 computes max(x, alpha * x), which is another function if alpha is over 1."""
    x, alpha = op.input("X"), op.attr("alpha", 0.02)
    if alpha <= 1 or op.release >= (2, 0):
        return op.by_table()
    op.changed_since = "a slope over 1"
    return op.emit("maximum", x, op.emit("scale", x, alpha))


@translates("hard_shrink")
def hard_shrink(op: Source) -> Results:
    if op.attr("threshold", 0.5) < 0 and op.release < (2, 0):
        raise Refusal("has a negative threshold, with which Paddle 1 doubles small values; use one of 0 or more")
    return op.by_table()


@translates("soft_relu")
def soft_relu(op: Source) -> SSAValue:
    """log(1 + exp(clip(x, -threshold, threshold)))"""
    threshold = op.attr("threshold", 40.0)
    return op.emit("softplus", op.emit("clip", op.input("X"), -threshold, threshold))
