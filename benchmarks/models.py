"""Converts published PaddleOCR models with p2o and its peers, and compares the cost of converting and of running."""

import argparse
import functools
import json
import statistics
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from measuring import (
    OURS,
    PADDLE2ONNX,
    RUST,
    Cost,
    Feed,
    add_page_option,
    commands,
    convert,
    cost_of,
    count_nodes,
    latencies,
    matching_session,
    publish,
    session,
    table,
)
from PIL import Image

from p2o.runtime import RuntimeBuilder

SIZES = {
    "PP-OCRv5_mobile_det": [(96, 128), (640, 640)],
    "PP-OCRv5_mobile_rec": [(48, 96), (48, 320)],
    "PP-OCRv5_server_rec": [(48, 96), (48, 320)],
    "PP-OCRv6_medium_rec": [(48, 96), (48, 320)],
    "UVDoc": [(64, 96), (712, 488)],
    "SLANet": [(128, 128), (488, 488)],
    "PP-LCNet_x1_0_doc_ori": [(224, 224)],
    "PP-DocLayout_plus-L": [(800, 800)],
}
"""The height and width of a small and of a typical input. Some models take only one size."""
SMALL, TYPICAL = 0, -1
LEVEL_2, ONNXSLIM = "p2o -O2", "onnxslim"
PEERS = (RUST, PADDLE2ONNX)
CONVERTERS = (OURS, LEVEL_2, *PEERS, ONNXSLIM)


class Result(NamedTuple):
    """The figures are by converter. One whose file doesn't load, or differs from Paddle, has only its cost."""

    model: Path
    is_trained: bool
    costs: dict[str, Cost]
    nodes: dict[str, int]
    mebibytes: dict[str, float]
    milliseconds: list[dict[str, float]]
    """For each of the model's sizes."""

    @property
    def title(self) -> str:
        return f"{self.model.name}, trained" if self.is_trained else self.model.name

    @property
    def seconds(self) -> dict[str, float]:
        return {name: self.costs[name].seconds for name in self.nodes}


def make_feed(names: Iterable[str], picture: Path, size: tuple[int, int]) -> Feed:
    pixels = np.asarray(Image.open(picture).convert("RGB").resize(size[::-1], Image.Resampling.BILINEAR))
    image = pixels.transpose(2, 0, 1)[None] / 127.5 - 1
    facts = {"im_shape": [size], "scale_factor": [(1, 1)]}
    return {name: np.ascontiguousarray(facts.get(name, image), "float32") for name in names}


def cost_once(command: Sequence[object], output: Path) -> Cost | None:
    """Runs a slow command unless an earlier run has left its cost beside its output.

    Its time is then CPU time, which doesn't depend on what else the machine was doing in that run.
    """
    record = output.with_suffix(".json")
    if not record.exists():
        cost = cost_of(command)
        record.write_text(json.dumps(cost and cost._replace(seconds=cost.cpu_seconds)))
    figures = json.loads(record.read_text())
    return figures and Cost(*figures)


