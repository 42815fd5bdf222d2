import numpy as np
import pytest

from p2o.formats.mlir.reader import parse_mlir
from p2o.passes.conversion.registry import lowers
from p2o.support.diagnostics import P2OError
from p2o.support.registries import local_registrations
from support import run_onnx, to_onnx

X = np.array([-1, 4], "float32")


def program(op):
    """Returns the op's result, and then its operand as it is afterwards."""
    return parse_mlir(f"""
        !t = tensor<2xf32>
        func.func @f(%x: !t {{onnx.name = "x"}}) -> (!t, !t) {{
          %y = "paddle.{op}"(%x) : (!t) -> !t
          func.return %y, %x : !t, !t
        }}""")


def results(op):
    return [y.tolist() for y in run_onnx(to_onnx(program(op))[0], {"x": X})]


def test_a_custom_op_is_not_taken_for_its_built_in_namesake():
    with pytest.raises(P2OError, match=r"custom_op\.relu has no lowering"):
        to_onnx(program("custom_op.relu"))
    with local_registrations():
        lowers("custom_op.relu")(lambda onnx, x: x * 3)
        assert results("custom_op.relu")[0] == [-3, 12]
        assert results("relu")[0] == [0, 4]


def test_a_custom_op_in_place_overwrites_its_operand():
    with local_registrations():
        lowers("triple")(lambda onnx, x: x * 3)
        assert results("custom_op.triple") == [[-3, 12], [-1, 4]]
        assert results("custom_op.triple_") == [[-3, 12], [-3, 12]]
