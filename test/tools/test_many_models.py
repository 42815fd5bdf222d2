"""p2o MODEL... --output-dir DIR, and .onnx files as models."""

import io

import onnx
import pytest
from onnx import parser

import p2o
from p2o.support.diagnostics import UsageError
from p2o.tools._cli.many_models import outputs_for
from support import assert_same, normal, op_types, run_command, run_onnx
from support.model_files import EXAMPLE, converted, copy_example

WASTEFUL = """
<ir_version: 8, opset_import: ["" : {opset}]>
g (float[n, 4] x, float[n, 4] y) => (float[n, 4] z) {{
    a = Identity(x)
    b = Relu(a)
    z = Add(b, y)
}}
"""
KILLS = """
import os, signal
from p2o.plugins import lowers

@lowers("conv2d")
def conv2d(onnx, x, weight, *, strides, paddings, padding_algorithm, dilations, groups, data_format):
    os.kill(os.getpid(), signal.SIGKILL)
"""


def wasteful(folder, opset=11):
    onnx.save(parser.parse_model(WASTEFUL.format(opset=opset)), file := folder / "in.onnx")
    return file


def test_one_failure_does_not_stop_the_rest(tmp_path):
    for name in ("det", "broken", "rec"):
        copy_example(tmp_path / name)
    (tmp_path / "broken" / "inference.pdiparams").unlink()
    run = run_command("p2o", "det", "broken", "rec/", "--output-dir", "out", "--opset", "13", cwd=tmp_path)
    assert run.returncode == 1 and "broken/inference.pdiparams: error" in run.stderr
    assert run.stdout.endswith("converted 2 of 3 models; failed: broken\n")
    written = {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()}
    assert written == dict.fromkeys(["det.onnx", "rec.onnx"], converted(EXAMPLE, opset=13))


def test_nor_does_a_crash(tmp_path):
    (tmp_path / "kills.py").write_text(KILLS)
    run = run_command("p2o", EXAMPLE, wasteful(tmp_path), "--output-dir", "out", "--plugin", "kills.py", cwd=tmp_path)
    assert run.returncode == 1 and "the conversion was killed" in run.stderr
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["in.onnx"]


def test_outputs_are_named_after_their_models(tmp_path):
    models = ["a/inference.json", "b/inference.pdmodel", "PP-OCRv2.0_cls.tar.gz", "c/prefix", "d.ONNX"]
    assert outputs_for(models, "") == ["a.onnx", "b.onnx", "PP-OCRv2.0_cls.onnx", "prefix.onnx", "d.onnx"]
    with pytest.raises(UsageError, match="would both become"):
        outputs_for(["a/m.tar", "a/M.zip"], "out")
    with pytest.raises(p2o.P2OError, match="would overwrite an input"):
        outputs_for([str(wasteful(tmp_path))], str(tmp_path))


@pytest.mark.parametrize(("own", "written"), [(11, 17), (21, 21)])
def test_an_onnx_file_takes_the_deployment_options(tmp_path, own, written):
    original, feed = wasteful(tmp_path, own), {"x": normal(2, 4), "y": normal(2, 4, seed=1)}
    done = p2o.convert(original, stream := io.BytesIO(), input_shapes={"x": [2, 4]}, rename={"z": "sum"})
    assert (done.opset, done.outputs[0].name) == (written, "sum")
    assert [port.shape for port in done.inputs] == [(2, 4), (2, 4)]  # They share the axis n.
    assert "Identity" not in op_types(stream.getvalue())
    assert_same(run_onnx(stream.getvalue(), feed), run_onnx(original.read_bytes(), feed))


def test_an_onnx_file_is_not_converted_onto_itself(tmp_path):
    with pytest.raises(p2o.P2OError, match="would overwrite an input"):
        p2o.convert(file := wasteful(tmp_path), file)
