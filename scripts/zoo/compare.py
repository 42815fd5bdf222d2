"""When two runs of a model count as the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from p2o import comparison


@dataclass(frozen=True)
class Tolerance:
    """The contents of case.json. Under "rows", matrices may list their rows (detections) in any order."""

    rtol: float = 1e-3
    atol: float = 1e-4
    compare: Literal["close", "rows"] = "close"


def mismatch(actual: Sequence[np.ndarray], expected: Sequence[np.ndarray], tolerance: Tolerance) -> str | None:
    """Describe the first output that is not as expected."""
    if len(actual) != len(expected):
        return f"{len(actual)} outputs instead of {len(expected)}"
    for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        # A fixed atol would accept anything for an output that is tiny throughout.
        atol = tolerance.atol * np.clip(np.abs(theirs.astype(float)).max(initial=0), 1e-3, 1)
        close = comparison.Tolerance(tolerance.rtol, atol, scaled=False)
        difference = comparison.compare(ours, theirs, close)
        if tolerance.compare == "rows" and theirs.ndim == 2 and difference.got == difference.want:
            pairs = close.accepts(ours[:, None], theirs[None]).all(axis=2)
            if pairs.any(axis=0).all() and pairs.any(axis=1).all():
                continue
        if not difference.passed:
            return f"output {index} is {difference}"
    return None
