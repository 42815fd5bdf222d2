import numpy as np
import pytest

from p2o.formats.limits import DEEPEST_NESTING
from p2o.formats.mlir.reader import parse_mlir
from p2o.passes.builder import Builder
from p2o.passes.conversion.driver import convert_module
from support import run_onnx, to_onnx


def nest(depth):
    """Loops of one trip. Each starts from a vector of fixed size and lengthens it, so each first guesses wrong."""
    body = f'%r{depth} = "paddle.assign"(%s{depth}) : (!t) -> !t'
    for level in reversed(range(depth)):
        body = f"""
          %r{level} = "paddle.while"(%yes, %x) ({{
          ^body(%s{level + 1}: !t):
            {body}
            %both{level} = "paddle.combine"(%s{level + 1}, %r{level + 1}) : (!t, !t) -> tuple<!t, !t>
            %longer{level} = "paddle.concat"(%both{level}, %axis) : (tuple<!t, !t>, tensor<1xi32>) -> !t
            "paddle.yield"(%no, %longer{level}) : (tensor<i1>, !t) -> ()
          }}) : (tensor<i1>, tensor<2xf32>) -> !t"""
    return parse_mlir(f"""
        !t = tensor<?xf32>
        func.func @f(%x: tensor<2xf32> {{onnx.name = "x"}}, %yes: tensor<i1> {{onnx.name = "yes"}}) -> !t {{
          %axis = "paddle.full"() <{{shape = [1], value = 0.0, dtype = i32}}> : () -> tensor<1xi32>
          %no = "paddle.logical_not"(%yes) : (tensor<i1>) -> tensor<i1>
          {body}
          func.return %r0 : !t
        }}""")


def test_a_deep_nest_is_right():
    x = np.array([1, 2], "float32")
    (y,) = run_onnx(to_onnx(nest(6))[0], {"x": x, "yes": np.array(True)})
    assert y.tolist() == [1, 2] * 7


@pytest.mark.parametrize("depth", [12, DEEPEST_NESTING])
def test_the_bodies_built_grow_at_most_with_the_square_of_the_depth(depth, monkeypatch):
    built, region = [], Builder.region

    def counted(*arguments):
        built.append(None)
        assert len(built) <= depth**2 + 16 * depth
        return region(*arguments)

    monkeypatch.setenv("P2O_TRACEBACK", "1")
    monkeypatch.setattr(Builder, "region", counted)
    assert not convert_module(nest(depth))
