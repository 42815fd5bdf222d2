import json
import os
import shutil
import signal
from html.parser import HTMLParser

import numpy as np
import onnx
import paddle
import pytest

from p2o.regress import DiffOptions, checks, diff, read_manifest, render_page
from p2o.runtime.tensors import Spec
from p2o.tools.regress import main
from support import normal, run_paddle, save_model
from support.faults import deep_model, replace_lowering, wrong_hardswish_plugin

ENTRY = {"name": "a", "model_dir": "a"}


@pytest.fixture
def manifest(tmp_path):
    def write(*models, **others):
        (tmp_path / "manifest.json").write_text(json.dumps({"models": models, **others}))
        return tmp_path / "manifest.json"

    return write


@pytest.fixture
def regress(capsys):
    def run(command, manifest, *options):
        status = main([command, "--manifest", str(manifest), *map(str, options)])
        printed = capsys.readouterr()
        return status, printed.out or printed.err

    return run


def deep(name="deep", **keys):
    return {"name": name, "model_dir": str(deep_model()), **keys}


def test_each_model_has_its_own_result(manifest, regress, tmp_path):
    (want,) = run_paddle(deep_model(), {"x": np.ones((1, 4, 6, 6), "float32")})
    np.savez(tmp_path / "off.npz", output_0=want + 0.01)
    np.savez(tmp_path / "two.npz", output_0=want, output_1=want)
    ones = {"sample_inputs": {"x": {"mode": "ones"}}}
    file = manifest(
        deep("模型", default_opsets=[13, 17], hf_repo="any"),
        deep("rejected", sample_inputs={"x": {"shape": [1, 5, 6, 6]}}),
        {"name": "missing", "model_dir": "nowhere"},
        deep("off", semantic_baseline="off.npz", **ones),
        deep("tolerated", semantic_baseline="off.npz", diff_tolerance={"atol": 0.02}, **ones),
        deep("two", semantic_baseline="two.npz", **ones),
    )
    status, text = regress("diff", file, "--json-out", tmp_path / "new" / "out.json", "--html-out", tmp_path / "a.html")
    results = json.loads(text)["results"]
    assert [(r["model"], r["opset"], r["status"], r.get("diff", {}).get("passed")) for r in results] == [
        ("模型", 13, "ok", True),
        ("模型", 17, "ok", True),
        ("rejected", 17, "error", None),
        ("missing", 17, "error", None),
        ("off", 17, "ok", False),
        ("tolerated", 17, "ok", True),
        ("two", 17, "ok", False),
    ]
    assert "Paddle can't run the model" in results[2]["error"] and not results[6]["diff"]["output_count_match"]
    assert results[4]["diff"]["outputs"][0]["max_abs_diff"] == pytest.approx(0.01, rel=0.01)
    assert status == 1 and "模型" in text and (tmp_path / "new" / "out.json").read_text() == text
    assert "3 of 7 conversions match" in (tmp_path / "a.html").read_text()

    status, text = regress("diff", file, "--models", "tolerated", "--opsets", 14, "--keep-onnx", "--jobs", 2)
    (result,) = json.loads(text)["results"]
    assert status == 0 and onnx.load(result["onnx_path"]).opset_import[0].version == 14
    shutil.rmtree(os.path.dirname(result["onnx_path"]))


class _Fatal:
    def __reduce__(self):
        return signal.raise_signal, (signal.SIGKILL,)


def test_a_crash_stops_only_its_model(manifest):
    loaded = read_manifest(manifest(deep("first"), {"name": "second", "model_dir": "nowhere"}))
    first, second = loaded.entries
    report = diff(loaded._replace(entries=[first._replace(input_kind=_Fatal()), second]), DiffOptions())
    assert "crashed" in report["results"][0]["error"] and "nowhere" in report["results"][1]["error"]


def _in_process(file, tmp_path, *plugins):
    (entry,) = read_manifest(file).entries
    found = checks.check(entry, 17, DiffOptions(plugins=plugins), tmp_path / "model.onnx")
    return {"model": entry.name, "opset": 17, "reference_kind": "paddle", **found}


def test_the_options_of_a_conversion_are_passed_on(manifest, tmp_path):
    (entry,) = read_manifest(manifest(deep())).entries
    options = DiffOptions(conversion={"avoid_ops": ["HardSwish"], "rename": ["x=image"]})
    assert checks.check(entry, 17, options, tmp_path / "model.onnx")["diff"]["passed"]
    graph = onnx.load(tmp_path / "model.onnx").graph
    assert graph.input[0].name == "image" and "HardSwish" not in {node.op_type for node in graph.node}


def test_a_tie_passes_and_is_explained(manifest, tmp_path):
    def order(x):
        return paddle.argsort((x > 0).astype("int32"))

    save_model(order, tmp_path / "a", {"x": normal(200)})
    result = _in_process(manifest(ENTRY), tmp_path)
    assert result["diff"]["passed"] and not result["diff_before_ties"]["passed"]
    assert [(tie["op"], tie["kind"]) for tie in result["ties"]] == [("paddle.argsort", "tie")]


