"""Options are parsed once, the same from Python, a command line or a pass flag."""

import importlib

import numpy as np
import onnx
import pytest
from xdsl.utils.arg_spec import parse_pipeline

from p2o.passes.options import Options
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.support.diagnostics import UsageError
from p2o.support.records import flags_of
from support.model_files import EXAMPLE, converted


def test_a_key_may_hold_an_equals_sign():
    (entry,) = onnx.load_from_string(converted(EXAMPLE, metadata={"a=b": "c"})).metadata_props
    assert (entry.key, entry.value) == ("a=b", "c")


@pytest.mark.parametrize("shape", [[1, 3, 32, 32], np.array([1, 3, 32, 32]), "1,3,32,32", {"": (1, 3, "32", 32)}])
def test_the_only_input_needs_no_name(shape):
    assert Options.parse(input_shapes=shape).input_shapes == {"": (1, 3, 32, 32)}


def test_names_may_be_one_string():
    assert Options.parse(avoid_ops="Relu, Clip") == Options.parse(avoid_ops=["Relu", "Clip"])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"opset": "new"}, "--opset takes a whole number"),
        ({"optimize": 3}, "-O takes one of 0, 1, 2"),
        ({"fp16": "no"}, "--fp16 takes true or false"),
        ({"outputs": [1]}, "--outputs takes strings"),
        ({"input_shapes": {"x": 3}}, "--input-shape takes a list of sizes"),
        ({"input_shapes": {"x": [1.5]}}, "has the size '1.5'"),
        ({"rename": ["a=b", "a=c"]}, "--rename has 'a' twice"),
    ],
)
def test_a_wrong_value_names_its_flag(given, cause):
    with pytest.raises(UsageError, match=cause):
        Options.parse(**given)


def test_a_misspelt_keyword_gets_a_suggestion():
    with pytest.raises(TypeError, match="did you mean input_shapes"):
        converted(EXAMPLE, input_shape="x=1")


def test_the_pass_flag_spells_what_it_parses():
    options = {"opset": 11, "optimize": 0, "fp16": True, "outputs": ["a/b"], "metadata": {"k": "v=1,2"}}
    pipeline = PaddleToOnnxPipeline.parse(**options, input_shapes={"x": [1, "h", -1]}, flush_subnormals=False)
    (spec,) = parse_pipeline(str(pipeline.spec()))
    assert PaddleToOnnxPipeline.from_spec(spec) == pipeline


@pytest.mark.parametrize("command", ["convert", "reduce", "run", "regress diff"])
def test_every_command_that_converts_has_the_flags(command, capsys):
    tool, *words = command.split()
    with pytest.raises(SystemExit):
        importlib.import_module(f"p2o.tools.{tool}").main([*words, "--help"])
    shown = capsys.readouterr().out
    assert all(flags_of(Options)[name].name in shown for name in ("target", "optimize", "avoid_ops", "fp16"))
