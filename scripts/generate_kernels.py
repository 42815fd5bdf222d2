#!/usr/bin/env python3
"""Write the table of element types that the installed ONNX Runtime's CPU provider has kernels for."""

from __future__ import annotations

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import onnxruntime
from generate_schemas import onnx_type
from onnxruntime.capi import _pybind_state as runtime

from p2o.dialects.core.dtypes import BY_NAME
from p2o.dialects.onnx.schema import MAX_OPSET, MIN_OPSET, VERSIONS, Schema, schema_at

TABLE = Path(__file__).parent.parent / "passes/targets/kernels/onnxruntime.tsv"
OPEN_ENDED = (1 << 31) - 1
CHECKED_TYPES = {name for name, dtype in BY_NAME.items() if dtype.is_computable and not dtype.is_complex} - {"string"}


def serves(kernel: Any, form: Schema) -> bool:
    """A kernel without a last version serves only its first, since the op may have changed after it."""
    first, last = kernel.version_range
    return bool(first == form.since or first < form.since <= last < OPEN_ENDED)


def lacking(form: Schema, kernels: list[Any]) -> dict[str, str] | None:
    """By type variable, the types that the schema allows and no kernel takes. None if there is no kernel at all."""
    if not (kernels := [kernel for kernel in kernels if serves(kernel, form)]):
        return None
    taken = defaultdict(set)
    for kernel in kernels:
        for variable, types in kernel.type_constraints.items():
            taken[variable].update(map(onnx_type, types))
    missing = {v: (form.types[v] & CHECKED_TYPES) - taken[v] for v in sorted(taken) if v in form.types}
    return {variable: " ".join(sorted(types)) for variable, types in missing.items() if types}


def table() -> str:
    kernels = defaultdict(list)
    for kernel in runtime.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider" and not kernel.domain:
            kernels[kernel.op_name].append(kernel)
    lines = [
        f"# Generated from onnxruntime {onnxruntime.__version__} by scripts/generate_kernels.py. Do not edit.",
        "# From each opset on: the types that ONNX allows and the CPU provider lacks, or null if it lacks the op.",
    ]
    for name in sorted(kernels.keys() & VERSIONS.keys()):
        row: dict[int, dict[str, str] | None] = {}
        previous: dict[str, str] | None = {}
        for opset in range(MIN_OPSET, MAX_OPSET + 1):
            form = schema_at(name, opset)
            if form and not form.deprecated and (now := lacking(form, kernels[name])) != previous:
                row[opset] = previous = now
        lines.append(f"{name}\t{json.dumps(row, separators=(',', ':'))}")
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if the table is out of date")
    parser.add_argument("--older", action="store_true", help="write the table of an older release, named after it")
    args = parser.parse_args()
    release = onnxruntime.__version__.rpartition(".")[0]
    file = TABLE.with_name(f"onnxruntime-{release}.tsv") if args.older else TABLE
    if not args.check:
        file.write_text(table())
    elif file.read_text() != table():
        print(f"{file} is out of date; run make generate", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
