"""Converts one model for the `p2o` command: checks the result if asked, and words the summary."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import p2o
from p2o.support.diagnostics import printable
from p2o.support.output_files import is_stream, refuse_to_overwrite

if TYPE_CHECKING:
    from p2o._compile import Progress
    from p2o.formats.files.discovery import SavedModel
    from p2o.passes.pipeline import PaddleToOnnxPipeline


@dataclass(frozen=True)
class Job:
    model: str
    output: str
    options: Mapping[str, Any]
    """The keywords of `p2o.convert`."""
    run_checker: bool = False
    verify: bool = False
    verify_inputs: Mapping[str, Path] = field(default_factory=dict)
    engine: str | None = None

    def run(self, progress: Progress = lambda stage, done, total: None) -> p2o.Conversion:
        refuse_to_overwrite(self.output, self.verify_inputs.values())
        if self.verify:
            from p2o.passes.options import Options
            from p2o.verify import require_engines

            require_engines(self.model, Options.parse(target=self.options.get("target")), self.engine)
        is_checked = self.verify or (self.run_checker and not is_stream(self.output))
        check = self._check if is_checked else None
        done = p2o.convert(self.model, self.output, progress=progress, check=check, **self.options)
        if done.opset != (asked := int(self.options.get("opset", done.opset))):
            print(f"note: raised the opset from {asked} to {done.opset}, which the model needs", file=sys.stderr)
        return done

    def _check(self, saved: SavedModel, draft: Path, pipeline: PaddleToOnnxPipeline) -> bool:
        if self.run_checker:
            from p2o.compat.paddle2onnx import check

            check(draft, shown_as=self.output)
        if not self.verify:
            return True
        from p2o.verify import verify_conversion

        return verify_conversion(saved, draft, pipeline, self.verify_inputs, engine=self.engine, shown_as=self.output)


def summary(done: p2o.Conversion, output: str) -> str:
    lines = []
    for kind, ports in (("input ", done.inputs), ("output", done.outputs)):
        for name, dtype, shape in ports:
            sizes = "..." if shape is None else ", ".join("?" if size is None else str(size) for size in shape)
            lines.append(f"{kind}  {name}: {dtype}[{sizes}]")
    return "\n".join([*map(printable, lines), outcome(done, output)])


def outcome(done: p2o.Conversion, output: str) -> str:
    files = f"{output} and {done.data_file}" if done.data_file else output
    size = f"{done.size / 1e6:.1f} MB" if done.size >= 1e6 else f"{done.size / 1e3:.1f} kB"
    nodes = "1 node" if done.nodes == 1 else f"{done.nodes} nodes"
    notes = [f"note    {note}" for note in done.notes]
    return printable("\n".join([*notes, f"wrote   {files}: opset {done.opset}, {nodes}, {size}"]))
