"""The names that the docs of a release show keep working. Add to these lists, and never take from them."""

import importlib
import inspect
import logging
import re
from functools import reduce

import onnx
import pytest

from p2o.passes.catalog import builtin_passes
from p2o.tools._cli.pass_flags import read_passes
from support.model_files import EXAMPLE, converted

NAMES = {
    "p2o": "convert export Conversion Conversion.inputs Conversion.outputs Conversion.opset Conversion.nodes "
    "Conversion.size P2OError ConversionWarning __version__",
    "p2o.plugins": "Builder PaddleBuilder Refusal Value dtypes load_plugin lowers onnx_function register_pass "
    "register_pattern Builder.emit Builder.custom Builder.reshape Builder.items Builder.if_ Builder.loop Builder.warn "
    "Value.item Value.ints Value.const Value.shape",
    "p2o.rewrite": "PaddleBuilder register_pattern",
    "p2o.runtime": "Device Engine.version EngineError TensorError Tensors available_engines __version__ "
    "RuntimeBuilder.load RuntimeBuilder.entry_points RuntimeBuilder.tensor_names RuntimeBuilder.reserve "
    "RuntimeBuilder.preprocess RuntimeBuilder.create_runtime RuntimeBuilder.sample_inputs RuntimeBuilder.serialize "
    "Runtime.run Runtime.tensor Tensor.copy_from Tensor.to_numpy Tensor.resize Tensor.bind Tensor.bind_address "
    "Tensor.unbind",
    "p2o.compat.paddle2onnx": "export dygraph2onnx",
}
PARAMETERS = {
    "p2o:convert": "model output params raise_opset entry_point strict external_data plugins progress",
    "p2o:export": "layer output input_spec output_spec",
    "p2o.plugins:register_pattern": "dialect in_pipeline",
    "p2o.runtime:Engine": "name threads device optimization timeout",
    "p2o.runtime:RuntimeBuilder": "model engines",
    "p2o.compat.paddle2onnx:export": "model_filename params_filename save_file opset_version",
    "p2o.compat.paddle2onnx:dygraph2onnx": "layer save_file input_spec opset_version output_spec",
}
FLAGS = {
    "convert": "--avoid-ops --deploy_backend --enable_auto_update_opset --enable_dev_version --enable_dist_prim_all "
    "--enable_onnx_checker --enable_verbose --entry-point --explain-patterns --export_fp16_model --external-data "
    "--external_filename --flush-subnormals --fp16 --fp16-io --fp16-keep --input-shape --input_shape_dict --list-ops "
    "--metadata --model_dir --model_filename --opset --opset_version --optimize_tool --output --outputs "
    "--params_filename --plugin --quiet --rename --save_file --strict --strip-nms --verify --verify-input --version "
    "-O -m -mf -o -ov -pf -q -s -v",
    "opt": "--explain-patterns --mlir-print-ir-after-all --mlir-timing --output --pass-statistics --passes --plugin "
    "--print-debuginfo --print-ir-after --print-ir-after-all --print-ir-before --print-ir-before-all "
    "--print-op-generic --split-input-file --time-passes --verify-diagnostics --version -o -p",
    "translate": "--entry-point --export-dot --export-onnx --external-data --import-onnx --import-pir --output -o",
    "run": "--benchmark --device --engine --entry-point --input --input-shape --inputs --list-tensors --opset "
    "--optimization --plugin --runs --save-inputs --save-outputs --seed --tensor --threads --warmup -v",
    "reduce": "--avoid-ops --input --opset --output --plugin --seed -O -o",
    "regress inventory": "--json-out --manifest --models --plugin",
    "regress diff": "--atol --device --engine --html-out --jobs --json-out --keep-onnx --manifest --models "
    "--onnx-provider --opsets --paddle-device --plugin --rtol --seed --timeout",
}
PASSES = """
convert-paddle-to-onnx, explicit-mutation, flush-subnormals, fold-affine, fold-constants, freeze-defaults,
hoist-loop-invariants, infer-shapes, merge-common-ops, merge-duplicate-weights, name-axes, prepare-paddle,
remove-dead-ops, simplify-onnx, strip-nms, upgrade-onnx, convert-to-fp16{io=true keep=Conv},
cut-outputs{names=a,b if_found=true}, fuse-onnx{opset=13}, legalize-onnx{opset=13 avoid-ops=Relu,Clip},
optimize-onnx{opset=13}, rename-ports{names="a=b"}, set-input-shapes{shapes="x=1,3,h,w"}, set-metadata{entries="a=b"},
paddle-to-onnx-pipeline{opset=13 optimize=false avoid_ops=Relu input_shapes="x=1,3" outputs=a strip_nms=true},
paddle-to-onnx-pipeline{rename="a=b" fp16=true fp16_io=true fp16_keep=Conv flush_subnormals=true metadata="a=b"}
"""


def member(module, dotted):
    return reduce(getattr, dotted.split("."), importlib.import_module(module))


@pytest.mark.parametrize("module", NAMES)
def test_names(module):
    assert all(member(module, name) is not None for name in NAMES[module].split())


@pytest.mark.parametrize("place", PARAMETERS)
def test_parameters(place):
    assert set(PARAMETERS[place].split()) <= inspect.signature(member(*place.split(":"))).parameters.keys()


def test_the_runtime_builder_takes_an_opset(tmp_path):
    from p2o.runtime import RuntimeBuilder

    RuntimeBuilder(EXAMPLE, opset=13).serialize(tmp_path / "model.onnx")
    assert onnx.load(tmp_path / "model.onnx").opset_import[0].version == 13


def test_the_keywords_of_convert():
    switches = dict.fromkeys(["optimize", "strict", "fp16", "fp16_io", "flush_subnormals"], True)
    lists = {"outputs": ["fetch_name_0"], "fp16_keep": ["Conv"], "avoid_ops": ["Relu"], "strip_nms": False}
    mappings = {"input_shapes": {"image": [1, 3, "h", "w"]}, "rename": {"image": "x"}, "metadata": {"a": "b"}}
    strings = {"input_shapes": ["image=1,3,h,w"], "rename": ["image=x"], "metadata": ["a=b"]}
    assert converted(EXAMPLE, opset=13, **switches, **lists, **mappings) == converted(
        EXAMPLE, opset=13, **switches, **lists, **strings
    )


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command, capsys):
    tool, *words = command.split()
    with pytest.raises(SystemExit):
        member(f"p2o.tools.{tool}", "main")([*words, "--help"])
    assert set(FLAGS[command].split()) <= set(re.findall(r"(?<![\w-])--?[\w-]+", capsys.readouterr().out))


def test_passes_and_their_options():
    for text in re.split(r",\s", PASSES.strip()):
        assert [step.name for step in read_passes(text, builtin_passes())] == [text.partition("{")[0]]


def test_loggers(caplog):
    from p2o.compat import paddle2onnx
    from p2o.runtime import RuntimeBuilder

    with caplog.at_level(logging.DEBUG):
        paddle2onnx.export(EXAMPLE, deploy_backend="openvino")
        RuntimeBuilder(EXAMPLE).create_runtime()
        converted(EXAMPLE, plugins=[EXAMPLE.with_name("cached_matmul_plugin.py")])
    assert {record.name for record in caplog.records} >= {"p2o", "p2o.rewrite", "p2o.runtime"}
