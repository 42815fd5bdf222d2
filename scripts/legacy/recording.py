"""Saves legacy programs with the installed Paddle, 1.8 or 2.6, and records what it computes from the saved files.

An archive of recordings is an .npz file. For each case it has CASE/program, CASE/weights and, for each sample,
CASE/SAMPLE/in/NAME and CASE/SAMPLE/out/INDEX. Paddle 1.8 needs Python 3.7, so this file keeps to that.
"""

from __future__ import annotations

import tempfile
import zlib  # noqa: F401 (Paddle 2.6 brings a zlib of its own, which crashes Python's if it is loaded first.)
from pathlib import Path

import numpy as np
import paddle

RELEASE = int(paddle.__version__[0])
if RELEASE == 1:
    from paddle import fluid as base
    from paddle.fluid.proto import framework_pb2
else:
    from paddle import base
    from paddle.base.proto import framework_pb2

PROGRAM, WEIGHTS = "model.pdmodel", "model.pdiparams"


def save(folder, program, inputs, outputs):
    executor = base.Executor(base.CPUPlace())
    if RELEASE == 1:
        names = [variable.name for variable in inputs]
        base.io.save_inference_model(str(folder), names, outputs, executor, program, PROGRAM, WEIGHTS)
    else:
        options = {"program": program, "clip_extra": False}  # The kernel of `gru` needs its extra outputs.
        paddle.static.save_inference_model(str(folder / "model"), inputs, outputs, executor, **options)


def _load(folder, executor):
    if RELEASE == 1:
        weights = WEIGHTS if (folder / WEIGHTS).exists() else None
        return base.io.load_inference_model(str(folder), executor, PROGRAM, weights)
    return paddle.static.load_inference_model(str(folder / "model"), executor)


def _as_fed(array, lod_level):
    """One sequence, at every level."""
    if not lod_level:
        return array
    return base.create_lod_tensor(array, [[1]] * (lod_level - 1) + [[len(array)]], base.CPUPlace())


def _without_call_stacks(data):
    """They are most of a file, and hold the paths of the machine that wrote it."""
    program = framework_pb2.ProgramDesc.FromString(data)
    for op in (op for block in program.blocks for op in block.ops):
        for attribute in [attribute for attribute in op.attrs if attribute.name == "op_callstack"]:
            op.attrs.remove(attribute)
    return program.SerializeToString()


def record(name, write, feeds):
    """The archive's entries for one case. `write(folder)` saves the model."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write(folder)
        files = {"program": _without_call_stacks((folder / PROGRAM).read_bytes())}
        files["weights"] = (folder / WEIGHTS).read_bytes() if (folder / WEIGHTS).exists() else b""
        entries = {f"{name}/{key}": np.frombuffer(data, "uint8") for key, data in files.items()}
        for number, feed in enumerate(feeds):
            with base.scope_guard(base.Scope()):
                executor = base.Executor(base.CPUPlace())
                program, names, targets = _load(folder, executor)
                variables = program.global_block().vars
                for key in names:
                    variables[key].desc.set_need_check_feed(False)  # As in Paddle's predictor.
                fed = {key: _as_fed(feed[key], variables[key].lod_level) for key in names}
                outputs = [np.array(y) for y in executor.run(program, fed, targets, return_numpy=False)]
            entries.update({f"{name}/{number}/in/{key}": feed[key] for key in names})
            entries.update({f"{name}/{number}/out/{index}": y for index, y in enumerate(outputs)})
    return entries
