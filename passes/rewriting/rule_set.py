"""Named groups of rewrite rules, and the small questions that rules ask."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from p2o.dialects.core.dtypes import FLOAT32, FLOAT64
from p2o.dialects.onnx.schema import VERSIONS, schema_at
from p2o.passes.builder import Node, Value
from p2o.passes.rewriting.rewriter import Rule, Rules
from p2o.passes.targets import Preference, Target
from p2o.passes.targets.profile import runnable_types

_MOST_LISTED_USERS = 64


class Goal(NamedTuple):
    """What a model is being optimised for."""

    target: Target
    opset: int
    level: int = 1
    narrowed: bool = False
    """Whether float16 or quantisation follows."""
    avoid_ops: Collection[str] = ()

    def has_op(self, name: str) -> bool:
        """Whether the op would stay as it is, and not be spelt out again or refused."""
        is_defined = name not in self.avoid_ops and schema_at(name, self.opset) is not None
        return is_defined and runnable_types(self.target, name, self.opset) is not None


class Entry(NamedTuple):
    rule: Rule
    names: Iterable[str]
    suits: Callable[[Goal], bool]
    late: bool


class RuleSet:
    def __init__(self) -> None:
        self.entries: list[Entry] = []

    def on(
        self,
        *names: str,
        when: Preference | tuple[Preference, ...] = (),
        level: int = 1,
        from_opset: int = 0,
        writes: Iterable[str] = (),
        unless_narrowed: bool = False,
        late: bool = False,
    ) -> Callable[[Rule], Rule]:
        """Registers a rule for these ops or, given none, for every op.

        `when` keeps it to targets with those preferences, `writes` to those that have these ops, `level` to `-O2`, and
        `unless_narrowed` to models that stay in their own precision. A `late` rule sits out the first walk, so it sees
        layers with their batch norms folded.
        """

        def suits(goal: Goal) -> bool:
            is_preferred = all(map(goal.target.prefers, (when,) if isinstance(when, str) else when))
            is_barred = (unless_narrowed and goal.narrowed) or not all(map(goal.has_op, writes))
            return is_preferred and goal.level >= level and goal.opset >= from_opset and not is_barred

        def register(rule: Rule) -> Rule:
            self.entries.append(Entry(rule, names or VERSIONS, suits, late))
            return rule

        return register


def merged(rule_sets: Iterable[RuleSet], goal: Goal, *, with_late: bool = True) -> Rules:
    """By op, the rules that suit the goal, in the order given."""
    rules: dict[str, list[Rule]] = {}
    for rule_set in rule_sets:
        for entry in rule_set.entries:
            if entry.suits(goal) and (with_late or not entry.late):
                for name in entry.names:
                    rules.setdefault(name, []).append(entry.rule)
    return rules


def either_order(node: Node) -> Iterator[tuple[Value, Value]]:
    yield node[0], node[1]
    yield node[1], node[0]


def only_use_of(value: Value, *names: str) -> Node | None:
    """The op that makes `value`, if it is one of `names` and its one user is in the same block.

    Joining it with a user in a loop would repeat its work, and with one in a branch would hide its failure.
    """
    node = value.producer
    if node is None or node.name not in names or value.ssa is None:
        return None
    user = value.ssa.get_user_of_unique_use()
    return node if user is not None and user.parent is node.op.parent else None


def only_reader_of(value: Value, *names: str) -> Node | None:
    """Like `only_use_of`, for a rewrite that changes the op in place: others may still ask for the value's shape."""
    node = value.made_by(*names)
    if node is None or value.has_one_use or value.ssa is None:
        return node
    readers = (use for use in value.ssa.uses if use.operation.name != "onnx.Shape")
    return node if next(readers, None) and not next(readers, None) else None


def user_names(value: Value) -> set[str]:
    """With "..." for those beyond the first few, so that asking about a value at each of its users stays linear."""
    uses = list(itertools.islice(value.ssa.uses, _MOST_LISTED_USERS + 1)) if value.ssa else []
    names = {use.operation.name.removeprefix("onnx.") for use in uses}
    return names | {"..."} if len(uses) > _MOST_LISTED_USERS else names


def follows_convolution(value: Value, depth: int = 3) -> bool:
    node = value.producer
    return bool(
        node and depth and (node.name == "Conv" or any(follows_convolution(v, depth - 1) for v in node.operands))
    )


def is_all(value: Value | None, number: float) -> bool:
    array = None if value is None else value.const
    # The first item settles it for nearly every weight.
    return array is not None and (not array.size or bool(array.flat[0] == number and (array == number).all()))


def may_reassociate(value: Value) -> bool:
    """In narrower types, another order of operations gives visibly other results."""
    return value.dtype is FLOAT32 or value.dtype is FLOAT64
