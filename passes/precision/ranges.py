"""The ranges file: what calibration measured and chose, as JSON, under the names of layers and their tensors."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from p2o.dialects.core.dtypes import Array
from p2o.support.diagnostics import P2OError, StrPath

_FORMAT = "p2o ranges 1"

Mode = Literal[
    "static",  # Activations have the ranges that were measured.
    "channels",  # The same, for a HardSwish that spends time on a range for each channel.
    "dynamic",  # A matrix product finds its input's range as it runs.
    "weights",  # An embedding's table is quantised, and nothing else.
]


class Choice(NamedTuple):
    """How a layer is quantised."""

    mode: Mode
    weight: str = ""
    norm: float = 0
    """The weight's Euclidean norm, which tells if the model was trained again since."""


class Channels(NamedTuple):
    """Statistics of a tensor, with an item for each channel."""

    low: Array
    high: Array
    mean: Array
    variance: Array
    directions: Array
    """A row for each principal component, so that `directions.T @ directions` is most of the covariance."""

    def divided_by(self, gains: Array) -> Channels:
        low, high, mean, variance, directions = self
        return Channels(low / gains, high / gains, mean / gains, variance / gains**2, directions / gains)


@dataclass
class Ranges:
    layers: dict[str, Choice] = field(default_factory=dict)
    """For int8. A layer that isn't here stays float."""
    tensors: dict[str, Channels] = field(default_factory=dict)
    peaks: dict[str, float] = field(default_factory=dict)
    """For float16: the largest magnitude that each op gave."""

    def text(self) -> str:
        """With a line for each entry, so that it can be edited and compared."""
        sections: dict[str, dict[str, Any]] = {
            "layers": {name: choice._asdict() for name, choice in self.layers.items()},
            "tensors": {name: dict(zip(seen._fields, map(_short, seen))) for name, seen in self.tensors.items()},
            "peaks": self.peaks,
        }
        parts = [f'"format": "{_FORMAT}"']
        for title, entries in sections.items():
            lines = ",".join(f"\n {json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())
            parts.append(f'"{title}": {{{lines}}}')
        return "{" + ",\n".join(parts) + "}\n"

    @classmethod
    def parse(cls, text: str | bytes) -> Ranges:
        document = json.loads(text)
        if document["format"] != _FORMAT:
            raise ValueError(f"its format is not '{_FORMAT}'")
        return cls(
            {name: _choice(**entry) for name, entry in document["layers"].items()},
            {name: _channels(**entry) for name, entry in document["tensors"].items()},
            {name: float(peak) for name, peak in document["peaks"].items()},
        )

    @classmethod
    def read(cls, path: StrPath) -> Ranges:
        advice = "give a folder of samples, or a file that --save-ranges wrote"
        try:
            return cls.parse(Path(path).read_bytes())
        except OSError as error:
            raise P2OError(f"can't be read: {error.strerror}; {advice}", file=path) from None
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise P2OError(f"this is not a ranges file ({cause}); {advice}", file=path) from None


def stale(reason: str) -> P2OError:
    return P2OError(f"the ranges are of another model, or of other options: {reason}; calibrate again")


def _short(array: Array) -> list[Any]:
    return [_short(row) for row in array] if array.ndim > 1 else [float(f"{number:.5g}") for number in array.tolist()]


def _choice(mode: Mode, weight: str = "", norm: float = 0) -> Choice:
    if mode not in get_args(Mode):
        raise ValueError(f"'{mode}' is not one of the modes {', '.join(get_args(Mode))}")
    return Choice(mode, str(weight), float(norm))


def _channels(directions: Any, **vectors: Any) -> Channels:
    low, high, mean, variance = np.array([vectors[name] for name in Channels._fields[:-1]], float, ndmin=2)
    seen = Channels(low, high, mean, variance, np.array(directions, float).reshape(-1, len(low)))
    if low.ndim != 1 or not all(np.isfinite(array).all() for array in seen) or (variance < 0).any():
        raise ValueError("a tensor's statistics are not lists of finite numbers")
    return seen