def test_the_page_names_the_op_and_keeps_names_as_text(manifest, tmp_path):
    markup = "<img src=x onerror='1'>&amp;"
    program = shutil.copytree(deep_model(), tmp_path / "a") / "inference.json"
    program.write_text(program.read_text().replace("Rung_17", markup))
    result = _in_process(manifest(ENTRY | {"name": markup}), tmp_path, wrong_hardswish_plugin(tmp_path))
    assert result["first_divergent_op"]["layer"] == f"{markup}/Hardswish"
    parser, tags, texts = HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(render_page({**DiffOptions()._asdict(), "results": [result]}))
    assert f"First divergent op: paddle.hardswish at {markup}/Hardswish" in "".join(texts)
    assert markup in texts and not {"img", "script", "link"} & set(tags)


def test_inventory_needs_no_weights(manifest, regress, monkeypatch, tmp_path):
    (shutil.copytree(deep_model(), tmp_path / "a") / "inference.pdiparams").unlink()
    replace_lowering(monkeypatch, "hardswish", None)
    status, text = regress("inventory", manifest(ENTRY))
    report = json.loads(text)
    (model,) = report["models"]
    assert status == 0 and {"1.conv2d", "1.batch_norm_"} < set(model["operator_targets"])
    assert [(op["op_name"], op["count"]) for op in model["unconvertible_ops"]] == [("paddle.hardswish", 2)]
    users = {target["op_name"]: target["covered_by_models"] for target in report["operator_targets"]}
    assert (users["1.batch_norm"], users["1.tanh"]) == (["a"], []) and "/Rung_17/Hardswish/" in model["struct_names"]
    assert "Rung" in [target["id"] for target in report["subgraph_targets"]]

    targets = [{"id": "h", "label": "H", "match": "Hardswish"}, {"match": "Neck"}]
    report = json.loads(regress("inventory", manifest(ENTRY, subgraph_targets=targets))[1])
    assert report["models"][0]["subgraph_targets"] == [targets[0] | {"op_count": 2, "op_types": ["1.hardswish"]}]
    assert [target["currently_covered"] for target in report["subgraph_targets"]] == [True, False]


def test_inputs_follow_the_manifest(manifest):
    samples = {"v": {"value": [[1, 2]]}, "z": {"shape": [3], "mode": "randn"}}
    (entry,) = read_manifest(manifest(ENTRY | {"input_kind": "Rec", "sample_inputs": samples})).entries
    shapes = {"im_shape": (None, 2), "x": (None, 3, None, None), "scale_factor": (None, 2), "v": (1, 2), "z": (None,)}
    specs = [Spec(name, np.dtype("float32"), shape) for name, shape in shapes.items()]
    feed = entry.feed([*specs, Spec("i", np.dtype("int32"), (None,)), Spec("b", np.dtype(bool), (None,))], 7)
    rng = np.random.default_rng(7)
    for name, shape in (("x", (1, 3, 48, 320)), ("z", 3)):
        np.testing.assert_array_equal(feed.pop(name), rng.standard_normal(shape).astype("float32"), strict=True)
    fixed = {"im_shape": [[48, 320]], "scale_factor": [[1, 1]], "v": [[1, 2]], "i": [1], "b": [False]}
    assert {name: array.tolist() for name, array in feed.items()} == fixed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_from_windows(tmp_path, encoding):
    text = json.dumps(
        {"models": [{"name": "模型\u3000", "model_dir": "a\\b", "default_opsets": [13.0]}]}, ensure_ascii=False
    )
    (tmp_path / "m.json").write_text(text, encoding)
    assert read_manifest(tmp_path / "m.json").entries[0][:3] == ("模型\u3000", tmp_path / "a" / "b", (13,))


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ([ENTRY], ["--models", "b"], "there is no model 'b'; there is: a"),
        ([ENTRY, ENTRY], [], "lists 'a' twice"),
        ([], [], "lists no models"),
        ([{"name": "a"}], [], "models[0] needs the key 'model_dir'"),
        ([ENTRY | {"default_opsets": 17}], [], "models[0].default_opsets should be a list, not 17"),
        ([ENTRY | {"diff_tolerance": {"atol": -1}}], [], "diff_tolerance.atol should be a number, 0 or more"),
        ([ENTRY | {"sample_inputs": {"x": {"value": [[1], [1, 2]]}}}], [], "x.value should be lists of equal length"),
        ([ENTRY | {"compare_config": {"mode": "any"}}], [], "mode should be one of instance_row_sort"),
        ([ENTRY | {"input_kind": "recognition"}], [], 'input_kind should be "rec"'),
        ([ENTRY | {"sample_inputs": {"x": {"shape": [99999] * 3}}}], [], "x.shape should be a shape within the limits"),
        ([ENTRY | {"comment": "x" * (1 << 24)}], [], "larger than the limit of 16 MiB"),
        ([ENTRY], ["--json-out", "manifest.json"], "would overwrite an input"),
    ],
)
def test_a_bad_manifest_is_explained(manifest, regress, monkeypatch, tmp_path, models, options, message):
    monkeypatch.chdir(tmp_path)
    status, text = regress("diff", manifest(*models), *options)
    assert status == 1 and "manifest.json: error: " in text and message in text


def test_a_missing_provider_is_not_blamed_on_a_model(manifest, regress):
    status, text = regress("diff", manifest(deep()), "--onnx-provider", "AbacusExecutionProvider")
    assert status == 1 and text.startswith("error: ") and "there is: " in text and "CPUExecutionProvider" in text
