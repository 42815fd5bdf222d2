"""Reduces a model whose conversion gives wrong results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from xdsl.ir import Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.dtypes import Array
from p2o.dialects.weights.evaluation import load
from p2o.reduce.shrinking import Ops, Reduction, shrink
from p2o.reduce.weights import NEEDS_REAL_WEIGHTS, inlined, seeded_like, set_weight, weight_of
from p2o.runtime.engines import EngineError
from p2o.support.diagnostics import P2OError
from p2o.support.worker import WorkerError
from p2o.verify.complaints import first_complaint, picked
from p2o.verify.divergence import Divergence
from p2o.verify.probe import Seen, excerpt, with_opset_of
from p2o.verify.subject import Part


def reduce_mismatch(found: Divergence, rng: np.random.Generator | None) -> Reduction:
    """Without `rng`, the real weights and operands are kept."""
    reducer = _Reducer(found)
    part = reducer.shrink()
    operands = {point.value: reducer.known[point][found.run] for point in part.inputs}
    if rng is None:
        return reducer.reduction(part, operands, [reducer.known[point][found.run] for point in part.results])
    makers = (*part.ops, *(value.owner for value in operands))
    tensors = {op.results[0]: weight_of(op) for op in makers if isinstance(op, Operation) and op.results}
    weights = {value: seeded_like(load(tensor), rng) for value, tensor in tensors.items() if tensor}
    activations = {value: seeded_like(array, rng) for value, array in operands.items() if array.dtype.kind == "f"}
    for arrays in (operands | activations | weights, operands | weights):
        if reduction := reducer.try_with(part, arrays):
            return reduction
    if weights:
        raise P2OError(NEEDS_REAL_WEIGHTS)
    return reduce_mismatch(found, None)


class _Reducer:
    def __init__(self, found: Divergence) -> None:
        self._found, self._subject = found, found.probe.subject
        self._results = self._subject.shown(found.op)
        self.known: Seen = {}

    def shrink(self) -> Part:
        op, excused = self._found.op, self._found.probe.excused
        cone = self._subject.flow(op.parent).needed(op.results, cut=lambda value: value.owner in excused)
        ops = shrink(cone[: cone.index(op) + 1], self._fails, self._complete)
        if not self._fails(ops):
            raise P2OError(f"{op.name} differs in the model, but no part of the model does on its own")
        return Part.of(ops, self._results)

    def _complete(self, ops: Ops) -> Ops:
        part = self._subject.isolate(ops[-1], *ops[:-1])
        return part.ops if part else ops

    def _fails(self, ops: Ops) -> bool:
        probe, part, run = self._found.probe, Part.of(ops, self._results), self._found.run
        if not all(map(self._subject.reference.can_show, part.inputs)):
            return False
        if missing := [point for point in (*part.inputs, *part.results) if point not in self.known]:
            self.known |= probe.theirs(missing)
        try:
            return self._differs(probe.alone([part], self.known, [run]), picked(self.known, part.results, [run]))
        except P2OError as error:
            return isinstance(error, EngineError)

    def _differs(self, ours: Seen, theirs: Seen) -> bool:
        return first_complaint(self._results, ours, theirs, self._found.tolerance) is not None

    def try_with(self, part: Part, arrays: Mapping[SSAValue, Array]) -> Reduction | None:
        """None unless the part still fails with these weights and operands."""
        others = [op for op in part.ops if not (op.results and op.results[0] in arrays)]
        try:
            theirs = self._subject.reference.run_alone(others, arrays, [point.value for point in part.results])
        except WorkerError:
            return None
        if theirs is None:
            return None
        reduction = self.reduction(part, arrays, [history[0] for history in theirs])
        try:
            (ours,) = self._found.probe.bench.run_module(reduction.module.clone(), [reduction.inputs or {}])
        except P2OError as error:
            return reduction if isinstance(error, EngineError) else None
        got = {point: [array] for point, array in zip(part.results, ours)}
        return reduction if self._differs(got, dict(zip(part.results, theirs))) else None

    def reduction(self, part: Part, arrays: Mapping[SSAValue, Array], expected: Sequence[Array]) -> Reduction:
        """`arrays` has the operands, and may have other weights."""
        types = {point: self._found.probe.type_for(point.value, [arrays[point.value]]) for point in part.inputs}
        module, names = excerpt([part], types)
        function = functions.entry_function(module)
        for op, copy in zip(part.ops, function.body.block.ops):
            if op.results and op.results[0] in arrays:
                set_weight(copy, arrays[op.results[0]])
        inputs = {name: arrays[point.value] for point, name in names.items()}
        outputs = {port.name: array for port, array in zip(functions.outputs(function), expected)}
        module = inlined(with_opset_of(self._subject.reference.module, module))
        return Reduction(module, f"{self._found.op.name}, {self._found.difference}", inputs, outputs)
