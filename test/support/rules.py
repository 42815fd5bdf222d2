"""Tests a rewrite rule on small ONNX files, against what ONNX Runtime makes of each file as it was written.

A test module maps each rule to its cases, and ends with `test_rule = rule_tests(CASES)`.
"""

import cProfile
import functools
import io
import itertools
import sys
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import onnx
import onnxruntime
import pytest

from p2o.dialects.context import make_context
from p2o.formats.onnx.reader import import_onnx
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.legalize.upgrade import UpgradeOnnx
from p2o.passes.optimize.driver import OptimizeOnnx
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.rewriting.rule_set import RuleSet
from support import op_types
from support.graphs import build_model, op

__all__ = ["Match", "Miss", "op", "rule_tests", "weight"]

_weights = itertools.count()


def weight(*shape, dtype="float32"):
    """Each call in a case gives other values, so that a mix-up of two weights shows."""
    return np.asarray(np.random.default_rng(next(_weights)).standard_normal(shape) / 2, dtype)


class Case:
    """`formula` builds the graph. Each other keyword is an input: an array, or a shape such as "n,3" or "int64:n".

    Named axes take each of `sizes`: by default, distinct sizes, then all 1, then each in turn 0. `leaves` lists the ops
    that must remain. `stops` is a list of feeds or sizes on which the file fails, and must still fail afterwards.
    """

    def __init__(
        self, formula, *, leaves=None, sizes=None, stops=(), opset=21, level=1, tolerance=1e-5, options=None, **inputs
    ):
        self.formula, self.leaves, self.stops, self.tolerance = formula, leaves, stops, tolerance
        self.source_opset = max(opset, 21)
        self.options = {"opset": opset, "optimize": level, **(options or {})}
        self.arrays = {name: spec for name, spec in inputs.items() if not isinstance(spec, str)}
        self.inputs = {name: _port(spec) for name, spec in inputs.items()}
        axes = list(dict.fromkeys(dim for _, shape in self.inputs.values() for dim in shape if isinstance(dim, str)))
        self.usual = {axis: 5 + index for index, axis in enumerate(axes)}
        self.sizes = sizes or [{}, *([dict.fromkeys(axes, 1)] if axes else []), *({axis: 0} for axis in axes)]

    def feed(self, given):
        """`given` holds sizes of axes, and arrays for inputs."""
        random, given, feed = np.random.default_rng(0), self.usual | self.arrays | given, {}
        for name, (dtype, shape) in self.inputs.items():
            numbers = random.standard_normal([given.get(dim, dim) for dim in shape])
            drawn = {"b": numbers > 0, "f": numbers, "i": numbers * 3, "u": abs(numbers) * 3}[dtype.kind]
            feed[name] = np.asarray(given.get(name, drawn), dtype)
        return feed

    def model(self):
        global _weights
        _weights = itertools.count()
        return build_model(self.formula, self.inputs, self.source_opset).SerializeToString()

    def check(self, folder):
        """Converts the file, and compares. Returns the module."""
        module = imported(original := self.model(), folder)
        PaddleToOnnxPipeline.parse(**self.options).apply(make_context(), module)
        converted = _written(module)
        onnx.checker.check_model(converted, full_check=True)
        if self.leaves is not None:
            left = " ".join(name for name in op_types(converted) if name != "Identity")
            assert left == self.leaves, f"it leaves {left}"
        reference, ours = open_session(original), [open_session(converted), open_session(converted, optimize=True)]
        for index, given in enumerate(self.sizes):
            wanted = run_or_stop(reference, self.feed(given))
            assert wanted is not None or index > 0, "the case's own file fails"
            for session in ours if wanted is not None else []:
                self._compare(session.run(None, _fed(session, self.feed(given))), wanted)
        for feed in map(self.feed, self.stops):
            assert run_or_stop(reference, feed) is None, "the case's own file doesn't stop"
            assert run_or_stop(ours[0], feed) is None, "it no longer stops"
        return module

    def _compare(self, got, wanted):
        assert [(a.dtype, a.shape) for a in got] == [(a.dtype, a.shape) for a in wanted]
        for ours, theirs in zip(got, wanted):
            if theirs.dtype.kind == "f":
                np.testing.assert_allclose(ours, theirs, self.tolerance, self.tolerance)
            else:
                np.testing.assert_array_equal(ours, theirs)


