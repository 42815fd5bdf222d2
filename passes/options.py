"""The options of a conversion. A field here reaches every command, `p2o.convert` and the pipeline's pass flag."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from p2o.support.diagnostics import UsageError
from p2o.support.parsing import Shapes, integer, names, one_of, pairs, renamings, shapes, switch, text
from p2o.support.records import Record, option


@dataclass(frozen=True)
class Options(Record):
    target: str | None = option(
        None, "--target", text, "NAME", help="the runtime to compile for (default: onnxruntime)"
    )
    opset: int | None = option(None, "--opset", integer, "N", help="from 7 to 28 (default: 17, or the target's own)")
    optimize: int = option(1, "-O", one_of(0, 1), "LEVEL", help="-O0 turns optimisation off")
    avoid_ops: tuple[str, ...] = option((), "--avoid-ops", names, "A,B", help="do without these ONNX ops")
    input_shapes: Shapes = option({}, "--input-shape", shapes, "x=1,3,h,w", help="fix, name or free (-1) axes")
    outputs: tuple[str, ...] = option((), "--outputs", names, "A,B", help="cut the graph at these values")
    strip_nms: bool = option(
        False, "--strip-nms", switch, help="cut before a detector's NMS, to return boxes and scores"
    )
    rename: Mapping[str, str] = option({}, "--rename", renamings, "OLD=NEW", help="rename an input or output")
    fp16: bool = option(False, "--fp16", switch, help="use float16 where that is safe; inputs and outputs stay float32")
    fp16_io: bool = option(False, "--fp16-io", switch, help="with --fp16: make inputs and outputs float16 too")
    fp16_keep: tuple[str, ...] = option(
        (), "--fp16-keep", names, "A,B", help="with --fp16: ops or layers to leave alone"
    )
    flush_subnormals: bool = option(False, "--flush-subnormals", switch, help="zero the weights that slow CPUs down")
    metadata: Mapping[str, str] = option({}, "--metadata", pairs, "KEY=VALUE", help="add to the model's metadata")

    def __post_init__(self) -> None:
        if (self.fp16_io or self.fp16_keep) and not self.fp16:
            raise UsageError("--fp16-io and --fp16-keep go with --fp16; add that")
