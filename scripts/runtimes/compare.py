#!/usr/bin/env python3
"""Convert cases for each target, run them there, and compare the results with Paddle's.

A case is a folder with a saved model and `sample0.npz`, `sample1.npz`, ..., which hold its inputs as `in:NAME` and
Paddle's outputs as `out:0`, `out:1`, .... A target without a batch axis gets `single.npz` instead, if there is one.
Exits 1 if a file that p2o wrote is wrong or doesn't run.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from running import RUNTIMES, WORK, Job, Outcome, difference, run_all

import p2o
from p2o.passes.builder.guards import GUARD_PREFIX
from p2o.passes.legalize.ports import takes_single_samples
from p2o.passes.targets import Target, find_target
from p2o.support.diagnostics import P2OError, collected_warnings

DOCS = Path(__file__).parents[2] / "docs" / "targets.md"
PROGRAMS = ("inference.json", "inference.pdmodel")
VERDICTS = ("match", "refused", "fails", "wrong")
SAMPLES = 2
SECONDS = 300
_TRIED: set[Path] = set()


class Case(NamedTuple):
    program: Path

    @property
    def folder(self) -> Path:
        return self.program.parent

    def samples(self, target: Target) -> Iterator[tuple[dict[str, np.ndarray], list[np.ndarray]]]:
        """The inputs and outputs of each. A target with fixed shapes gets those that have the shapes of the first."""
        first = None
        files = sorted(self.folder.glob("sample*.npz"))[:SAMPLES]
        if takes_single_samples(target) and (single := self.folder / "single.npz").exists():
            files = [single]
        for file in files:
            arrays = dict(np.load(file))
            feed = {name.removeprefix("in:"): array for name, array in arrays.items() if name.startswith("in:")}
            shapes = [array.shape for array in feed.values()]
            first = first or shapes
            if shapes == first or not target.needs_fixed_shapes:
                yield feed, [arrays[f"out:{index}"] for index in range(len(arrays) - len(feed))]


class Cell(NamedTuple):
    case: Case
    verdict: str
    why: str = ""


def convert(case: Case, target: Target, file: Path) -> str | None:
    """Why p2o refuses the case, if it does."""
    feed, _ = next(case.samples(target))
    shapes = {name: list(array.shape) for name, array in feed.items() if array.ndim and target.needs_fixed_shapes}
    try:
        with collected_warnings():
            p2o.convert(case.folder, file, target=target.name, input_shapes=shapes)
    except P2OError as error:
        return error.diagnostics[0].message
    return None


def convert_with_peer(case: Case, peers: Path, file: Path) -> str | None:
    """Paddle2ONNX writes one file for every runtime."""
    if not file.exists() and file not in _TRIED:
        _TRIED.add(file)
        command = [peers.absolute() / "bin/paddle2onnx", "-m", case.folder, "-mf", case.program.name, "-ov", "17"]
        with tempfile.TemporaryDirectory() as folder:  # It leaves files where it runs.
            environment = os.environ | {"POLYGRAPHY_INSTALL_CMD": "false"}  # Else it runs pip.
            command += ["-pf", "inference.pdiparams", "-s", file]
            subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    return None if file.exists() else "Paddle2ONNX wrote no file"


def judge(case: Case, target: Target, outcome: Outcome) -> Cell:
    rules = json.loads(file.read_text()) if (file := case.folder / "case.json").exists() else {}
    expected = [outputs for _, outputs in case.samples(target)]
    for got, want in zip(outcome.results, expected):
        if rules.get("compare") == "shape":
            got, want = ([np.zeros_like(array) for array in arrays] for arrays in (got, want))
        elif rules.get("compare") == "rows" and len(got) == len(want):
            got = list(map(_in_order_of, got, want))
        largest = max((float(np.abs(array[np.isfinite(array)]).max(initial=0)) for array in want), default=0)
        rtol, atol = 10 * rules.get("rtol", 1e-3), 10 * rules.get("atol", 1e-4) * min(max(largest, 1e-3), 1)
        if wrong := difference(got, want, rtol, atol):
            return Cell(case, "wrong", wrong)
    if len(outcome.results) < len(expected):
        return Cell(case, "fails", outcome.error or "it crashed or hung")
    return Cell(case, "match")


def _in_order_of(got: np.ndarray, want: np.ndarray) -> np.ndarray:
    """Detections with nearly equal scores may change places, so each expected row is paired with the nearest."""
    if got.shape != want.shape or want.ndim != 2 or not want.size:
        return got
    return got[np.abs(want[:, None] - got[None]).max(axis=2).argmin(axis=1)]


def cells(cases: Sequence[Case], target: Target, peers: Path | None = None) -> list[Cell]:
    folder = WORK / "converted" / ("paddle2onnx" if peers else target.name)
    folder.mkdir(parents=True, exist_ok=True)
    refused, jobs = [], {}
    for case in cases:
        file = folder / f"{case.folder.parent.name}-{case.folder.name}.onnx"
        if why := convert_with_peer(case, peers, file) if peers else convert(case, target, file):
            refused.append(Cell(case, "refused", why))
        else:
            jobs[case] = Job(file, [feed for feed, _ in case.samples(target)], SECONDS)
    outcomes = run_all(target.name, list(jobs.values()))
    return [*refused, *(_judge_with_guards(case, target, jobs[case], outcome) for case, outcome in zip(jobs, outcomes))]


def _judge_with_guards(case: Case, target: Target, job: Job, outcome: Outcome) -> Cell:
    """A guard counts as a refusal if it stops ONNX Runtime, and the same run on the target stops or gives no number."""
    cell = judge(case, target, outcome)
    if cell.verdict == "match" or GUARD_PREFIX.encode() not in job.file.read_bytes():
        return cell
    (reference,) = run_all("onnxruntime", [job])
    run = len(reference.results)
    is_right_so_far = judge(case, target, Outcome(outcome.results[:run], None)).verdict != "wrong"
    has_stopped = len(outcome.results) == run or (len(outcome.results) > run and _has_no_number(outcome.results[run]))
    return Cell(case, "refused", reference.error) if reference.error and is_right_so_far and has_stopped else cell


def _has_no_number(outputs: Sequence[np.ndarray]) -> bool:
    floats = [array for array in outputs if array.dtype.kind == "f"]
    return bool(floats) and all(np.isnan(array).all() for array in floats)


def find_cases(folders: Sequence[str]) -> list[Case]:
    samples = sorted(sample for folder in folders for sample in Path(folder).absolute().rglob("sample0.npz"))
    programs = ([file for name in PROGRAMS if (file := sample.with_name(name)).exists()] for sample in samples)
    return [Case(found[0]) for found in programs if found]


def summary(found: Sequence[Cell]) -> str:
    counts = Counter(cell.verdict for cell in found)
    return " / ".join(str(counts[verdict]) for verdict in VERDICTS)


def write_docs(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(row)} |\n" for row in (["Target", *columns], *rows)]
    lines.insert(1, "|---" * (1 + len(columns)) + "|\n")
    DOCS.write_text(re.sub(r"(?<=<!-- make runtimes -->\n)(\|.*\n)*", "".join(lines), DOCS.read_text()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="TITLE=FOLDER[,FOLDER...]", help="a column of the table")
    parser.add_argument("--targets", nargs="+", choices=RUNTIMES, default=list(RUNTIMES), metavar="NAME")
    parser.add_argument(
        "--peers", type=Path, help="an environment with paddle2onnx, for a column beside each set of models"
    )
    parser.add_argument("--refusals", action="store_true", help="print the refusals too")
    parser.add_argument("--write-docs", action="store_true", help=f"replace the table in {DOCS.name}")
    args = parser.parse_args()
    columns = {}
    for title, _, folders in (text.partition("=") for text in args.sets):
        cases = find_cases(folders.split(","))
        columns[f"{title} ({len(cases)})"] = cases, None
        if args.peers and title not in ("matrix", "programs"):
            columns[f"{title}, Paddle2ONNX"] = cases, args.peers
    rows, is_sound = [], True
    for target in map(find_target, args.targets):
        rows.append([f"`{target.name}`"])
        for title, (cases, peers) in columns.items():
            found = cells(cases, target, peers)
            rows[-1].append(summary(found))
            print(f"{target.name}, {title}: {summary(found)} ({' / '.join(VERDICTS)})", flush=True)
            for case, verdict, why in [] if peers else found:
                is_sound &= verdict in ("match", "refused")
                if verdict != "match" and (args.refusals or verdict != "refused"):
                    print(f"  {case.folder.name}: {verdict}: {why[-300:]}")
    if args.write_docs:
        write_docs(list(columns), rows)
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
