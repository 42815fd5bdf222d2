"""The options of a conversion. A field here reaches every command, `p2o.convert` and the pipeline's pass flag."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from p2o.support.diagnostics import UsageError
from p2o.support.parsing import (
    Axis,
    Shapes,
    fraction,
    integer,
    names,
    one_of,
    pairs,
    path,
    renamings,
    shapes,
    switch,
    text,
)
from p2o.support.records import Record, option


@dataclass(frozen=True)
class Options(Record):
    target: str | None = option(None, "--target", text, "NAME[@VERSION]", help="the runtime to compile for")
    opset: int | None = option(None, "--opset", integer, "N", help="from 7 to 28 (default: 17, or the target's own)")
    optimize: int = option(1, "-O", one_of(0, 1, 2), "LEVEL", help="0 is off; 2 spends file size on speed (default: 1)")
    allow_inexact: bool = option(False, "--allow-inexact", switch, help="convert what may differ from Paddle, and warn")
    state_io: bool = option(False, "--state-io", switch, help="take and return the buffers that the model writes")
    avoid_ops: tuple[str, ...] = option((), "--avoid-ops", names, "A,B", help="do without these ONNX ops")
    input_shapes: Shapes = option({}, "--input-shape", shapes, "x=1,3,h,w", help="fix, name or free (-1) axes")
    outputs: tuple[str, ...] = option((), "--outputs", names, "A,B", help="cut the graph at these values")
    strip_nms: bool = option(
        False, "--strip-nms", switch, help="cut before a detector's NMS, to return boxes and scores"
    )
    preprocess: bool = option(False, "--preprocess", switch, help="take uint8 pixels, and normalise them in the graph")
    postprocess: bool = option(False, "--postprocess", switch, help="return only the best classes and their scores")
    rename: Mapping[str, str] = option({}, "--rename", renamings, "OLD=NEW", help="rename an input or output")
    fp16: bool = option(False, "--fp16", switch, help="use float16 where that is safe; inputs and outputs stay float32")
    fp16_io: bool = option(False, "--fp16-io", switch, help="with --fp16: make inputs and outputs float16 too")
    fp16_keep: tuple[str, ...] = option(
        (), "--fp16-keep", names, "A,B", help="with --fp16: ops or layers to leave alone"
    )
    fp16_samples: Path | None = option(
        None, "--fp16-samples", path, "FOLDER", help="as --fp16, but keep what overflows"
    )
    int8: Path | None = option(None, "--int8", path, "FOLDER", help="quantise, calibrating on these samples")
    int8_tolerance: float = option(0.02, "--int8-tolerance", fraction, "X", help="the agreement that --int8 may lose")
    int8_keep: tuple[str, ...] = option((), "--int8-keep", names, "A,B", help="ops or layers not to quantise")
    quantize_weights: str | None = option(
        None,
        "--quantize-weights",
        one_of("int8", "int4"),
        "int8|int4",
        help="quantise only the weights, with no samples",
    )
    save_ranges: Path | None = option(None, "--save-ranges", path, "FILE", help="keep what calibration measured")
    flush_subnormals: bool = option(True, "--flush-subnormals", switch, help="zero weights too small to matter")
    metadata: Mapping[str, str] = option({}, "--metadata", pairs, "KEY=VALUE", help="add to the model's metadata")
    is_part: bool = False
    """The module is a part of a model, so an option may name a layer that it lacks. This has no flag."""

    @classmethod
    def parse(cls, **given: Any) -> Self:
        options = super().parse(**given | {"fp16": True} if given.get("fp16_samples") else given)
        if not options.preprocess:
            return options
        return replace(options, input_shapes={name: _channels_first(s) for name, s in options.input_shapes.items()})

    def __post_init__(self) -> None:
        if (self.fp16_io or self.fp16_keep) and not self.fp16:
            raise UsageError("--fp16-io and --fp16-keep go with --fp16; add that")
        if sum(map(bool, (self.fp16, self.int8, self.quantize_weights))) > 1:
            raise UsageError("--fp16, --int8 and --quantize-weights don't go together; choose one")
        if self.int8_keep and not (self.int8 or self.quantize_weights):
            raise UsageError("--int8-keep goes with --int8 or --quantize-weights; add one")
        if self.int8_tolerance != Options.int8_tolerance and not self.int8:
            raise UsageError("--int8-tolerance goes with --int8; add that")
        if self.save_ranges and not (self.int8 or self.fp16_samples):
            raise UsageError("--save-ranges goes with --int8 or --fp16-samples; add one")

    @property
    def is_narrowed(self) -> bool:
        """Whether the model computes in a narrower type than Paddle does."""
        return bool(self.fp16 or self.int8 or self.quantize_weights)


def _channels_first(shape: tuple[Axis, ...]) -> tuple[Axis, ...]:
    """A picture's shape may be given as the file will take it, but is set before --preprocess turns it."""
    is_turned = len(shape) == 4 and shape[3] in (1, 3) and shape[1] not in (1, 3)
    return (shape[0], shape[3], shape[1], shape[2]) if is_turned else shape
