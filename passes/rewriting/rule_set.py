"""Named groups of rewrite rules, and the small questions that rules ask."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from p2o.dialects.core.dtypes import FLOAT32, FLOAT64
from p2o.dialects.onnx.schema import VERSIONS
from p2o.passes.builder import Node, Value
from p2o.passes.rewriting.rewriter import Rule, Rules
from p2o.passes.targets import Preference, Target


class RuleSet:
    def __init__(self) -> None:
        self.entries: list[tuple[Iterable[str], Preference | None, Rule]] = []

    def on(self, *names: str, when: Preference | None = None) -> Callable[[Rule], Rule]:
        """Registers a rule for these ops or, given none, for every op. `when` keeps it to targets that prefer that."""

        def register(rule: Rule) -> Rule:
            self.entries.append((names or VERSIONS, when, rule))
            return rule

        return register


def merged(rule_sets: Iterable[RuleSet], target: Target) -> Rules:
    rules: dict[str, list[Rule]] = {}
    for rule_set in rule_sets:
        for names, when, rule in rule_set.entries:
            if when is None or target.prefers(when):
                for name in names:
                    rules.setdefault(name, []).append(rule)
    return rules


def either_order(node: Node) -> Iterator[tuple[Value, Value]]:
    yield node[0], node[1]
    yield node[1], node[0]


def only_use_of(value: Value, *names: str) -> Node | None:
    """The op that makes `value`, if it is one of `names` and nothing else needs the value."""
    return value.producer if value.producer and value.producer.name in names and value.has_one_use else None


def only_reader_of(value: Value, *names: str) -> Node | None:
    """Like `only_use_of`, for a rewrite that changes the op in place: others may still ask for the value's shape."""
    node = value.made_by(*names)
    if node is None or value.has_one_use or value.ssa is None:
        return node
    return node if sum(use.operation.name != "onnx.Shape" for use in value.ssa.uses) == 1 else None


def user_names(value: Value) -> set[str]:
    return {use.operation.name.removeprefix("onnx.") for use in value.ssa.uses} if value.ssa else set()


def follows_convolution(value: Value, depth: int = 3) -> bool:
    node = value.producer
    return bool(
        node and depth and (node.name == "Conv" or any(follows_convolution(v, depth - 1) for v in node.operands))
    )


def is_all(value: Value | None, number: float) -> bool:
    return value is not None and value.const is not None and bool((value.const == number).all())


def may_reassociate(value: Value) -> bool:
    """In narrower types, another order of operations gives visibly other results."""
    return value.dtype is FLOAT32 or value.dtype is FLOAT64
