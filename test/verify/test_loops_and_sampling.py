"""--verify looks inside loops, and at the distributions of random ops."""

import numpy as np
import paddle
import pytest
from paddle.nn import functional as F

from p2o.passes.conversion.registry import load_lowerings
from support import normal, save_model
from support.faults import replace_lowering, wrong_hardswish

COUNT = {"count": np.int64([2])}


@pytest.fixture(scope="module")
def sampler(tmp_path_factory):
    """It returns nothing but the tokens that it draws."""

    def generate(cache, count):
        tokens, step = paddle.zeros([1, 1], "int64"), paddle.zeros([1], "int64")
        while step < count:
            token = paddle.multinomial(F.softmax(cache.sum(0, keepdim=True)))
            cache = paddle.concat([cache, paddle.sin(cache[-1:] + token.astype("float32"))])
            tokens, step = paddle.concat([tokens, token], 1), step + 1
        return tokens

    feeds = [{"cache": normal(rows, 5), **COUNT} for rows in (1, 2)]
    return save_model(generate, tmp_path_factory.mktemp("sampler"), *feeds)


def test_a_sampling_loop_is_followed_for_several_trips(verify, sampler):
    status, report = verify(sampler)
    assert status == 0 and "paddle.multinomial: it is random" in report and "ok      fetch_name_0: int64[1,7]" in report


def test_a_cache_that_is_forgotten_is_found_behind_the_sampling(verify, sampler, monkeypatch):
    def forget(onnx, tensors, axis):
        return onnx.concat([tensors[0] * 0, tensors[1]] if tensors[0].dtype.is_float else tensors, int(axis.item))

    replace_lowering(monkeypatch, "concat", forget)
    status, report = verify(sampler)
    assert status == 1 and "first divergent op: paddle.concat, inside paddle.while" in report


def test_a_draw_from_another_distribution_is_a_fault(verify, sampler, monkeypatch):
    right = load_lowerings()["multinomial"].function

    def squared(onnx, x, count, *, replacement):
        return right(onnx, x * x * x, count, replacement=replacement)

    replace_lowering(monkeypatch, "multinomial", squared)
    status, report = verify(sampler)
    assert status == 1 and "first divergent op: paddle.multinomial" in report and "another distribution" in report


def test_a_fixed_seed_must_give_paddles_numbers(verify, monkeypatch, tmp_path):
    def noisy(x):
        return x + paddle.uniform([9], seed=7)

    def anew(onnx, shape, low, high, *, dtype, seed):
        return onnx.emit("RandomUniform", shape=[9], dtype=dtype, low=-1.0, high=1.0)[0]

    model = save_model(noisy, tmp_path, {"x": normal(9)})
    replace_lowering(monkeypatch, "uniform", anew)
    status, report = verify(model)
    assert status == 1 and "first divergent op: paddle.uniform" in report and "repeats its numbers" in report


def test_a_branch_that_only_a_late_trip_takes_is_reached(verify, monkeypatch, tmp_path):
    def repeat(x, count):
        step = paddle.zeros([1], "int64")
        while step < count:
            if step > 3:
                x = F.hardswish(x)
            x, step = paddle.cos(x), step + 1
        return x

    model = save_model(repeat, tmp_path, {"x": normal(5), **COUNT})
    replace_lowering(monkeypatch, "hardswish", wrong_hardswish)
    status, report = verify(model)
    assert status == 1 and "first divergent op: paddle.hardswish, inside paddle.while" in report
    np.save(tmp_path / "count.npy", [0])
    status, report = verify(model, "--verify-input", f"count={tmp_path / 'count.npy'}")
    assert status == 0 and "not exercised: paddle.while made no trips" in report


def test_a_loop_that_paddles_predictor_gets_wrong_is_verified(verify, tmp_path):
    def double(x, count):
        step = paddle.to_tensor([0], "int32").astype("int64")
        while step < count:
            x = paddle.concat([x, x])
            paddle.increment(step)
        return x

    status, report = verify(save_model(double, tmp_path, *({"x": normal(n), **COUNT} for n in (1, 2))))
    assert status == 0 and "float32[128]" in report


def test_tokens_that_match_do_not_hide_wrong_scores(verify, monkeypatch, tmp_path):
    def best(x):
        return paddle.tanh(x).argmax()

    model = save_model(best, tmp_path, {"x": normal(9)})
    replace_lowering(monkeypatch, "tanh", lambda onnx, x: x * 0.5)
    status, report = verify(model)
    assert status == 1 and "ok      fetch_name_0" in report and "first divergent op: paddle.tanh" in report


def test_a_fault_that_starts_at_a_threshold_is_reached(verify, monkeypatch, tmp_path):
    model = save_model(paddle.nn.ReLU(), tmp_path, {"x": normal(50)})
    replace_lowering(monkeypatch, "relu", lambda onnx, x: onnx.Clip(x, 0.0, 6.0))
    assert "first divergent op: paddle.relu" in verify(model)[1]
