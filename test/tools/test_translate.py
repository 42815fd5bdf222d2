"""Text in onnx-mlir's style, several entry points, archives, and the way through other tools."""

import glob
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import onnx
import pytest

import p2o
from p2o.tools import opt, translate
from support.onnx_models import floats, parse, run

TINY_CNN = str(Path(__file__).parents[2] / "examples/tiny_cnn")
MLIR_OPT = shutil.which("mlir-opt") or next(iter(sorted(glob.glob("/usr/bin/mlir-opt-[12][0-9]"), reverse=True)), None)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(text, *flags):
    Path("in.mlir").write_text(text)
    return translate.main(["--export-onnx", "in.mlir", "-o", "out.onnx", *flags])


def exported(text):
    assert export(text) == 0
    onnx.checker.check_model(model := onnx.load("out.onnx"), full_check=True)
    return model


def one_op(op, attributes, operand, result="tensor<*xf32>"):
    return f"""func.func private @f(%x: {operand}) -> {result} {{
      %y = "onnx.{op}"(%x) {{{attributes}}} : ({operand}) -> {result}
      "func.return"(%y) : ({result}) -> ()
    }}"""


def sizes(port):
    return [dim.dim_value or None for dim in port.type.tensor_type.shape.dim]


def test_dim():
    model = exported(one_op("Dim", "axis = 1 : si64", "tensor<?x?xf32>", "tensor<1xi64>"))
    assert run(model, input_0=floats(2, 5))[0].tolist() == [5]


@pytest.mark.parametrize("type", ["tensor<2x3x4xf32>", "tensor<?x?x?xf32>"])
def test_upsample_and_pad(type):
    x, want = floats(2, 3, 4), np.zeros((2, 1 + 5 + 0, 2 + 10 + 3), np.float32)
    want[:, 1::2, 2:12:3] = x
    model = exported(one_op("UpsampleAndPad", "strides = [2, 3], pads = [1, 2, 0, 3]", type))
    np.testing.assert_array_equal(run(model, input_0=x)[0], want)


