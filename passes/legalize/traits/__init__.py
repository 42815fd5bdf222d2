"""Describes how an op is used, in the words that the targets' tables of faults are written in.

A Softmax might have the traits `float32`, `rank=3`, `axis=inner` and `dynamic`. A fault is a set of traits: the op
fails on that runtime wherever it has them all.
"""

from __future__ import annotations

from p2o.passes.builder import Node
from p2o.passes.legalize.traits import by_op, control_flow, neighbours  # noqa: F401  # They register their traits.
from p2o.passes.legalize.traits.general import BY_OP, computed, general_traits


def traits_of(node: Node) -> set[str]:
    traits = general_traits(node)
    if all(value.dims is not None for value in computed(node)):
        traits.update(trait for describe in BY_OP.get(node.name, ()) for trait in describe(node))
    return traits
