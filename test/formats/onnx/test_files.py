"""Weights stay on disk, external data stays inside the model's folder, and broken files get a diagnostic."""

import random

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from p2o.formats.onnx.reader import import_onnx
from p2o.support.diagnostics import P2OError
from p2o.tools import translate
from support.onnx_models import floats, imported, parse, round_trip, run

WEIGHT = floats(600)


def weighted():
    model = parse("g (float[600] x) => (float[20, 30] y) { a = Add(x, w) y = Reshape(a, shape) }")
    arrays = {"w": WEIGHT, "shape": np.array([20, 30])}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in arrays.items())
    return model


def external(location, **entries):
    model = weighted()
    weight = model.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        weight.external_data.add(key=key, value=str(value))
    return model


@pytest.mark.parametrize("location", ["model.onnx", "weights.bin"])
def test_large_weights_are_references(tmp_path, location):
    is_external = location != "model.onnx"
    onnx.save(
        weighted(), tmp_path / "model.onnx", save_as_external_data=is_external, location=location, size_threshold=0
    )
    result = round_trip(None, tmp_path)
    text = (tmp_path / "model.mlir").read_text()
    assert f', "{location}", "sha256:' in text and "dense<[20, 30]>" in text
    np.testing.assert_array_equal(run(result, x=WEIGHT)[0], 2 * WEIGHT.reshape(20, 30))


def test_the_text_does_not_overwrite_external_data(tmp_path, capsys):
    (data := tmp_path / "weights.bin").write_bytes(WEIGHT.tobytes())
    (tmp_path / "model.onnx").write_bytes(external(data.name).SerializeToString())
    assert translate.main(["--import-onnx", str(tmp_path / "model.onnx"), "-o", str(data)]) == 1
    assert "would overwrite an input" in capsys.readouterr().err and data.read_bytes() == WEIGHT.tobytes()


@pytest.mark.parametrize("location", ["../outside.bin", "..\\outside.bin", "{outside}", "link.bin", "up/outside.bin"])
def test_external_data_must_lie_in_the_folder(tmp_path, capsys, location):
    (folder := tmp_path / "model").mkdir()
    (outside := tmp_path / "outside.bin").write_bytes(WEIGHT.tobytes())
    (folder / "link.bin").symlink_to(outside)
    (folder / "up").symlink_to(tmp_path)
    assert imported(external(location.format(outside=outside)), folder) == 1
    assert "out of the model's folder" in capsys.readouterr().err


def graph(nodes, functions="", opset=17):
    return parse(f"g (float[2] x) => (float[2] y) {{ {nodes} }} {functions}", opset, domains=', "own": 1')


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (onnx.ModelProto(), "not an ONNX model"),
        (external("absent.bin"), "'absent.bin', which is missing"),
        (external("weights.bin", offset=4), "beyond the end of weights.bin"),
        (external("weights.bin", length=8), "has 8 bytes"),
        (external("weights.bin", offset="x"), "not a number"),
        (graph("y = Neg(x)", opset=99), "has opset 99"),
        (graph("y = Gelu(x)"), "the Gelu node 'y' is not an op of opset 17"),
        (graph("y = Neg(a) a = Neg(x)"), "uses 'a', which nothing before it defines"),
        (graph("y = Neg(x) y = Abs(x)"), "'y' is defined twice"),
        (graph("a = Neg(x)"), "no node computes the output 'y'"),
        (graph("y = Add(x)"), "has 1 operands"),
        (graph("y = Not(x)"), "does not take tensor<2xf32>"),
        (graph("y = Elu<alpha = 1>(x)"), "has the int attribute 'alpha'"),
        (graph("y = other.Op(x)"), "names no opset"),
        (graph("a = own.Op(x) y = Neg(a)"), "gives 'a', which has no known type"),
        (graph("y = own.F(x)", '<domain: "own"> F (a) => (b) { b = own.F(a) }'), "call themselves"),
        (graph("y = own.F(x)", '<domain: "own", opset_import: ["": 11]> F (a) => (b) { b = Softmax(a) }'), "differs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_models(tmp_path, capsys, model, complaint):
    (tmp_path / "weights.bin").write_bytes(WEIGHT.tobytes())
    assert imported(model, tmp_path) == 1
    message = capsys.readouterr().err
    assert message.startswith(f"{tmp_path / 'model.onnx'}: error: ") and complaint in message
    assert not (tmp_path / "model.mlir").exists()


def test_a_damaged_file_is_imported_or_refused(tmp_path):
    choose, whole, refused = random.Random(0), weighted().SerializeToString(), 0
    start = whole.index(WEIGHT.tobytes())
    for _ in range(300):
        data = bytearray(whole)
        data[choose.choice([*range(start), *range(start + WEIGHT.nbytes, len(whole))])] = choose.randrange(256)
        (tmp_path / "model.onnx").write_bytes(data[: choose.choice([None, None, choose.randrange(len(data))])])
        try:
            import_onnx(tmp_path / "model.onnx")
        except P2OError:
            refused += 1
    assert 0 < refused < 300
