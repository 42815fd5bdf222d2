"""Calibrates a module for `--int8` or `--fp16-samples`, writes the ranges file, and applies it."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from p2o.calibrate.fp16 import calibrate_fp16
from p2o.calibrate.int8 import calibrate_int8
from p2o.calibrate.samples import read_samples
from p2o.calibrate.sessions import Session
from p2o.passes.legalize.driver import LegalizeOnnx
from p2o.passes.options import Options
from p2o.passes.precision.fp16 import ConvertToFp16
from p2o.passes.precision.int8 import QuantizeInt8
from p2o.passes.precision.ranges import Ranges
from p2o.support.extras import require
from p2o.support.output_files import output_file


class Calibration(Protocol):
    """What calibration measured."""

    @property
    def ranges(self) -> Ranges: ...

    def lines(self) -> list[str]:
        """For the summary."""


def calibrate(
    context: Context,
    module: ModuleOp,
    step: QuantizeInt8 | ConvertToFp16,
    options: Options,
    progress: Callable[[str, int, int], None],
) -> Calibration:
    """Runs `step`, whose `ranges` is a folder of samples, with the ranges that those give."""
    require("onnxruntime", purpose="calibration")
    samples = read_samples(step.ranges, module)
    start = partial(Session, context, LegalizeOnnx(options.opset, options.avoid_ops))
    calibration: Calibration
    if isinstance(step, QuantizeInt8):
        calibration = calibrate_int8(module, samples, start, options, partial(progress, "calibrate"))
    else:
        calibration = calibrate_fp16(module, samples, start, partial(progress, "calibrate"))
    with tempfile.TemporaryDirectory() as folder:
        path = options.save_ranges or Path(folder, "ranges.json")
        with output_file(path) as file:
            file.write(calibration.ranges.text().encode())
        replace(step, ranges=str(path)).apply(context, module)
    return calibration
