"""`p2o.convert`: finds a model, compiles it, and writes the result."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from p2o._compile import Compiler, Progress
from p2o._summary import Conversion, summarise
from p2o.dialects.functions import DEFAULT_ENTRY_POINT
from p2o.formats.files.discovery import SavedModel, find_model
from p2o.formats.files.parts import temporary_files
from p2o.formats.onnx.writer.destination import check_destination
from p2o.formats.onnx.writer.model import Draft, drafted, write_onnx
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.plugin_loader import using_plugins
from p2o.support.diagnostics import Diagnostic, P2OError, StrPath, UsageError, reporting_on
from p2o.support.output_files import check_output, is_stream, refuse_to_overwrite

__all__ = ["Conversion", "convert"]

Check = Callable[[SavedModel, Path, PaddleToOnnxPipeline], bool]
"""Given the model, a draft of the ONNX file and the options that made it, says whether the draft is right."""


def convert(
    model: StrPath,
    output: StrPath | BinaryIO,
    *,
    params: StrPath | None = None,
    raise_opset: bool = False,
    entry_point: str = DEFAULT_ENTRY_POINT,
    strict: bool = False,
    external_data: bool = False,
    plugins: Sequence[StrPath] = (),
    progress: Progress = lambda stage, done, total: None,
    check: Check | None = None,
    **options: Any,
) -> Conversion:
    """Converts a saved Paddle model, or an ONNX one, or raises `P2OError` and leaves `output` as it was.

    `options` are those of the `p2o` command, such as `opset=13` or `input_shapes={"x": [1, 3, "h", "w"]}`.
    `p2o.passes.options.Options` has them all. What `plugins` register holds for this call only.
    """
    pipeline = PaddleToOnnxPipeline.parse(**options)
    if not entry_point:
        raise UsageError("--entry-point needs a name")
    path = output if isinstance(output, str | os.PathLike) else None
    if check and (path is None or is_stream(path)):
        raise UsageError("--verify runs the result before it is kept, so the output must be a file")
    plugins = [plugins] if isinstance(plugins, str | os.PathLike) else plugins
    with using_plugins(plugins), temporary_files():
        pipeline.passes()  # It checks the options.
        with reporting_on(model, strict=strict):
            saved = find_model(model, params, or_onnx=True)
        if path is not None:
            check_destination(path, [*saved.sources, *plugins])
        if pipeline.save_ranges:
            check_output(pipeline.save_ranges, [*saved.sources, *plugins])
        with reporting_on(saved.program.name, strict=strict):
            compiler = Compiler(saved, entry_point, progress)
            module, pipeline, notes = compiler.compile(pipeline, raise_opset)
        if path is not None:
            refuse_to_overwrite(path, compiler.sources)
        wrote = partial(progress, "write")
        with reporting_on(saved.program.name):
            if check and path is not None:
                with drafted(module, path, external_data=external_data, progress=wrote, suffix=".onnx") as draft:
                    _require(partial(check, saved, draft.path, pipeline), draft, path, compiler.sources)
                    written = draft.publish(path)
            else:
                written = write_onnx(module, output, external_data=external_data, progress=wrote)
        return summarise(module, pipeline, written, [*_where_found(model, saved), *notes])


def _require(is_right: Callable[[], bool], draft: Draft, output: StrPath, sources: Sequence[StrPath]) -> None:
    """A draft that fails its check is kept under another name, to be looked into."""
    try:
        if is_right():
            return
        error = P2OError("the result failed its check, so this file is left as it was", file=output)
    except P2OError as raised:
        error = raised
    final = Path(os.path.realpath(output) if os.path.islink(output) else output)
    refuse_to_overwrite(failed := final.with_name(f"{final.name.removesuffix('.onnx')}.failed.onnx"), sources)
    draft.publish(failed)
    error.diagnostics.append(Diagnostic("the result is kept here", os.fspath(failed), severity="note"))
    raise error


def _where_found(model: StrPath, saved: SavedModel) -> list[str]:
    """A folder such as PaddleX's `output` has other models besides the one that is read."""
    below = saved.program.name.removeprefix(os.fspath(model))
    is_deep = below != saved.program.name and len(Path(below.lstrip("/")).parts) > 2
    return [f"read {saved.program.name}"] if is_deep else []
