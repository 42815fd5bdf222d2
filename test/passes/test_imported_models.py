"""The optimiser and the legalizer on what ONNX allows, but no lowering builds."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from p2o.tools import opt, translate
from support.onnx_models import floats, imported, op_types, parse, round_trip, run

CASES = {
    "gemm of a batch": (29, "(float[2, 3, 4] x, float[3, 5] w) => (float[2, 4, 5] y) { y = Gemm<transA = 1>(x, w) }"),
    "gemm of a vector": (29, "(float[3] x, float[3, 5] w) => (float[5] y) { y = Gemm(x, w) }"),
    "new hamming window": (29, "() => (float[6] y) <int64 n = {6}> { y = HammingWindow(n) }"),
    "old hamming window": (17, "() => (float[6] y) <int64 n = {6}> { y = HammingWindow<periodic = 0>(n) }"),
    "cut and wrap": (19, '(float[4] x) => (float[5] y) <int64[2] p = {-1, 2}> { y = Pad<mode = "wrap">(x, p) }'),
    "no axes": (18, "(float[2, 3] x, int64[0] axes) => (float y) { y = ReduceMean<keepdims = 0>(x, axes) }"),
    "cast like": (15, "(float[3] x, int64[1] like) => (int64[3] y) { y = CastLike(x, like) }"),
    "crossed bounds": (13, "(float[4] x) => (float[4] y) <float a = {1}, float b = {0}> { y = Clip(x, a, b) }"),
    "float depth": (
        11,
        "(int64[2] i) => (int32[2, 3] y) <float depth = {3}, int32[2] v = {4, 5}> { y = OneHot(i, depth, v) }",
    ),
    "window in the padding": (
        22,
        """(float[1, 1, 2, 2] x) => (float[1, 1, 1, 1] y) {
          y = MaxPool<ceil_mode = 1, kernel_shape = [1, 1], strides = [2, 2]>(x)
        }""",
    ),
}


@pytest.mark.parametrize("opset", [10, 17])
@pytest.mark.parametrize("name", CASES)
def test_results_stay(tmp_path, name, opset):
    model = parse(f"g {CASES[name][1]}", CASES[name][0])
    feed = {}
    for port in model.graph.input:
        tensor = port.type.tensor_type
        array = floats(*(dim.dim_value for dim in tensor.shape.dim))
        feed[port.name] = array.astype(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    result = round_trip(model, tmp_path, "--optimize-onnx", f"--legalize-onnx=opset={opset}")
    onnx.checker.check_model(result, full_check=True)
    (got,), (want,) = run(result, **feed), ReferenceEvaluator(model).run(None, feed)
    np.testing.assert_allclose(got, want, atol=1e-6, strict=True)


def test_a_simplified_model_keeps_its_opset(tmp_path):
    text = """g (float[N, 4] x) => (float[N, 1, 4] y) <int64[3] a = {0, 2, 2}, int64[3] b = {0, 1, 4}> {
      t = Reshape(x, a)
      y = Reshape(t, b)
    }"""
    result = round_trip(parse(text, 9), tmp_path, "--optimize-onnx")
    assert (result.opset_import[0].version, op_types(result)) == (9, ["Unsqueeze"])
    np.testing.assert_array_equal(run(result, x=floats(3, 4))[0], floats(3, 1, 4))


def test_the_oldest_opsets_become_opset_7_once_changed(tmp_path, capsys):
    text = "g (float[2, 2] x, float[2] b) => (float[2, 2] y) { i = Identity(x) y = Add<broadcast = 1, axis = 0>(i, b) }"
    result = round_trip(parse(text, 6), tmp_path, "--optimize-onnx")
    assert "warning: a changed model can't keep opset 6" in capsys.readouterr().err
    np.testing.assert_array_equal(run(result, x=floats(2, 2), b=floats(2))[0], floats(2, 2) + floats(2, 1))


def test_an_op_that_was_edited_in_is_legalized(tmp_path):
    assert imported(parse("g (float[2] x) => (float[2] y) { y = Relu(x) }", 11), tmp_path) == 0
    text = tmp_path / "model.mlir"
    text.write_text(text.read_text().replace("Relu", "HardSwish"))
    assert translate.main(["--export-onnx", str(text), "-o", str(tmp_path / "edited.onnx")]) == 0
    assert op_types(onnx.load(tmp_path / "edited.onnx")) == ["HardSigmoid", "Mul"]


@pytest.mark.parametrize(
    ("text", "needed"),
    [("(string[1] x) => (bool[1] y) { y = Equal(x, x) }", 19), ("() => (bool y) { y = OptionalHasElement() }", 18)],
)
def test_what_an_opset_lacks_is_refused(tmp_path, capsys, text, needed):
    assert imported(parse(f"g {text}", 19), tmp_path) == 0
    assert opt.main([str(tmp_path / "model.mlir"), "--legalize-onnx=opset=17"]) == 1
    assert f"needs opset {needed}" in capsys.readouterr().err