def convert_with_all(model: Path, folder: Path, args: argparse.Namespace) -> tuple[dict[str, Cost], dict[str, Path]]:
    """The cost and the file of each converter that succeeds."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = commands(model, folder, args.peers)
    files = {name: file for name, (_, file) in lines.items()}
    files |= {LEVEL_2: folder / "level_2.onnx", ONNXSLIM: folder / "slim.onnx"}
    costs: dict[str, Cost | None] = dict(convert({name: lines[name] for name in (OURS, RUST)}, args.rounds))
    costs[LEVEL_2] = cost_of([lines[OURS][0][0], model, "-o", files[LEVEL_2], "-O2"])
    costs[PADDLE2ONNX] = cost_once(*lines[PADDLE2ONNX])
    # onnxslim converts nothing, so it simplifies a peer's file.
    source = files[PADDLE2ONNX if costs[PADDLE2ONNX] else RUST]
    costs[ONNXSLIM] = cost_once([args.peers / "bin/onnxslim", source, files[ONNXSLIM]], files[ONNXSLIM])
    succeeded = {name: cost for name, cost in costs.items() if cost}
    return succeeded, {name: files[name] for name in succeeded}


def measure(model: Path, is_trained: bool, work: Path, args: argparse.Namespace) -> Result:
    print(model, file=sys.stderr)
    costs, files = convert_with_all(model, work / ("trained" if is_trained else "published") / model.name, args)
    if OURS not in files or LEVEL_2 not in files:
        sys.exit(f"{model}: p2o can't convert it")
    names = [port.name for port in session(files[OURS]).get_inputs()]
    picture = args.line if model.name.endswith("_rec") else args.page
    feeds = [make_feed(names, picture, size) for size in SIZES[model.name]]
    paddle = RuntimeBuilder(model, "paddle").create_runtime()
    samples = [(feed, [np.array(output) for output in paddle.run(feed).values()]) for feed in feeds]
    sessions = {name: loaded for name, file in files.items() if (loaded := matching_session(file, samples))}
    if OURS not in sessions or LEVEL_2 not in sessions:
        sys.exit(f"{model}: p2o's result differs from Paddle's; only these match: {', '.join(sessions)}")
    runs = [{name: functools.partial(loaded.run, None, feed) for name, loaded in sessions.items()} for feed in feeds]
    return Result(
        model,
        is_trained,
        costs,
        nodes={name: count_nodes(onnx.load(files[name]).graph) for name in sessions},
        mebibytes={name: files[name].stat().st_size / 2**20 for name in sessions},
        milliseconds=[latencies(own, args.seconds) for own in runs],
    )


def ratio_together(results: Sequence[Result], rounds: int) -> float | None:
    """The time of one p2o command for all the models that the Rust tool takes, against the sum of that tool's."""
    theirs = {result.model: result.costs[RUST].seconds for result in results if RUST in result.costs}
    seconds = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            if not (cost := cost_of([Path(sys.executable).with_name("p2o"), *theirs, "--output-dir", folder])):
                return None
            seconds.append(cost.seconds)
    return statistics.median(seconds) / sum(theirs.values())


def ratio(figures: dict[str, float], ours: str, peers: Sequence[str] = PEERS) -> float | None:
    """Against the best of those peers that have a figure."""
    best = min((figures[peer] for peer in peers if peer in figures), default=None)
    return best and figures[ours] / best


def summary(results: Sequence[Result], together: float | None) -> str:
    trained, published = ([result for result in results if result.is_trained == wanted] for wanted in (True, False))
    typical = [result.milliseconds[TYPICAL] for result in published]
    comparisons = {
        "Latency of the trained pair, typical size": ([result.milliseconds[TYPICAL] for result in trained], PEERS),
        "Latency of the trained pair, small size": ([result.milliseconds[SMALL] for result in trained], PEERS),
        "Latency of the published models, typical size": (typical, PEERS),
        "Latency of the published models, small size": ([result.milliseconds[SMALL] for result in published], PEERS),
        "Latency at the typical size, against onnxslim": (typical, [ONNXSLIM]),
        "Nodes": ([result.nodes for result in published], PEERS),
        "Nodes, against onnxslim": ([result.nodes for result in published], [ONNXSLIM]),
        "File size": ([result.mebibytes for result in published], PEERS),
        "Conversion time, against Paddle2ONNX": ([result.seconds for result in published], [PADDLE2ONNX]),
        "Conversion time, against the Rust p2o": ([result.seconds for result in published], [RUST]),
    }
    rows: list[Sequence[object]] = []
    for title, (figures, peers) in comparisons.items():
        levels = [[each for own in figures if (each := ratio(own, ours, peers))] for ours in (OURS, LEVEL_2)]
        if levels[0]:
            cells = [f"{statistics.geometric_mean(level):.2f} ({max(level):.2f})" for level in levels]
            rows.append((title, *cells, len(levels[0])))
    if together:
        count = sum(RUST in result.costs for result in published)
        rows.append(("Conversion time in one command, against the Rust p2o", f"{together:.2f}", "", count))
    return table(["Against the better peer: geometric mean (worst)", "`-O1`", "`-O2`", "Models"], rows)


