"""Paddle2ONNX's command line, read as that of `p2o`."""

from __future__ import annotations

import ast
import os
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from p2o.compat.paddle2onnx import target_for

_DEFAULT_OPSET = 9
_WITHOUT_EFFECT = ("enable_dist_prim_all", "enable_verbose", "enable_dev_version")


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise ArgumentTypeError(f"'{text}' should be True or False")
    return text.lower() in ("true", "1")


def _shapes(text: str) -> list[str]:
    try:
        return [f"{name}={list(sizes)}" for name, sizes in ast.literal_eval(text).items()]
    except (AttributeError, SyntaxError, TypeError, ValueError):
        raise ArgumentTypeError(f"{text} should look like {{'x': [-1, 3, 48, 320]}}") from None


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("Paddle2ONNX's spelling", "With --save_file, its defaults apply.").add_argument
    switch: dict[str, Any] = {"type": _boolean, "metavar": "BOOL"}
    add("--model_dir", "-m", metavar="FOLDER")
    add("--model_filename", "-mf", metavar="FILE")
    add("--params_filename", "-pf", metavar="FILE")
    add("--save_file", "-s", metavar="FILE")
    add("--opset_version", "-ov", dest="opset", type=int, metavar="N", help=f"default: {_DEFAULT_OPSET}")
    add("--enable_auto_update_opset", dest="raise_opset", **switch, help="raise the opset if needed (default: True)")
    add("--enable_onnx_checker", **switch, help="run ONNX's checker on the result (default: True)")
    add("--export_fp16_model", dest="fp16", **switch, help="as --fp16")
    add("--input_shape_dict", dest="input_shapes", type=_shapes, metavar="DICT", help="as --input-shape")
    add("--external_filename", metavar="FILE", help="has no effect: external data goes to OUTPUT.data")
    add("--optimize_tool", metavar="NAME", help="has no effect: p2o's own optimiser runs unless -O0 is given")
    add("--deploy_backend", metavar="NAME", help="as --target")
    for name in _WITHOUT_EFFECT:
        add(f"--{name}", **switch, help="has no effect")


def translate(options: dict[str, Any]) -> None:
    """Replaces these options by `p2o`'s own, apart from `enable_onnx_checker`."""
    for name in (*_WITHOUT_EFFECT, "optimize_tool", "external_filename"):
        options.pop(name, None)
    if "deploy_backend" in options:
        options.setdefault("target", target_for(options.pop("deploy_backend")))
    folder, program, params = (options.pop(name, "") for name in ("model_dir", "model_filename", "params_filename"))
    if folder or program:
        options["paths"] += [os.path.join(folder, program), *([os.path.join(folder, params)] if params else [])]
    if "save_file" in options:
        options["output"] = options.pop("save_file")
        options.setdefault("opset", _DEFAULT_OPSET)
        options.setdefault("raise_opset", True)
        options.setdefault("enable_onnx_checker", True)
