import re

import pytest

from p2o.passes.catalog import builtin_passes
from p2o.tools import opt, translate

RELU = """func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = "paddle.relu"(%x) : (tensor<2xf32>) -> tensor<2xf32> loc("Head")
  func.return %y : tensor<2xf32>
}
"""
UNKNOWN = RELU.replace("relu", "mystery")
CONVERT = "--convert-paddle-to-onnx"


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*args, text=RELU, tool=opt):
        (tmp_path / "in.mlir").write_text(text)
        return tool.main(["in.mlir", *args]), *capsys.readouterr()

    return run


def test_help_has_a_line_on_each_pass(capsys):
    with pytest.raises(SystemExit):
        opt.main(["--help"])
    shown = capsys.readouterr().out
    for name, made in builtin_passes().items():
        assert re.search(rf"--{name} +{re.escape(made.__doc__[:20])}", shown)


def test_flags_and_pipelines_run_in_the_order_given(run):
    flags = ["--prepare-paddle", "-p", "convert-paddle-to-onnx,legalize-onnx{opset=11}", "--name-axes"]
    status, out, err = run(*flags, "--print-ir-after-all")
    names = ["prepare-paddle", "convert-paddle-to-onnx", "legalize-onnx", "name-axes"]
    assert (status, re.findall(r"IR Dump After (\S+)", err)) == (0, names)
    assert "onnx.opset = 11" in out


def test_the_passes_inside_the_pipeline_can_be_watched(run):
    watching = "--print-ir-before=convert-paddle-to-onnx", "--print-ir-after", "optimize-onnx"
    _, _, err = run("--paddle-to-onnx-pipeline=opset=13 optimize=true", *watching)
    _, before, after = err.split("// -----//")
    assert "Before convert" in before and "paddle.relu" in before
    assert "After optimize-onnx" in after and "onnx.Relu" in after


def test_dumps_only_after_a_change_or_a_failure(run):
    _, _, err = run("--cse", CONVERT, "--canonicalize", "--mlir-print-ir-after-change")
    assert re.findall(r"IR Dump (.*?) //", err) == ["After convert-paddle-to-onnx"]
    status, _, err = run("--cse", CONVERT, "--mlir-print-ir-after-failure", text=UNKNOWN)
    assert (status, re.findall(r"IR Dump (.*?) //", err)) == (1, ["After convert-paddle-to-onnx Failed"])


def test_statistics_and_times(run):
    _, _, err = run(CONVERT, "--pass-statistics", "--time-passes")
    assert err.startswith("convert-paddle-to-onnx: 1 -> 1 ops\n     +1  onnx.Relu\n     -1  paddle.relu\n")
    assert re.search(r"s +100.0%  convert-paddle-to-onnx\n.*total\n$", err)


def test_locations_are_printed_on_request_and_parse_back(run):
    assert "loc(" not in run(CONVERT)[1]
    _, out, _ = run(CONVERT, "--print-debuginfo")
    assert 'loc("paddle.relu"("Head"("in.mlir":2:3)))' in out
    assert run(text=out)[1] == run(CONVERT)[1]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--convert-padle-to-onnx"], "did you mean --convert-paddle-to-onnx?"),
        (["-p", "fold-constant"], "did you mean fold-constants?"),
        (["--print-ir-after=nothing"], "there is no pass 'nothing'"),
        (["--legalize-onnx=opsit=11"], "the pass takes opset (int | None), avoid_ops"),
        (["--legalize-onnx=opset=new"], "the pass takes opset (int | None), avoid_ops"),
        (["--legalize-onnx=opset=="], "can't be read"),
        ([CONVERT, "--print-ir-after=fold-constants"], "but it isn't run"),
        (["--pass-statistics"], "does nothing without a pass"),
        (["--explain-patterns"], "does nothing without --plugin"),
        (["--pass-pipeline=builtin.module(func.func(cze))"], "did you mean cse?"),
        (["--legalize-onnx", "opset=11"], "follow it after '='"),
        (["--paddle-to-onnx-pipeline=opset=3", "--verify-diagnostics"], "opset 3 is out of range"),
    ],
)
def test_a_wrong_pass_or_option_is_a_usage_error(run, args, message):
    status, out, err = run(*args)
    assert (status, out) == (2, "") and message in err


