import io
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from textwrap import dedent

import numpy as np
import onnx
import paddle
import pytest

import p2o
from p2o.passes.plugin_loader import using_plugins
from p2o.tools import opt, translate
from support import assert_same, normal, op_types, run_command, run_onnx, run_paddle, save_model

EXAMPLES = Path(__file__).parents[1] / "examples"
TINY_CNN, CACHED_MATMUL = EXAMPLES / "tiny_cnn", EXAMPLES / "cached_matmul_plugin.py"


def convert(model, *plugins, **options):
    p2o.convert(model, stream := io.BytesIO(), plugins=plugins, **options)
    return stream.getvalue()


def write_plugin(folder, source):
    (path := folder / "plugin.py").write_text("from p2o.plugins import *\n" + dedent(source).lstrip("\n"))
    return path


def assert_matches_paddle(data, model, *feeds):
    for feed in feeds:
        assert_same(run_onnx(data, feed), run_paddle(model, feed))


def step(x, y, cache):
    cached = paddle.concat([cache, y])
    return cached, paddle.matmul(x, cached)


def decode(x, y, cache, trips):
    """Each trip's product gives the next row of the cache."""
    index = paddle.zeros([], "int64")
    while index < trips:
        cache, out = step(x[:, : paddle.shape(cache)[0] + 1], y, cache)
        y = paddle.tanh(out[:1])
        index += 1
    return cache, y


@pytest.fixture(scope="module")
def straight(tmp_path_factory):
    feeds = [{"x": normal(2, rows + 1), "y": normal(1, 4), "cache": normal(rows, 4)} for rows in (2, 5)]
    return save_model(step, tmp_path_factory.mktemp("straight"), *feeds), feeds


@pytest.mark.parametrize("options", [{}, {"optimize": False}, {"opset": 11}, {"opset": 23}], ids=str)
def test_the_example_fuses_straight_line_code(straight, options):
    model, feeds = straight
    data = convert(model, CACHED_MATMUL, **options)
    assert op_types(data) == ["my_add_n"]
    (function,) = onnx.load_from_string(data).functions
    assert (function.domain, [node.op_type for node in function.node]) == ("com.example", ["Concat", "MatMul"])
    assert_matches_paddle(data, model, *feeds)


def test_the_example_fuses_a_loop_that_carries_the_cache(tmp_path):
    feeds = [
        {"x": normal(2, 9), "y": normal(1, 4), "cache": normal(rows, 4), "trips": np.array(trips)}
        for rows, trips in ((2, 4), (3, 1), (1, 0))
    ]
    data = convert(save_model(decode, tmp_path, *feeds), CACHED_MATMUL)
    (loop,) = [node for node in onnx.load_from_string(data).graph.node if node.op_type == "Loop"]
    body = loop.attribute[0].g
    (fused,) = [node for node in body.node if node.op_type == "my_add_n"]
    assert fused.output[0] in [value.name for value in body.output] and "MatMul" not in op_types(data)
    assert_matches_paddle(data, tmp_path, *feeds)


def grow(x, y, trips):
    """The cache grows along its last axis, once before the loop and once on each trip."""
    cache = paddle.concat([paddle.ones([2, 1]), y], axis=-1)
    product, index = x @ cache, paddle.zeros([], "int64")
    while index < trips:
        cache = paddle.concat([cache, product], axis=-1)
        product = x @ cache
        index = index + 1
    return product


def test_the_example_fuses_along_any_axis_inside_and_outside_a_loop(tmp_path):
    feeds = [{"x": normal(2, 2), "y": normal(2, n), "trips": np.array(trips)} for n, trips in ((2, 2), (3, 0))]
    data = convert(save_model(grow, tmp_path, *feeds), CACHED_MATMUL)
    ops = [name for name in op_types(data) if name in ("my_add_n", "Loop", "Concat", "MatMul")]
    assert ops == ["my_add_n", "Loop", "my_add_n"]
    assert_matches_paddle(data, tmp_path, *feeds)


