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

_OTHER_NAMES = {
    "enable_auto_update_opset": "auto_upgrade_opset",
    "enable_dist_prim_all": "dist_prim_all",
    "enable_verbose": "verbose",
}
_FOR_SAVING = (
    "clip_extra",
    "with_hook",
    "input_names_after_prune",
    "combine_params",
    "skip_forward",
    "skip_prune_program",
)
"""The settings that go to `paddle.jit.save`."""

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
    """Converts a live layer, with the settings of `export`, or their names on the command line."""
    saving = {name: value for name, value in settings.items() if name in _FOR_SAVING}
    convert = partial(
        p2o.export,
        layer,
        input_spec=input_spec,
        output_spec=output_spec,
        save_options=saving,
    )
    renamed = {_OTHER_NAMES.get(name, name): value for name, value in settings.items() if name not in _FOR_SAVING}
    return _run(convert, save_file, opset_version, **renamed)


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
    stream = io.BytesIO()
    options = {"raise_opset": auto_upgrade_opset, "optimize": enable_optimize, "fp16": export_fp16_model}
    opset = convert(save_file or stream, opset=opset_version, target=target_for(deploy_backend), **options).opset
    if opset != opset_version:
        _log.warning("raised the opset from %d to %d, which the model needs", opset_version, opset)
    if enable_onnx_checker:
        check(save_file or stream.getvalue(), shown_as=save_file)
    return None if save_file else stream.getvalue()


def target_for(deploy_backend: str) -> str | None:
    return None if deploy_backend.lower() in ("onnxruntime", "others") else deploy_backend


def check(model: StrPath | bytes, shown_as: StrPath | None = None) -> None:
    """Runs ONNX's checker on a result, unless that went to a device or a pipe."""
    import onnx

    try:
        if isinstance(model, bytes) or os.path.isfile(model):
            onnx.checker.check_model(model)
    except onnx.checker.ValidationError as error:
        message = f"ONNX's checker rejects the result ({' '.join(str(error).split())}); please report it"
        raise P2OError(message, file=shown_as) from None
