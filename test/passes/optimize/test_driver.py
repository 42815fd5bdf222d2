"""What holds for the optimiser as a whole, and its steps that are not rules."""

import numpy as np
import onnx
import paddle
import pytest

from p2o.dialects.context import make_context
from p2o.dialects.core.ssa import set_type
from p2o.dialects.core.types import make_type, type_info
from p2o.dialects.functions import entry_function, returned
from p2o.dialects.onnx import ConstantOp
from p2o.passes.optimize.common_ops import MergingRewriter
from p2o.passes.optimize.driver import InferShapes, OptimizeOnnx
from p2o.passes.optimize.duplicate_weights import MergeDuplicateWeights
from p2o.passes.rewriting import inference
from p2o.passes.rewriting.rule_set import Goal, RuleSet, merged
from p2o.passes.targets import find_target
from support import normal, save_model, to_onnx
from support.onnx_models import parse
from support.rules import Case, assert_linear, imported, op, open_session, run_or_stop, weight


def test_a_rewrite_that_frees_an_earlier_one_gets_another_walk(tmp_path):
    def formula(x):
        y = op.Gemm(x, weight(4, 4))
        return op.Where(True, y * weight(4), op.Exp(y))

    Case(formula, x="n,4", leaves="Gemm").check(tmp_path)


@pytest.mark.parametrize("size", [4, 100, 300_000])
def test_equal_weights_merge_and_then_their_users(size, tmp_path):
    array = normal(size)
    case = Case(lambda x: op.Gather(array, x) + op.Gather(array.copy(), x), x=[1, 3], leaves="Gather Add")
    case.check(tmp_path)
    MergeDuplicateWeights().apply(make_context(), module := imported(case.model(), tmp_path))
    assert sum(isinstance(op, ConstantOp) for op in module.walk()) == 1


@pytest.mark.parametrize("size", [4, 100, 300_000])
@pytest.mark.parametrize("derive", [lambda w: w, lambda w: op.Neg(w)], ids=["stored", "derived"])
def test_weights_that_differ_only_at_the_end_stay_apart(size, derive, tmp_path):
    first, second = normal(size), np.append(normal(size)[:-1], np.float32(9))
    Case(lambda x: [op.Gather(derive(array), x) for array in (first, second)], x=[0, -1]).check(tmp_path)


def test_weights_that_are_derived_in_other_ways_stay_apart(tmp_path):
    array = normal(40, 40, 40)
    derived = [op.Neg, op.Abs, lambda w: op.Transpose(w, perm=[0, 2, 1]), lambda w: op.Transpose(w, perm=[1, 0, 2])]
    Case(lambda x: [derive(array) * x for derive in derived], x="1").check(tmp_path)


def test_weights_with_the_same_bytes_but_other_shapes_stay_apart(tmp_path):
    array = normal(4, 6)
    module = Case(lambda x: (x * array, x * array.reshape(6, 4)), x="1").check(tmp_path)
    assert sum(isinstance(op, ConstantOp) for op in module.walk()) == 2


COMMON = {
    "equal ops": (lambda x: op.Softmax(x, axis=0) + op.Softmax(x, axis=0), "Softmax Add"),
    "other attributes": (lambda x: op.Softmax(x, axis=0) + op.Softmax(x, axis=1), "Softmax Softmax Add"),
    "another order": (lambda x: (x - op.Exp(x), op.Exp(x) - x), "Exp Sub Sub"),
    "more results": (lambda x: (op.Unique(x), *op.Unique(x, outputs=2)), "Unique Unique"),
    "equal sizes": (lambda x: (op.Size(x), op.ReduceProd(op.Shape(x), keepdims=0)), "Size"),
    "random ops": (
        lambda x: [op.RandomUniformLike(x, low=1.0, high=1.0) for _ in "ab"],
        " ".join(["RandomUniformLike"] * 2),
    ),
    "after a branch": (
        lambda x: op.If(op.Greater(op.Size(x), 3), lambda: op.Exp(x), lambda: x) + op.Exp(x),
        "Size Greater If Exp Exp Add",
    ),
    "inside a branch": (
        lambda x: op.If(
            op.Greater(op.Size(x), 3), lambda: op.Sum(*(op.Softmax(x, axis=a) for a in (0, 1, 0))), lambda: x
        ),
        "Size Greater If Softmax Softmax Sum",
    ),
    "a layer that has changed": (
        lambda x: (op.Gemm(x, np.eye(3, dtype="float32")) * 2.0, op.Gemm(x, np.eye(3, dtype="float32"))),
        "Gemm Gemm",
    ),
}


@pytest.mark.parametrize(("formula", "leaves"), COMMON.values(), ids=COMMON)
def test_common_ops(formula, leaves, tmp_path):
    Case(formula, x="n,3", sizes=[{}, {"n": 1}], leaves=leaves).check(tmp_path)


def test_a_constant_in_a_branch_does_not_serve_the_other_branch(tmp_path):
    case = Case(lambda c, x: op.If(c, lambda: x + 1.0, lambda: x - 1.0), c="bool:", x="")
    module = imported(case.model(), tmp_path)
    for user in [each for each in module.walk() if each.name in ("onnx.Add", "onnx.Sub")]:
        user.parent.insert_op_before(own := user.operands[1].owner.clone(), user)
        user.operands[1] = own.results[0]
    session = open_session(to_onnx(module)[0])
    assert [run_or_stop(session, case.feed({"c": c, "x": 5})) for c in (True, False)] == [[6], [4]]