def test_rms_layer_normalization():
    model = exported("""!v = tensor<4xf32>
    func.func @f(%x: tensor<?x3x4xf32>, %scale: !v, %bias: !v) -> (tensor<*xf32>, tensor<*xf32>) {
      %y, %inverse = "onnx.RMSLayerNormalization"(%x, %scale, %bias) {axis = 1 : si64, epsilon = 0.5 : f32}
        : (tensor<?x3x4xf32>, !v, !v) -> (tensor<*xf32>, tensor<*xf32>)
      onnx.Return %y, %inverse : tensor<*xf32>, tensor<*xf32>
    }""")
    x, scale, bias = floats(2, 3, 4), floats(4), floats(4) ** 2
    inverse = 1 / np.sqrt((x * x).mean((1, 2), keepdims=True) + 0.5)
    for got, want in zip(run(model, input_0=x, input_1=scale, input_2=bias), [x * inverse * scale + bias, inverse]):
        np.testing.assert_allclose(got, want, rtol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("op", "attributes", "result", "want"),
    [
        ("Scaler", "offset = [1.0 : f32], scale = [2.0 : f32]", "f32", [[4.0, 12.0]]),
        ("OneHotEncoder", "cats_int64s = [7, 5, 3]", "f32", [[[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]]),
        (
            "CategoryMapper",
            'cats_int64s = [3], cats_strings = ["c"], default_string = "?" : !onnx.String',
            "!onnx.String",
            [["c", "?"]],
        ),
    ],
)
def test_ops_of_classical_models(op, attributes, result, want):
    model = exported(one_op(op, attributes, "tensor<1x2xi64>", f"tensor<*x{result}>"))
    assert run(model, input_0=np.array([[3, 7]]))[0].tolist() == want


def test_absent_ports_and_sparse_constants():
    model = exported("""func.func @f(%absent: none, %x: tensor<2x2xf32>) -> (none, tensor<*xf32>) {
      %k = onnx.Constant {sparse_value = sparse<[[0, 1], [1, 0]], [5.0, 7.0]> : tensor<2x2xf32>} : tensor<2x2xf32>
      %y = "onnx.Gemm"(%x, %k, %absent) : (tensor<2x2xf32>, tensor<2x2xf32>, none) -> tensor<*xf32>
      return %absent, %y : none, tensor<*xf32>
    }""")
    assert [y.tolist() for y in run(model, input_0=np.eye(2, dtype=np.float32))] == [[[0, 5], [7, 0]]]


def test_ranks_are_inferred_through_older_forms_and_regions():
    model = exported("""!any = tensor<*xf32>
    func.func @f(%n: tensor<i64>, %c: tensor<i1>, %x: tensor<2x3xf32>) -> (!any, !any) {
      %row = "onnx.ReduceMeanV13"(%x) {axes = [0], keepdims = 0 : si64} : (tensor<2x3xf32>) -> !any
      %last, %all = "onnx.Loop"(%n, %c, %row) ({
      ^body(%i: tensor<*xi64>, %go: tensor<*xi1>, %state: !any):
        %next = "onnx.If"(%go) ({
          %longer = "onnx.Concat"(%state, %row) {axis = 0 : si64} : (!any, !any) -> !any
          onnx.Yield %longer : !any
        }, {
          onnx.Yield %state : !any
        }) : (tensor<*xi1>) -> !any
        onnx.Yield %go, %next, %row : tensor<*xi1>, !any, !any
      }) : (tensor<i64>, tensor<i1>, !any) -> (!any, !any)
      return %last, %all : !any, !any
    }""")
    assert list(map(sizes, model.graph.output)) == [[None], [None, 3]]
    results = run(model, input_0=np.array(2), input_1=np.array(True), input_2=floats(2, 3))
    assert [result.shape for result in results] == [(9,), (2, 3)]


def test_a_loop_that_may_change_a_rank_gets_none(capsys):
    text = """!any = tensor<*xf32>
    func.func @f(%n: tensor<i64>, %c: tensor<i1>, %x: tensor<1xf32>, %shape: tensor<?xi64>) -> !any {
      %last = "onnx.Loop"(%n, %c, %x) ({
      ^body(%i: tensor<i64>, %go: tensor<i1>, %state: !any):
        %next = "onnx.Reshape"(%state, %shape) : (!any, tensor<?xi64>) -> !any
        onnx.Yield %go, %next : tensor<i1>, !any
      }) : (tensor<i64>, tensor<i1>, tensor<1xf32>) -> !any
      return %last : !any
    }"""
    assert export(text) == 1 and "of unknown rank" in capsys.readouterr().err


def test_single_numbers_get_the_ranks_that_onnx_requires():
    model = exported("""!one = tensor<1xf32>
    func.func @f(%limit: !one) -> tensor<*xf32> {
      %step = onnx.Constant dense<1.0> : !one
      %k = onnx.Constant dense<2> : tensor<i64>
      %all = "onnx.Range"(%step, %limit, %step) : (!one, !one, !one) -> tensor<*xf32>
      %top:2 = "onnx.TopK"(%all, %k) : (tensor<*xf32>, tensor<i64>) -> (tensor<*xf32>, tensor<*xi64>)
      return %top#0 : tensor<*xf32>
    }""")
    assert run(model, input_0=np.float32([5]))[0].tolist() == [4, 3]


def test_text_without_an_opset_gets_the_lowest_that_fits():
    text = one_op("RegexFullMatch", 'pattern = "a+"', "tensor<2x!onnx.String>", "tensor<*xi1>")
    assert exported(text).opset_import[0].version == 20
    assert exported(one_op("Relu", "", "tensor<2xf32>")).opset_import[0].version == 17


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (one_op("Relu", "", "tensor<*xf32>"), "has the input 'input_0' of unknown rank"),
        (one_op("Squeeze", "", "tensor<?x2xf32>"), "has the output 'output_0' of unknown rank"),
        (one_op("Relu", "", "tensor<4294967296x4294967296xf32>"), "which no memory can hold"),
        (one_op("ImageDecoder", "", "tensor<2x2xui8>", "tensor<?x?x3xui8>"), "ONNX finds the model invalid"),
        (
            one_op("Custom", 'function_name = "F", domain_name = "d", k = [[1]]', "tensor<f32>", "tensor<f32>"),
            "no kind",
        ),
        ("func.func @f() { func.return }", "returns nothing"),
    ],
)
def test_a_model_that_would_not_load_is_refused(text, message, capsys):
    assert export(text) == 1 and message in capsys.readouterr().err
    assert not Path("out.onnx").exists()


def test_an_invalid_onnx_file_is_refused(capsys):
    onnx.save(parse("g (float[2, 3] x, float[4] z) => (float[2, 3] y) { y = Add(x, z) }"), "in.onnx")
    assert translate.main(["--import-onnx", "in.onnx"]) == 1
    assert "sizes 3 and 4 don't broadcast" in capsys.readouterr().err


@pytest.mark.parametrize("definition", ["#a{} = [#a{}, #a{}]", "#a{} = loc(fused[#a{}, #a{}])"])
def test_aliases_that_double_are_refused(definition, capsys):
    lines = [
        '#a0 = loc("x")',
        *(definition.format(n + 1, n, n) for n in range(60)),
        "module attributes {a.b = #a60} {}",
    ]
    assert export("\n".join(lines)) == 1 and "times as long, which is the limit" in capsys.readouterr().err


def test_calls_that_double_are_refused(capsys):
    call = "func.call @f{0}() : () -> ()\n"
    callers = [f"func.func @f{n + 1}() {{ {call.format(n) * 2} func.return }}" for n in range(60)]
    assert export("\n".join(["func.func @f0() { func.return }", *callers])) == 1
    assert "has calls that inline to more than" in capsys.readouterr().err


