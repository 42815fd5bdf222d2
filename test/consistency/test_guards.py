"""Where Paddle stops, the converted model stops and says why. On good input, the same file matches."""

from math import inf, nan

import numpy as np
import onnx
import onnxruntime
import paddle
import paddle.nn.functional as F
import pytest
from paddle import _C_ops, linalg
from paddle.static.nn import cond, while_loop
from paddle.static.nn.control_flow import Assert
from paddle.tensor import array_read, array_write

from consistency.harness import trace
from consistency.table import Sample
from p2o.support.diagnostics import P2OError
from support import assert_same, normal, op_types, run_onnx, run_paddle, to_onnx

REGULAR, SINGULAR = [[2.0, 1], [1, 3]], [[3.0, 1], [6, 2]]


def array(values):
    return np.array(values, "float32" if np.asarray(values).dtype.kind == "f" else "int64")


def table(*shape):
    return paddle.arange(np.prod(shape), dtype="float32").reshape(shape)


def index(number):
    return paddle.full([1], number, "int64")


def asserting(x):
    Assert(x.sum() > 0)
    return x * 2


def asserting_in_a_loop_in_a_branch(x):
    def repeat():
        return while_loop(lambda i, y: i < 3, lambda i, y: [i + 1, asserting(y - 2)], [index(0), x])[1]

    return cond(x.sum() > 1, repeat, lambda: x)


def only_measured(x):
    return paddle.full_like(linalg.inv(x), 2)


def drawn_classes(x, count):
    return paddle.multinomial(x, count).sort()


def polygon_nms(x):
    return _C_ops.multiclass_nms3(x.reshape([1, 1, 8]), table(1, 1, 1) + 1, None, 0.5, -1, -1, 0.5, True, 1.0, -1)[0]


