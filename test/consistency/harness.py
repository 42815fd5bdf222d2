"""Runs one row's samples in Paddle and, converted, in ONNX Runtime."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import onnx
import paddle

from consistency.table import Bfloat16
from p2o.dialects.onnx.schema import DEFAULT_OPSET, MIN_OPSET, schema_at
from p2o.formats.model import import_model
from p2o.passes.legalize.driver import OpsetTooLow
from p2o.support.diagnostics import P2OError
from support import TOLERANCES, assert_same, forget_earlier_programs, op_types, run_onnx, run_paddle, to_onnx


def trace(sample, dynamic, folder):
    """Saves the sample as a program, and returns its feed."""
    feed = {f"x{index}": np.asarray(array) for index, array in enumerate(sample.inputs)}
    forget_earlier_programs()
    paddle.enable_static()
    try:
        with paddle.static.program_guard(program := paddle.static.Program(), paddle.static.Program()):
            tensors = []
            for index, (name, array) in enumerate(zip(feed, sample.inputs)):
                axes = () if not dynamic else range(array.ndim) if sample.dynamic is True else sample.dynamic[index]
                shape = [-1 if axis in axes else size for axis, size in enumerate(array.shape)]
                tensor = paddle.static.data(name, shape, array.dtype.name)
                tensors.append(tensor.astype("bfloat16") if isinstance(array, Bfloat16) else tensor)
            outputs = paddle.utils.flatten(sample.function(*tensors, **sample.keywords))
            for index, output in enumerate(output for output in outputs if output is not None):
                output = output.astype("float32") if output.dtype == paddle.bfloat16 else output
                paddle._pir_ops.fetch(output, f"y{index}", index).persistable = True
        paddle.base.core.serialize_pir_program(program, str(folder / "inference.json"))
    finally:
        paddle.disable_static()
    return feed


def _run_saved(folder, feed):
    """Paddle's predictor can neither take nor return int16, but its executor can."""
    if "0.t_i16" not in (file := folder / "inference.json").read_text():
        return run_paddle(folder, feed)
    paddle.base.core.deserialize_pir_program(str(file), program := paddle.static.Program())
    fetches = [op for op in program.global_block().ops if op.name() == "pd_op.fetch"]
    outputs = [op.operand_source(0) for op in fetches]
    for op in fetches:
        program.global_block().remove_op(op)
    with paddle.base.framework._dygraph_guard(None):
        return paddle.static.Executor(paddle.CPUPlace()).run(program, feed, outputs)


@dataclass
class Outcome:
    counts: Counter = field(default_factory=Counter)
    """Cases by result: match, needs_opset, xfail, dont_care, fixme, failed."""
    failures: list = field(default_factory=list)
    ops: set = field(default_factory=set)
    verdicts: set = field(default_factory=set)
    """(op, opset, result) for each op that a case holds."""


def _variants(row, dtype):
    for number, sample in enumerate(row.samples(dtype)):
        has_axes = sample.dynamic and any(array.ndim for array in sample.inputs)
        for dynamic in (False, True) if has_axes else (False,):
            yield number, sample, dynamic


def _ops_of(module):
    return {op.name.removeprefix("paddle.").removesuffix("_") for op in module.walk()}


def check_row(row, dtype, opsets, folder):
    outcome = Outcome()
    for number, sample, dynamic in _variants(row, dtype):
        case = _Case(row, sample, dtype, dynamic, folder)
        for opset in opsets:
            result, why = case.judge(opset)
            outcome.counts[result] += 1
            outcome.verdicts |= {(op, opset, result) for op in case.ops}
            if result == "failed":
                shapes = "dynamic" if dynamic else "static"
                outcome.failures.append(f"sample {number}, {sample}, {shapes}, opset {opset}: {why}")
        outcome.ops |= case.ops
    return outcome


def lowest_opsets(row, folder):
    """For each of the row's ops, the lowest opsets of the samples that hold it. Nothing is run."""
    found = {op: set() for op in row.ops}
    for _, sample, dynamic in _variants(row, row.dtypes[0]):
        trace(sample, dynamic, folder)
        module, lowest = import_model(folder / "inference.json"), MIN_OPSET
        try:
            to_onnx(module, opset=lowest)
        except OpsetTooLow as error:
            lowest = error.lowest_opset
        except P2OError:  # The row declares it as an exception.
            continue
        for op in found.keys() & _ops_of(module):
            found[op].add(lowest)
    return found


class _Case:
    def __init__(self, row, sample, dtype, dynamic, folder):
        self.row, self.sample, self.dtype, self.dynamic, self.folder = row, sample, dtype, dynamic, folder
        self.module, self.ops, self.matched, self.warned = None, set(), set(), False

    def judge(self, opset):
        covering = (e for e in self.row.exceptions if e.covers(self.sample, self.dtype, opset, self.dynamic))
        kind = next((exemption.kind for exemption in covering), None)
        if kind == "fixme":
            return kind, ""
        try:
            self._check(opset)
        except OpsetTooLow as error:
            if not kind and opset < error.lowest_opset <= DEFAULT_OPSET:
                result, why = self.judge(error.lowest_opset)  # The advice must be good.
                return ("failed", why) if result == "failed" else ("needs_opset", "")
            return kind or "failed", str(error)
        except Exception as error:
            is_admitted = isinstance(error, P2OError) or self.warned
            why = f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"
            return kind if kind == "xfail" or (kind and is_admitted) else "failed", why
        return ("failed", "it passes, so remove its xfail") if kind == "xfail" else ("match", "")

    def _check(self, opset):
        self.warned = False
        if self.module is None:
            self.feed = trace(self.sample, self.dynamic, self.folder)
            reference = self.sample.reference
            self.want = reference(*self.sample.inputs) if reference else _run_saved(self.folder, self.feed)
            self.module = import_model(self.folder / "inference.json")
            self.ops = _ops_of(self.module)
        for optimize in (True, False) if opset == DEFAULT_OPSET else (True,):
            data, warnings = to_onnx(self.module, opset=opset, optimize=optimize)
            model, self.warned = onnx.load_from_string(data), bool(warnings)
            assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", opset)]
            # The same graph over the same versions of its ops need not run again.
            key = model.graph.SerializeToString(), *(schema_at(op, opset) for op in op_types(data))
            if key not in self.matched:
                # ONNX Runtime's own optimiser can break a valid file, and can hide the faults of another.
                for runtime_optimizes in (True, False) if opset == DEFAULT_OPSET else (True,):
                    self._compare(run_onnx(data, self.feed, optimize=runtime_optimizes))
                self.matched.add(key)

    def _compare(self, got):
        if callable(self.sample.compare):
            self.sample.compare(got, self.want)
        elif self.sample.compare == "shape":
            assert [(a.dtype, a.shape) for a in got] == [(a.dtype, a.shape) for a in self.want]
        else:
            tolerance = self.row.tolerances.get(self.dtype)
            if tolerance is None and self.dtype == "bfloat16":
                tolerance = TOLERANCES["bfloat16"]
            assert_same(got, self.want, tolerance)
