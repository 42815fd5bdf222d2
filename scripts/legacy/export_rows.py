#!/usr/bin/env python3
"""Export and run the consistency table with Paddle 2.6.2, and write an archive of recordings for each row.

python scripts/legacy/export_rows.py PADDLE3 FOLDER [ROW ...]

PADDLE3 is the folder of Paddle 3's package, whose header has the signatures that the rows use.
A sample that this release can't trace or run is left out. check_rows.py converts the rest.
"""

from __future__ import annotations

import contextlib
import json
import multiprocessing
import re
import sys
import types
from pathlib import Path

import numpy as np
from recording import base, paddle, record, save

ROOT = Path(__file__).parents[2]
SECONDS_FOR_A_ROW = 120


def lacking(name):
    """A module's `__getattr__`, so that rows for newer functions can be imported and fail only when they are traced."""
    if name.startswith("__"):
        raise AttributeError(name)

    def missing(*args, **kwargs):
        raise NotImplementedError(name)

    return missing


def static_ops(newer):
    """Stands in for `paddle._C_ops`, whose functions can't build a legacy program, with the same signatures."""
    header = (newer / "include/paddle/phi/api/include/api.h").read_text()
    signatures = dict(re.findall(r"^PADDLE_API .*? (\w+)\((.*)\);", header, re.M))
    lines = (ROOT / "p2o/formats/pdmodel/ops.tsv").read_text().splitlines()[1:]
    rows = {row["op"]: (type, row) for type, text in (line.split("\t") for line in lines) for row in [json.loads(text)]}

    def function(name):
        def call(*args):
            parameters = re.findall(r"(\w+)(?: = (?:\{.*?\}|[^,]*))?(?:, |$)", signatures[name])
            return append_op(*rows[name], dict(zip(parameters, args)))

        return call

    module = types.ModuleType("paddle._C_ops")
    module.__getattr__ = lambda name: function(name) if name in signatures and name in rows else lacking(name)
    return module


def append_op(type, row, arguments):
    block, inputs, attrs = base.default_main_program().current_block(), {}, {}
    for name, value in arguments.items():
        places = row["operands"].get(name) or [f"@{row.get('attributes', {}).get(name, name)}"]
        if isinstance(paddle.utils.flatten([value, 0])[0], base.framework.Variable):
            inputs[next(p for p in places if p.endswith("*") == isinstance(value, list)).rstrip("*")] = value
        elif value is not None:
            attrs[next(place for place in places if place.startswith("@"))[1:]] = value
    dtype = paddle.utils.flatten(list(inputs.values()))[0].dtype
    outputs = {slot.rstrip("*"): block.create_var(dtype=dtype) for slot in row["results"].values()}
    block.append_op(type=type, inputs=inputs, outputs=outputs, attrs=attrs)
    return next(iter(outputs.values())) if len(outputs) == 1 else tuple(outputs.values())


def load_rows(newer):
    import paddle.nn.quant.format

    sys.path.insert(0, str(ROOT / "test"))
    from consistency import table

    kernel_dtypes, real_ops = table.kernel_dtypes, paddle._C_ops
    table.kernel_dtypes = lambda op: kernel_dtypes(op) or ("float32", "float64")
    tensor, nn = paddle.tensor, paddle.nn
    for module in (
        paddle,
        paddle.linalg,
        paddle._pir_ops,
        tensor,
        tensor.manipulation,
        nn,
        nn.functional,
        nn.quant.format,
    ):
        module.__getattr__ = lacking
    paddle._C_ops = static_ops(newer)
    try:
        return table.rows()
    finally:
        paddle._C_ops = real_ops


def record_sample(name, sample, dynamic):
    feed = {f"x{index}": np.asarray(array) for index, array in enumerate(sample.inputs)}

    def write(folder):
        program, startup, inputs = base.Program(), base.Program(), []
        with base.scope_guard(base.Scope()), base.unique_name.guard():
            with base.program_guard(program, startup):
                for index, (key, array) in enumerate(feed.items()):
                    axes = () if not dynamic else range(array.ndim) if sample.dynamic is True else sample.dynamic[index]
                    shape = [-1 if axis in axes else size for axis, size in enumerate(array.shape)]
                    inputs.append(paddle.static.data(key, shape, array.dtype.name))
                outputs = paddle.utils.flatten(sample.function(*inputs, **sample.keywords))
            base.Executor(base.CPUPlace()).run(startup)
            save(folder, program, inputs, [output for output in outputs if output is not None])

    return record(name, write, [feed])


def export_row(row, file):
    """The row's first element type, and its first integer type."""
    entries = {}
    for dtype in dict.fromkeys([row.dtypes[0], *[dtype for dtype in row.dtypes if dtype.startswith("int")][:1]]):
        for number, sample in enumerate(row.samples(dtype)):
            has_axes = sample.dynamic and any(array.ndim for array in sample.inputs)
            for shapes in ("static", "dynamic") if has_axes else ("static",):
                with contextlib.suppress(Exception):
                    entries |= record_sample(f"{dtype} {number} {shapes}", sample, shapes == "dynamic")
                    np.savez(file, **entries)  # Each time, since the next sample may crash Paddle.


def main():
    newer, folder, chosen = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
    folder.mkdir(parents=True, exist_ok=True)
    paddle.enable_static()
    paddle.disable_signal_handler()
    for name, row in load_rows(newer).items():
        if name in chosen or not chosen:
            child = multiprocessing.get_context("fork").Process(target=export_row, args=(row, folder / f"{name}.npz"))
            child.start()
            child.join(SECONDS_FOR_A_ROW)
            child.kill()


if __name__ == "__main__":
    main()
