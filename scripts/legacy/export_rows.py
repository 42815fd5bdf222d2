#!/usr/bin/env python3
"""Export and run the consistency table with Paddle 2.6.2, and write an archive of recordings for each row.

python scripts/legacy/export_rows.py PADDLE3 FOLDER [ROW ...]

PADDLE3 is the folder of Paddle 3's package, whose header has the signatures that the rows use.
A sample that this release can't trace or run is left out. check_rows.py converts the rest.
"""

from __future__ import annotations

import contextlib
import importlib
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
GROWN_MODULES = (
    *("", ".linalg", "._pir_ops", ".tensor", ".tensor.manipulation"),
    *(".nn", ".nn.functional", ".nn.quant", ".nn.quant.format", ".incubate.nn.functional"),
)


def lacking(name):
    """A module's `__getattr__`, so that rows for newer functions can be imported and fail only when they are traced."""
    if name.startswith("__"):
        raise AttributeError(name)

    def missing(*args, **kwargs):
        raise NotImplementedError(name)

    return missing


def legacy_ops():
    """By the name in PIR: the legacy op's type, and its row of the reader's table."""
    lines = (ROOT / "p2o/formats/pdmodel/ops.tsv").read_text().splitlines()[1:]
    return {row["op"]: (type, row) for type, text in (line.split("\t") for line in lines) for row in [json.loads(text)]}


def stand_ins(newer):
    """For `paddle._C_ops` and `consistency.raw_ops`, whose functions can't build a legacy program."""
    header = (newer / "include/paddle/phi/api/include/api.h").read_text()
    signatures, ops = dict(re.findall(r"^PADDLE_API .*? (\w+)\((.*)\);", header, re.M)), legacy_ops()

    def function(name):
        parameters = re.findall(r"(\w+)(?: = (?:\{.*?\}|[^,]*))?(?:, |$)", signatures[name])
        return lambda *args: append_op(*ops[name], dict(zip(parameters, args)))

    def raw_op(name, *operands, like, **attrs):
        results = append_op(*ops[name], dict(zip(ops[name][1]["operands"], operands)) | attrs)
        return paddle.utils.flatten(results)

    c_ops, raw_ops = types.ModuleType("paddle._C_ops"), types.ModuleType("consistency.raw_ops")
    c_ops.__getattr__ = lambda name: function(name) if name in signatures and name in ops else lacking(name)
    raw_ops.raw_op, raw_ops.__getattr__ = raw_op, lacking
    return c_ops, raw_ops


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

    sys.path.insert(0, str(ROOT / "test"))
    from consistency import table

    kernel_dtypes = table.kernel_dtypes
    table.kernel_dtypes = lambda op: kernel_dtypes(op) or ("float32", "float64")
    for name in GROWN_MODULES:
        importlib.import_module(f"paddle{name}").__getattr__ = lacking
    paddle._C_ops, sys.modules["consistency.raw_ops"] = stand_ins(newer)
    return table.rows()


def read_by(program, outputs):
    """The names of the variables that the outputs depend on."""
    return {name for block in program._prune(outputs).blocks for op in block.ops for name in op.input_arg_names}


def record_sample(name, sample, dynamic, with_empty):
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
            left_out = set() if with_empty else {key for key, array in feed.items() if not array.size}
            outputs = [y for y in outputs if y is not None and left_out.isdisjoint(read_by(program, [y]))]
            assert outputs
            needed = read_by(program, outputs)
            save(folder, program, [x for x in inputs if x.name in needed], outputs)

    return record(name, write, [feed])


def export_row(row, file):
    """The row's first element type, and its first integer type."""
    entries = {}
    for dtype in dict.fromkeys([row.dtypes[0], *[dtype for dtype in row.dtypes if dtype.startswith("int")][:1]]):
        for number, sample in enumerate(row.samples(dtype)):
            has_axes = sample.dynamic and any(array.ndim for array in sample.inputs)
            for shapes in ("static", "dynamic") if has_axes else ("static",):
                # Many kernels fail on empty tensors, so a sample of several calls is tried without those too.
                for with_empty in (True, False) if sample.is_empty else (True,):
                    with contextlib.suppress(Exception):
                        entries |= record_sample(f"{dtype} {number} {shapes}", sample, shapes == "dynamic", with_empty)
                        np.savez(file, **entries)  # Each time, since the next sample may crash Paddle.
                        break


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
