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

import onnxruntime

sys.path.insert(0, str(Path(__file__).parents[2] / "test"))

from formats.pdmodel.archives import read_archive

from consistency.table import rows
from p2o.dialects.onnx.schema import DEFAULT_OPSET
from p2o.formats.model import import_model
from p2o.support.diagnostics import P2OError
from support import assert_same, run_onnx, to_onnx

VERDICTS = ("match", "refused", "stopped", "wrong")
"""From best to worst. `stopped` is an error at run time."""


def compare(row, sample, dtype, got, want):
    if callable(sample.compare):
        sample.compare(got, want)
    elif sample.compare == "shape":
        assert [(a.dtype, a.shape) for a in got] == [(a.dtype, a.shape) for a in want]
    else:
        assert_same(got, want, row.tolerances.get(dtype))


def judge(row, name, recording):
    dtype, number, shapes = name.split()
    sample, [(feed, want)] = row.samples(dtype)[int(number)], recording.samples()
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
        return "wrong", error
    return "match", None


def main():
    onnxruntime.set_default_logger_severity(4)
    table, chosen, by_row, by_sample = rows(), sys.argv[2:], Counter(), Counter()
    for file in sorted(Path(sys.argv[1]).glob("*.npz")):
        if file.stem in chosen or not chosen:
            results = {name: judge(table[file.stem], name, case) for name, case in read_archive(file).items()}
            for name, (verdict, why) in results.items():
                by_sample[verdict] += 1
                if verdict != "match":
                    print(f"{verdict:8}{file.stem} {name}: {' '.join(str(why).split()):.300}", flush=True)
            by_row[max((verdict for verdict, _ in results.values()), key=VERDICTS.index)] += 1
    for what, counts in (("samples", by_sample), (f"of the {len(table)} rows", by_row)):
        print(f"{counts.total()} {what}: " + ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS))
    return 1 if by_row["wrong"] or by_row["match"] < 0.98 * by_row.total() or not by_row else 0


if __name__ == "__main__":
    sys.exit(main())
