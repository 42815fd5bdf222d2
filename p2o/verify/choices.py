"""Ops at which two correct implementations may part ways: ties, thresholds and random numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from p2o.comparison import Tolerance, compare
from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.dtypes import Array
from p2o.dialects.core.locations import origin
from p2o.dialects.core.types import type_info
from p2o.passes.analysis.dataflow import free_values, is_constant, kind_of, shown_results
from p2o.support.diagnostics import P2OError
from p2o.verify.probe import Probe, Values

_RANDOM = {
    *("bernoulli", "binomial", "dirichlet", "empty", "empty_like", "exponential", "gaussian", "gaussian_inplace"),
    *("gumbel_softmax", "multinomial", "poisson", "randint", "random", "randperm", "shuffle_batch", "standard_gamma"),
    *("top_p_sampling", "truncated_gaussian_random", "uniform", "uniform_inplace", "uniform_random_batch_size_like"),
}
_RANDOM_IN_TRAINING = {"dropout", "fused_dropout_add", "rrelu"}
_SUPPRESSIONS = {"multiclass_nms3", "matrix_nms"}
_STEPS = {
    *("ceil", "floor", "floor_divide", "heaviside", "remainder", "rint", "round", "sign", "trunc"),
    *("generate_proposals", "hardshrink", "thresholded_relu", "yolo_box"),
}
_BLIND_TO_VALUES = {"full_like", "full_with_tensor", "is_empty", "numel", "scale", "shape", "shape64"}
_MOST_ROWS_TO_PAIR = 5000


class Tie(NamedTuple):
    op: str
    layer: str | None
    kind: str
    """`tie`, `near-tie` or `random`."""

    def __str__(self) -> str:
        return f"{self.op}{f' at {self.layer}' if self.layer else ''}: {_EXPLANATIONS[self.kind]}"


_EXPLANATIONS = {
    "tie": "some values are equal, and Paddle leaves their order open",
    "near-tie": "a near-tie, where rounding in the operands decides; on Paddle's operands it gives Paddle's result",
    "random": "it is random, so Paddle is a reference only for its shape and dtype",
}


def _is_random(op: Operation) -> bool:
    return any(
        kind_of(inner) in _RANDOM or (kind_of(inner) in _RANDOM_IN_TRAINING and not _attribute(inner, "is_test"))
        for inner in op.walk()
    )


def _attribute(op: Operation, name: str) -> object:
    return to_python(op.properties[name]) if name in op.properties else None


def _is_float(value: SSAValue) -> bool:
    return bool((info := type_info(value.type)) and info.dtype.is_float)


def makes_a_choice(op: Operation) -> bool:
    """Whether its results can jump when its operands hardly move."""
    kind, results = kind_of(op), shown_results(op)
    if not results or _is_random(op) or kind in ("argsort", "topk"):
        return bool(results)
    if op.regions or kind in _BLIND_TO_VALUES or not any(_is_float(v) and not is_constant(v) for v in op.operands):
        return False
    return kind in _STEPS or kind in _SUPPRESSIONS or not all(map(_is_float, results))


def follow_choices(probe: Probe, goals: Sequence[SSAValue]) -> tuple[Probe, list[Tie]]:
    """A probe in which Paddle goes on with the converted model's choices, up to the first that is a fault."""
    groups = {op: probe.flow.group(op) for op in probe.flow.needed(goals) if makes_a_choice(op)}
    results = [result for op in groups for result in shown_results(op)]
    if not results:
        return probe, []
    values = list(dict.fromkeys([*results, *(value for ops in groups.values() for value in free_values(ops))]))
    try:
        ours = probe.in_onnx(values)
        _, theirs = replace(probe, given={result: ours[result] for result in results}).in_paddle(values)
    except P2OError:  # A fault can be bad enough to stop either side.
        return probe, []
    given: Values = {}
    ties = []
    for op, ops in groups.items():
        chosen = {result: ours[result] for result in shown_results(op)}
        if _is_random(op) or not _agree(chosen, theirs, probe.bench.tolerance):
            kind = _excuse(replace(probe, given=given), ops, ours, theirs)
            if kind is None:
                break
            ties.append(Tie(op.name, origin(op).layer, kind))
        given |= chosen
    return (replace(probe, given=given), ties) if ties else (probe, [])


