"""The op at which a converted model departs from the original, and what is at fault there."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cached_property

from xdsl.ir import Operation

from p2o.comparison import Tolerance
from p2o.dialects.core.locations import origin
from p2o.formats.mlir.writer import to_text
from p2o.passes.analysis.dataflow import kind_of
from p2o.runtime.engines import Engine
from p2o.runtime.op_kinds import is_random
from p2o.support.diagnostics import P2OError
from p2o.verify.alone import Trial
from p2o.verify.bench import Bench
from p2o.verify.complaints import first_complaint
from p2o.verify.probe import Probe, excerpt
from p2o.verify.subject import Part, place_of
from p2o.verify.watching import outermost

_LONGEST_IR = 1000
_PRODUCTS = re.compile("conv|matmul|linear$|mm$|einsum|rnn|embedding|attention", re.IGNORECASE)
"""The ops at which float16 starts."""
_LAYERS_TO_KEEP = (1, 2, 4, 8, 16, 32)


@dataclass(frozen=True)
class Divergence:
    probe: Probe
    op: Operation
    run: int
    """Which run of the op, counting from 0."""
    difference: str
    tolerance: Tolerance
    alone: Trial
    """How it fares when it is converted alone, and given the original's operands."""

    @property
    def fails_alone(self) -> bool:
        return self.alone is Trial.FAILS

    @property
    def is_certain(self) -> bool:
        """Whether the op is wrong at the usual tolerance, whatever comes before it."""
        return self.fails_alone and self.tolerance == self.probe.bench.tolerance and not self.op.regions

    @property
    def layer(self) -> str | None:
        return origin(self.op).layer

    @property
    def inside(self) -> str | None:
        """The outermost loop or branch that holds the op."""
        return None if (holder := outermost(self.op)) is self.op else holder.name

    @property
    def ir(self) -> str:
        """The op, without its regions."""
        module, _ = excerpt([Part.of([self.op])])
        text = next(line.strip() for line in to_text(module).splitlines() if f'"{self.op.name}"' in line)
        return text if len(text) <= _LONGEST_IR else f"{text[:_LONGEST_IR]}..."

    @cached_property
    def cause(self) -> str:
        name = self.probe.subject.reference.name
        if self.alone is Trial.DISPUTED:
            return (
                f"Alone, {name} gives what the converted op does, so it disagrees with itself, and no op is to blame."
            )
        if is_random(self.op):
            return "Its operands are right, so the fault is in this op."
        if self.probe.bench.pipeline.fp16 and (advice := self._float16_advice()):
            return advice
        for bench, cause in _alternatives(self.probe.bench):
            if self._is_right_on(bench):
                return cause
        if self.alone is Trial.IMPOSSIBLE:
            return "Its operands are right, but it can't be tried apart from the model."
        if self.fails_alone and self.op.regions:
            return "No op inside it differs, so the fault is in how it passes values on."
        if self.fails_alone and self.tolerance != self.probe.bench.tolerance:
            return "Converted alone it is only slightly off, by rounding or a small fault, and later ops magnify that."
        if self.fails_alone:
            return f"It also differs when converted alone and given {name}'s operands, so the fault is in this op."
        return f"It is right when converted alone and given {name}'s operands, so it magnifies rounding in earlier ops."

    def _float16_advice(self) -> str | None:
        """Tries more and more of the layers before the op in float32, so the advice is known to work."""
        bench, subject = self.probe.bench, self.probe.subject
        if not self._is_right_on(bench.with_options(fp16=False, fp16_keep=())):
            return None
        cone = (inner for op in subject.flow().needed(outermost(self.op).results) for inner in op.walk())
        products = [op for op in cone if _PRODUCTS.search(op.name)]
        layers = list(dict.fromkeys(origin(op).layer or kind_of(op).removeprefix("onnx.") for op in products[::-1]))
        for count in (count for count in _LAYERS_TO_KEEP if count < 2 * len(layers)):
            keep = tuple(dict.fromkeys((*bench.pipeline.fp16_keep, *layers[:count])))
            if self._is_right_on(bench.with_options(fp16_keep=keep)):
                return f"Float16 is at fault, and it is right with --fp16-keep {','.join(keep)}"
        return "It is right without --fp16, but not with only the last layers before it in float32."

    def _is_right_on(self, bench: Bench) -> bool:
        probe, points = replace(self.probe, bench=bench), self.probe.subject.shown(self.op)
        try:
            return bool(points) and not first_complaint(
                points, probe.ours(points), probe.theirs(points), self.tolerance
            )
        except P2OError:
            return False

    def __str__(self) -> str:
        inside = f", inside {self.inside}" if self.inside else ""
        difference = f"in its run number {self.run + 1}, {self.difference}" if self.run else self.difference
        return f"first divergent op: {place_of(self.op)}{inside}\n  {self.ir}\n  {difference}\n  {self.cause}"


def _alternatives(bench: Bench) -> list[tuple[Bench, str]]:
    """Other ways to convert and run the model, each with what it means if the op is right that way."""
    pipeline, engine, found = bench.pipeline, bench.engine, []
    if engine.name != "onnxruntime" and (default := Engine("onnxruntime")).is_installed:
        found.append((replace(bench, engine=default), f"It is right on onnxruntime, so {engine.name} is at fault."))
    for level in reversed(range(pipeline.optimize)):
        found.append(
            (bench.with_options(optimize=level), f"It is right with -O{level}, so an optimisation is at fault.")
        )
    plain = replace(bench, engine=replace(engine, optimization="none"))
    return [*found, (plain, f"It is right with {engine.name}'s optimisations off, so one of those is at fault.")]
