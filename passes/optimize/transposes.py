"""Cancels transposes, moving them past elementwise ops to where they meet."""

from __future__ import annotations

from p2o.dialects.onnx.inference.shapes import BROADCASTING, UNARY
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.rewriting.rule_set import RuleSet, user_names
from p2o.support.diagnostics import Refusal

RULES = RuleSet()

_ELEMENTWISE = UNARY | BROADCASTING | {"Clip"}
_PASSABLE = _ELEMENTWISE | {"Concat", "Transpose"}
_MOST_OPS_AHEAD = 32


def permutation(node: Node) -> tuple[int, ...]:
    return tuple(node.attrs.get("perm", range(node[0].rank)[::-1]))


@RULES.on("Transpose")
def join_transposes(onnx: Builder, node: Node) -> Value | None:
    """Transpose(Transpose(x)) -> Transpose(x), or x where the axes end up in their own order"""
    perm = permutation(node)
    if inner := node[0].made_by("Transpose"):
        return onnx.transpose(inner[0], [permutation(inner)[axis] for axis in perm])
    return node[0] if list(perm) == sorted(perm) else None


@RULES.on(*sorted(_ELEMENTWISE), "Concat")
def sink_transpose(onnx: Builder, node: Node) -> Value | None:
    """f(Transpose(x), constant) -> Transpose(f(x, constant transposed back)), for Concat or an elementwise `f`

    Only on the way to another Transpose, and only if one of those before `f` has no user that would keep it.
    """
    transposes = [maker for value in node.operands if (maker := value.made_by("Transpose"))]
    if not transposes or not _leads_to_transpose(node.output):
        return None
    (perm, *others) = set(map(permutation, transposes))
    if others or len(perm) != node.output.rank or not any(user_names(t.output) <= _PASSABLE for t in transposes):
        return None
    operands = [None if value is None else _before_transposing(onnx, value, perm) for value in node.inputs]
    attrs = node.attrs | {"axis": perm[node.attrs["axis"]]} if node.name == "Concat" else node.attrs
    return onnx.transpose(onnx.emit(node.name, *operands, **attrs)[0], perm)


def _before_transposing(onnx: Builder, value: Value, perm: tuple[int, ...]) -> Value:
    if value.size == 1 and value.rank < len(perm):
        return value
    if maker := value.made_by("Transpose"):
        return maker[0]
    if value.const is None:
        raise Refusal("has an operand that would need a Transpose of its own")
    full_rank = onnx.reshape(value, [1] * (len(perm) - value.rank) + [*value.shape])
    return onnx.transpose(full_rank, map(perm.index, range(len(perm))))


def _leads_to_transpose(value: Value) -> bool:
    """Whether a transpose that is moved to `value` could go on to meet another."""
    assert value.ssa is not None
    pending = [use.operation for use in value.ssa.uses]
    for op in pending:
        name = op.name.removeprefix("onnx.")
        if name == "Transpose":
            return True
        if name in _PASSABLE and len(pending) < _MOST_OPS_AHEAD:
            pending += [use.operation for use in op.results[0].uses]
    return False
