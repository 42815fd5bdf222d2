"""What the reader of legacy programs refuses, guards and passes on."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from formats.pdmodel.archives import FOLDER, Edit, read_archive, recorded
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

from p2o.formats.model import import_model
from p2o.formats.pdmodel import table
from p2o.formats.pdmodel.source import TRANSLATIONS
from p2o.passes.conversion.registry import load_lowerings
from support import assert_same, op_types, run_command, run_onnx, to_onnx
from support.model_files import refusal

ROOT = Path(__file__).parents[3]
INT, BOOLEAN = 0, 6


def convert(name, folder, release="2.6.2", **options):
    return to_onnx(import_model(recorded(name, release).save(folder)), **options)[0]


def test_the_table_is_current():
    code = "import generate_table as g; assert g.table() == g.TABLE.read_text(), 'run make generate'"
    subprocess.run([sys.executable, "-B", "-c", code], cwd=ROOT / "scripts/legacy", check=True)


def test_each_legacy_lowering_is_reached_by_a_recording(tmp_path):
    recordings = [case for file in FOLDER.iterdir() for case in read_archive(file).values()]
    reached = {
        op.name.removeprefix("paddle.") for case in recordings for op in import_model(case.save(tmp_path)).walk()
    }
    assert {name for name in load_lowerings() if name.startswith("legacy.")} - reached == {"legacy.refused"}


def test_the_docs_list_each_op_that_pir_lacks(tmp_path):
    import_model(recorded("gru").save(tmp_path))  # This registers the translations.
    listed = (ROOT / "docs/legacy.md").read_text()
    assert [type for type in TRANSLATIONS if not table.row(type) and f"`{type}`" not in listed] == []


def test_one_run_lists_every_attribute_and_input_that_is_not_understood(tmp_path):
    edit = Edit(recorded("products", "1.8.5"))
    edit.op("mul").inputs.add(parameter="Bias", arguments=["weight_0"])
    edit.op("matmul").attrs.add(name="conjugate", type=INT, i=0)
    edit.op("minus").attrs.add(name="fuse_relu", type=BOOLEAN, b=True)
    edit.op("sum").attrs.add(name="fuse_relu", type=BOOLEAN, b=False)
    assert [line.partition("error: ")[2] for line in refusal(edit.save(tmp_path)).splitlines()] == [
        "paddle.legacy.mul at _generated_var_0 has the input 'Bias', whose meaning p2o doesn't know",
        "paddle.legacy.matmul at _generated_var_3 has the attribute 'conjugate', whose meaning p2o doesn't know",
        "paddle.legacy.minus at _generated_var_4 has the attribute 'fuse_relu', whose meaning p2o doesn't know",
    ]


def test_a_custom_op_takes_a_plugin(tmp_path):
    recording = recorded("products")
    edit = Edit(recording)
    edit.op("minus").type = "my_difference"
    edit.op("my_difference").attrs.add(name="sign", type=INT, i=-1)
    file = edit.save(tmp_path)
    assert "paddle.custom_op.my_difference at _generated_var_4 has no lowering" in refusal(file)
    (plugin := tmp_path / "plugin.py").write_text(
        "from p2o.plugins import lowers\n"
        "@lowers('my_difference')\n"
        "def my_difference(onnx, x, y, *, sign):\n"
        "    return x + y * sign\n"
    )
    run = run_command("p2o", file, "-o", tmp_path / "model.onnx", "--plugin", plugin)
    assert (run.returncode, run.stderr) == (0, "")
    feed, expected = recording.samples()[0]
    assert_same(run_onnx((tmp_path / "model.onnx").read_bytes(), feed), expected)


def test_a_fully_connected_layer_stops_on_a_larger_picture(tmp_path):
    """Its reshape must keep the batch, or one picture of twice the size would give two rows."""
    edit = Edit(recorded("picture_of_another_size"))
    edit.attribute(edit.op("mul"), "x_num_col_dims").i = 1
    model, _ = to_onnx(import_model(edit.save(tmp_path)))
    assert run_onnx(model, {"x0": np.ones((1, 3, 1, 1), "float32")})[0].shape == (1, 3)
    with pytest.raises((Fail, InvalidArgument), match="Reshape"):
        run_onnx(model, {"x0": np.ones((1, 3, 2, 1), "float32")})


def test_only_inputs_with_boundaries_say_so(tmp_path):
    inputs = onnx.load_from_string(convert("gru", tmp_path)).graph.input
    assert [port.doc_string.partition(":")[0] for port in inputs] == ["one sequence a run", "", "one sequence a run"]
    assert not any(port.doc_string for port in onnx.load_from_string(convert("tables", tmp_path)).graph.input)


@pytest.mark.parametrize("name", ["text_line", "two_stages"])
def test_a_model_that_tells_pictures_apart_by_lod_stops_on_two(name, tmp_path):
    model, (feed, _) = convert(name, tmp_path), recorded(name).samples()[0]
    assert onnx.load_from_string(model).graph.input[0].doc_string.startswith("one picture or sequence a run")
    with pytest.raises((Fail, InvalidArgument), match="got several pictures"):
        run_onnx(model, feed | {"x0": np.concatenate([feed["x0"]] * 2)})


def test_boundaries_of_several_sequences_stop_the_model(tmp_path):
    edit, (feed, _) = Edit(recorded("lod_reset")), recorded("lod_reset").samples()[0]
    edit.dims("x1")[:] = [-1]
    with pytest.raises((Fail, InvalidArgument), match="got several sequences"):
        run_onnx(to_onnx(import_model(edit.save(tmp_path)))[0], feed | {"x1": np.array([0, 2, 5], "int32")})


def test_an_assignment_to_a_weight_is_state(tmp_path):
    edit = Edit(recorded("products"))
    bump = edit.block.ops.add(type="increment")
    for slots, name in ((bump.inputs, "X"), (bump.outputs, "Out")):
        slots.add(parameter=name, arguments=["weight_3"])
    assert "changes the weight 'weight_3'" in refusal(edit.save(tmp_path))


def test_an_if_and_its_else_are_one_op(tmp_path):
    assert op_types(convert("loop_that_swaps", tmp_path, optimize=False)).count("If") == 1


def test_a_recurrent_op_takes_over_the_layer_before_it(tmp_path):
    """ONNX's op has a projection of its own, which would otherwise multiply by the identity."""
    assert {"GRU", "MatMul", "Gemm"}.intersection(op_types(convert("text_line", tmp_path))) == {"GRU"}
