"""Paddle2ONNX's functions: `from p2o.compat import paddle2onnx` stands in for `import paddle2onnx`."""

from __future__ import annotations

import io
import logging
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import p2o
from p2o.support.diagnostics import P2OError, StrPath, UsageError

__all__ = ["dygraph2onnx", "export"]
__version__ = p2o.__version__

_log = logging.getLogger("p2o")


def export(
    model_filename: StrPath,
    params_filename: StrPath | None = None,
    save_file: StrPath | None = None,
    opset_version: int = 7,
    *settings: Any,
    **named_settings: Any,
) -> bytes | None:
    """Converts a saved model. Without `save_file`, returns the ONNX model's bytes."""
    convert = partial(p2o.convert, model_filename, params=params_filename or None)
    return _run(convert, save_file, opset_version, *settings, **named_settings)


def dygraph2onnx(
    layer: Any,
    save_file: StrPath | None,
    input_spec: Sequence[Any] | None = None,
    opset_version: int = 9,
    *,
    output_spec: Sequence[Any] | None = None,
    **settings: Any,
) -> bytes | None:
    """Converts a live layer, with the settings of `export`."""
    convert = partial(p2o.export, layer, input_spec=input_spec, output_spec=output_spec)
    return _run(convert, save_file, opset_version, **settings)


def _run(
    convert: Callable[..., p2o.Conversion],
    save_file: StrPath | None,
    opset_version: int,
    auto_upgrade_opset: bool = True,
    dist_prim_all: bool = False,
    verbose: bool = False,
    enable_onnx_checker: bool = True,
    enable_experimental_op: bool = True,
    enable_optimize: bool = True,
    custom_op_info: object = None,
    deploy_backend: str = "onnxruntime",
    calibration_file: str = "",
    external_file: str = "",
    export_fp16_model: bool = False,
    optimize_tool: str | None = None,
) -> bytes | None:
    """The settings are in Paddle2ONNX's order. Those that are not read here have no effect."""
    if custom_op_info:
        raise UsageError("custom_op_info is not supported; give each custom op a lowering in a plugin")
    if deploy_backend != "onnxruntime":
        raise UsageError(f"deploy_backend '{deploy_backend}' is not supported; leave it out to get standard ONNX")
    stream = io.BytesIO()
    options = {"raise_opset": auto_upgrade_opset, "optimize": enable_optimize, "fp16": export_fp16_model}
    opset = convert(save_file or stream, opset=opset_version, **options).opset
    if opset != opset_version:
        _log.warning("raised the opset from %d to %d, which the model needs", opset_version, opset)
    if enable_onnx_checker:
        check(save_file or stream.getvalue())
    return None if save_file else stream.getvalue()


def check(model: StrPath | bytes) -> None:
    """Runs ONNX's checker on a result, unless that went to a device or a pipe."""
    import onnx

    try:
        if isinstance(model, bytes) or os.path.isfile(model):
            onnx.checker.check_model(model)
    except onnx.checker.ValidationError as error:
        message = f"ONNX's checker rejects the result ({' '.join(str(error).split())}); please report it"
        raise P2OError(message, file=None if isinstance(model, bytes) else model) from None
