"""p2o-run: runs an ONNX file, an .mlir file or a Paddle model, on given or seeded inputs."""

from __future__ import annotations

import argparse
import json
import logging
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

import p2o
from p2o.dialects.core.dtypes import Array
from p2o.formats.files.parts import scratch_folder
from p2o.passes.plugin_loader import load_plugins
from p2o.runtime import Engine, EngineError, Runtime, RuntimeBuilder, available_engines
from p2o.runtime.builder import default_engine
from p2o.runtime.inputs import DEFAULT_SEED, Feed, load_array, load_arrays, save_arrays
from p2o.runtime.tensors import format_type
from p2o.support.diagnostics import printable
from p2o.support.output_files import refuse_to_overwrite
from p2o.support.version import describe_version
from p2o.support.worker import DEFAULT_TIMEOUT, WorkerError
from p2o.tools._cli import conversion_flags
from p2o.tools._cli.arguments import named, natural, positive
from p2o.tools._cli.command import command


def _shape(text: str) -> tuple[str, list[int]]:
    name, sizes = named(text)
    return name, [natural(size) for size in sizes.split(",") if sizes]


def _setting(text: str) -> tuple[str, object]:
    key, value = named(text)
    with suppress(ValueError):
        return key, json.loads(value)
    return key, value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="p2o-run", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("--version", action="version", version=describe_version())
    add("--entry-point", metavar="NAME", help="which of an .mlir file's entry points to run")
    add("--plugin", action="append", default=[], metavar="FILE", help="as for p2o")
    add("-v", "--verbose", action="count", default=0, help="print the log; twice for the engine's own")
    add = parser.add_argument_group("engine").add_argument
    add("--engine", action="append", metavar="NAME", help=f"{', '.join(available_engines())}; repeat for a fallback")
    add("--device", default="cpu", help="such as cpu or cuda:1, or an ONNX Runtime provider")
    add("--threads", type=positive, metavar="N")
    add("--optimization", choices=("none", "basic", "all"), help="how far the engine rewrites the graph")
    add("--engine-option", action="append", default=[], type=_setting, metavar="KEY=VALUE", help="for its library")
    add("--timeout", type=positive, default=DEFAULT_TIMEOUT, metavar="SECONDS", help="for each run (default: 600)")
    add = parser.add_argument_group("inputs, of which those not given are seeded").add_argument
    add("--input", action="append", default=[], type=named, metavar="NAME=FILE.npy")
    add("--inputs", metavar="FILE.npz", help="several inputs, by name")
    add("--input-shape", action="append", default=[], type=_shape, metavar="NAME=1,3,64,64")
    add("--seed", type=natural, default=DEFAULT_SEED, metavar="N")
    add = parser.add_argument_group("results").add_argument
    add("--tensor", action="append", default=[], metavar="NAME", help="also show and save an intermediate value")
    add("--list-tensors", action="store_true", help="print the names of the intermediate values, and stop")
    add("--save-outputs", metavar="FILE.npz")
    add("--save-inputs", metavar="FILE.npz")
    add("--benchmark", action="store_true", help="print latency percentiles")
    add("--warmup", type=natural, default=3, metavar="N", help="runs before the benchmark (default: %(default)s)")
    add("--runs", type=positive, default=30, metavar="N", help="runs that are timed (default: %(default)s)")
    conversion_flags.add_flags(parser, without=["input_shapes"])
    return parser


@command
def main(argv: Sequence[str]) -> None:
    args = _parser().parse_args(argv)
    if args.verbose:
        logging.basicConfig(format="%(name)s: %(message)s")
        logging.getLogger("p2o").setLevel(logging.INFO if args.verbose == 1 else logging.DEBUG)
    load_plugins(args.plugin)
    builder = _builder(args)
    if args.list_tensors:
        print(printable("\n".join(builder.tensor_names())))
        return
    saved = list(filter(None, (args.save_outputs, args.save_inputs)))
    for file in saved:
        refuse_to_overwrite(
            file, [*builder.files, args.model, *args.plugin, args.inputs, *(path for _, path in args.input)]
        )
    given = (load_arrays(args.inputs) if args.inputs else {}) | {name: load_array(path) for name, path in args.input}
    runtime = builder.reserve(*args.tensor).create_runtime()
    feed = _run_first(runtime, builder.sample_inputs(seed=args.seed, given=given, shapes=dict(args.input_shape)))
    results = {name: runtime.tensor(name).buffer for name in (*runtime.outputs.names, *args.tensor)}
    lines = [
        f"engine  {runtime.engine.name} {runtime.engine.version} on {runtime.devices[0].type}",
        *[f"input   {name}: {_summary(array)}{'' if name in given else ' (seeded)'}" for name, array in feed.items()],
        *[f"{'output' if n in runtime.outputs else 'tensor'}  {n}: {_summary(a)}" for n, a in results.items()],
        *([_benchmark(runtime, args.warmup, args.runs)] if args.benchmark else []),
    ]
    for file, arrays in ((args.save_outputs, results), (args.save_inputs, feed)):
        if file:
            save_arrays(file, arrays)
    print(printable("\n".join(lines)), file=sys.stderr if "-" in saved else sys.stdout)


def _builder(args: argparse.Namespace) -> RuntimeBuilder:
    """Engines run in a child process, where Ctrl-C and the timeout can stop an endless loop."""
    options = conversion_flags.given_options(vars(args))
    settings = {name: getattr(args, name) for name in ("threads", "device", "optimization", "timeout")}
    names = args.engine or [default_engine(options.get("target"))]
    engines = [Engine(name, **settings, isolated=True).configure(**dict(args.engine_option)) for name in names]
    if args.input_shape and engines[0].needs_fixed_shapes:
        options["input_shapes"] = dict(args.input_shape)
    if options.keys() & {"int8", "fp16_samples"}:  # Calibration runs models, so it is no job for a runtime.
        p2o.convert(args.model, file := scratch_folder() / "model.onnx", **options)
        return RuntimeBuilder(file, engines)
    return RuntimeBuilder(engines=engines, **options).load(args.model, entry_point=args.entry_point)


def _run_first(runtime: Runtime, feeds: Iterable[Feed]) -> Feed:
    """A model can declare an axis dynamic and still reject most sizes."""
    errors = []
    for feed in feeds:
        try:
            runtime.run(feed)
            return feed
        except EngineError as error:
            if isinstance(error.__cause__, WorkerError) and error.__cause__.hung:
                raise
            errors.append(error)
    advice = ["no seeded inputs fit the model; give some with --input or --input-shape"] if len(errors) > 1 else []
    raise EngineError(*errors[0].diagnostics, *advice, file=errors[0].diagnostics[0].file)


def _summary(array: Array) -> str:
    text = format_type(array.dtype, array.shape)
    if array.size and array.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            text += f"  min {array.min():.6g}  mean {array.mean(dtype=float):.6g}  max {array.max():.6g}"
    return text


def _benchmark(runtime: Runtime, warmup: int, runs: int) -> str:
    times = []
    for _ in range(warmup + runs):
        runtime.run()
        times.append((runtime.latency or 0) * 1000)
    timed = times[warmup:]
    percentiles = "  ".join(f"p{rank} {np.percentile(timed, rank):.3f}" for rank in (50, 90, 95, 99))
    return f"latency in ms over {runs} runs: min {min(timed):.3f}  {percentiles}  max {max(timed):.3f}"
