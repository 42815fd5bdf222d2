"""P2O_RANDOM_PROGRAMS sets how many to try, and P2O_RANDOM_SEED the first seed. A failure prints its source."""

import os

import onnx
import pytest

from p2o.dialects.context import make_context
from p2o.formats.model import import_model
from p2o.passes.builder.guards import GUARD_PREFIX
from p2o.passes.conversion.driver import ConvertPaddleToOnnx
from p2o.passes.optimize.driver import OptimizeOnnx
from random_programs.programs import STOPS, is_close, saved_program
from support import to_onnx
from support.rules import open_session, run_or_stop

FIRST, COUNT = int(os.environ.get("P2O_RANDOM_SEED", 0)), int(os.environ.get("P2O_RANDOM_PROGRAMS", 30))


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_random_program(seed, tmp_path):
    program = saved_program(seed, tmp_path)
    print(program)
    module, sessions = import_model(tmp_path / "inference.json"), {}
    for level in (0, 1):
        data, _ = to_onnx(module, opset=program.opset, optimize=level)
        onnx.checker.check_model(data, full_check=True)
        sessions[f"-O{level}"] = open_session(data)
        sessions[f"-O{level}, with the runtime's optimiser"] = open_session(data, optimize=True)

    has_guard = GUARD_PREFIX.encode() in data
    for array, wanted in zip(program.inputs, program.expected):
        results = {label: run_or_stop(session, {"x0": array}) for label, session in sessions.items()}
        stops = results["-O0"] is None
        if wanted == STOPS:
            assert results["-O1"] is None or not stops, f"the optimiser removed the failure on {array.shape}"
        elif wanted is not None:
            # A model may stop where it can't follow Paddle, as on a window that leaves no rows.
            assert not stops or has_guard or array is not program.inputs[0], "it stops on an ordinary input"
            for label, got in results.items():
                assert stops if got is None else is_close(got, wanted), f"it differs on {array.shape} at {label}"

    assert_optimization_settles(module, program.opset)


def assert_optimization_settles(module, opset):
    for step in (ConvertPaddleToOnnx(), OptimizeOnnx(opset)):
        step.apply(make_context(), module)
    OptimizeOnnx(opset).apply(make_context(), again := module.clone())
    assert [op.name for op in again.walk()] == [op.name for op in module.walk()]
