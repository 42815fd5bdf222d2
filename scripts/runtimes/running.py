"""Runs many models in a runtime and judges the results, which are kept so that nothing runs twice."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

WORK = Path(os.environ.get("P2O_RUNTIMES", "build/runtimes")).absolute()
"""Holds `new/`, `old/` and `web/` with the runtimes' packages, and the cache."""
RUNTIMES = {
    "onnxruntime": "new",
    "onnxruntime@1.23": "1.23",
    "onnxruntime@1.18": "1.18",
    "onnxruntime@1.15": "old",
    "onnxruntime-web": "web",
    "openvino": "new",
    "opencv@4.10": "old",
    "opencv": "new",
    "mnn": "new",
    "ncnn": "new",
    "tract": "new",
}
"""The targets that are run, and the folder that each one's packages are in."""
_JOBS_IN_A_COMMAND = 5000

Arrays = Sequence[np.ndarray]


class Job(NamedTuple):
    file: Path
    feeds: Sequence[dict[str, np.ndarray]]
    seconds: int = 10


class Outcome(NamedTuple):
    results: list[Arrays]
    """For each feed, until one failed."""
    error: str | None
    """What the runtime raised. If results are missing without one, it crashed or hung."""


def run_all(target: str, jobs: Sequence[Job]) -> list[Outcome]:
    folders = [_prepared(target, job) for job in jobs]
    pending = sorted({str(folder) for folder in folders if not (folder / "begun").exists()})
    packages = WORK / RUNTIMES[target]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(packages), os.environ.get("PYTHONPATH")])),
        "NODE_PATH": str(packages / "node_modules"),
        "MALLOC_PERTURB_": "128",  # Memory that was never written holds huge numbers, and not the last job's results.
        "RUST_BACKTRACE": "0",
        "RAYON_NUM_THREADS": "1",
    }
    with (WORK / f"{target}.log").open("w") as log:
        for start in range(0, len(pending), _JOBS_IN_A_COMMAND):
            command = [sys.executable, Path(__file__).with_name("child.py"), target.partition("@")[0]]
            command += pending[start : start + _JOBS_IN_A_COMMAND]
            subprocess.run(command, cwd=WORK, env=environment, stdout=log, stderr=log, check=True)
    return list(map(_outcome, folders))


def _prepared(target: str, job: Job) -> Path:
    with job.file.open("rb") as file:
        digest = hashlib.file_digest(file, "sha1")
    for feed in job.feeds:
        for array in feed.values():
            digest.update(str(array.shape).encode() + array.tobytes())
    folder = WORK / "cache" / target / digest.hexdigest()[:20]
    if not (folder / "begun").exists():
        folder.mkdir(parents=True, exist_ok=True)
        graph = onnx.load(job.file, load_external_data=False).graph
        for index, feed in enumerate(job.feeds):
            np.savez(
                folder / f"feed{index}.npz", **{port.name: feed[port.name] for port in graph.input if port.name in feed}
            )
        outputs = [port.name for port in graph.output]
        task = {"file": str(job.file.absolute()), "outputs": outputs, "runs": len(job.feeds), "seconds": job.seconds}
        (folder / "job.json").write_text(json.dumps(task))
    return folder


def _outcome(folder: Path) -> Outcome:
    results = [list(np.load(file, allow_pickle=False).values()) for file in sorted(folder.glob("results*.npz"))]
    error = folder / "error"
    return Outcome(results, " ".join(error.read_text().split()) if error.exists() else None)


def difference(got: Arrays, want: Arrays, rtol: float, atol: float) -> str | None:
    """How two lists of outputs differ, if they do.

    The widths of types and axes of size 1 don't count, since several runtimes have no int64 or no scalars.
    """
    if len(got) != len(want):
        return f"{len(got)} outputs for {len(want)}"
    for ours, theirs in zip(got, want):
        if ours.squeeze().shape != theirs.squeeze().shape:
            return f"shape {list(ours.shape)} for {list(theirs.shape)}"
        ours = ours.reshape(theirs.shape)
        is_same = np.isclose(ours, theirs, rtol, atol, equal_nan=True) if theirs.dtype.kind == "f" else ours == theirs
        if not is_same.all():
            example = f"{ours[~is_same][0]} for {theirs[~is_same][0]}"
            return f"{np.count_nonzero(~is_same)} of {theirs.size} values, such as {example}"
    return None
