"""The reader of PIR programs."""

import json
import re

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

from p2o.formats.limits import DEEPEST_NESTING, HIGHEST_RANK
from support import assert_converts, assert_same, normal, run_onnx, run_paddle, save_model
from support.model_files import EXAMPLE, converted, copy_example, editing, ops_of, refusal

NARROWER_BEFORE = {
    2: {"1.pool2d": ["strides", "paddings"]},
    3: {"1.kthvalue": ["k"]},
    4: {"1.leaky_relu": ["negative_slope"], "1.softplus": ["beta", "threshold"], "1.bilinear_interp": ["scale"]},
}


def changed_between_versions(x):
    pooled = F.avg_pool2d(F.leaky_relu(x, 0.25), 3, stride=2, padding=1)
    resized = F.interpolate(F.softplus(pooled, 2.0, 1.5), scale_factor=1.5, mode="bilinear")
    return paddle.kthvalue(resized, 2)[0], paddle.repeat_interleave(resized, 2, axis=1)


def downgrade(document, version):
    document["base_code"]["version"] = version
    for tag, names in (item for since, ops in NARROWER_BEFORE.items() if version < since for item in ops.items()):
        (op,) = ops_of(document, tag)
        for attribute in (item for item in op["A"] if item["N"] in names):
            wide = json.dumps(attribute["AT"])
            assert '64"' in wide
            attribute["AT"] = json.loads(wide.replace('64"', '32"'))
    if version < 3:
        (op,) = ops_of(document, "1.repeat_interleave")
        op["A"] = [item for item in op["A"] if item["N"] != "output_size"]


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_every_file_version_matches_paddle(tmp_path, version):
    feed = {"x": normal(1, 2, 8, 8)}
    with editing(save_model(changed_between_versions, tmp_path, feed)) as document:
        downgrade(document, version)
    assert_same(run_onnx(converted(tmp_path), feed), run_paddle(tmp_path, feed))


def test_numbers_that_json_lacks(tmp_path):
    def model(x):
        return [paddle.where(x > 0, x, paddle.full([1], float(fill))) for fill in ("inf", "-inf", "nan")]

    assert_converts(model, tmp_path, {"x": np.float32([-1, 1])})


def reordered(node):
    if isinstance(node, dict):
        return {key: reordered(node[key]) for key in reversed(node)}
    return list(map(reordered, node)) if isinstance(node, list) else node


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_json_as_editors_save_it(tmp_path, encoding):
    program = copy_example(tmp_path, "other") / "other.json"
    text = json.dumps(reordered(json.loads(program.read_bytes())), indent=2).replace("\n", "\r\n")
    program.write_bytes(f"\r\n{text}\r\n".encode(encoding))
    assert converted(tmp_path) == converted(EXAMPLE)


def test_integers_that_a_tool_rewrote_as_floats(tmp_path):
    program = copy_example(tmp_path) / "inference.json"
    program.write_text(json.dumps(json.loads(program.read_bytes(), parse_int=float)))
    assert converted(tmp_path) == converted(EXAMPLE)


def conv(document):
    return ops_of(document, "1.conv2d")[0]


def nest(document):
    inner = []
    for _ in range(DEEPEST_NESTING + 1):
        inner = [{"#": "1.pylayer", "I": [], "O": [], "A": [], "regions": [{"blocks": [{"args": [], "ops": inner}]}]}]
    ops_of(document).extend(inner)


def deepen(document):
    conv(document)["O"][0]["TT"]["D"][1] = [1] * (HIGHEST_RANK + 1)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda d: d["base_code"].update(version=0), "version 0, which no Paddle release writes"),
        (lambda d: d.pop("program"), "the program is malformed (it lacks or doesn't know 'program')"),
        (lambda d: conv(d).pop("I"), "the op '1.conv2d' is malformed"),
        (lambda d: conv(d)["I"].pop(), "has 1 operands, but takes 2"),
        (lambda d: conv(d)["A"][0].update(AT={"#": "0.a_str", "D": "two"}), "for 'strides'"),
        (lambda d: conv(d)["A"][0].update(AT={"#": "0.a_new"}), "attribute of the kind '0.a_new'"),
        (lambda d: conv(d)["O"][0].update(TT={"#": "1.t_selected_rows"}), "only dense tensors"),
        (lambda d: ops_of(d).remove(ops_of(d, "1.fetch")[0]), "has no outputs"),
        (lambda d: ops_of(d).append(ops_of(d, "1.data")[0]), "two inputs named 'image'"),
        (lambda d: d["program"]["regions"][0]["blocks"][0].update(kwargs=[{}]), "keyword arguments"),
        (lambda d: conv(d)["O"][0].update({"%": None}), "None where a 64-bit integer should be"),
        (nest, f"nested deeper than the limit of {DEEPEST_NESTING}"),
        (deepen, f"the limit is {HIGHEST_RANK}"),
    ],
)
def test_a_damaged_program_is_named_with_the_cause(tmp_path, damage, cause):
    with editing(copy_example(tmp_path)) as document:
        damage(document)
    message = refusal(tmp_path)
    assert message.startswith(f"{tmp_path / 'inference.json'}: error: ") and cause in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1,}', "not valid JSON: (expecting property|illegal trailing comma)"),
        ('// exported today\n{"a": 1}', ":1:1: error: this is not valid JSON: expecting value, at '// exported"),
        ('{"a": tr', "truncated"),
        ('{"a": "te', "truncated"),
        ('{"a": [1, ', "truncated"),
    ],
)
def test_broken_json_is_told_from_truncated_json(tmp_path, text, cause):
    (copy_example(tmp_path) / "inference.json").write_text(text)
    assert re.search(cause, refusal(tmp_path))


def test_json_nested_beyond_the_stack(tmp_path):
    (copy_example(tmp_path) / "inference.json").write_text("[" * 1_000_000)
    assert "nested too deeply" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("pir.reader.MOST_JSON_VALUES", "JSON values"),
        ("pir.reader.MOST_OPS", "ops, and the limit"),
        ("model.MOST_PROGRAM_BYTES", "larger"),
    ],
)
def test_limits_on_a_programs_size(monkeypatch, limit, cause):
    monkeypatch.setattr(f"p2o.formats.{limit}", 5)
    assert cause in refusal(EXAMPLE)


def test_a_huge_constant_is_left_to_the_runtime(tmp_path):
    def model(x):
        return x + paddle.full([3, 1, 1], 2.0).cumsum(0).sum()

    save_model(model, tmp_path, {"x": normal(2)})
    with editing(tmp_path) as document:
        (shape,) = (a for op in ops_of(document, "1.full") for a in op["A"] if a["AT"]["D"] == [3, 1, 1])
        shape["AT"]["D"] = [1 << 15] * 3
    assert len(converted(tmp_path)) < 2000
