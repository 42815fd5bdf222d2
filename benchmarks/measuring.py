"""Runs the three converters and ONNX Runtime, and measures them. Contestants take turns, so drift hits all alike."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime

from p2o.comparison import Tolerance, compare
from p2o.runtime import RuntimeBuilder

OURS, RUST, PADDLE2ONNX = "p2o", "Rust p2o", "Paddle2ONNX"
Feed = dict[str, np.ndarray]
TOLERANCE = Tolerance(rtol=1e-3, atol=1e-3)
"""What a converter's file must meet to count. It is the same for all of them."""

# A child's peak memory starts at its parent's, so a small process stands between.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(status, time.perf_counter() - start, mebibytes, usage.ru_utime + usage.ru_stime)
"""


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    cpu_seconds: float


def commands(model: Path, folder: Path, peers: Path | None) -> dict[str, tuple[list[object], Path]]:
    """Each converter's command line at opset 17, and the file that it writes. `peers` is their environment."""
    model, folder, peers = model.resolve(), folder.resolve(), peers and peers.resolve()
    program, params = model / "inference.json", model / "inference.pdiparams"
    ours, rust, theirs = (folder / f"{name}.onnx" for name in ("ours", "rust", "paddle2onnx"))
    lines = {OURS: ([Path(sys.executable).with_name("p2o"), program, params, ours, "--opset", 17], ours)}
    if peers:
        lines[RUST] = [peers / "bin/p2o", program, params, rust, "--opset", 17], rust
        files = ["-m", model, "-mf", program.name, "-pf", params.name, "-s", theirs]
        lines[PADDLE2ONNX] = [peers / "bin/paddle2onnx", *files, "-ov", 17], theirs
    return lines


def cost_of(command: Sequence[object]) -> Cost | None:
    """The whole process's wall time and peak memory, or None if it fails. Paths must be absolute."""
    environment = os.environ | {"POLYGRAPHY_INSTALL_CMD": "false"}  # Or Paddle2ONNX installs packages as it runs.
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    with tempfile.TemporaryDirectory() as folder:  # Paddle2ONNX leaves large files where it runs.
        result = subprocess.run(launch, cwd=folder, env=environment, capture_output=True, check=True)
    status, *figures = result.stdout.split()
    return None if int(status) else Cost(*map(float, figures))


def convert(lines: Mapping[str, tuple[list[object], Path]], rounds: int) -> dict[str, Cost]:
    """The median costs of the converters that succeed. Paddle2ONNX is slow enough to be measured once."""
    runs: dict[str, list[Cost | None]] = {name: [] for name in lines}
    for turn in range(rounds):
        for name, (command, output) in lines.items():
            if name != PADDLE2ONNX or not turn:
                for old in output.parent.glob(f"{output.name}*"):
                    old.unlink()
                runs[name].append(cost_of(command))
    return {name: Cost(*map(statistics.median, zip(*costs))) for name, costs in runs.items() if None not in costs}


def session(model: Path, *, optimize: bool = True) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def paddle_outputs(model: Path, feed: Feed) -> list[np.ndarray]:
    return [np.array(output) for output in RuntimeBuilder(model, "paddle").create_runtime().run(feed).values()]


def matches(model: Path, feed: Feed, expected: Sequence[np.ndarray]) -> bool:
    return matching_session(model, [(feed, expected)]) is not None


def matching_session(
    model: Path, samples: Iterable[tuple[Feed, Sequence[np.ndarray]]]
) -> onnxruntime.InferenceSession | None:
    """None unless the file loads, and gives the expected outputs for each feed."""
    try:
        loaded = session(model)
        results = [(loaded.run(None, feed), expected) for feed, expected in samples]
    except Exception:  # ONNX Runtime's errors have no narrower base class.
        return None
    return loaded if all(len(got) == len(want) and all(map(_agree, got, want)) for got, want in results) else None


def _agree(got: np.ndarray, want: np.ndarray) -> bool:
    if got.shape == want.shape and want.shape[1:] == (6,):  # Near-ties reorder detections, and decide the last few.
        return TOLERANCE.accepts(got[:, None], want).all(2).any(0).mean() >= 0.98
    return compare(got, want, TOLERANCE).passed


def latencies(runs: Mapping[str, Callable[[], object]], seconds: float = 6) -> dict[str, float]:
    """The median CPU time of each, in milliseconds, over at least five turns after one to warm up."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    deadline, turns = time.perf_counter() + seconds, 0
    while turns < 6 or time.perf_counter() < deadline:
        turns += 1
        for name, run in runs.items():
            start = time.process_time()
            run()
            times[name].append(time.process_time() - start)
    return {name: 1000 * statistics.median(samples[1:]) for name, samples in times.items()}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """In Markdown."""
    return "".join("| " + " | ".join(map(str, row)) + " |\n" for row in (header, ["---"] * len(header), *rows))


def publish(section: str, text: str, page: Path | None) -> None:
    """Prints the text, and puts it between the two marks that `page` has for this section."""
    print(text, flush=True)
    if page:
        mark = f"<!-- make bench: {section} -->"
        before, _, after = page.read_text().split(mark)
        page.write_text(f"{before}{mark}\n\n{text}\n{mark}{after}")


def add_page_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--write", type=Path, help="a page whose tables to replace, such as docs/performance.md")


def count_nodes(graph: onnx.GraphProto) -> int:
    inner = sum(count_nodes(attribute.g) for node in graph.node for attribute in node.attribute)
    return inner + sum(node.op_type != "Constant" for node in graph.node)
