"""Finds the convolutions that a runtime computes by Winograd's method, where their rounding errors would add up.

MNN's are off by about 2e-4 of their range each. A few in a row stay within what p2o promises, and are much faster.
"""

from __future__ import annotations

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from p2o.dialects.functions import terminator
from p2o.dialects.onnx import StandardOp

MOST_IN_A_ROW = 8


def suits_winograd(op: Operation) -> bool:
    if not isinstance(op, StandardOp) or op.name != "onnx.Conv":
        return False
    attrs = op.attrs()
    kernel, steps = attrs.get("kernel_shape", ()), [*attrs.get("strides", ()), *attrs.get("dilations", ())]
    return len(kernel) == 2 and kernel[0] == kernel[1] > 1 and max(attrs["group"], *steps, 1) == 1


def has_long_chain(function: FuncOp) -> bool:
    depths: dict[SSAValue, int] = {}
    for op in function.walk(region_first=True):
        sources = [*op.operands, *(y for region in op.regions for y in terminator(region.block).operands)]
        depth = max((depths.get(source, 0) for source in sources), default=0) + suits_winograd(op)
        if depth > MOST_IN_A_ROW:
            return True
        depths.update(dict.fromkeys(op.results, depth))
    return False
