import shlex
import shutil

import numpy as np
import paddle
import pytest

from p2o.formats.mlir.reader import read_mlir
from p2o.tools import opt, reduce, run
from support import normal, save_model
from support.faults import (
    break_batch_norm_folding,
    deep_model,
    replace_lowering,
    wrong_hardswish,
    wrong_hardswish_plugin,
)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reduced_ops(model, *options):
    assert reduce.main([str(model), "-o", "bug.mlir", *options]) == 0
    return [op.name.removeprefix("paddle.") for op in read_mlir("bug.mlir").walk() if op.name.startswith("paddle.")]


def reproduce():
    with open("bug.mlir") as file:
        commands = [shlex.split(line)[2:] for line in file if line.startswith("// $ ")]
    return max([{"p2o-run": run, "p2o-opt": opt}[name].main(arguments) for name, *arguments in commands])


def reproduces_paddle():
    assert reproduce() == 0
    return np.allclose(np.load("got.npz")["output_0"], np.load("bug.expected.npz")["output_0"], atol=1e-5)


def test_a_broken_lowering_is_reduced_to_its_op(capsys):
    with pytest.MonkeyPatch.context() as patch:
        replace_lowering(patch, "hardswish", wrong_hardswish)
        assert reduced_ops(deep_model()) == ["hardswish"]
        assert int(capsys.readouterr().out.partition("reduced ")[2].split()[0]) > 300
        assert not reproduces_paddle()
    assert reproduces_paddle()


def test_a_lowering_that_a_plugin_breaks(tmp_path):
    assert reduced_ops(deep_model(), "--plugin", wrong_hardswish_plugin(tmp_path)) == ["hardswish"]


def test_a_fault_between_two_ops_keeps_both_and_needs_no_weight_file(monkeypatch):
    layers = [paddle.nn.Conv2D(2, 2, 3, bias_attr=False), paddle.nn.BatchNorm2D(2), paddle.nn.Tanh()]
    save_model(paddle.nn.Sequential(paddle.nn.Tanh(), *layers), "model", {"x": normal(1, 2, 5, 5)})
    break_batch_norm_folding(monkeypatch)
    ops = reduced_ops("model")
    assert len(ops) <= 5 and [op for op in ops if op != "parameter"] == ["conv2d", "batch_norm_"]
    shutil.rmtree("model")
    assert not reproduces_paddle()


def test_an_op_without_a_lowering(monkeypatch, capsys):
    replace_lowering(monkeypatch, "conv2d", None)
    assert reduced_ops(deep_model()) == ["parameter", "conv2d"]
    assert reproduce() == 1 and "paddle.conv2d at Rung/Conv2D has no lowering" in capsys.readouterr().err


def test_an_op_that_a_late_pass_refuses(capsys):
    assert len(reduced_ops(deep_model(), "--avoid-ops", "Add,Sub,Sum")) <= 5
    assert reproduce() == 1 and "avoid" in capsys.readouterr().err


def test_an_op_is_taken_out_of_its_loop(monkeypatch, capsys):
    def repeat(x):
        while x.sum() < 100:
            x = paddle.tanh(paddle.concat([x, x]))[:5] + x + 2
        return x

    save_model(repeat, "model", {"x": normal(5)})
    replace_lowering(monkeypatch, "concat", None)
    assert sorted(reduced_ops("model")) == ["combine", "concat", "full"]
    assert reproduce() == 1 and "paddle.concat has no lowering" in capsys.readouterr().err


def test_nothing_is_written_for_a_sound_model(tmp_path, capsys):
    assert reduce.main([str(deep_model()), "-o", "bug.mlir"]) == 1
    assert "nothing to reduce" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_the_model_is_not_overwritten(capsys):
    assert reduce.main([str(deep_model()), "-o", str(deep_model() / "inference.json")]) == 1
    assert "would overwrite" in capsys.readouterr().err
