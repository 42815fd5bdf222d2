"""Cancels transposes, moving them past elementwise ops to where they meet."""

from __future__ import annotations

from p2o.dialects.onnx.inference.shapes import BROADCASTING, UNARY
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.rewriting.rule_set import RuleSet, user_names

RULES = RuleSet()

_ELEMENTWISE = UNARY | BROADCASTING | {"Clip"}
_PASSABLE = _ELEMENTWISE | {"Concat", "Transpose"}


def permutation(node: Node) -> tuple[int, ...]:
    return tuple(node.attrs.get("perm", range(node[0].rank)[::-1]))


@RULES.on("Transpose")
def join_transposes(onnx: Builder, node: Node) -> Value | None:
    perm = permutation(node)
    if inner := node[0].made_by("Transpose"):
        return onnx.transpose(inner[0], [permutation(inner)[axis] for axis in perm])
    return node[0] if list(perm) == sorted(perm) else None


@RULES.on(*sorted(_ELEMENTWISE), "Concat")
def sink_transpose(onnx: Builder, node: Node) -> Value | None:
    """Never adds a transpose: one of those before the op has no user that would keep it."""
    transposed = [value for value in node.operands if value.producer and value.producer.name == "Transpose"]
    if not transposed or not _leads_to_transpose(node.output):
        return None
    (perm, *others) = {permutation(value.producer) for value in transposed if value.producer}
    if others or len(perm) != node.output.rank or not any(user_names(value) <= _PASSABLE for value in transposed):
        return None
    inverse = [perm.index(axis) for axis in range(len(perm))]
    operands: list[Value | None] = []
    for value in node.inputs:
        if value is None or (value.size == 1 and value.rank < len(perm)):
            operands.append(value)
        elif maker := value.made_by("Transpose"):
            operands.append(maker[0])
        elif value.const is not None:
            operands.append(
                onnx.transpose(onnx.reshape(value, [1] * (len(perm) - value.rank) + [*value.shape]), inverse)
            )
        else:
            return None
    attrs = node.attrs | {"axis": perm[node.attrs["axis"]]} if node.name == "Concat" else node.attrs
    return onnx.transpose(onnx.emit(node.name, *operands, **attrs)[0], perm)


def _leads_to_transpose(value: Value) -> bool:
    """Whether a transpose that is moved to `value` could go on to meet another."""
    assert value.ssa is not None
    pending = [use.operation for use in value.ssa.uses]
    for op in pending:
        name = op.name.removeprefix("onnx.")
        if name == "Transpose":
            return True
        if name in _PASSABLE and len(pending) < 32:
            pending += [use.operation for use in op.results[0].uses]
    return False