# By name: a function, a good and a bad input, and the reason.
STOPS = {
    "assert": (asserting, [1.0, 2], [1.0, -2], "a false condition"),
    "nested assert": (asserting_in_a_loop_in_a_branch, [9.0, 9], [3.0, 2.5], "a false condition"),
    "inverse": (linalg.inv, REGULAR, SINGULAR, "a singular matrix"),
    "rounded inverse": (linalg.inv, np.eye(3), np.arange(1.0, 10).reshape(3, 3), "a singular matrix"),
    "solve": (lambda x: linalg.solve(x, table(2, 1)), REGULAR, SINGULAR, "a singular matrix"),
    "matrix_power": (lambda x: linalg.matrix_power(x, -2), REGULAR, SINGULAR, "a singular matrix"),
    "only measured": (only_measured, REGULAR, SINGULAR, "a singular matrix"),
    "cholesky": (linalg.cholesky, REGULAR, [[1.0, 2], [2, 1]], "not positive definite"),
    "one_hot": (lambda x: F.one_hot(x, 3), [0, 2], [3, 2], "no class"),
    "cross_entropy": (lambda x: F.cross_entropy(table(2, 3), x), [-100, 2], [-1, 2], "no class"),
    "nll_loss": (lambda x: F.nll_loss(table(2, 3), x), [-100, 2], [-1, 2], "no class"),
    "bce": (lambda x: F.binary_cross_entropy(x, table(2)), [0.0, 0.5], [0.5, 1.5], "a probability outside"),
    "bernoulli": (paddle.bernoulli, [0.0, 1], [0.5, 1.5], "a probability outside"),
    "multinomial": (lambda x: drawn_classes(x, 2), [1.0, 0, 2], [1.0, 0, 0], "too few classes"),
    "one class of none": (lambda x: drawn_classes(x, 1), [0.0, 3, 0], [0.0, 0, 0], "sum is not positive"),
    "negative weight": (lambda x: drawn_classes(x, 1), [0.0, 0, 3], [-1.0, 2, 0], "a negative probability"),
    "bincount": (paddle.bincount, [0, 2], [-1, 2], "a negative number"),
    "repeat_interleave": (lambda x: table(2).repeat_interleave(x), [0, 2], [-1, 2], "a negative count"),
    "max": (lambda x: x.max(0), [[1.0, 2]], np.zeros((0, 2)), "an empty axis"),
    "min": (paddle.min, [1.0, 2], np.zeros(0), "an empty axis"),
    "clip": (lambda x: table(3).clip(x, 1.0), [0.5], [5.0], "a minimum above"),
    "expand": (lambda x: table(3).expand([2, x]), [3], [1], "can't expand"),
    "expand_as": (lambda x: table(3).expand_as(x), [1.0, 2, 3], [1.0], "can't expand"),
    "axis": (lambda x: table(2, 3).argmax(x), [-1], [4], "an axis that its tensor lacks"),
    "same axis": (lambda x: table(2, 3).sum([x[0], x[1]], keepdim=True), [0, 1], [0, 0], "the same axis twice"),
    "index_sample": (lambda x: table(1, 3).index_sample(x), [[0, 2]], [[0, -1]], "a negative index"),
    "multiplex": (
        lambda x: paddle.multiplex([table(1, 2), -table(1, 2)], x.astype("int32")),
        [[1]],
        [[-1]],
        "names no candidate",
    ),
    "shard_index": (lambda x: paddle.shard_index(x, 8, 2, 0), [[3]], [[9]], "out of range"),
    "scatter_nd_add": (lambda x: paddle.scatter_nd_add(table(2, 3), x, table(1) + 1), [[1, -1]], [[0, 3]], "range"),
    "segment_sum": (lambda x: paddle.geometric.segment_sum(table(3, 2), x), [0, 0, 2], [1, 0, 2], "out of order"),
    "messages": (lambda x: paddle.geometric.send_u_recv(table(2, 2), x.abs(), x), [1, 0], [-1, 0], "negative node"),
    "crop": (lambda x: paddle.crop(table(4), [2], x.astype("int32")), [2], [3], "leaves the tensor"),
    "histogram": (lambda x: paddle.histogram(x, 3), [1.0, 2], [1.0, inf], "not finite"),
    "arange": (lambda x: paddle.arange(0.0, 2.0, x, "float32"), [0.5], [0.0], "a step of 0"),
    "frame": (lambda x: _C_ops.frame(x, 3, 2, -1), [1.0, 2, 3], [1.0, 2], "shorter than a frame"),
    "embedding": (lambda x: F.embedding(x, table(3, 2)), [0, 2], [0, -2], "out of data bounds"),
    "array gap": (lambda x: array_read(array_write(table(2), x), index(0)), [0], [2], "would leave a gap"),
}
# Paddle goes on from these, in a way that ONNX can't follow.
CANNOT_FOLLOW = {
    "triangle": (lambda x: linalg.triangular_solve(x, table(2, 1) + 1), REGULAR, [[1.0, 2], [0, 0]], "singular"),
    "squeeze": (lambda x: paddle.full_like(x.squeeze(0), 2), [[1.0, 2]], REGULAR, "whose size is not 1"),
    "squeeze all": (lambda x: x.squeeze().flatten(1), REGULAR, [[1.0], [2]], "later ops count on"),
    "bow tie": (polygon_nms, [0.0, 0, 2, 0, 2, 2, 0, 2], [0.0, 0, 2, 2, 2, 0, 0, 2], "crosses itself"),
    "unique slices": (lambda x: paddle.unique(x, axis=0), REGULAR, [[nan, 1], [2, 3]], "got NaN"),
}


def traced(function, good, bad, folder):
    """The axes on which the two inputs differ are dynamic."""
    axes = [axis for axis, (first, second) in enumerate(zip(np.shape(good), np.shape(bad))) if first != second]
    return trace(Sample(function, array(good), dynamic=[axes]), True, folder)


