"""`pytest -k ceil` checks one op, and `--matrix` checks every dtype at every opset."""

import random
import re

from consistency.harness import check_row
from consistency.table import OPSETS, rows
from p2o.dialects.onnx.schema import DEFAULT_OPSET
from p2o.passes.conversion.operator_table import read_support

SUPPORT = read_support()


def _chosen(config, option, every):
    given = "all" if config.getoption("matrix") else config.getoption(option)
    return given and [item for item in every if given == "all" or str(item) in given.split(",")]


def pytest_generate_tests(metafunc):
    """The slice has each row's first dtype at the default opset and one other, and a second dtype."""
    cases = []
    for row in rows().values():
        rng = random.Random(row.name)
        dtypes = _chosen(metafunc.config, "dtypes", row.dtypes)
        if dtypes is None:
            dtypes = [row.dtypes[0], *rng.sample(row.dtypes[1:], min(len(row.dtypes) - 1, 1))]
        for dtype in dtypes:
            others = [rng.choice(OPSETS)] if dtype == row.dtypes[0] else []
            cases.append((row, dtype, _chosen(metafunc.config, "opsets", OPSETS) or sorted({DEFAULT_OPSET, *others})))
    metafunc.parametrize(("row", "dtype", "opsets"), cases, ids=[f"{row.name}-{dtype}" for row, dtype, _ in cases])


def _check_operator_table(row, outcome):
    for op, opset, result in outcome.verdicts:
        if op in row.ops and (support := SUPPORT.get(op)):
            advice = f"run scripts/generate_operator_table.py {op}"
            assert result != "match" or opset >= support.lowest_opset, advice
            assert result != "needs_opset" or opset < support.complete_opset, advice


def test_op(row, dtype, opsets, tmp_path, capfd, record_property):
    outcome = check_row(row, dtype, opsets, tmp_path)
    record_property("cases", dict(outcome.counts))
    assert not outcome.failures, f"{len(outcome.failures)} cases fail:\n" + "\n".join(outcome.failures[:6])
    if dtype == row.dtypes[0]:
        assert outcome.ops >= set(row.ops), "the samples don't reach the op"
        _check_operator_table(row, outcome)
    assert not re.findall(r"\[W:onnxruntime.*(?:shape|initializer).*", capfd.readouterr().err)
