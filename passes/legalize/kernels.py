"""The nodes on which a kernel's known fault shows."""

from __future__ import annotations

from collections.abc import Callable

from p2o.dialects.core.dtypes import INT64
from p2o.passes.builder import Node
from p2o.passes.legalize.magnitudes import is_small
from p2o.passes.targets import Target
from p2o.passes.targets.runtimes import COMPARING


def _reduces(node: Node) -> bool:
    return bool(node.attrs.get("reduction", "none") != "none")


def _may_be_large(node: Node) -> bool:
    return node[0].dtype is not INT64 or not all(is_small(operand, limit=2**31 - 1) for operand in node.operands)


_SHOWS_ON: dict[str, Callable[[Node], bool]] = {
    **dict.fromkeys(COMPARING, _may_be_large),
    "ReduceProd": lambda node: None in (node[0].elements or [None]),
    "ReduceSum": lambda node: not is_small(node[0]),
    "ScatterElements": _reduces,
    "ScatterND": _reduces,
}
"""The fault of any other op shows on every node."""


def may_be_faulty(target: Target, name: str, node: Node) -> bool:
    return node.output.dtype.name in target.faulty_types.get(name, ())


def faulty_types(target: Target, name: str, node: Node) -> frozenset[str]:
    if may_be_faulty(target, name, node) and (name not in _SHOWS_ON or _SHOWS_ON[name](node)):
        return target.faulty_types[name]
    return frozenset()
