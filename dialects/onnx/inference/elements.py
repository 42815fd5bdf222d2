"""Follows sizes through the short integer vectors in which shapes are computed."""

from __future__ import annotations

import operator
from collections.abc import Callable

from p2o.dialects.onnx.inference.facts import AnyNode, Elements
from p2o.dialects.onnx.inference.movement import slice_steps
from p2o.dialects.onnx.inference.sizes import Dim, exact_quotient, never_negative, product
from p2o.dialects.weights.evaluation import RELABELINGS, slice_range

Rule = Callable[[AnyNode], Elements | None]


def _shape(node: AnyNode) -> Elements | None:
    dims = node[0].dims
    return dims and dims[node.attrs["start"] : node.attrs.get("end")]


def _concat(node: AnyNode) -> Elements | None:
    parts = [value.elements for value in node.operands]
    return None if None in parts else tuple(item for part in parts for item in part or ())


def _gather(node: AnyNode) -> Elements | None:
    items, indices = node[0].elements, node[1].ints
    if items is None or indices is None or not all(-len(items) <= index < len(items) for index in indices):
        return None
    return tuple(items[index] for index in indices)


def _slice(node: AnyNode) -> Elements | None:
    items = node[0].elements
    match items and slice_steps(node):
        case [(_, int(start), int(end), int(step))] if items:
            return tuple(items[index] for index in slice_range(len(items), start, end, step))
    return None


def _reduce_prod(node: AnyNode) -> Elements | None:
    items = node[0].elements
    known = [item for item in items or () if item is not None]
    return (product(known),) if items and len(known) == len(items) else None


def _elementwise(function: Callable[[Dim, Dim], Dim | None]) -> Rule:
    def rule(node: AnyNode) -> Elements | None:
        a, b = node[0].elements, node[-1].elements
        if a is None or b is None or len(node.inputs) > 2:
            return None
        a, b = (a * len(b), b) if len(a) == 1 else (a, b * len(a)) if len(b) == 1 else (a, b)
        return tuple(None if m is None or n is None else function(m, n) for m, n in zip(a, b))

    return rule


def _is_divisor(dim: Dim) -> bool:
    return dim != 0 and never_negative(dim)


def _truncated(a: Dim, b: Dim) -> Dim | None:
    return a // b if never_negative(a) and _is_divisor(b) else exact_quotient(a, b)


def _mod(node: AnyNode) -> Elements | None:
    truncates = node.attrs["fmod"]
    return _elementwise(lambda a, b: a % b if _is_divisor(b) and (never_negative(a) or not truncates) else None)(node)


ELEMENT_RULES: dict[str, Rule] = {
    **dict.fromkeys([*RELABELINGS, "Cast"], lambda node: node[0].elements),
    "Add": _elementwise(operator.add),
    "Concat": _concat,
    "Dim": lambda node: (node[0].shape[node.attrs["axis"]],),
    "Div": _elementwise(_truncated),
    "Gather": _gather,
    "Max": _elementwise(lambda a, b: a if never_negative(a - b) else b if never_negative(b - a) else None),
    "Min": _elementwise(lambda a, b: b if never_negative(a - b) else a if never_negative(b - a) else None),
    "Mod": _mod,
    "Mul": _elementwise(operator.mul),
    "Neg": _elementwise(lambda a, _: -a),
    "ReduceProd": _reduce_prod,
    "Shape": _shape,
    "Size": lambda node: None if node[0].dims is None else (node[0].size,),
    "Slice": _slice,
    "Sub": _elementwise(operator.sub),
}
