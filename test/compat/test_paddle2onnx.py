"""Paddle2ONNX's command line and functions."""

import onnx
import paddle
import pytest

import p2o
from p2o.compat import paddle2onnx
from p2o.tools import convert
from support import assert_same, normal, run_command, run_onnx, run_paddle, save_model
from support.model_files import EXAMPLE, converted

PROGRAM, PARAMS = "inference.json", "inference.pdiparams"
FEED = {"x": normal(2, 3)}


def opset_of(data):
    return onnx.load_from_string(data).opset_import[0].version


@pytest.fixture(scope="module")
def newer(tmp_path_factory):
    """A model that needs opset 11."""

    def model(x):
        return paddle.linalg.det(x[:, :2])

    return save_model(model, tmp_path_factory.mktemp("newer"), FEED)


def test_the_long_spelling(tmp_path):
    flags = f"--model_filename {PROGRAM} --params_filename {PARAMS} --save_file out/a.onnx --opset_version 13"
    flags += " --enable_auto_update_opset False --enable_onnx_checker True --enable_dist_prim_all False"
    flags += " --optimize_tool None --enable_verbose True --input_shape_dict {'image':[-1,3,8,8]}"
    run = run_command("p2o", "--model_dir", EXAMPLE, *flags.split(), cwd=tmp_path)
    assert (run.returncode, run.stderr) == (0, "")
    assert (tmp_path / "out" / "a.onnx").read_bytes() == converted(EXAMPLE, opset=13, input_shapes="-1,3,8,8")


def test_the_short_spelling_raises_the_opset_and_says_so(newer, tmp_path):
    run = run_command("p2o", "-m", newer, "-mf", PROGRAM, "-pf", PARAMS, "-s", tmp_path / "a.onnx", "-ov", 9)
    assert (run.returncode, run.stderr) == (0, "note: raised the opset from 9 to 11, which the model needs\n")
    data = (tmp_path / "a.onnx").read_bytes()
    assert opset_of(data) == 11
    assert_same(run_onnx(data, FEED), run_paddle(newer, FEED))


@pytest.mark.parametrize("flags", ["-m {} --enable_auto_update_opset False -s", "{} --opset 9 -o"])
def test_otherwise_the_opset_is_kept(newer, tmp_path, capsys, flags):
    assert convert.main([*(flag.format(newer) for flag in flags.split()), str(tmp_path / "a.onnx")]) == 1
    assert "--opset 11" in capsys.readouterr().err


def test_the_version():
    assert run_command("p2o", "-v").stdout.split()[:2] == ["p2o", p2o.__version__]


def test_export_returns_bytes_or_writes_a_file(tmp_path):
    files = EXAMPLE / PROGRAM, EXAMPLE / PARAMS
    assert paddle2onnx.export(*files, tmp_path / "a.onnx") is None
    assert paddle2onnx.export(*files) == (tmp_path / "a.onnx").read_bytes() == converted(EXAMPLE, opset=7)


def test_export_takes_its_settings_by_position_and_by_name(newer, caplog):
    assert opset_of(paddle2onnx.export(newer / PROGRAM, "")) == 11
    assert "raised the opset from 7 to 11" in caplog.text
    with pytest.raises(p2o.P2OError, match="--opset 11"):
        paddle2onnx.export(newer / PROGRAM, "", None, 9, False)
    with pytest.raises(ValueError, match="there is no target 'abacus'"):
        paddle2onnx.export(newer / PROGRAM, "", deploy_backend="abacus")
    with pytest.raises(p2o.P2OError, match="needs Det, which rknn lacks"):
        paddle2onnx.export(newer / PROGRAM, "", deploy_backend="rknn")


def test_dygraph2onnx(tmp_path):
    layer = paddle.nn.Linear(3, 4)
    paddle2onnx.dygraph2onnx(layer, str(tmp_path / "a.onnx"), [paddle.static.InputSpec([None, 3], name="x")])
    data = (tmp_path / "a.onnx").read_bytes()
    assert opset_of(data) == 9
    assert_same(run_onnx(data, FEED), [layer(paddle.to_tensor(FEED["x"])).numpy()])


def test_the_checker_rejects_a_bad_model():
    model = onnx.load_from_string(converted(EXAMPLE))
    model.graph.node[0].input[0] = "undefined"
    with pytest.raises(p2o.P2OError, match="checker rejects"):
        paddle2onnx.check(model.SerializeToString())
