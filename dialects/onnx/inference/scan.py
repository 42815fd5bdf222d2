"""The result types of Scan, which follow from its operands and from what its body yields."""

from __future__ import annotations

from collections.abc import Sequence

from p2o.dialects.core.types import type_info
from p2o.dialects.onnx.inference.facts import AnyNode, Facts
from p2o.dialects.onnx.inference.shapes import position
from p2o.dialects.onnx.inference.sizes import Dim


def scanned_inputs(node: AnyNode) -> list[tuple[Facts, int]]:
    """The operands after the state, each with the axis along which it is cut."""
    count = node.attrs["num_scan_inputs"]
    return list(zip(node.operands[-count:], node.attrs.get("scan_input_axes", (0,) * count)))


def scan_results(node: AnyNode, yielded: Sequence[Facts]) -> list[Facts]:
    """The state keeps its shape. The rest of what is yielded is stacked, with an item for each step."""
    state = node.operands[: -node.attrs["num_scan_inputs"]]
    lengths = [x.shape[position(axis, x.rank)] for x, axis in scanned_inputs(node) if x.dims is not None]
    results, stacked = list(state), yielded[len(state) :]
    for item, axis in zip(stacked, node.attrs.get("scan_output_axes", (0,) * len(stacked))):
        dims: list[Dim | None] | None = None
        if item.dims is not None:
            dims = list(item.dims)
            dims.insert(position(axis, item.rank + 1), lengths[0] if lengths else None)
        results.append(Facts(item.dtype, dims))
    return results


def declared_yields(node: AnyNode) -> list[Facts]:
    end = node.op.regions[0].block.last_op
    assert end is not None
    return [Facts(*info) for info in map(type_info, end.operand_types) if info]
