"""p2o-reduce: shrinks a model that fails to convert, or to match Paddle, to a few ops for a bug report."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from p2o import __version__
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.plugin_loader import using_plugins
from p2o.reduce import reduce_model
from p2o.runtime.inputs import DEFAULT_SEED, load_array
from p2o.support.diagnostics import printable
from p2o.support.output_files import refuse_to_overwrite
from p2o.tools._cli import conversion_flags
from p2o.tools._cli.arguments import named, natural
from p2o.tools._cli.command import command


@command
def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="p2o-reduce", description=__doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a Paddle model, or an .mlir file that fails to convert")
    add("-o", "--output", required=True, metavar="OUT.mlir", help="its inputs and Paddle's outputs go beside it")
    add("--version", action="version", version=f"p2o {__version__}")
    add("--plugin", action="append", default=[], metavar="FILE", help="as for p2o")
    add("--input", action="append", default=[], type=named, metavar="NAME=FILE.npy", help="the others are seeded")
    add("--seed", type=natural, default=DEFAULT_SEED, metavar="N")
    conversion_flags.add_flags(parser)
    args = parser.parse_args(argv)
    if args.output == "-":
        parser.error("the output must be a file, because the inputs are written beside it")
    pipeline = PaddleToOnnxPipeline.parse(**conversion_flags.given_options(vars(args)))
    inputs = {name: load_array(path) for name, path in args.input}
    refuse_to_overwrite(args.output, [*args.plugin, *(path for _, path in args.input)])
    with using_plugins(args.plugin):
        reduction, files = reduce_model(args.model, args.output, pipeline, inputs, args.seed)
    summary = f"reduced {reduction.ops_before} ops to {reduction.ops}, and wrote {', '.join(map(str, files))}"
    print(printable(f"{reduction.symptom}\n{summary}"))
