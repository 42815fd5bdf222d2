#!/usr/bin/env python3
"""Save the consistency matrix, or random programs, as cases with Paddle's outputs, so that Paddle runs only once.

Each row gives its first element type. Every other sample has dynamic shapes. Inputs are made finite and not empty,
since that is what the runtimes other than ONNX Runtime are held to.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "test"))

from random_programs.programs import saved_program

from consistency.harness import trace
from consistency.table import Sample, rows
from support import run_paddle


def ordinary(array: np.ndarray) -> np.ndarray:
    if array.size == 0:
        return np.ones([size or 2 for size in array.shape], array.dtype)
    if array.dtype.kind != "f":
        return array
    distinct = np.linspace(1.1, 1.9, array.size).reshape(array.shape)
    return np.where(np.isfinite(array), array, distinct).astype(array.dtype)


def save_sample(file: Path, feed: dict[str, np.ndarray], outputs: list[np.ndarray]) -> None:
    arrays = {f"in:{name}": array for name, array in feed.items()}
    np.savez(file, **arrays, **{f"out:{index}": array for index, array in enumerate(outputs)})


def record(sample: Sample, dynamic: bool, folder: Path) -> None:
    if sample.is_empty and len({array.dtype.kind for array in sample.inputs}) > 1:
        return  # Its counts or indices would no longer fit.
    sample.inputs = list(map(ordinary, sample.inputs))
    try:
        feed = trace(sample, dynamic, folder)
        outputs = sample.reference(*sample.inputs) if sample.reference else run_paddle(folder, feed)
    except Exception:  # Paddle raises many kinds, on a sample that made sense only while it was empty.
        return
    if not feed:
        return
    save_sample(folder / "sample0.npz", feed, outputs)
    (folder / "case.json").write_text(json.dumps({"compare": "shape" if sample.compare == "shape" else "close"}))


def record_the_rest(folder: Path) -> None:
    for name, row in rows().items():
        dtype = row.dtypes[0]
        for number, sample in enumerate(row.samples(dtype)):
            case, dynamic = folder / f"{name}-{number}", bool(sample.dynamic) and number % 2 == 1
            is_exempt = any(exemption.covers(sample, dtype, 17, dynamic) for exemption in row.exceptions)
            if not (case.exists() or is_exempt or callable(sample.compare)):
                case.mkdir(parents=True)
                record(sample, dynamic, case)


def is_fair(folder: Path, x: np.ndarray, outputs: list[np.ndarray]) -> bool:
    """Whether Paddle's results are finite, and all but unmoved by the input's last bit."""
    if not all(np.isfinite(y).all() for y in outputs):
        return False
    nudged = run_paddle(folder, {"x0": np.nextafter(x, np.float32(np.inf))})
    return all(np.allclose(a, b, 3e-3, 3e-4 * min(np.abs(b).max(), 1)) for a, b in zip(nudged, outputs))


def record_program(seed: int, folder: Path) -> None:
    """Random programs show the faults that take several ops, which a runtime's own optimiser has."""
    folder.mkdir(parents=True)
    program = saved_program(seed, folder)
    runs = [(x, outputs) for x, outputs in zip(program.inputs, program.expected) if isinstance(outputs, list)]
    runs = [(x, outputs) for x, outputs in runs if not program.empties(x)]
    for index, (x, outputs) in enumerate(run for run in runs if is_fair(folder, *run)):
        save_sample(folder / f"sample{index}.npz", {"x0": x}, outputs)
    if any(len(x) == 1 for x, _ in runs):  # Its first axis is dynamic, and may be 1.
        with suppress(Exception):  # Paddle raises many kinds.
            outputs = run_paddle(folder, feed := {"x0": program.inputs[0][:1]})
            if not program.empties(feed["x0"]) and is_fair(folder, feed["x0"], outputs):
                save_sample(folder / "single.npz", feed, outputs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--programs", type=int, metavar="COUNT", help="record random programs instead of the matrix")
    args = parser.parse_args()
    if args.programs:
        for seed in range(args.programs):
            if not (case := args.folder / f"program-{seed}").exists():
                record_program(seed, case)
        return 0
    while True:  # If Paddle crashes, the case's folder stays without a sample, and the next process skips it.
        child = multiprocessing.get_context("fork").Process(target=record_the_rest, args=(args.folder,))
        child.start()
        child.join()
        if child.exitcode >= 0:
            return child.exitcode


if __name__ == "__main__":
    sys.exit(main())