def test_a_function_survives_the_trip_through_text(straight, tmp_path):
    model, _ = straight
    imported, lowered, exported = (str(tmp_path / name) for name in ("paddle.mlir", "onnx.mlir", "model.onnx"))
    assert translate.main(["--import-pir", str(model), "-o", imported]) == 0
    with using_plugins([CACHED_MATMUL]):
        assert opt.main([imported, "--paddle-to-onnx-pipeline", "-o", lowered]) == 0
    assert translate.main(["--export-onnx", lowered, "-o", exported]) == 0
    assert Path(exported).read_bytes() == convert(model, CACHED_MATMUL)


def test_a_plugin_given_to_convert_holds_for_that_call_only(straight):
    convert(straight[0], CACHED_MATMUL)
    assert op_types(convert(straight[0])) == ["Concat", "MatMul"]


def test_a_plugin_is_not_seen_by_a_conversion_in_another_thread(tmp_path):
    source = """
    @lowers("hardswish")
    def hardswish(onnx, x):
        return onnx.Softsign(x)

    @register_pattern("onnx")
    def sharpen():
        return lambda onnx, x: onnx.Softmax(x, axis=...), lambda onnx, x: onnx.Hardmax(x)
    """
    with using_plugins([write_plugin(tmp_path, source)]), ThreadPoolExecutor() as pool:
        other, own = op_types(pool.submit(convert, TINY_CNN).result()), op_types(convert(TINY_CNN))
    assert {"Softsign", "Hardmax"} <= set(own) and not {"Softsign", "Hardmax"} & set(other)


def test_a_lowering_is_written_as_a_built_in_one_is(tmp_path):
    source = """
    @lowers("relu", limits="slow")
    def relu(onnx, x):
        assert is_used(onnx, 0) and declared(onnx).dtype is dtypes.FLOAT32
        return onnx.loop(lambda index, y: Trip([onnx.Max(y, 0)]), [x], trips=2)[0]
    """
    feed = {"x": normal(2, 3)}
    data = convert(save_model(paddle.nn.ReLU(), tmp_path, feed), write_plugin(tmp_path, source))
    assert "Loop" in op_types(data)
    assert_matches_paddle(data, tmp_path, feed)


def test_an_ellipsis_matches_any_operand(tmp_path):
    plugin = write_plugin(tmp_path, rewrite("lambda p, x: p.scale(x, ..., bias=...)", "lambda p, x: p.sin(x)"))

    def model(x):
        return x * 3 + 1

    assert op_types(convert(save_model(model, tmp_path, {"x": normal(2)}), plugin)) == ["Sin", "Sin"]


def test_patterns_are_explained_once_under_verify(tmp_path):
    flags = "--plugin", write_plugin(tmp_path, rewrite(SWISH)), "--explain-patterns", "--verify"
    done = run_command("p2o", TINY_CNN, "-o", tmp_path / "model.onnx", *flags)
    assert done.returncode == 1 and done.stderr.count("is rewritten by f") == 1
    assert "nowhere to start" not in done.stderr


LEAKY = """
@lowers("leaky_relu")
@onnx_function("com.example")
def Leaky(onnx, x, *, negative_slope):
    return onnx.Where(x >= 0, x, onnx.HardSwish(x + 6) * 0 + x * negative_slope)
"""


def test_a_body_is_legalized_and_shared_only_by_calls_that_it_fits(tmp_path):
    def model(a, b, c):
        leaky = paddle.nn.functional.leaky_relu
        return leaky(a, 0.5), leaky(b, 0.5), leaky(a, 0.25), leaky(c, 0.5)

    feed = {"a": normal(3, 2), "b": normal(4, 5), "c": normal(3, 2, dtype="float64")}
    data = convert(save_model(model, tmp_path, feed), write_plugin(tmp_path, LEAKY), opset=11)
    exported = onnx.load_from_string(data)
    assert op_types(data) == ["Leaky", "Leaky", "Leaky_1", "Leaky_2"]
    assert [node.attribute[0].f for node in exported.graph.node] == [0.5, 0.5, 0.25, 0.5]
    assert not {"HardSwish", "GreaterOrEqual"} & {node.op_type for f in exported.functions for node in f.node}
    assert_matches_paddle(data, tmp_path, feed)