def two_models():
    """They differ in their dialects, opsets and metadata."""
    shutil.copytree(TINY_CNN, "cnn")
    Path("cnn/inference.yml").write_text(f"Global:\n  model_name: {'long' * 100}\n")
    model = parse("g (float[2, 3] x) => (float[2, 3] y) { y = Softmax(x) }", 11)
    onnx.helper.set_model_props(model, {"model_name": "head"})
    onnx.save(model, "head.onnx")
    return ["--import-pir", "cnn", "--entry-point", "body"], ["--import-onnx", "head.onnx", "--entry-point", "head"]


@pytest.mark.parametrize("is_concatenated", [False, True])
def test_each_model_of_a_module_comes_out_as_it_would_alone(is_concatenated):
    first, second = two_models()
    if is_concatenated:
        assert translate.main([*first, "-o", "a.mlir"]) == translate.main([*second, "-o", "b.mlir"]) == 0
        Path("both.mlir").write_text(Path("a.mlir").read_text() + Path("b.mlir").read_text())
    else:
        assert translate.main([*first, *second, "-o", "both.mlir"]) == 0
    assert opt.main(["both.mlir", "--paddle-to-onnx-pipeline", "-o", "onnx.mlir"]) == 0
    assert translate.main(["--export-onnx", "onnx.mlir", "--output-dir", "out"]) == 0
    p2o.convert("cnn", "alone.onnx", entry_point="body")
    assert Path("out/body.onnx").read_bytes() == Path("alone.onnx").read_bytes()
    head = onnx.load("out/head.onnx")
    assert [entry.value for entry in head.metadata_props] == ["head"]
    np.testing.assert_allclose(run(head, x=floats(2, 3)), run(onnx.load("head.onnx"), x=floats(2, 3)))

    assert translate.main(["--export-onnx", "both.mlir", "--entry-point", "head", "-o", "one.onnx"]) == 0
    assert onnx.load("one.onnx").opset_import[0].version == 11
    assert translate.main(["--export-onnx", "both.mlir", "--output-dir", "none"]) == 1 and not Path("none").exists()


def test_a_call_is_inlined_on_export():
    caller = """func.func @main(%x: tensor<2xf32>) -> tensor<*xf32> {
      %y = func.call @f(%x) : (tensor<2xf32>) -> tensor<*xf32>
      return %y : tensor<*xf32>
    }"""
    model = exported(one_op("Abs", "", "tensor<2xf32>") + caller)
    assert model.graph.name == "main" and run(model, input_0=floats(2))[0].tolist() == [2, 1]


def converts_as_p2o_does(text_file):
    assert opt.main([text_file, "--paddle-to-onnx-pipeline", "-o", "onnx.mlir"]) == 0
    assert translate.main(["--export-onnx", "onnx.mlir", "-o", "staged.onnx"]) == 0
    p2o.convert(TINY_CNN, "direct.onnx")
    return Path("staged.onnx").read_bytes() == Path("direct.onnx").read_bytes()


def test_the_weights_of_a_compressed_archive_are_kept(capsys):
    with tarfile.open("model.tar.gz", "w:gz") as archive:
        archive.add(TINY_CNN, "model")
    assert translate.main(["--import-pir", "model.tar.gz", "-o", "beside.mlir"]) == 0
    assert '"beside.mlir.weights"' in Path("beside.mlir").read_text() and converts_as_p2o_does("beside.mlir")
    assert translate.main(["--import-pir", "model.tar.gz"]) == 0
    Path("inline.mlir").write_text(text := capsys.readouterr().out)
    assert "#weights" not in text and converts_as_p2o_does("inline.mlir")


@pytest.mark.skipif(MLIR_OPT is None, reason="mlir-opt is not installed; Debian has it as mlir-19-tools")
@pytest.mark.parametrize("passes", [[], ["--convert-paddle-to-onnx"]])
def test_text_goes_through_mlir_opt(passes):
    assert translate.main(["--import-pir", TINY_CNN, "-o", "paddle.mlir"]) == 0
    assert opt.main(["paddle.mlir", *passes, "--print-op-generic", "-o", "generic.mlir"]) == 0
    flags = ["--allow-unregistered-dialect", "--mlir-print-debuginfo", "--mlir-print-op-generic"]
    subprocess.run([MLIR_OPT, "generic.mlir", *flags, "-o", "back.mlir"], check=True)
    assert converts_as_p2o_does("back.mlir")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--import-pir", "a", "--external-data"], "--external-data does nothing with --import-pir"),
        (["--export-dot", "a", "--output-dir", "d"], "--output-dir does nothing with --export-dot"),
        (["--export-onnx", "a", "--mlir-elide-elementsattrs-if-larger=4"], "does nothing with --export-onnx"),
        (["--import-pir", "a", "b"], "give one --entry-point for each model"),
        (["--import-pir", "a", "b", "--entry-point=f", "--entry-point=f"], "needs a name of its own"),
        (["--export-onnx", "a", "--entry-point=f", "--entry-point=g"], "--output-dir"),
        (["--export-onnx", "--import-pir", "a"], "can't be done in one run"),
        (["a"], "say what to do"),
    ],
)
def test_wrong_usage(args, message, capsys):
    assert translate.main(args) == 2 and message in capsys.readouterr().err
