"""Converts a Paddle model to ONNX. MODEL is a folder, a .tar archive, one of the model's files, or their prefix."""

from __future__ import annotations

import os
import sys
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import p2o
from p2o.support.diagnostics import printable
from p2o.support.output_files import is_standard_output, refuse_to_overwrite
from p2o.tools._cli import conversion_flags, paddle2onnx_options, plugin_options
from p2o.tools._cli.arguments import named
from p2o.tools._cli.command import command
from p2o.tools._cli.progress import ProgressBar

_USAGE = "p2o MODEL -o OUTPUT [options]\n       p2o PROGRAM PARAMS OUTPUT [options]"


def _parser() -> ArgumentParser:
    """An option that is not given is left out, so the defaults are those of `p2o.convert`."""
    parser = ArgumentParser("p2o", _USAGE, __doc__, argument_default=SUPPRESS, allow_abbrev=False)
    flag: dict[str, Any] = {"action": "store_true"}
    add = parser.add_argument
    add("paths", nargs="*", default=[], help=SUPPRESS)
    add("-o", "--output", help="the ONNX file; - is standard output")
    add("--entry-point", metavar="NAME", help="the graph's name (default: main_graph)")
    add("--strict", **flag, help="fail where the result would only be approximate")
    add("--external-data", **flag, help="write the weights to OUTPUT.data, as is always done above 2 GiB")
    add("--verify", **flag, help="run Paddle and the result, and exit 1 if they differ")
    add("--verify-input", action="append", type=named, metavar="NAME=FILE.npy", help="verify on this input")
    add("-q", "--quiet", **flag, help="print no summary and no progress")
    add("--list-ops", **flag, help="print the Paddle ops that convert, and stop")
    add("-v", "--version", action="version", version=f"p2o {p2o.__version__}")
    conversion_flags.add_flags(parser)
    plugin_options.add_options(parser)
    paddle2onnx_options.add_options(parser)
    return parser


def _parse(argv: Sequence[str]) -> dict[str, Any]:
    parser = _parser()
    options = vars(parser.parse_intermixed_args(argv))
    paddle2onnx_options.translate(options)
    paths = options.pop("paths")
    if "output" not in options and len(paths) == 3:
        options["output"] = paths.pop()
    if "list_ops" not in options:
        if "output" not in options or len(paths) not in (1, 2):
            parser.error("give MODEL -o OUTPUT, or PROGRAM PARAMS OUTPUT")
        if options.keys() & {"verify", "verify_input"} and "-" in (*paths, options["output"]):
            parser.error("--verify reads the model and the result again, so neither can be a pipe")
    return options | dict(zip(("model", "params"), paths))


@command
def main(argv: Sequence[str]) -> int:
    options = _parse(argv)
    if "numpy" not in sys.modules:  # Its BLAS would start threads that only spin while the rest is imported.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    plugin_options.load(plugins := options.pop("plugin"), options.pop("explain_patterns"))
    if "list_ops" in options:
        from p2o.passes.conversion.operator_table import format_table

        print(format_table().rstrip())
        return 0
    input_files = dict(options.pop("verify_input", []))
    refuse_to_overwrite(options["output"], [*plugins, *input_files.values()])
    if not (options.pop("verify", False) or input_files):
        _convert(**options)
        return 0
    from p2o.runtime.inputs import load_array
    from p2o.verify import require_engines, verify_conversion

    require_engines()
    inputs = {name: load_array(file) for name, file in input_files.items()}
    pipeline = _convert(**options).pipeline
    is_same = verify_conversion(
        options["model"], options["output"], pipeline, inputs or None, params=options.get("params")
    )
    return 0 if is_same else 1


def _convert(output: str, quiet: bool = False, enable_onnx_checker: bool = False, **options: Any) -> p2o.Conversion:
    with closing(ProgressBar(not quiet)) as progress:
        done = p2o.convert(output=output, progress=progress, **options)
    if done.opset != int(options.get("opset", done.opset)):
        print(f"note: raised the opset from {options['opset']} to {done.opset}, which the model needs", file=sys.stderr)
    is_pipe = is_standard_output(output)
    if enable_onnx_checker and not is_pipe:
        from p2o.compat.paddle2onnx import check

        check(output)
    if not quiet:
        print(printable(_summary(done, output)), file=sys.stderr if is_pipe else sys.stdout)
    return done


def _summary(done: p2o.Conversion, output: str) -> str:
    lines = []
    for kind, ports in (("input ", done.inputs), ("output", done.outputs)):
        for name, dtype, shape in ports:
            sizes = "..." if shape is None else ", ".join("?" if size is None else str(size) for size in shape)
            lines.append(f"{kind}  {name}: {dtype}[{sizes}]")
    files = f"{output} and {done.data_file}" if done.data_file else output
    size = f"{done.size / 1e6:.1f} MB" if done.size >= 1e6 else f"{done.size / 1e3:.1f} kB"
    return "\n".join(
        [*lines, f"wrote   {files}: opset {done.opset}, {done.nodes} node{'s' * (done.nodes != 1)}, {size}"]
    )
