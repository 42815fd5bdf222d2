"""Converts a Paddle model to ONNX. MODEL is a folder, an archive, a model's file or prefix, or an .onnx file."""

from __future__ import annotations

import os
import sys
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from p2o.support.output_files import is_standard_output, is_stream
from p2o.support.version import describe_version
from p2o.tools._cli import conversion_flags, paddle2onnx_options, plugin_options
from p2o.tools._cli.command import command
from p2o.tools._cli.one_model import Job, summary
from p2o.tools._cli.progress import ProgressBar

_USAGE = """p2o MODEL -o OUTPUT [options]
       p2o PROGRAM PARAMS OUTPUT [options]
       p2o MODEL... --output-dir DIR [options]"""


def _verify_input(text: str) -> tuple[str, Path]:
    """A model with one input needs no name."""
    name, equals, file = text.partition("=")
    return (name, Path(file)) if equals and not os.path.exists(text) else ("", Path(text))


def _parser() -> ArgumentParser:
    """An option that is not given is left out, so the defaults are those of `p2o.convert`."""
    parser = ArgumentParser("p2o", _USAGE, __doc__, argument_default=SUPPRESS, allow_abbrev=False)
    switch: dict[str, Any] = {"action": "store_true"}
    add = parser.add_argument
    add("paths", nargs="*", default=[], help=SUPPRESS)
    add("-o", "--output", metavar="FILE", help="the ONNX file; - is standard output")
    add("--output-dir", metavar="DIR", help="convert each MODEL to DIR/NAME.onnx, on all cores")
    add("--entry-point", metavar="NAME", help="the graph's name (default: main_graph)")
    add("--strict", **switch, help="make each warning an error")
    add("--external-data", **switch, help="write the weights to OUTPUT.data, as is always done above 2 GiB")
    add("--verify", **switch, help="run the original and the result, and keep the result only if they agree")
    add(
        "--verify-input", action="append", type=_verify_input, metavar="NAME=FILE", help="verify on an array or picture"
    )
    add("--engine", metavar="NAME", help="with --verify: the runtime to run the result on (default: the target's)")
    add("-q", "--quiet", **switch, help="print no summary and no progress")
    add("--list-ops", **switch, help="print the Paddle ops that convert, and stop")
    add("--list-targets", **switch, help="print the runtimes that --target takes, and stop")
    add("-v", "--version", **switch, help="print the version, and stop")
    conversion_flags.add_flags(parser)
    plugin_options.add_options(parser)
    paddle2onnx_options.add_options(parser)
    return parser


@command
def main(argv: Sequence[str]) -> int:
    parser = _parser()
    options = vars(parser.parse_intermixed_args(argv))
    if "version" in options:
        print(describe_version())
        return 0
    if "numpy" not in sys.modules:  # Its BLAS would start threads that only spin while the rest is imported.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    paddle2onnx_options.translate(options)
    options["plugins"], explain_patterns = options.pop("plugin"), options.pop("explain_patterns")
    if options.keys() & {"list_ops", "list_targets"}:
        plugin_options.load(options["plugins"], explain_patterns)
        print(_listing(of_ops="list_ops" in options).rstrip())
        return 0
    quiet, is_batch = options.pop("quiet", False), "output_dir" in options
    jobs = _jobs(parser, options)
    plugin_options.load(options["plugins"], explain_patterns)
    if is_batch:
        from p2o.tools._cli.many_models import convert_all

        return convert_all(jobs, quiet)
    with closing(ProgressBar(not quiet)) as progress:
        done = jobs[0].run(progress)
    if not quiet:
        print(summary(done, jobs[0].output), file=sys.stderr if is_standard_output(jobs[0].output) else sys.stdout)
    return 0


def _listing(of_ops: bool) -> str:
    from p2o.passes.conversion.operator_table import format_table
    from p2o.passes.targets import describe_targets

    return format_table() if of_ops else describe_targets()


def _jobs(parser: ArgumentParser, options: dict[str, Any]) -> list[Job]:
    """Takes the command's own options out, and leaves those of `p2o.convert`."""
    files = _many_files(parser, options) if "output_dir" in options else [_one_file(parser, options)]
    inputs, engine = dict(options.pop("verify_input", [])), options.pop("engine", None)
    verify, run_checker = options.pop("verify", False) or bool(inputs), options.pop("enable_onnx_checker", False)
    if engine and not verify:
        parser.error("--engine goes with --verify; to compile for a runtime, use --target")
    if verify and any(model == "-" or (is_stream(output) and not os.path.isdir(output)) for model, output in files):
        parser.error("--verify reads the model and the result again, so neither can be a pipe")
    return [Job(model, output, options, run_checker, verify, inputs, engine) for model, output in files]


def _one_file(parser: ArgumentParser, options: dict[str, Any]) -> tuple[str, str]:
    paths = options.pop("paths")
    if "output" not in options and len(paths) == 3:
        options["output"] = paths.pop()
    if "output" not in options or len(paths) not in (1, 2):
        parser.error("give MODEL -o OUTPUT, or PROGRAM PARAMS OUTPUT, or MODEL... --output-dir DIR")
    if len(paths) == 2:
        options["params"] = paths[1]
    return paths[0], options.pop("output")


def _many_files(parser: ArgumentParser, options: dict[str, Any]) -> list[tuple[str, str]]:
    from p2o.tools._cli.many_models import outputs_for

    models, folder = options.pop("paths"), options.pop("output_dir")
    if "output" in options or not models or "-" in models:
        parser.error("--output-dir takes one or more models by name, and no -o")
    return list(zip(models, outputs_for(models, folder)))
