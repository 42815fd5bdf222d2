import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import paddle
import pytest

from p2o.dialects.weights import to_tensor
from p2o.dialects.weights.evaluation import load
from p2o.formats.mlir.reader import read_mlir
from p2o.support.diagnostics import Refusal
from p2o.tools import opt, reduce, run, translate
from support import normal, save_model, to_onnx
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


def written_floats():
    tensors = (to_tensor(op.properties["value"]) for op in read_mlir("bug.mlir").walk() if "value" in op.properties)
    inputs = np.load("bug.inputs.npz").values() if Path("bug.inputs.npz").exists() else ()
    return {float(x) for array in (*(tensor.array for tensor in tensors if tensor), *inputs) for x in array.flat}


@pytest.fixture
def secret():
    """The weights of the model in the folder `model`."""
    layer = paddle.nn.Conv2D(2, 2, 3, bias_attr=False)
    save_model(layer, "model", {"x": normal(1, 2, 5, 5)})
    return set(layer.weight.numpy().ravel().tolist())


def _doubled_conv(onnx, x, weight, *, strides, paddings, padding_algorithm, dilations, groups, data_format):
    return onnx.Conv(x, weight) * 2.0


@pytest.mark.parametrize("lowering", [None, _doubled_conv])
def test_real_weights_are_written_only_on_request(secret, monkeypatch, lowering):
    replace_lowering(monkeypatch, "conv2d", lowering)
    assert reduced_ops("model") == ["parameter", "conv2d"]
    assert len(written_floats()) >= len(secret) and not secret & written_floats()
    reduced_ops("model", "--real-weights")
    assert secret <= written_floats()


def test_a_fault_that_needs_the_real_weights_asks_for_them(secret, monkeypatch, capsys):
    def choosy(onnx, x, weight, *, strides, paddings, padding_algorithm, dilations, groups, data_format):
        if weight.tensor and float(load(weight.tensor).flat[0]) in secret:
            raise Refusal("dislikes these weights")
        return onnx.Conv(x, weight)

    replace_lowering(monkeypatch, "conv2d", choosy)
    assert reduce.main(["model", "-o", "bug.mlir"]) == 1
    assert "add --real-weights" in capsys.readouterr().err and not Path("bug.mlir").exists()


def test_a_fault_inside_a_loop_is_taken_out_of_it(monkeypatch):
    def repeat(x):
        while x.sum() < 100:
            x = paddle.nn.functional.hardswish(paddle.tanh(x)) + x + 9
        return x

    save_model(repeat, "model", {"x": normal(5)})
    replace_lowering(monkeypatch, "hardswish", wrong_hardswish)
    assert reduced_ops("model") == ["hardswish"] and not reproduces_paddle()


@pytest.fixture
def onnx_file():
    Path("model.onnx").write_bytes(to_onnx(deep_model(), optimize=0)[0])
    return "model.onnx"


def op_types(file):
    return [node.op_type for node in onnx.load(file).graph.node]


def test_an_onnx_file_that_a_pass_gets_wrong(onnx_file, monkeypatch):
    break_batch_norm_folding(monkeypatch)
    assert reduce.main([onnx_file, "-o", "bug.onnx", "--optimize-onnx"]) == 0
    assert op_types("bug.onnx") == ["Conv", "Add", "BatchNormalization"] and Path("bug.expected.npz").exists()


def test_text_that_an_optimisation_gets_wrong_and_text_that_a_pass_refuses(monkeypatch, capsys):
    assert translate.main(["--import-pir", str(deep_model()), "-o", "model.mlir"]) == 0
    break_batch_norm_folding(monkeypatch)
    assert reduce.main(["model.mlir", "-o", "bug.mlir"]) == 0 and not reproduces_paddle()
    replace_lowering(monkeypatch, "hardswish", None)
    assert reduced_ops("model.mlir", "-p", "prepare-paddle,convert-paddle-to-onnx") == ["hardswish"]
    assert "--prepare-paddle --convert-paddle-to-onnx" in Path("bug.mlir").read_text()
    assert reproduce() == 1 and "paddle.hardswish" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="the tester is a shell script")
def test_a_tester_script_says_what_is_interesting(onnx_file, capsys):
    (script := Path("test.sh")).write_text('#!/bin/sh\n! grep -q "$1" "$2"\n')
    script.chmod(0o755)
    assert reduce.main([onnx_file, "-o", "bug.onnx", "--tester", "test.sh", "--tester-arg", "HardSwish"]) == 0
    assert op_types("bug.onnx") == ["HardSwish"]
    assert reduce.main([onnx_file, "-o", "bug.onnx", "--tester", "test.sh", "--tester-arg", "Einsum"]) == 1
    assert "status 0 on this model, and on an empty one too" in capsys.readouterr().err
