"""Quantises copies of a model in different ways, and compares their results with the float model's."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from p2o.calibrate.comparable import find_comparable
from p2o.calibrate.samples import Samples
from p2o.calibrate.sessions import Progress, Session, Start, return_instead
from p2o.calibrate.statistics import Observer
from p2o.dialects import functions
from p2o.dialects.core.dtypes import Array
from p2o.passes.precision.int8 import Quantizer
from p2o.passes.precision.labels import is_kept
from p2o.passes.precision.layers import Layer, find_layers
from p2o.passes.precision.ranges import Channels, Mode, Ranges
from p2o.passes.rewriting.dead_code import erase_dead_ops

Plan = Mapping[str, Mode]
"""The layers to quantise, by name."""
Measure = Callable[[Sequence[Array], Sequence[Array]], float]

_TIMINGS = 3
_SHORTEST_TIMING = 0.02


class Cost(NamedTuple):
    seconds: float
    size: int


class Trials:
    def __init__(self, module: ModuleOp, start: Start, keep: Collection[str]) -> None:
        self.module, self.start = module, start
        function = functions.entry_function(module)
        layers = {name: layer for name, layer in find_layers(function).items() if not is_kept(layer.op, keep)}
        self.compared, measurable = find_comparable(function, {layer.op for layer in layers.values() if layer.weight})
        self.layers = {name: layer for name, layer in layers.items() if layer.op in measurable}
        self.seen: dict[str, Channels] = {}
        self.sizes: dict[str, float] = {}
        self._expected: dict[Path, list[Array]] = {}

    def observe(self, samples: Samples, progress: Progress) -> None:
        """Measures the activations. A layer with one that can't be quantised is dropped."""
        activations = list({x.name: x for layer in self.layers.values() for x in layer.activations}.values())
        mixed = {x for layer in self.layers.values() if _mixes_channels(layer) for x in layer.inputs}
        observers = [Observer(x.axis, len(samples), x in mixed) for x in activations]
        with self._session({}, [x.value for x in activations] or self.compared) as session:
            for tensors in session.run(samples, progress):
                for observer, tensor in zip(observers, tensors):
                    observer.add(tensor)
        seen = {x.name: channels for x, observer in zip(activations, observers) if (channels := observer.channels())}
        self.seen = Ranges.parse(Ranges(tensors=seen).text()).tensors  # With just the digits that the file will have.
        self.sizes = {x.name: observer.elements / len(samples) for x, observer in zip(activations, observers)}
        self.layers = {n: layer for n, layer in self.layers.items() if all(x.name in seen for x in layer.activations)}

    def measure(self, plan: Plan, tasks: Sequence[tuple[Measure, Samples]]) -> list[list[float]]:
        """For each task, the measure of each compared value on its samples."""
        if new := {path: feed for _, samples in tasks for path, feed in samples.items() if path not in self._expected}:
            with self._session({}, self.compared) as session:
                self._expected |= zip(new, session.run(new))
        with self._session(plan, self.compared) as session:
            return [
                list(map(measure, zip(*session.run(samples)), zip(*map(self._expected.__getitem__, samples))))
                for measure, samples in tasks
            ]

    def costs(self, plan: Plan, sample: Samples) -> tuple[Cost, Cost]:
        """Of the float model and of the quantised one, which take turns on one thread."""
        outputs = functions.returned(functions.entry_function(self.module))
        with self._session({}, outputs, threads=1) as before, self._session(plan, outputs, threads=1) as after:
            turns = [[_seconds(session, sample) for session in (before, after)] for _ in range(_TIMINGS)]
        least_before, least_after = map(min, zip(*turns))
        return Cost(least_before, before.size), Cost(least_after, after.size)

    def ranges(self, plan: Plan) -> Ranges:
        layers = {name: layer for name, layer in self.layers.items() if name in plan}
        tensors = {x.name: self.seen[x.name] for layer in layers.values() for x in layer.activations}
        return Ranges({name: layer.choice(plan[name]) for name, layer in layers.items()}, tensors)

    def _session(self, plan: Plan, returned: Sequence[SSAValue], threads: int = 0) -> Session:
        copies: dict[SSAValue, SSAValue] = {}
        module = self.module.clone(copies)
        function = functions.entry_function(module)
        modes = {layer: plan[name] for name, layer in find_layers(function).items() if name in plan}
        return_instead(function, [copies[value] for value in returned])
        if modes:
            Quantizer(function, modes, self.seen).run()
        erase_dead_ops(function)
        return self.start(module, threads)


def _mixes_channels(layer: Layer) -> bool:
    return layer.weight is not None and layer.op.attrs().get("group", 1) == 1


def _seconds(session: Session, sample: Samples) -> float:
    """Processor time, which other programs don't disturb. It may tick slowly, so short runs are repeated."""
    start, runs = time.thread_time(), 0
    while (elapsed := time.thread_time() - start) < _SHORTEST_TIMING:
        list(session.run(sample))
        runs += 1
    return elapsed / runs