@pytest.mark.parametrize("name", STOPS | CANNOT_FOLLOW)
def test_guard(name, tmp_path):
    function, good, bad, reason = (STOPS | CANNOT_FOLLOW)[name]
    feed = traced(function, good, bad, tmp_path)
    want = run_paddle(tmp_path, feed, as_written=True)
    if name in STOPS:
        with pytest.raises((ValueError, IndexError, RuntimeError)):
            run_paddle(tmp_path, {"x0": array(bad)}, as_written=True)
    for level in (0, 1):
        data, warnings = to_onnx(tmp_path, optimize=level)
        assert not warnings
        assert_same(run_onnx(data, feed), want)
        with pytest.raises(Exception, match=reason):
            run_onnx(data, {"x0": array(bad)})


def guards_of(data):
    return [node.name for node in onnx.load_from_string(data).graph.node if node.name.startswith("guard: ")]


def test_allow_inexact_leaves_out_guards_and_warns(tmp_path):
    traced(asserting, [1.0], [1.0], tmp_path)
    assert guards_of(to_onnx(tmp_path)[0]) == ["guard: paddle.assert got a false condition"]
    data, (warning,) = to_onnx(tmp_path, allow_inexact=True)
    assert op_types(data) == ["Mul"]
    assert "goes on even if it got a false condition" in warning.message


def decoding(x):
    def step(i, label):
        return i + 1, (F.one_hot(label, 3) + x[0, 0, :1, :3]).argmax(1)

    return while_loop(lambda i, _: i < 3, step, [index(0), index(0)])[1]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: F.one_hot(x.argmax(1), 2),
        lambda x: F.binary_cross_entropy(F.sigmoid(x), x),
        lambda x: x.max(1).clip(max=x[0, 0, 0, 0]),
        lambda x: F.conv2d(x, table(2, 2, 1, 1)).max([2, 3]),
        lambda x: x[:, :1].expand(paddle.shape(x)),
        decoding,
    ],
)
def test_a_proved_condition_has_no_guard(function, tmp_path):
    trace(Sample(function, normal(1, 2, 3, 3), dynamic=[[0, 2] if function is not decoding else []]), True, tmp_path)
    assert b"guard: " not in to_onnx(tmp_path)[0]


def test_a_condition_that_is_sure_to_fail_is_refused(tmp_path):
    traced(lambda x: x + F.one_hot(index(3), 3), [1.0], [1.0], tmp_path)
    with pytest.raises(P2OError, match="one_hot got a label that is no class, whatever the model's inputs are"):
        to_onnx(tmp_path)


def test_a_rank_that_no_op_needs_may_vary(tmp_path):
    """The output declares the rank that Paddle traced, so this runs without the usual check of it."""

    traced(lambda x: F.softmax(x.squeeze() @ table(2, 3)), REGULAR, [[1.0, 2]], tmp_path)
    data, warnings = to_onnx(tmp_path)
    assert not warnings
    session = onnxruntime.InferenceSession(data)
    for feed in ({"x0": array(x)} for x in (REGULAR, [[1.0, 2]])):
        assert_same(session.run(None, feed), run_paddle(tmp_path, feed))


INEXACT = {
    "seed": (lambda x: paddle.uniform(paddle.shape(x), seed=7), "has a fixed seed"),
    "shape": (lambda x: table(6).reshape(x).flatten(), "has a shape of dynamic length"),
}


@pytest.mark.parametrize(("function", "reason"), INEXACT.values(), ids=INEXACT)
def test_an_inexact_result_is_refused_unless_allowed(function, reason, tmp_path):
    feed = traced(function, [6], [2, 3], tmp_path)
    with pytest.raises(P2OError, match=f"{reason}.*--allow-inexact"):
        to_onnx(tmp_path)
    data, (warning,) = to_onnx(tmp_path, allow_inexact=True)
    assert reason in warning.message
    assert run_onnx(data, feed)[0].shape == run_paddle(tmp_path, feed)[0].shape
