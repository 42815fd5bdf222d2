"""Each file here is valid, and is broken by ONNX Runtime's optimiser as it is written."""

import numpy as np
import pytest

from support.rules import Case, op, weight

END = 2**63 - 1


def norm(x, centre=lambda x, mean: x - mean, power=2.0, keeps=(1, 1), divide=lambda z, root: z / root):
    z = centre(x, op.ReduceMean(x, [-1], keepdims=keeps[0])) if centre else x
    root = op.Sqrt(op.ReduceMean(op.Pow(z, power), [-1], keepdims=keeps[1]) + 0.1)
    return divide(z, root) * weight(6) + weight(6)


def swapped(x):
    return op.Transpose(x, perm=[1, 0, 2])


def floats(x):
    return op.cast(x, "float32")


BROKEN = {
    "reversed range": (lambda x: op.Gather(x, op.Range(op.Gather(op.Shape(x), 0) - 1, -1, -1)), {"x": "n,3"}),
    "range from the end": (lambda x, k: op.Gather(x, op.cast(op.Range(-2, k, 1), "int64")), {"x": "4,n", "k": 2}),
    "transpose times vector": (lambda x: op.Transpose(x, perm=[0, 2, 1]) @ weight(10) + weight(6), {"x": "1,10,6"}),
    "transposes times vector": (
        lambda x, y: (op.Transpose(x, perm=[1, 0]) + op.Transpose(y, perm=[1, 0])) @ weight(3),
        {"x": "3,3", "y": "3,3"},
    ),
    "transposed cast": (lambda x: floats(swapped(op.Greater(x, 0.0))) @ weight(6, 5), {"x": "n,m,6"}),
    "scaled transposed cast": (lambda x: weight(5, 4) @ (floats(swapped(x)) * 2.0), {"x": "int32:4,n,6"}),
    "cast of two transposes": (
        lambda x, y: floats(op.Less(swapped(x), swapped(y))) @ weight(6, 5),
        {"x": "n,m,6", "y": "n,m,6"},
    ),
    "clip of relu": (lambda x: op.Clip(op.Relu(x), np.float64(-1), np.float64(1)), {"x": "float64:n,4"}),
    "integer clip of relu": (lambda x: op.Clip(op.Relu(x), np.int32(-1), np.int32(2)), {"x": "int32:n,4"}),
    "integer reciprocal": (lambda x, y: y * (1 / x), {"x": np.array([1, 2, -3]), "y": np.array([7, 8, 9])}),
    "reciprocal with more axes": (lambda x, y: op.Div([[1.0]], x) * y, {"x": "n", "y": "n"}),
    "norm of a cast": (lambda x: norm(floats(x)), {"x": "uint8:n,6"}),
    "norm of a narrowing cast": (lambda x: norm(floats(x)), {"x": "float64:n,6"}),
    "norm with another power": (lambda x: norm(x, power=4.0), {"x": "n,6"}),
    "norm with the other sign": (lambda x: norm(x, centre=lambda x, mean: mean - x), {"x": "n,6"}),
    "norm upside down": (lambda x: norm(x, divide=lambda z, root: root / z), {"x": "n,6"}),
    "norm with a flat mean": (lambda x: norm(x, keeps=(0, 1)), {"x": "6,6"}),
    "norm with a flat variance": (lambda x: norm(x, keeps=(1, 0)), {"x": "6,6"}),
    "rms norm with a flat mean": (lambda x: norm(x, centre=None, keeps=(1, 0)), {"x": "6,6"}),
    "expansion to nothing": (lambda x: op.Exp(op.Expand(op.Exp(x), [1, 0])), {"x": "n,1"}),
}


@pytest.mark.parametrize(("opset", "level"), [(11, 0), (13, 1), (17, 0), (21, 1)])
@pytest.mark.parametrize("name", BROKEN)
def test_the_result_is_right_with_the_optimizer_on(name, opset, level, tmp_path):
    formula, inputs = BROKEN[name]
    Case(formula, opset=opset, level=level, tolerance=1e-4, **inputs).check(tmp_path)


def test_a_flip_without_slice_is_right(tmp_path):
    Case(lambda x: op.Slice(x, [-1], [-END], [0], [-1]), x="n,3", options={"avoid_ops": "Slice"}).check(tmp_path)


def test_a_range_past_the_end_still_fails(tmp_path):
    Case(lambda x, k: op.Gather(x, op.Range(0, k, 1)), x="4,n", k=3, stops=[{"k": 5}], leaves="Range Max Gather").check(
        tmp_path
    )


@pytest.mark.parametrize(
    ("formula", "leaves"),
    [
        (norm, "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add"),
        (lambda x: op.Clip(op.Relu(x), -1.0, 1.0), "Relu Clip"),
        (lambda x: (1.0 / x) * x, "Div Mul"),
        (lambda x: x @ weight(6), "MatMul"),
        (lambda x: floats(op.Transpose(op.Less(x, 0.0), perm=[0, 2, 1])) @ x, "Less Transpose Cast MatMul"),
    ],
)
def test_what_the_optimizer_gets_right_is_left_alone(formula, leaves, tmp_path):
    Case(formula, x="n,3,6", opset=13, level=0, leaves=leaves).check(tmp_path)
