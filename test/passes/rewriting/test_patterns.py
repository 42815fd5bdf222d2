import pytest

from p2o.passes.rewriting.patterns.dialects import OnnxBuilder
from p2o.passes.rewriting.patterns.replacing import Rewrite
from support.rules import assert_linear, op


def neighbours(x, length):
    for _ in range(length):
        x = op.Relu(op.Neg(x))
    return x


def far_apart(x, length):
    return [op.Relu(y) for y in [op.Neg(x) for _ in range(length)]]


@pytest.mark.parametrize("formula", [neighbours, far_apart])
def test_the_work_grows_linearly_with_the_matches(formula, tmp_path):
    rewrite = Rewrite("r", OnnxBuilder, lambda onnx, x: onnx.Relu(onnx.Neg(x)), lambda onnx, x: onnx.Abs(x))

    def apply(module):
        rewrite.apply(module)
        assert "onnx.Neg" not in {op.name for op in module.walk()}

    assert_linear(formula, apply, tmp_path)
