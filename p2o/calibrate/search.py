"""Chooses the layers to quantise: the fastest set whose errors leave the model within its tolerance.

Each layer has a saving in time and a noise, which is measured with that layer alone quantised. At a given price of
noise, the best set is a minimum cut, since passing between float and int8 costs time too. Raising the price gives
ever more careful plans, and real runs find the first that is accurate enough.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean, median

from p2o.calibrate import costs
from p2o.calibrate.agreement import noise
from p2o.calibrate.cut import best_subset
from p2o.calibrate.samples import Samples
from p2o.calibrate.sessions import Progress
from p2o.calibrate.trials import Plan, Trials
from p2o.passes.precision.layers import Layer, is_gate
from p2o.passes.precision.ranges import Mode

_ADD_NO_NOISE = ("BatchNormalization", "Clip", "MaxPool", "Relu", "Resize")
_TIME_FOR_TRIALS = 20e9
"""In the nanoseconds of `costs`, like the next two."""
_TIME_OF_A_TRIAL = 5e7
_TIME_TO_LOAD_A_WEIGHT = 20
_FEWEST_TRIALS, _MOST_TRIALS = 16, 96
_MINOR_GROUP = 4
_LOWEST_PRICE = 0.02
"""The share of the model's time that is worth as much as noise of the whole tolerance."""
_PRICE_STEP = 1.25
_UNUSUAL_NOISE = 3
_MOST_PRICES = 80


class Search:
    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        layers, sizes = trials.layers.values(), trials.sizes
        self.time = sum(costs.float_time(layer, sizes) for layer in layers) + 1
        self.savings = {(layer, mode): costs.saving(layer, mode, sizes) for layer in layers for mode in layer.modes}
        self.conversion = costs.CONVERSION
        self.noises: dict[tuple[Layer, Mode], float] = {}
        self.candidates = list(layers)
        if not self._plan(price=0):  # A model too small to get faster still gets smaller.
            self.conversion = 0
            self.savings = {key: costs.float_time(key[0], sizes) + 1 for key in self.savings}
        self.candidates = [trials.layers[name] for name in self._plan(price=0)]

    def affordable(self, samples: Samples, time: float, at_least: int) -> Samples:
        """As many of the samples as the float model runs in about this many nanoseconds."""
        count = max(round(time / self.time), at_least)
        return dict(itertools.islice(samples.items(), 0, None, math.ceil(len(samples) / count)))

    def measure_noises(self, samples: Samples, progress: Progress) -> None:
        """A large model's layers are tried several at a time, and share the noise."""
        samples = self.affordable(samples, _TIME_OF_A_TRIAL, at_least=1)
        groups = self._groups()
        for done, (mode, layers) in enumerate(groups):
            progress(done, len(groups))
            self._measure_noise(layers, mode, samples)
        # Ranges for each channel cost time, so they are tried only where one range does unusual harm.
        usual = median(self.noises.values()) if groups else 0
        for mode, layers in groups:
            if "channels" in layers[0].modes:
                self.noises |= {(layer, "channels"): self.noises[layer, mode] for layer in layers}
                if self.noises[layers[0], mode] > _UNUSUAL_NOISE * usual:
                    self._measure_noise(layers, "channels", samples)

    def _measure_noise(self, layers: list[Layer], mode: Mode, samples: Samples) -> None:
        [noises] = self.trials.measure({layer.name: mode for layer in layers}, [(noise, samples)])
        self.noises |= {(layer, mode): fmean(noises) / len(layers) for layer in layers}

    def plans(self, tolerance: float) -> list[Plan]:
        """From the fastest to the most careful."""
        plans: list[Plan] = []
        for step in range(_MOST_PRICES):
            plan = self._plan(price=_LOWEST_PRICE * self.time / tolerance * _PRICE_STEP**step)
            if not plan:
                break
            if plan not in plans:
                plans.append(plan)
        return plans or [self._plan(price=0)]

    def noisiest(self, plan: Plan, count: int) -> list[str]:
        return sorted(plan, key=lambda name: -self.noises.get((self.trials.layers[name], plan[name]), 0))[:count]

    def _groups(self) -> list[tuple[Mode, list[Layer]]]:
        """Layers that are tried together. Those of one kind have like noises, and the cheap ones matter least."""
        alike: dict[tuple[str, bool, Mode], list[Layer]] = defaultdict(list)
        for layer in self.candidates:
            for mode in layer.modes:
                if layer.kind not in _ADD_NO_NOISE and mode != "channels":
                    alike[layer.kind, _is_minor(layer), mode].append(layer)
        weights = sum(math.prod(layer.weight.tensor.shape) for layer in self.trials.layers.values() if layer.weight)
        each = max(self.time, _TIME_OF_A_TRIAL) + _TIME_TO_LOAD_A_WEIGHT * weights
        trials = min(max(_TIME_FOR_TRIALS / each, _FEWEST_TRIALS), _MOST_TRIALS)
        shares = {key: _MINOR_GROUP if key[1] else 1 for key in alike}
        crowding = math.ceil(sum(len(layers) / shares[key] for key, layers in alike.items()) / trials)
        return [
            (key[2], layers[start : start + crowding * shares[key]])
            for key, layers in alike.items()
            for start in range(0, len(layers), crowding * shares[key])
        ]

    def _plan(self, price: float) -> Plan:
        offers = {layer: self._best_offer(layer, price) for layer in self.candidates}
        profits, borders = {layer: profit for layer, (profit, _) in offers.items()}, []
        for ends, cost in self._conversions():
            if len(ends) == 2:
                borders.append((ends[0], ends[1], cost))
            elif ends:
                profits[ends[0]] -= cost
        chosen = best_subset(profits, borders)
        return {layer.name: offers[layer][1] for layer in chosen} if any(layer.weight for layer in chosen) else {}

    def _best_offer(self, layer: Layer, price: float) -> tuple[float, Mode]:
        return max((self.savings[layer, m] - price * self.noises.get((layer, m), 0), m) for m in layer.modes)

    def _conversions(self) -> Iterator[tuple[list[Layer], float]]:
        """For each use of a tensor that could be int8: the candidates at its ends, and what converting costs."""
        layers: dict[object, Layer] = {layer.op: layer for layer in self.candidates if layer.result}
        for x in dict.fromkeys(x for layer in layers.values() for x in layer.activations):
            users = [use.operation for use in x.value.uses if use.operation.name != "onnx.Shape"]
            for user in users:
                ends = [layers[op] for op in (x.value.owner, user) if op in layers]
                yield ends, self.conversion * self.trials.sizes[x.name] / math.sqrt(len(users))  # Users share it.


def _is_minor(layer: Layer) -> bool:
    """Whether it works on one vector for each sample, as the layers of a squeeze-and-excite block do."""
    return layer.result is not None and is_gate(layer.result.value)