class Match(Case):
    """The rule must fire."""


class Miss(Case):
    """A near miss: the rule must be tried, and never fire."""


def _port(spec):
    if not isinstance(spec, str):
        return np.asarray(spec).dtype, np.shape(spec)
    dtype, _, shape = spec.rpartition(":")
    return np.dtype(dtype or "float32"), [int(dim) if dim.isdigit() else dim for dim in shape.split(",") if dim]


def imported(data, folder):
    """The module for an ONNX file's bytes, with its ops in their newest forms."""
    (path := folder / "model.onnx").write_bytes(data)
    module = import_onnx(path).module
    UpgradeOnnx().apply(make_context(), module)
    return module


def _written(module):
    write_onnx(module, stream := io.BytesIO())
    return stream.getvalue()


def open_session(data, optimize=False):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])


def _fed(session, feed):
    return {port.name: feed[port.name] for port in session.get_inputs()}


def run_or_stop(session, feed):
    """None if the model stops."""
    errors = onnxruntime.capi.onnxruntime_pybind11_state
    try:
        return session.run(None, _fed(session, feed))
    except (errors.Fail, errors.InvalidArgument, errors.RuntimeException):
        return None


@dataclass
class _Spy:
    """Stands in for a rule, and counts how often it is tried and how often it fires."""

    rule: object
    counts: Counter = field(default_factory=Counter)

    def __call__(self, onnx, node):
        self.counts["tried"] += 1
        replacement = self.rule(onnx, node)
        if replacement is not None:
            self.counts["fired"] += 1
        return replacement


def rule_sets_of(module):
    return [member for member in vars(module).values() if isinstance(member, RuleSet)]


def _spy_on(rule, monkeypatch):
    spy = _Spy(rule)
    for rule_set in rule_sets_of(sys.modules[rule.__module__]):
        entries = [entry._replace(rule=spy) if entry.rule is rule else entry for entry in rule_set.entries]
        monkeypatch.setattr(rule_set, "entries", entries)
    return spy


def _assert_at_fixed_point(case, folder):
    module, options = imported(case.model(), folder), PaddleToOnnxPipeline.parse(**case.options)
    passes = options.passes()
    last = next(index for index, step in enumerate(passes) if isinstance(step, OptimizeOnnx))
    for step in passes[: last + 1]:
        step.apply(make_context(), module)
    passes[last].apply(make_context(), again := module.clone())
    assert [op.name for op in again.walk()] == [op.name for op in module.walk()], "a second run does more"


def assert_linear(formula, apply, folder):
    """`apply(module)` may take little over four times the steps on a `formula(x, length)` four times as long."""
    counts = []
    for length in (100, 400):
        module = imported(Case(functools.partial(formula, length=length), x="n,4").model(), folder)
        profile = cProfile.Profile()
        profile.runcall(apply, module)
        counts.append(sum(entry.callcount for entry in profile.getstats()))
    assert counts[1] < 4.3 * counts[0]


def rule_tests(cases):
    """The test of a module's cases."""
    params = [
        pytest.param(rule, case, id=f"{rule.__name__}-{type(case).__name__.lower()}-{index}")
        for rule, own in cases.items()
        for index, case in enumerate(own)
    ]

    @pytest.mark.parametrize(("rule", "case"), params)
    def test_rule(rule, case, tmp_path, monkeypatch):
        spy = _spy_on(rule, monkeypatch)
        case.check(tmp_path)
        assert spy.counts["tried"], "the case has no op that the rule is for"
        assert bool(spy.counts["fired"]) == isinstance(case, Match), f"it fired {spy.counts['fired']} times"
        _assert_at_fixed_point(case, tmp_path)

    return test_rule