def _agree(ours: Values, theirs: Values, tolerance: Tolerance) -> bool:
    return all(compare(array, theirs[value], tolerance).passed for value, array in ours.items())


def _excuse(probe: Probe, ops: Sequence[Operation], ours: Values, theirs: Values) -> str | None:
    """Why the last of `ops` may differ from Paddle's. None if that is a fault."""
    op, tolerance = ops[-1], probe.bench.tolerance
    results = shown_results(op)
    if not _agree({v: ours[v] for v in free_values(ops) if v not in probe.given}, theirs, tolerance):
        return None
    if _is_random(op):
        same_types = all((ours[r].dtype, ours[r].shape) == (theirs[r].dtype, theirs[r].shape) for r in results)
        return "random" if same_types else None
    alone = probe.alone(ops, results, theirs)
    if isinstance(alone, P2OError):
        return None
    if _agree(alone, theirs, tolerance):
        operands = {value: ours[value] for value in free_values(ops)}
        if _is_its_own_result(probe, ops, operands, {result: ours[result] for result in results}):
            return "near-tie"
    elif _differ_in_ties(op, alone, {**theirs, **probe.given}, tolerance):
        return "tie"
    return None


def _is_its_own_result(probe: Probe, ops: Sequence[Operation], operands: Values, results: Values) -> bool:
    """Whether the op alone repeats what it did in the model. If not, it was changed along with its neighbours."""
    again = replace(probe, given={}).alone(ops, list(results), operands)
    return not isinstance(again, P2OError) and _agree(again, results, probe.bench.tolerance)


def _differ_in_ties(op: Operation, ours: Values, theirs: Values, tolerance: Tolerance) -> bool:
    """Whether the op, on the same operands, only puts equal values in another order."""
    if any(array.dtype != theirs[value].dtype or array.shape != theirs[value].shape for value, array in ours.items()):
        return False
    first, kind = op.results[0], kind_of(op)
    if kind in _SUPPRESSIONS:
        return _same_detections(ours[first], theirs[first], tolerance)
    if kind not in ("argsort", "topk", "kthvalue") or _attribute(op, "stable"):
        return False
    source, indices, axis = theirs.get(op.operands[0]), ours.get(op.results[1]), _attribute(op, "axis")
    if source is None or indices is None or not isinstance(axis, int):
        return False
    if indices.ndim < source.ndim:
        indices = np.expand_dims(indices, axis)
    if ((indices < 0) | (indices >= source.shape[axis])).any() or not np.diff(np.sort(indices, axis), axis=axis).all():
        return False
    picked = np.take_along_axis(source, indices, axis).reshape(theirs[first].shape)
    return all(np.array_equal(values, theirs[first], equal_nan=True) for values in (picked, ours[first]))


def _same_detections(ours: Array, theirs: Array, tolerance: Tolerance) -> bool:
    """Rows are a class, a score and a box. Those that tie may swap, and those that tie for last may be others."""
    if not 1 < len(theirs) <= _MOST_ROWS_TO_PAIR or np.array_equal(ours, theirs):
        return False
    scores = theirs[:, 1]
    is_cut_in_a_tie = np.count_nonzero(scores == scores.min()) > 1
    settled = theirs[scores > scores.min()] if is_cut_in_a_tie else theirs
    all_found = all(np.isclose(ours, row, tolerance.rtol, tolerance.atol).all(axis=1).any() for row in settled)
    return all_found and compare(ours[:, 1], scores, tolerance).passed
