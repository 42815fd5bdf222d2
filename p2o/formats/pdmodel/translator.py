"""Turns a legacy .pdmodel into a PIR program, with Paddle's own translator."""

from __future__ import annotations

import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from p2o.formats.files.parts import Part
from p2o.formats.pir.encoding import Json
from p2o.support.extras import how_to_install, is_installed
from p2o.support.worker import Worker, WorkerError

_NEEDS_PADDLE = f"this is a legacy .pdmodel program, and reading it needs paddlepaddle; {how_to_install('paddle')}"


def translate(program: Part) -> tuple[Json, list[str]]:
    """The PIR program, and the names of the records in its weight file, some of which it may not use."""
    if not is_installed("paddle"):
        raise program.error(_NEEDS_PADDLE)
    with Worker() as worker:
        try:
            worker.call(_import_paddle)
        except WorkerError as error:
            raise program.error(f"{_NEEDS_PADDLE} (importing it {error.reason})") from None
        try:
            document, records = worker.call(_translate, program.read())
        except WorkerError as error:
            advice = "check that the file is whole, or export the model again with Paddle 3"
            raise program.error(f"Paddle's translator of legacy programs {error.reason}; {advice}") from None
    _free_image_sizes(document)
    return document, records


def _import_paddle() -> None:
    import paddle  # noqa: F401


def _translate(data: bytes) -> tuple[Json, list[str]]:
    import paddle
    from paddle.base import core

    description = core.ProgramDesc(data)
    blocks = [description.block(index) for index in range(description.num_blocks())]
    for block in blocks:
        for index in range(block.op_size()):
            _modernize(block.op(index))
            # This fills in attributes that are newer than the file, as Paddle does when it runs one.
            with suppress(ValueError, RuntimeError):
                block.op(index).check_attrs()
    if unknown := core.pir.check_unregistered_ops(description):
        raise ValueError(f"it no longer has the ops {', '.join(sorted(set(unknown)))}")
    with tempfile.TemporaryDirectory(prefix="p2o-") as folder:
        file = Path(folder, "program.json")
        core.serialize_pir_program(paddle.pir.translate_to_pir(description), str(file))
        document = json.loads(file.read_bytes())
    types = core.VarDesc.VarType
    unsaved = (types.FEED_MINIBATCH, types.FETCH_LIST, types.READER, types.RAW)
    variables = [variable for block in blocks for variable in block.all_vars()]
    return document, sorted({v.name() for v in variables if v.persistable() and v.type() not in unsaved})


def _modernize(op: Any) -> None:
    """The translator lacks some ops that Paddle still runs. Each becomes its successor, where that means the same."""
    given = {name for name in op.input_names() if op.input(name)}
    match op.type():
        case "nearest_interp" | "bilinear_interp" if "Scale" not in given:
            scale = 0.0 if given & {"OutSize", "SizeTensor"} else op.attr("scale")
            if scale.is_integer():  # The successor samples by the scale, not by the ratio of the sizes.
                op.set_type(f"{op.type()}_v2")
                op.remove_attr("scale")
                op._set_float32s_attr("scale", [scale] * 2 if scale > 0 else [])
        case "flatten2" if op.attr("axis") == 1:
            op.set_type("flatten_contiguous_range")
            op._set_attr("start_axis", 1)
            op._set_attr("stop_axis", -1)
        case "expand" if given == {"X"}:
            op.set_type("tile")
            op._set_attr("repeat_times", op.attr("expand_times"))
        case "top_k":
            op.set_type("top_k_v2")


def _free_image_sizes(document: Json) -> None:
    """Paddle never checked a legacy input's sizes, so old OCR models declare [-1, 3, 32, 100] and run at others."""
    for op in document["program"]["regions"][0]["blocks"][0]["ops"]:
        if op["#"] == "1.feed" and (type := op["O"][0]["TT"])["#"] == "0.t_dtensor":
            dims = type["D"][1]
            if len(dims) == 4 and dims[0] == -1 and dims[1] in (1, 3):
                dims[2:] = [-1, -1]