def test_empty_text_is_an_error(run):
    status, _, err = run(text="// Nothing.\n")
    assert status == 1 and "the text is empty" in err


def test_the_input_is_not_overwritten(run, tmp_path):
    assert run(CONVERT, "-o", "in.mlir")[0] == 1
    assert (tmp_path / "in.mlir").read_text() == RELU


@pytest.mark.parametrize(("tool", "args"), [(opt, []), (translate, ["--export-onnx"]), (translate, ["--export-dot"])])
def test_an_error_shows_its_line_with_a_caret(run, tool, args):
    status, _, err = run(*args, text=RELU.replace("(%x) :", "(%x) ;"), tool=tool)
    message, line, caret = err.splitlines()
    assert status == 1 and message.startswith("in.mlir:2:26: error:") and line[caret.index("^")] == ";"


def test_a_long_line_is_shown_around_the_fault(run):
    _, line, caret = run(text=RELU.replace("(%x) :", f"(%x){' ' * 500};{' ' * 500}"))[2].splitlines()
    assert len(line) < 130 and line[caret.index("^")] == ";"


def test_every_part_of_a_split_file_is_reported(run):
    status, out, err = run(CONVERT, "--split-input-file", text="// -----\n".join([UNKNOWN, RELU, UNKNOWN]))
    assert (status, out, re.findall(r"in.mlir:(\d+):3: error", err)) == (1, "", ["2", "12"])


def annotated(before="", beside="", after=""):
    head, op, *rest = UNKNOWN.splitlines()
    return "\n".join([head, before, f"{op} {beside}", after, *rest])


@pytest.mark.parametrize(
    "text",
    [
        annotated(beside="// expected-error {{mystery at Head has no lowering}}"),
        annotated(before="// expected-error @+1 {{no lowering}}"),
        annotated(before="// expected-error@below {{no lowering}}"),
        annotated(after="// expected-error @above {{no lowering}}"),
        annotated(after="// expected-error-re @-1 {{paddle.{{[a-z]+}} at}}"),
    ],
)
def test_an_expected_error_is_not_one(run, text):
    assert run(CONVERT, "--verify-diagnostics", text=text) == (0, "", "")


@pytest.mark.parametrize(
    "text",
    [
        annotated(beside="// expected-error {{another}}"),
        annotated(before="// expected-error {{no lowering}}"),
        annotated(beside="// expected-warning {{no lowering}}"),
    ],
)
def test_the_text_line_and_severity_must_all_be_as_expected(run, text):
    status, _, err = run(CONVERT, "--verify-diagnostics", text=text)
    assert status == 1 and "unexpected error: paddle.mystery" in err and "was not produced" in err


def test_an_expected_warning_leaves_the_output(run):
    text = """func.func @f(%x: tensor<2x2xf64>) -> tensor<f64> {
      // expected-warning @below {{float32}}
      %y = "onnx.Det"(%x) : (tensor<2x2xf64>) -> tensor<f64>
      onnx.Return %y : tensor<f64>
    }"""
    status, out, err = run("--allow-inexact", "--legalize-onnx", "--verify-diagnostics", text=text)
    assert (status, err) == (0, "") and "onnx.Cast" in out


def test_without_expectations_an_error_is_printed_as_xdsl_does(run):
    status, out, _ = run(CONVERT, "--verify-diagnostics", "--split-input-file", text=f"{UNKNOWN}// -----\n{RELU}")
    assert status == 0 and out.startswith("in.mlir:2:3: error: paddle.mystery") and "onnx.Relu" in out