def test_a_custom_op_stays_in_float32_under_fp16(straight):
    model, feeds = straight
    assert_matches_paddle(convert(model, CACHED_MATMUL, fp16=True), model, *feeds)


def test_a_replacement_of_paddle_ops_computes_the_same(tmp_path):
    feeds = {"x": normal(2, 3)}, {"x": normal(4, 3)}
    save_model(paddle.nn.Silu(), tmp_path, *feeds)
    data = convert(tmp_path, Path(__file__).parent / "passes/rewriting/patterns/Inputs/patterns.py")
    assert "IsNaN" in op_types(data)
    assert_matches_paddle(data, tmp_path, *feeds)


def test_an_onnx_pattern_may_give_an_op_whose_body_is_the_pattern(tmp_path):
    source = """
    @onnx_function("com.example")
    def Dense(onnx, x, w, b):
        return x @ w + b

    @register_pattern("onnx")
    def dense():
        return lambda onnx, x, w, b: x @ w + b, Dense
    """

    def dense(x, w, b):
        return b + x @ w

    feed = {"x": normal(2, 3), "w": normal(3, 4), "b": normal(4)}
    data = convert(save_model(dense, tmp_path, feed), write_plugin(tmp_path, source))
    assert op_types(data) == ["Dense"]
    assert_matches_paddle(data, tmp_path, feed)


def test_a_custom_paddle_op_is_exported_without_a_body(tmp_path):
    program = json.loads((TINY_CNN / "inference.json").read_text())
    (op,) = [op for op in program["program"]["regions"][0]["blocks"][0]["ops"] if op["#"] == "1.softmax"]
    op["#"] = "3.my_softmax"
    (tmp_path / "inference.json").write_text(json.dumps(program))
    source = """
    @lowers("my_softmax")
    def my_softmax(onnx, x, *, axis):
        return onnx.custom("com.example", "MySoftmax", x, like=[x], axis=axis)
    """
    data = convert(tmp_path / "inference.json", write_plugin(tmp_path, source), params=TINY_CNN / "inference.pdiparams")
    onnx.checker.check_model(exported := onnx.load_from_string(data))
    last = exported.graph.node[-1]
    assert (last.domain, last.op_type, last.attribute[0].i) == ("com.example", "MySoftmax", -1)
    assert not exported.functions


def test_a_pass_runs_at_its_stage_and_has_a_flag(tmp_path, capsys):
    source = """
    @register_pass("onnx")
    class Count(ModulePass):
        name = "count"
        kind: str = "onnx.BatchNormalization"

        def apply(self, ctx, op):
            print(self.kind, sum(inner.name == self.kind for inner in op.walk()))
    """
    convert(TINY_CNN, plugin := write_plugin(tmp_path, source))
    translate.main(["--import-pir", str(TINY_CNN), "-o", text := str(tmp_path / "paddle.mlir")])
    with using_plugins([plugin]):
        opt.main([text, '--count=kind="paddle.parameter"', "-o", os.devnull])
    assert capsys.readouterr().out == "onnx.BatchNormalization 1\npaddle.parameter 7\n"


def rewrite(pattern, replace="lambda p, x: x", dialect="paddle"):
    return f"@register_pattern('{dialect}')\ndef f():\n  a = {pattern}\n  b = {replace}\n  return a, b"


