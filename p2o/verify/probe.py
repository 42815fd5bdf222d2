"""Runs one model on one set of inputs, in whole or in part, as the original and after conversion."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.dtypes import BY_NUMPY, Array
from p2o.dialects.core.types import make_type
from p2o.dialects.functions import Port
from p2o.passes.analysis.dataflow import arguments_of, cut_out, reads
from p2o.runtime.inputs import Feed
from p2o.runtime.reference import History, Point
from p2o.runtime.signatures import spec_of
from p2o.verify.bench import Bench
from p2o.verify.subject import Part, Subject
from p2o.verify.watching import WatchedModule, outermost

Seen = dict[Point, History]


@dataclass(frozen=True)
class Probe:
    """`theirs` is what the original computes, and `ours` what its conversion does."""

    subject: Subject
    feed: Feed
    bench: Bench
    given: Mapping[SSAValue, History] = field(default_factory=dict)
    """Choices that the converted model made, which the original goes on with in place of its own."""
    excused: frozenset[Operation] = frozenset()
    """The ops that are known to be right, though they may choose otherwise than the original."""

    def their_outputs(self, *, resume: bool = False) -> list[Array]:
        """A file's outputs may be values inside the original."""
        subject = self.subject
        finals = functions.returned(subject.function)
        inner = [Point.of(v) for v in subject.outputs if v not in finals and isinstance(v, OpResult)]
        run = subject.reference.run(self.feed, inner, self.given, resume=resume)
        known = {value: self.feed[port.name] for value, (port, _) in arguments_of(subject.function).items()}
        known |= {point.value: self.given.get(point.value, run.seen[point])[0] for point in inner}
        known |= dict(zip(finals, run.outputs))
        return [known[value] for value in subject.outputs]

    def our_outputs(self) -> list[Array]:
        subject = self.subject
        outputs = [(Port(f"p2o_value_{index}"), value) for index, value in enumerate(subject.outputs)]
        return self._run(cut_out(subject.ops, arguments_of(subject.function), outputs), [self.feed])[0]

    def theirs(self, points: Sequence[Point]) -> Seen:
        return self.subject.reference.run(self.feed, list(dict.fromkeys(points)), self.given).seen

    def ours(self, points: Sequence[Point]) -> Seen:
        """From a conversion of all that they depend on."""
        subject = self.subject
        last = max(subject.order[outermost(point.op)] for point in points)
        # A random op's seed depends on how many come before it, so those stay.
        draws = [op for op in subject.random_ops if subject.order[outermost(op)] <= last]
        points = list(dict.fromkeys([*points, *(point for op in draws for point in subject.shown(op))]))
        holders = {outermost(point.op) for point in points}
        needed = subject.flow().needed(value for op in holders for value in (*reads(op), *op.results))
        watched = WatchedModule(subject.function, sorted({*needed, *holders}, key=subject.order.__getitem__), points)
        return watched.read(self._run(watched.module, [self.feed])[0])

    def alone(self, parts: Sequence[Part], operands: Seen, runs: Sequence[int]) -> Seen:
        """The results of each part, converted apart from the model, on the operands that it had in these runs."""
        inputs = [point for part in parts for point in part.inputs]
        arrays = {point: [operands[point][run] for run in runs] for point in inputs}
        types = {point: self.type_for(point.value, arrays[point]) for point in inputs}
        module, names = excerpt(parts, types)
        feeds = [{names[point]: arrays[point][index] for point in inputs} for index in range(len(runs))]
        results = [point for part in parts for point in part.results]
        return dict(zip(results, map(list, zip(*self._run(module, feeds)))))

    def type_for(self, value: SSAValue, arrays: History) -> Attribute:
        """The declared type, unless that is false or the engine needs more."""
        spec, first = spec_of("", value.type), arrays[0]
        if self.bench.engine.needs_fixed_shapes:
            return make_type(BY_NUMPY[first.dtype], first.shape)
        if spec.dtype == first.dtype and all(spec.admits(array.shape) for array in arrays):
            return value.type
        return make_type(BY_NUMPY[first.dtype], (None,) * first.ndim)

    def _run(self, module: ModuleOp, feeds: Sequence[Feed]) -> list[list[Array]]:
        return self.bench.run_module(with_opset_of(self.subject.reference.module, module), feeds)


def with_opset_of(source: ModuleOp, module: ModuleOp) -> ModuleOp:
    """Ops that are copied from an ONNX file keep the meaning that they have there."""
    kept = source.attributes.keys() & {functions.OPSET, functions.VERBATIM}
    module.attributes.update({name: source.attributes[name] for name in kept})
    return module


def excerpt(parts: Sequence[Part], types: Mapping[Point, Attribute] = {}) -> tuple[ModuleOp, dict[Point, str]]:
    """A module in which the parts stand side by side, and the name of each input."""
    names = {point: f"input_{n}" for n, point in enumerate(dict.fromkeys(p for part in parts for p in part.inputs))}
    module = cut_out([], {}, [])
    function = functions.entry_function(module)
    body = function.body.block
    arguments = {point: body.insert_arg(types.get(point, point.value.type), len(body.args)) for point in names}
    outputs: list[SSAValue] = []
    for part in parts:
        copies: dict[SSAValue, SSAValue] = {point.value: arguments[point] for point in part.inputs}
        for op in part.ops:
            body.insert_op_before(copy := op.clone(copies), functions.terminator(body))
            for inner, inner_copy in zip(op.walk(), copy.walk()):
                inner_copy.location = inner.location
        outputs += [copies[point.value] for point in part.results]
    functions.terminator(body).operands = outputs
    functions.set_ports(function, list(map(Port, names.values())), [Port(f"output_{n}") for n in range(len(outputs))])
    functions.update_type(function)
    return module, names
