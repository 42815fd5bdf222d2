"""What the compiler may assume about a runtime."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from p2o.dialects.core.schema_table import read_table
from p2o.dialects.onnx.schema import DEFAULT_OPSET, MAX_OPSET, MIN_OPSET, schema_at
from p2o.passes.targets.fault_table import ALWAYS, FaultTable

Preference = Literal[
    "blocked_layout",  # It keeps convolutions, pools and batch norms in a memory layout that other ops must undo.
    "contiguous_kernels",  # It is slow at Gather along the last axis, GridSample, and some MatMul and broadcasting.
    "data_dependent_sizes",  # It allocates as it goes, so a tensor is best only as long as the data needs.
    "integer_kernels",  # It runs an op in int8 only between DequantizeLinear and QuantizeLinear, and has MatMulInteger.
    "matmul_nbits",  # It has com.microsoft's MatMulNBits, for 4 and 8 bits.
    "matrix_products",  # A batched MatMul runs as fast as a Conv.
    "scan_outputs",  # A Loop's scan outputs are cheaper than a buffer that it carries.
    "split_convolutions",  # A convolution over upsampled maps is faster in parts, at the low resolution.
    "symmetric_activations",  # It takes quantised activations only as int8 with a zero point of 0.
    "unsigned_weights",  # Its products of signed 8-bit weights overflow on x86 processors without VNNI.
]
KERNELS = Path(__file__).with_name("kernels")


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    summary: str = ""
    """For `--list-targets`."""
    release: str = "0"
    """The version of the runtime that the profile was made from. It is taken to suit later ones too."""
    opset: int = DEFAULT_OPSET
    """The opset to write unless the user names one."""
    opsets: range = range(MIN_OPSET, MAX_OPSET + 1)
    kernels: Path = KERNELS / "onnxruntime.tsv"
    """The ops and element types that a release of ONNX Runtime lacks. A file for any target also runs there."""
    faulty_types: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """By op, the element types that its kernel takes but gets wrong. `legalize/kernels.py` says on which nodes."""
    faults: FaultTable | None = None
    """The uses of ops that the runtime lacks or gets wrong, beyond those."""
    preferences: frozenset[Preference] = frozenset()
    engine: str | None = None
    """The engine of `p2o.runtime` that runs it, if there is one."""
    is_onnx_runtime: bool = False
    """Whether `kernels` is its own table, and ONNX Runtime's optimiser rewrites the file when it is loaded."""
    needs_fixed_shapes: bool = False
    checks_indices: bool = False
    """Whether an index out of range stops a run. Where it doesn't, a guard can only turn floats into NaN."""

    def prefers(self, preference: Preference) -> bool:
        return preference in self.preferences

    def has(self, op: str) -> bool:
        """Whether it runs some form of this ONNX op."""
        return self.faults is None or ALWAYS not in self.faults.of(op)

    def fails_on(self, trait: str) -> bool:
        """Whether it gets every op or model wrong that has this trait."""
        return self.faults is not None and {trait} in self.faults.of("*")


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
