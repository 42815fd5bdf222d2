"""Calibration for `--fp16-samples`: the largest magnitude of every float32 tensor, also in loops and branches."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from p2o.calibrate.samples import Samples
from p2o.calibrate.sessions import Progress, Start, return_instead
from p2o.dialects import functions
from p2o.dialects.core.dtypes import FLOAT32
from p2o.dialects.naming import Names
from p2o.passes.builder import Builder, Value
from p2o.passes.precision.fp16 import computed_floats, suits_float16
from p2o.passes.precision.ranges import Ranges

_LARGEST = float(np.finfo(np.float32).max)


class Fp16Calibration(NamedTuple):
    ranges: Ranges
    samples: int

    def lines(self) -> list[str]:
        peaks = self.ranges.peaks.values()
        unsuited = sum(not suits_float16(peak) for peak in peaks)
        return [f"float16: {unsuited} of {len(peaks)} tensors stay float32 for their range on {self.samples} samples"]


def calibrate_fp16(module: ModuleOp, samples: Samples, start: Start, progress: Progress) -> Fp16Calibration:
    """Infinity and NaN count as the largest float32."""
    module = module.clone()
    function = functions.entry_function(module)
    names = Names(function).values
    values, vector = _Meter(function).measure(function.body.block)
    return_instead(function, [vector])
    peaks = np.zeros(len(values))
    with start(module, 0) as session:
        for [found] in session.run(samples, progress):
            peaks = np.maximum(peaks, np.nan_to_num(found, nan=_LARGEST))
    named = {names[value]: float(f"{peak:.3g}") for value, peak in zip(values, peaks)}
    return Fp16Calibration(Ranges(peaks=named), len(samples))


class _Meter:
    def __init__(self, function: FuncOp) -> None:
        self.onnx = Builder(function.body.block)

    def measure(self, block: Block) -> tuple[list[SSAValue], SSAValue]:
        """Adds ops that find the peaks. Returns the values measured, and the vector of their peaks."""
        onnx, values, peaks = self.onnx, computed_floats(block), list[Value]()
        nested = [op for op in block.ops if op.name in ("onnx.If", "onnx.Loop")]
        onnx.block, onnx.before = block, block.last_op
        for value in values:
            magnitudes = onnx.Abs(onnx.bind(Value(FLOAT32, None), value))
            peaks.append(onnx.emit("ReduceMax", magnitudes, keepdims=0, like=[Value(FLOAT32, ())])[0])
        for op in nested:
            inner_values, inner_peaks = self._measure_inside(op)
            values += inner_values
            peaks.append(inner_peaks)
        onnx.block, onnx.before = block, block.last_op
        return values, onnx.ssa(onnx.vector(peaks, FLOAT32))

    def _measure_inside(self, op: Operation) -> tuple[list[SSAValue], Value]:
        """A loop gets one more scan output. Each branch returns zeros in the places of the other's peaks."""
        onnx = self.onnx
        parts = [self.measure(region.block) for region in op.regions]
        values = [value for part, _ in parts for value in part]
        for region, (_, own) in zip(op.regions, parts):
            end = functions.terminator(region.block)
            onnx.block, onnx.before = region.block, end
            pieces = [onnx.values[own] if v is own else onnx.constant([0] * len(part), FLOAT32) for part, v in parts]
            end.operands = [*end.operands, onnx.ssa(onnx.concat(pieces, 0))]
        is_loop = op.name == "onnx.Loop"
        peaks = Value(FLOAT32, (None, len(values)) if is_loop else (len(values),))
        wider = self._with_another_result(op, peaks)
        assert wider.parent is not None
        onnx.block, onnx.before = wider.parent, wider.next_op
        return values, onnx.ReduceMax(peaks, [0], keepdims=0) if is_loop else peaks

    def _with_another_result(self, op: Operation, result: Value) -> Operation:
        assert op.parent is not None
        wider = type(op).create(
            operands=op.operands,
            result_types=[*op.result_types, result.type],
            properties=op.properties,
            attributes=op.attributes,
            location=op.location,
            regions=[op.detach_region(region) for region in list(op.regions)],
        )
        op.parent.insert_op_before(wider, op)
        for old, new in zip(op.results, wider.results):
            old.replace_all_uses_with(new)
        op.parent.erase_op(op)
        self.onnx.bind(result, wider.results[-1])
        return wider