def test_a_model_that_has_settled_is_not_walked_again(tmp_path, monkeypatch):
    module, walks, run = imported(Case(lambda x: op.Exp(x), x="n").model(), tmp_path), [], MergingRewriter.run
    monkeypatch.setattr(MergingRewriter, "run", lambda self: walks.append(run(self)))
    OptimizeOnnx().apply(make_context(), module)
    assert len(walks) == 2


def test_a_cast_stays_if_nothing_else_can_give_the_output_its_rank(tmp_path):
    model = parse("g (float[] x) => (float[n, 3] y) { y = Cast <to = 1> (x) }")
    OptimizeOnnx().apply(make_context(), module := imported(model.SerializeToString(), tmp_path))
    assert type_info(returned(entry_function(module))[0].type).dims == (None, 3)


def test_work_is_not_moved_into_a_loop(tmp_path):
    def formula(trips, x):
        padded = op.Pad(x, [0, 0, 1, 0, 0, 1])
        return op.Loop(trips, lambda index, w: op.Conv(padded, w), weight(1, 1, 3))

    Case(formula, trips=2, x="1,1,3", leaves="Pad Loop Conv").check(tmp_path)


def test_an_output_keeps_the_rank_that_only_its_last_cast_declares(tmp_path):
    def formula(x, shape):
        return op.cast(op.Exp(op.Reshape(x, shape)), "float32")

    model = onnx.load_from_string(Case(formula, x="6", shape="int64:n").model())
    model.graph.output[0].type.CopyFrom(onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [None, 3]))
    data, _ = to_onnx(imported(model.SerializeToString(), tmp_path))
    (output,) = onnx.load_from_string(data).graph.output
    assert [dim.dim_value for dim in output.type.tensor_type.shape.dim] == [0, 3]


GUARDED = {
    "only measured": lambda x: paddle.shape(x.squeeze(0).unsqueeze(0)),
    "undone": lambda x: x.squeeze(0).unsqueeze(0) + 1,
    "in a part that is dropped": lambda x: paddle.stack([x.squeeze(0).unsqueeze(0), x[:1]])[1],
}


@pytest.mark.parametrize("function", GUARDED.values(), ids=GUARDED)
def test_a_guard_stays(function, tmp_path):
    def model(x):
        return function(x)

    good, bad = {"x": normal(1, 3)}, {"x": normal(2, 3)}
    session = open_session(to_onnx(save_model(model, tmp_path, good, bad))[0])
    assert run_or_stop(session, good) is not None and run_or_stop(session, bad) is None


def test_an_op_that_stays_as_it_is_is_inferred_once(tmp_path, monkeypatch):
    names, infer = [], inference.infer
    monkeypatch.setattr(inference, "infer", lambda node, *rest: names.append(node.name) or infer(node, *rest))
    module = imported(Case(lambda x: op.Exp(op.Sin(x @ weight(3, 3))), x="n,3").model(), tmp_path)
    for step in (OptimizeOnnx(), OptimizeOnnx(), InferShapes()):
        step.apply(make_context(), module)
    assert [name for name in names if name != "Identity"] == ["MatMul", "Sin", "Exp"]


def test_what_was_inferred_is_dropped_where_another_pass_changes_the_module(tmp_path):
    module = imported(Case(lambda x: op.Exp(op.Sin(x)), x="n,3").model(), tmp_path)
    OptimizeOnnx().apply(make_context(), module)
    (x,) = entry_function(module).args
    set_type(x, make_type(type_info(x.type).dtype, (5, 3)))
    InferShapes().apply(make_context(), module)
    assert type_info(returned(entry_function(module))[0].type).dims == (5, 3)


def chain(step):
    def formula(x, length):
        y = x
        for index in range(length):
            y = step(y, x + float(index + 1))
        return y

    return formula


LONG = {
    "concats": chain(lambda y, part: op.Concat(y, part, axis=0)),
    "reshapes": chain(lambda y, _: op.Reshape(op.Sin(op.Unsqueeze(y, [0])), op.Shape(y))),
    "users of one value": lambda x, length: [y @ weight(4, 4) for y in [x * 3.0] * length],
}


@pytest.mark.parametrize("formula", LONG.values(), ids=LONG)
def test_the_work_grows_linearly(formula, tmp_path):
    assert_linear(formula, lambda module: OptimizeOnnx().apply(make_context(), module), tmp_path)


@pytest.mark.parametrize(
    ("conditions", "suited", "unsuited"),
    [
        ({"level": 2}, {"level": 2}, {}),
        ({"from_opset": 18}, {"opset": 18}, {}),
        ({"unless_narrowed": True}, {}, {"narrowed": True}),
        ({"writes": ["Gelu"]}, {"opset": 20}, {}),
        ({"writes": ["Erf"]}, {}, {"avoid_ops": ["Erf"]}),
        ({"when": "blocked_layout"}, {}, {"target": find_target("openvino")}),
    ],
)
def test_a_rule_is_offered_only_where_it_suits_the_goal(conditions, suited, unsuited):
    rules, goal = RuleSet(), Goal(find_target(None), 17)
    rule = rules.on("Add", **conditions)(lambda onnx, node: None)
    assert merged([rules], goal._replace(**suited)) == {"Add": [rule]}
    assert merged([rules], goal._replace(**unsuited)) == {}


def test_a_late_rule_sits_out_the_first_walk():
    rules, goal = RuleSet(), Goal(find_target(None), 17)
    rules.on("Add", late=True)(lambda onnx, node: None)
    assert merged([rules], goal) and not merged([rules], goal, with_late=False)
