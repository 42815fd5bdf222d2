"""What the compiler may assume about a runtime."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from p2o.dialects.core.schema_table import read_table
from p2o.dialects.onnx.schema import schema_at

Preference = Literal[
    "blocked_layout",  # It keeps convolutions, pools and batch norms in a memory layout that other ops must undo.
    "unsigned_weights",  # Its products of signed 8-bit weights overflow on x86 processors without VNNI.
]


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    opset: int
    """The opset to write unless the user names one."""
    kernels: Path
    """A table of the ops and element types that the runtime lacks."""
    faults: Mapping[str, frozenset[str]]
    """By op, the element types that its kernel takes but gets wrong. `legalize/kernels.py` says on which nodes."""
    preferences: frozenset[Preference]

    def prefers(self, preference: Preference) -> bool:
        return preference in self.preferences


_kernel_table = cache(read_table)


@cache
def runnable_types(target: Target, name: str, opset: int) -> Mapping[str, frozenset[str]] | None:
    """By type variable, what both ONNX and the runtime take. None if the runtime lacks the op in this opset."""
    form, rows = schema_at(name, opset), _kernel_table(target.kernels)
    assert form is not None
    if name not in rows:  # The runtime expands such an op into others, most of which lack these types.
        return {variable: types - {"float64", "bfloat16"} for variable, types in form.types.items()}
    changes = [change for since, change in json.loads(rows[name]).items() if int(since) <= opset]
    if (missing := changes[-1] if changes else {}) is None:
        return None
    runnable = {}
    for variable, types in form.types.items():
        lacking = set(missing.get(variable, "").split())
        if "float32" in types and "float32" not in lacking:  # The runtime casts by itself, and GPUs need not.
            lacking.discard("float16")
        runnable[variable] = types - lacking
    return runnable
