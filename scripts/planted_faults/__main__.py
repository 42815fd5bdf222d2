"""Measures `--verify`: plants one fault at a time in a lowering, and counts those that it catches and locates.

python scripts/planted_faults [--count 20] [--seed 0] [--models NAME...]

A fault counts if it changes an output by more than the tolerance, or stops the model, on the recipe's own inputs.
The verifier gets none of those, and must choose its own.
"""

from __future__ import annotations

import argparse
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faults import Function, faults_of
from models import RECIPES, Recipe

import p2o
from p2o.comparison import Tolerance, compare
from p2o.passes.analysis.dataflow import kind_of
from p2o.passes.conversion.registry import load_lowerings
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.runtime import Engine, EngineError
from p2o.runtime.originals import load_reference
from p2o.verify.bench import Bench, ConvertedFile
from p2o.verify.check import Check
from p2o.verify.outcome import Outcome

PIPELINE = PaddleToOnnxPipeline()
ENGINE = Engine("onnxruntime", threads=1, timeout=10)  # A fault can make a loop endless.
SHARE_TO_LOCATE = 0.9


@contextmanager
def planted(op: str, wrong: Function) -> Iterator[None]:
    right = load_lowerings()[op]
    load_lowerings()[op] = right._replace(function=wrong)
    try:
        yield
    finally:
        load_lowerings()[op] = right


def outputs_of(file: Path, recipe: Recipe) -> list:
    converted = ConvertedFile(file, Bench(PIPELINE, ENGINE))
    return [output for feed in recipe.feeds(3) for output in converted.run(feed)]


def is_wrong(folder: Path, recipe: Recipe, right: list) -> bool:
    """Whether the model converts, and then gives other outputs."""
    try:
        p2o.convert(folder, folder / "model.onnx")
        outputs = outputs_of(folder / "model.onnx", recipe)
    except p2o.P2OError as error:
        return isinstance(error, EngineError)
    return not all(compare(got, want, Tolerance()).passed for got, want in zip(outputs, right))


def complaint_about(folder: Path) -> Outcome | None:
    results = Check(load_reference(folder), PIPELINE, ENGINE, folder / "model.onnx").results({})
    return next((result.outcome for result in results if result.outcome.is_faulty), None)


def measure(name: str, folder: Path, count: int, rng: random.Random) -> Counter[str]:
    recipe, tally = RECIPES[name], Counter[str]()
    recipe.save(folder)
    p2o.convert(folder, folder / "model.onnx")
    right = outputs_of(folder / "model.onnx", recipe)
    tally["false alarms"] += complaint_about(folder) is not None
    ops = sorted({kind_of(op) for op in load_reference(folder).module.walk()} & load_lowerings().keys())
    faults = [(op, *fault) for op in ops for fault in faults_of(op, load_lowerings()[op])]
    for op, mistake, wrong in rng.sample(faults, len(faults)):
        with planted(op, wrong):
            if tally["planted"] == count or not is_wrong(folder, recipe, right):
                continue
            outcome = complaint_about(folder)
        blamed = kind_of(outcome.divergence.op) if outcome and outcome.divergence else "no op"
        tally.update(planted=1, caught=int(outcome is not None), located=int(blamed == op))
        if blamed != op:
            print(f"{name}: {op}, {mistake}: {f'blamed on {blamed}' if outcome else 'MISSED'}", flush=True)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20, help="faults for each model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", nargs="+", choices=RECIPES, default=list(RECIPES))
    args, total = parser.parse_args(), Counter[str]()
    for name in args.models:
        with tempfile.TemporaryDirectory() as folder:
            tally = measure(name, Path(folder), args.count, random.Random(f"{args.seed} {name}"))
        print(f"{name}: {dict(tally)}", flush=True)
        total.update(tally)
    print(f"in all: {dict(total)}")
    is_sound = total["caught"] == total["planted"] and not total["false alarms"]
    return 0 if is_sound and total["located"] >= SHARE_TO_LOCATE * total["planted"] else 1


if __name__ == "__main__":
    sys.exit(main())
