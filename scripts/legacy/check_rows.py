#!/usr/bin/env python3
"""Convert the rows that export_rows.py recorded, and compare with Paddle 2.6.2's results.

python scripts/legacy/check_rows.py FOLDER [ROW ...]

A row matches if each of its samples does, or is refused where the table allows that. Fails if any is wrong, or if
under 98% match.
"""

from __future__ import annotations

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnxruntime

sys.path.insert(0, str(Path(__file__).parents[2] / "test"))

from formats.pdmodel.archives import read_archive

from consistency.table import rows
from p2o.dialects.onnx.schema import DEFAULT_OPSET
from p2o.formats.model import import_model
from p2o.support.diagnostics import P2OError
from support import assert_same, run_onnx, to_onnx

VERDICTS = ("no reference", "match", "refused", "stopped", "wrong")
"""From best to worst. `stopped` is an error at run time, or NaN out for NaN in."""


def has_reference(row, sample, want):
    """False where Paddle 2.6.2's result is no answer to the sample. Such samples are counted apart."""
    match row.name:
        case "add_n":  # The sum of one empty tensor is a scalar.
            return not sample.is_empty
        case "cast":  # ONNX Runtime can't return bfloat16 to NumPy.
            return all(array.dtype != "uint16" for array in want)
        case "gather":  # A negative axis reads outside the tensor. The samples with a lambda have one too.
            return sample.keywords.get("axis", 0) >= 0 and sample.function.__name__ == "gather"
        case "nextafter":  # It reads outside the tensor in place of broadcasting.
            return sample.inputs[0].shape == sample.inputs[1].shape
        case "put_along_axis" | "take_along_axis":  # A negative index lands outside its row.
            return bool((sample.inputs[1] >= 0).all())
        case "rrelu":  # Saving turns training mode off, and the sample expects random slopes.
            return not callable(sample.compare)
    return True


def compare(row, sample, dtype, got, want):
    if callable(sample.compare):
        sample.compare(got, want)
    elif sample.compare == "shape":
        assert [(a.dtype, a.shape) for a in got] == [(a.dtype, a.shape) for a in want]
    else:
        assert_same(got, want, row.tolerances.get(dtype))


def is_nan_for_nan(feed, got, want):
    """Whether an input has NaN, and the outputs differ only where ours are NaN."""
    if not any(np.isnan(array).any() for array in feed.values()) or [a.shape for a in got] != [a.shape for a in want]:
        return False
    return all((np.isnan(ours) | np.isclose(ours, theirs)).all() for ours, theirs in zip(got, want))


def judge(row, name, recording):
    dtype, number, shapes = name.split()
    sample, [(feed, want)] = row.samples(dtype)[int(number)], recording.samples()
    if not has_reference(row, sample, want):
        return "no reference", None
    is_exempt = any(e.covers(sample, dtype, DEFAULT_OPSET, shapes == "dynamic") for e in row.exceptions)
    try:
        with tempfile.TemporaryDirectory() as folder:
            model, _ = to_onnx(import_model(recording.save(folder)))
        got = run_onnx(model, feed)
    except Exception as error:
        return "match" if is_exempt else "refused" if isinstance(error, P2OError) else "stopped", error
    try:
        compare(row, sample, dtype, got, want)
    except (AssertionError, ValueError) as error:
        return "stopped" if is_nan_for_nan(feed, got, want) else "wrong", error
    return "match", None


def main():
    onnxruntime.set_default_logger_severity(4)
    table, chosen, by_row, by_sample = rows(), sys.argv[2:], Counter(), Counter()
    for file in sorted(Path(sys.argv[1]).glob("*.npz")):
        if file.stem in chosen or not chosen:
            results = {name: judge(table[file.stem], name, case) for name, case in read_archive(file).items()}
            for name, (verdict, why) in results.items():
                by_sample[verdict] += 1
                if why and verdict != "match":
                    print(f"{verdict:8}{file.stem} {name}: {' '.join(str(why).split()):.300}", flush=True)
            by_row[max((verdict for verdict, _ in results.values()), key=VERDICTS.index)] += 1
    for what, counts in (("samples", by_sample), (f"of the {len(table)} rows", by_row)):
        print(f"{counts.total()} {what}: " + ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS))
    judged = by_row.total() - by_row["no reference"]
    return 0 if judged and not by_row["wrong"] and by_row["match"] >= 0.98 * judged else 1


if __name__ == "__main__":
    sys.exit(main())
