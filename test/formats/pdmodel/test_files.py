"""Layouts of legacy models, and files that are damaged or don't belong together."""

import io
import os

import pytest
from formats.pdmodel.archives import Edit, recorded

import p2o
from p2o.formats import protobuf
from p2o.formats.pdmodel import decoding
from support import assert_same, run_command, run_onnx
from support.model_files import refusal, starting_with

MODEL = recorded("picture_of_another_size", "1.8.5")


def assert_matches(model):
    p2o.convert(model, stream := io.BytesIO())
    for feed, expected in MODEL.samples():
        assert_same(run_onnx(stream.getvalue(), feed), expected)


def records():
    """The combined weight file, cut into its records. Each starts with 16 zero bytes."""
    names = sorted(variable.name for variable in Edit(MODEL).block.vars if variable.name.startswith("weight"))
    return dict(zip(names, [bytes(16) + rest for rest in MODEL.weights.split(bytes(16))[1:]], strict=True))


def test_converting_needs_no_paddle(tmp_path):
    environment = starting_with("import sys; sys.modules['paddle'] = None", tmp_path / "site")
    run = run_command("p2o", recorded("gru").save(tmp_path), "-o", tmp_path / "model.onnx", env=environment)
    assert (run.returncode, run.stderr) == (0, "")
    assert "one sequence a run" in run.stdout


@pytest.mark.parametrize("names", [("__model__", "__params__"), ("model", "params"), ("ocr.pdmodel", "ocr.pdiparams")])
def test_combined_weights(names, tmp_path):
    for name, data in zip(names, (MODEL.program, MODEL.weights)):
        (tmp_path / name).write_bytes(data)
    assert_matches(tmp_path)


def save_separately(folder, rename):
    """`rename` gives `weight_0` another name."""
    edit = Edit(MODEL)
    edit.rename("weight_0", rename)
    (folder / "__model__").write_bytes(edit.program)
    for name, data in records().items():
        file = folder / (rename if name == "weight_0" else name)
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(data)


@pytest.mark.parametrize("name", ["weight_0", "conv1/mean"])
def test_a_file_for_each_weight(name, tmp_path):
    save_separately(tmp_path, name)
    assert_matches(tmp_path)
    os.remove(tmp_path / name)
    assert f"that of '{name}' is missing" in refusal(tmp_path)


@pytest.mark.parametrize("absolute", [False, True])
def test_a_name_never_leads_out_of_the_folder(absolute, tmp_path):
    (folder := tmp_path / "model").mkdir()
    save_separately(folder, str(tmp_path / "outside") if absolute else "../outside")
    assert (tmp_path / "outside").exists()
    assert "outside' is missing" in refusal(folder)


def test_the_weights_of_another_model(tmp_path):
    edit = Edit(MODEL)
    edit.dims("weight_2")[:] = [3, 2, 3, 3]
    assert "'weight_2' is float32[2, 3, 3, 3] here, but float32[3, 2, 3, 3] in the program" in refusal(
        edit.save(tmp_path)
    )


def test_every_truncation_is_refused(tmp_path):
    """But for the last fields, the versions, which a file may lack."""
    file, edit = MODEL.save(tmp_path), Edit(MODEL)
    for length in range(8, edit.block.ByteSize(), 97):
        file.write_bytes(MODEL.program[:length])
        assert refusal(file).startswith(f"{file}: error: this .pdmodel program is damaged: ")


def test_a_block_that_runs_itself(tmp_path):
    edit = Edit(recorded("loop_that_swaps"))
    edit.attribute(edit.op("conditional_block"), "sub_block").block_idx = 1
    assert "runs a block that is missing or belongs to another op" in refusal(edit.save(tmp_path))


def test_nesting_is_limited(tmp_path):
    edit = Edit(MODEL)
    for index in range(1, 40):
        edit.desc.blocks[-1].ops.add(type="while").attrs.add(name="sub_block", type=8, block_idx=index)
        edit.desc.blocks.add(idx=index, parent_idx=index - 1)
    assert "nested deeper than the limit of 30" in refusal(edit.save(tmp_path))


def test_fields_are_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MOST_FIELDS", 5000)
    file = MODEL.save(tmp_path)
    assert_matches(file)
    file.write_bytes(MODEL.program + protobuf.integer(9, 0) * 5000)
    assert "more than the limit of 5000 fields" in refusal(file)


@pytest.mark.parametrize(
    ("type", "renamed", "message"),
    [("conv2d", "conv2d_grad", "this is a training program"), ("fetch", "assign", "the program has no outputs")],
)
def test_programs_that_are_not_for_inference(type, renamed, message, tmp_path):
    edit = Edit(MODEL)
    edit.op(type).type = renamed
    assert message in refusal(edit.save(tmp_path))