def details(results: Sequence[Result]) -> str:
    def cells(figures: dict[str, float], form: str) -> list[str]:
        return [format(figures[name], form) if name in figures else "-" for name in CONVERTERS]

    times = [
        (result.title, f"{height} × {width}", *cells(figures, ".3g" if figures[OURS] < 100 else ".0f"))
        for result in results
        for (height, width), figures in zip(SIZES[result.model.name], result.milliseconds)
    ]
    costs = []
    for result in (result for result in results if not result.is_trained):
        memory = {name: result.costs[name].mebibytes for name in result.nodes}
        columns = (result.seconds, ".2f"), (memory, ".0f"), (result.nodes, "d"), (result.mebibytes, ".1f")
        costs.append((result.title, *(" / ".join(cells(*column)) for column in columns)))
    header = [" / ".join(CONVERTERS), "Seconds", "Peak MiB", "Nodes", "File MiB"]
    return table(["Milliseconds", "Input", *CONVERTERS], times) + "\n" + table(header, costs)


def plot(results: Sequence[Result], file: Path) -> None:
    from matplotlib.figure import Figure

    figure, places = Figure(figsize=(10, 4.5), layout="constrained"), np.arange(len(results))
    for axes, (title, size) in zip(figure.subplots(1, 2, sharey=True), {"Small": SMALL, "Typical": TYPICAL}.items()):
        for ours, label, shift in (OURS, "-O1", -0.2), (LEVEL_2, "-O2", 0.2):
            ratios = [ratio(result.milliseconds[size], ours) or np.nan for result in results]
            axes.bar_label(axes.barh(places + shift, ratios, 0.4, label=label), fmt="%.2f", padding=2, fontsize=8)
        axes.axvline(1, color="gray", linestyle=":")
        axes.set(title=f"{title} input", xlim=(0, 1.3), ylim=(len(results) - 0.5, -0.5))
        axes.set_yticks(places, [result.title for result in results])
    axes.legend()
    figure.supxlabel("p2o's latency divided by the better peer's; lower is better", fontsize=10)
    figure.savefig(file, dpi=90)


def parse_arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=path, help=f"a folder that holds: {', '.join(SIZES)}")
    parser.add_argument("--trained", type=path, help="a folder that holds some of them with trained weights")
    parser.add_argument("--peers", type=path, required=True, help="the virtual environment that has the peers")
    parser.add_argument("--page", type=path, required=True, help="a picture of a page of text")
    parser.add_argument("--line", type=path, required=True, help="a picture of one line of text")
    parser.add_argument("--only", nargs="+", choices=SIZES, default=SIZES, metavar="MODEL")
    parser.add_argument("--keep", type=path, help="a folder in which the slow peers' files and costs outlast the run")
    parser.add_argument("--rounds", type=int, default=5, help="conversions of each model (default: 5)")
    parser.add_argument("--seconds", type=float, default=5, help="to run each model at each size (default: 5)")
    parser.add_argument("--plot", type=path, help="where to save a picture")
    add_page_option(parser)
    args = parser.parse_args()
    if missing := [name for name in args.only if not (args.models / name / "inference.pdiparams").exists()]:
        parser.error(f"{args.models} lacks the weights of {', '.join(missing)}")
    return args


def main() -> None:
    args = parse_arguments()
    trained = [args.trained / name for name in args.only if args.trained and (args.trained / name).is_dir()]
    with tempfile.TemporaryDirectory() as folder:
        work = args.keep or Path(folder)
        published = [measure(args.models / name, False, work, args) for name in args.only]
        results = [*(measure(model, True, work, args) for model in trained), *published]
    report = summary(results, ratio_together(published, args.rounds)) + "\n" + details(results)
    publish("models", report, args.write)
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