SWISH = "lambda p, x: p.hardswish(x)"
FAULTS = [
    ("x = = 1", 2, "SyntaxError"),
    ("x = 1\nimport no_such_module", 3, "No module named 'no_such_module'"),
    ("@lowers\ndef f(onnx, x): pass", 2, "name the Paddle ops"),
    ("@lowers('hardswish')\ndef f(onnx, x):\n  return onnx.Swosh(x)", 4, "ONNX has no op 'Swosh'"),
    ("@lowers('hardswish')\ndef f(onnx): pass", 2, "takes 1 positional argument"),
    ("@lowers('hardswish')\ndef f(onnx, x): return 1", 2, "a lowering returns values, not int"),
    ("@register_pattern\ndef f(): pass", 2, "name the dialect"),
    ("@register_pattern('onnx')\ndef f(): pass", 2, "must return `pattern, replace`"),
    ("@register_pass('onnx')\nclass P: pass", 2, "a subclass of xdsl.passes.ModulePass"),
    (rewrite("lambda p, x: p.softmax(x, axes=1)"), 4, "softmax has no attribute 'axes'; it has: axis"),
    (rewrite("lambda p, x, axis: p.softmax(x, axis=axis)"), 4, "must be a keyword-only parameter"),
    (rewrite("lambda p, x, y: p.relu(x)"), 4, "doesn't depend on 'y'"),
    (rewrite("lambda p, x: p.reshape(x, [1, ...])"), 4, "an operand is a value, a constant of numbers, None or"),
    (rewrite(SWISH, "lambda p, x: p.scale(x, ...)"), 5, "ellipsis"),
    (rewrite("lambda o, x: o.HardSwish(x)", "lambda o, x: o.Add(x, ...)", "onnx"), 5, "ellipsis"),
    (rewrite("lambda p, x: x"), 4, "must return results of its ops"),
    (rewrite("lambda o, x: o.If(x)", dialect="onnx"), 4, "If has a body"),
    (rewrite(SWISH, "lambda p, x: (x, x)"), 5, "each of the pattern's 1 results"),
    (rewrite(SWISH, "lambda p, x: p.isnan(x)"), 5, "replaces a tensor<?x8x?x?xf32> by a tensor<?x8x?x?xi1>"),
    (rewrite(SWISH, "lambda p, x: p.softmax(x)"), 5, "needs the attribute 'axis'"),
]


@pytest.mark.parametrize(("source", "line", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_fault_in_a_plugin_is_reported_at_its_line(tmp_path, monkeypatch, source, line, message):
    monkeypatch.delenv("P2O_TRACEBACK", raising=False)
    plugin = write_plugin(tmp_path, source)
    with pytest.raises(p2o.P2OError, match=f"^{re.escape(f'{plugin}:{line}')}: error: .*{re.escape(message)}"):
        convert(TINY_CNN, plugin)


def test_a_refusal_by_a_plugin_is_about_the_model(tmp_path):
    plugin = write_plugin(tmp_path, "@lowers('hardswish')\ndef f(onnx, x): raise Refusal('is not for us')")
    with pytest.raises(p2o.P2OError, match=r"inference\.json: error: paddle\.hardswish is not for us"):
        convert(TINY_CNN, plugin)


def test_a_pass_that_breaks_the_module_is_blamed(tmp_path):
    source = """
    from xdsl.passes import ModulePass

    @register_pass("paddle")
    class Careless(ModulePass):
        name = "careless"

        def apply(self, ctx, op):
            next(inner for inner in op.walk() if inner.name == "paddle.softmax").properties.clear()
    """
    with pytest.raises(p2o.P2OError, match=r"plugin\.py:8: error: after careless, paddle\.softmax needs"):
        convert(TINY_CNN, write_plugin(tmp_path, source))


def test_a_plugin_cannot_take_the_flag_of_one_of_our_passes(tmp_path, capsys):
    with using_plugins([write_plugin(tmp_path, rewrite(SWISH).replace("def f", "def fuse_onnx"))]):
        assert opt.main([]) == 1
    assert "plugin.py:2: error: p2o already has a pass named fuse-onnx" in capsys.readouterr().err


def test_a_missing_plugin_is_named(tmp_path):
    with pytest.raises(p2o.P2OError, match=r"absent\.py: error: the plugin can't be read"):
        convert(TINY_CNN, tmp_path / "absent.py")


def test_an_installed_plugin_is_found_and_wins(tmp_path):
    write_plugin(tmp_path, "@lowers('hardswish')\ndef f(onnx, x): return onnx.Relu(x)")
    (info := tmp_path / "mine-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[p2o.plugins]\nmine = plugin\n")
    done = run_command("p2o", TINY_CNN, "-o", "-", text=False, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert "Relu" in op_types(done.stdout) and "HardSwish" not in op_types(done.stdout)
