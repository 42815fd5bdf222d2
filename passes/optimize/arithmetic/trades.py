"""Keeps count of what `-O2` gives up for speed, in a module attribute, so that the summary can say it."""

from __future__ import annotations

from typing import Literal

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp

from p2o.dialects.core.attributes import ints_attr, to_python
from p2o.passes.builder import Node

TRADES = "p2o.trades"
"""For each kind of rewrite, how often it was made and how many bytes of weights it added."""

Kind = Literal["winograd", "gate", "dead_channels", "grid_sample"]

_COSTS: dict[Kind, str] = {
    "winograd": "Winograd's method in {count} of the convolutions: {mebibytes:.1f} MiB more weights, more nodes, "
    "errors of about 1e-5 a layer, and an infinity or NaN spreads to the rows nearby",
    "gate": "a gate folded into {count} of the convolutions: their weights are computed at run time, for each image",
    "dead_channels": "{count} dead channels removed: each moved a result by under 1e-4 of the strongest channel's "
    "gain, for inputs of its layer within 1,000 of zero",
    "grid_sample": "GridSample spelt out in {count} of the layers: more nodes, and slower on a GPU",
}


def _ledger(module: ModuleOp) -> dict[str, tuple[int, int]]:
    attribute = module.attributes.get(TRADES)
    entries = attribute.data.items() if isinstance(attribute, DictionaryAttr) else ()
    return {kind: to_python(figures) for kind, figures in entries}


def record(node: Node, kind: Kind, count: int = 1, added_bytes: int = 0) -> None:
    """Call it once the rewrite of `node` is certain."""
    module = node.op.get_toplevel_object()
    assert isinstance(module, ModuleOp)
    ledger = _ledger(module)
    count_before, bytes_before = ledger.get(kind, (0, 0))
    ledger[kind] = count_before + count, bytes_before + added_bytes
    module.attributes[TRADES] = DictionaryAttr({name: ints_attr(figures) for name, figures in ledger.items()})


def describe(module: ModuleOp) -> list[str]:
    """A line for each kind of rewrite that was made."""
    ledger = _ledger(module)
    made = [(cost, *ledger[kind]) for kind, cost in _COSTS.items() if kind in ledger]
    return [cost.format(count=count, mebibytes=added_bytes / 2**20) for cost, count, added_bytes in made]
