"""p2o-reduce: shrinks a model that fails to convert, gives wrong results or fails a script, for a bug report."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from p2o.passes.catalog import all_passes
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.plugin_loader import using_plugins
from p2o.reduce import Request, Tester, reduce_model
from p2o.runtime.inputs import DEFAULT_SEED
from p2o.support.diagnostics import printable
from p2o.support.output_files import refuse_to_overwrite
from p2o.support.version import describe_version
from p2o.support.worker import DEFAULT_TIMEOUT
from p2o.tools._cli import conversion_flags, pass_flags
from p2o.tools._cli.arguments import named, natural, positive
from p2o.tools._cli.command import command


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="p2o-reduce", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a Paddle model, an .onnx file or an .mlir file")
    add(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="an .mlir or .onnx file; any inputs and outputs go beside it",
    )
    add("--version", action="version", version=describe_version())
    add("--entry-point", metavar="NAME", help="which of an .mlir file's entry points to reduce")
    add("--plugin", action="append", default=[], metavar="FILE", help="as for p2o")
    add("--real-weights", action="store_true", help="write the model's own weights, and not seeded ones")
    add = parser.add_argument_group("what fails, if not the conversion").add_argument
    add("-p", "--passes", action="append", default=[], metavar="A,B{key=value}", help="or --A --B, as for p2o-opt")
    add("--tester", "--test", metavar="SCRIPT", help="it gets a file, and exits as on the model if the fault is there")
    add("--tester-arg", "--test-arg", action="append", default=[], metavar="ARG", help="goes before the file")
    add("--timeout", type=positive, default=DEFAULT_TIMEOUT, metavar="SECONDS", help="for each run of the tester")
    add = parser.add_argument_group("for wrong results").add_argument
    add("--input", action="append", default=[], type=named, metavar="NAME=FILE", help="the others are seeded")
    add("--seed", type=natural, default=DEFAULT_SEED, metavar="N")
    add("--engine", metavar="NAME", help="what runs the converted model (default: the target's)")
    conversion_flags.add_flags(parser)
    return parser


@command
def main(argv: Sequence[str]) -> None:
    early = argparse.ArgumentParser("p2o-reduce", add_help=False, allow_abbrev=False)  # Plugins add passes.
    early.add_argument("--plugin", action="append", default=[])
    with using_plugins(early.parse_known_args(argv)[0].plugin):
        parser, known = _parser(), all_passes()
        flags = {name: step for name, step in known.items() if f"--{name}" not in parser._option_string_actions}
        args = parser.parse_args(list(pass_flags.as_pipelines(argv, flags)))
        if args.output == "-":
            parser.error("the output must be a file, because the inputs are written beside it")
        if args.tester and args.passes:
            parser.error("a tester runs the passes itself; give either --tester or passes")
        refuse_to_overwrite(args.output, [*args.plugin, args.tester, *(path for _, path in args.input)])
        done = reduce_model(args.model, args.output, _request(args, known))
    summary = f"reduced {done.ops_before} ops to {done.ops}, and wrote {', '.join(map(str, done.files))}"
    print(printable(f"{done.symptom}\n{summary}"))


def _request(args: argparse.Namespace, known: pass_flags.Passes) -> Request:
    tester = None
    if args.tester:
        script = str(Path(args.tester).absolute()) if Path(args.tester).is_file() else args.tester
        suffix = ".onnx" if args.output.lower().endswith(".onnx") else ".mlir"
        tester = Tester([script, *args.tester_arg], suffix, args.timeout)
    return Request(
        PaddleToOnnxPipeline.parse(**conversion_flags.given_options(vars(args))),
        [step for pipeline in args.passes for step in pass_flags.read_passes(pipeline, known)],
        tester,
        {name: Path(path) for name, path in args.input},
        args.seed,
        args.engine,
        args.entry_point,
        args.real_weights,
    )
