#!/usr/bin/env python3
"""Record the cases in cases/ with the installed Paddle, 1.8.5 or 2.6.2, for test/formats/pdmodel/test_recordings.py."""

from __future__ import annotations

import sys
from pathlib import Path

import cases.control_flow
import cases.detection
import cases.ops
import cases.sequences  # noqa: F401
import numpy as np
import paddle
from graph import CASES, Graph
from recording import RELEASE, base, record, save

FOLDER = Path(__file__).parents[2] / "test/formats/pdmodel/recordings"


def flatten(items):
    return [x for item in items for x in (flatten(item) if isinstance(item, (list, tuple)) else [item])]


def as_saveable(graph, y):
    """Paddle 1 can't save a model whose output is boolean."""
    is_bool = y.dtype == base.core.VarDesc.VarType.BOOL
    return graph.op("cast", "Out:int32", X=y, in_dtype=y.dtype, out_dtype=2) if is_bool else y


def record_case(name, build):
    graph, program, startup = Graph(name), base.Program(), base.Program()

    def write(folder):
        with base.scope_guard(base.Scope()), base.unique_name.guard():
            with base.program_guard(program, startup):
                outputs = [as_saveable(graph, y) for y in flatten(build(graph))]
            base.Executor(base.CPUPlace()).run(startup)
            save(folder, program, graph.inputs, outputs)

    return record(name, write, graph.feeds)


def main():
    if RELEASE > 1:
        paddle.enable_static()
    entries, status = {}, 0
    for name, (build, releases) in CASES.items():
        if RELEASE in releases:
            try:
                entries.update(record_case(name, build))
            except Exception as error:
                print(f"{name}: {type(error).__name__}: ...{' '.join(str(error).split())[-400:]}")
                status = 1
    np.savez_compressed(FOLDER / f"paddle-{paddle.__version__}.npz", **entries)
    return status


if __name__ == "__main__":
    sys.exit(main())
