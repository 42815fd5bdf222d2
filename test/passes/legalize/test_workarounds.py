"""Each workaround, for a target that has just that fault, against ONNX's reference implementation of the op."""

import numpy as np
import pytest

from p2o.dialects.context import make_context
from p2o.passes.builder.builder import END
from p2o.passes.legalize.registry import WORKAROUNDS, load_rules
from p2o.passes.targets import SetTarget
from p2o.passes.targets.catalog import register_target
from p2o.support.diagnostics import P2OError
from p2o.support.registries import local_registrations
from support import assert_same, normal, run_onnx
from support.onnx_cases import Case, legalized

A = np.array
X, IMAGE, SIX_AXES = normal(2, 3, 4), normal(2, 4, 6, 7), normal(2, 3, 2, 4, 2, 3)
TIES = normal(2, 9).round()
KERNEL = {"kernel_shape": [3, 2], "strides": [2, 2]}
WEIGHT = normal(4, 4, 3, 2)
TOUCHING = A([[[0, 0, 2, 2], [0, 0, 2, 4], [0, 0, 2, 3]]], "float32")

CASES = [
    ("allowzero=1", Case("Reshape", X, A([4, 6]), allowzero=1)),
    ("select_last_index=1", Case("ArgMax", TIES, axis=1, select_last_index=1)),
    ("largest=0", Case("TopK", X, [2], largest=0, outputs=2)),
    ("ties", Case("TopK", TIES, [9], outputs=2)),
    ("ties", Case("TopK", TIES, [1], outputs=2)),
    ("ties", Case("TopK", TIES, A([4]), outputs=2)),
    ("ties", Case("TopK", TIES.T.copy(), [5], axis=0, largest=0, outputs=2)),
    ("float32", Case("Mod", X * 9, X[0] + 0.1, fmod=1)),
    ("one_weight", Case("MatMul", X[:, :, :1], [1.5])),
    ("inputs=constant", Case("Concat", [[1.5], [2.5]], TIES, TIES * 2, [[3.5, 4], [5, 6]], axis=1)),
    ("ranked_number", Case("Sub", X, [[[[1.5]]]])),
    ("padded_point", Case("Conv", IMAGE, normal(2, 4, 1, 1), kernel_shape=[1, 1], strides=[2, 2], pads=[1] * 4)),
    ("negative_axis", Case("Softmax", X, axis=-2)),
    ("negative_axis", Case("Unsqueeze", X, [-1, 0])),
    ("negative_indices", Case("Gather", X, A([-1, 0, -3]), axis=1)),
    ("negative_indices", Case("GatherND", X, A([[[-1, 2]], [[0, -4]]]), batch_dims=1)),
    ("int32_indices", Case("Gather", X, A([1, 0], "int32"))),
    ("indices=scalar", Case("Gather", X, A(2), axis=1)),
    ("indices=matrix", Case("Gather", X, A([[2, 0], [1, 1]]), axis=2)),
    ("indices=vector", Case("Gather", X, [1, 2, -1, 0, 0], axis=2)),
    ("from_end", Case("Slice", X, A([-9, 1]), [-1, END], [1, 2])),
    ("lower_rank", Case("Sub", X, X[0])),
    ("broadcast", Case("Less", X[:, :1], X[0, :, :1])),
    ("adds_axes", Case("Expand", X[0], [2, 3, 4])),
    ("float32", Case("ReduceSum", X, [0, 2], keepdims=0)),
    ("idle_rounding", Case("Resize", IMAGE, None, [1.0, 1, 2, 2], mode="linear")),
    ("B=absent", Case("LayerNormalization", X, X[0, 0])),
    ("transB=0", Case("Gemm", X[0], X[1].T.copy())),
    ("to=bool", Case("Cast", TIES / 4, to=9)),
    ("to=int64", Case("Cast", X * 9, to=7)),
    ("wraps", Case("Cast", A([300, -200, 127, 128], "int32"), to=3)),
    ("drops_high_word", Case("Cast", A([2**40 + 5, -(2**33) - 7, 2**31]), to=6)),
    ("B=computed", Case("ConvTranspose", IMAGE, WEIGHT, X[0, 0], **KERNEL)),
    ("meets_threshold", Case("NonMaxSuppression", TOUCHING, A([[[3, 2, 1]]], "float32"), [3], [0.5])),
    ("reduction=add", Case("ScatterElements", X[0], A([[0, 0, -1, 1]] * 3), X[1], axis=1, reduction="add")),
    ("partial", Case("ScatterElements", X[0], A([[2, -1]]), X[1, :1, :2], axis=1)),
    ("outnumbering", Case("ScatterElements", X[0, 0, :2], A([-1, 0, 1]), X[1, 0, :3], reduction="mul")),
    ("omits_state", Case("LSTM", X, normal(1, 12, 4), normal(1, 12, 3), hidden_size=3)),
    ("initial_h=absent", Case("GRU", X, normal(1, 9, 4), normal(1, 9, 3), hidden_size=3)),
    ("initial_h=absent", Case("LSTM", X, normal(1, 12, 4), normal(1, 12, 3), hidden_size=3)),
    ("ceil_mode=1", Case("MaxPool", IMAGE, ceil_mode=1, **KERNEL)),
    ("implicit_strides", Case("MaxPool", IMAGE, kernel_shape=[2, 2])),
    ("auto_pad=SAME_UPPER", Case("Conv", IMAGE, WEIGHT, auto_pad="SAME_UPPER", **KERNEL)),
    ("uneven_pads", Case("Conv", IMAGE, WEIGHT, pads=[1, 0, 2, 1], **KERNEL)),
    ("uneven_pads", Case("MaxPool", IMAGE - 9, pads=[1, 0, 2, 1], **KERNEL)),
    ("uneven_pads", Case("AveragePool", IMAGE, pads=[1, 0, 2, 1], **KERNEL)),
    ("uneven_pads", Case("ConvTranspose", IMAGE, WEIGHT, X[0, 0], pads=[1, 0, 0, 1], output_padding=[1, 1], **KERNEL)),
    ("rank=3", Case("Conv", X, normal(5, 3, 2), pads=[1, 0], strides=[2])),
    ("rank=3", Case("Unsqueeze", X, [1])),
    ("rank=6", Case("Mul", SIX_AXES, SIX_AXES[0, :, :, :1, :1])),
    ("rank=6", Case("Softmax", SIX_AXES, axis=3)),
    ("rank=6", Case("Concat", SIX_AXES, SIX_AXES[:, :1], axis=1)),
    ("rank=6", Case("ReduceMax", SIX_AXES, [1, 4])),
    ("rank=6", Case("Slice", SIX_AXES, [1, 0], [3, 4], [1, 3], [1, 2])),
    ("rank=6", Case("LayerNormalization", SIX_AXES, X[:, :, 0], X[:, :, 1], axis=4)),
    ("rank=6", Case("Transpose", SIX_AXES, perm=[5, 3, 1, 4, 2, 0])),
    ("rank=6", Case("Transpose", SIX_AXES, perm=[4, 5, 0, 1, 3, 2])),
    ("rank=6", Case("MatMul", SIX_AXES, normal(4, 3, 5))),
    ("second_rank=1", Case("MatMul", X, X[0, 0])),
]
ON_WHOLE_MODELS = {
    *("after_product", "from_batch", "fused_and_truncated", "ignores_start", "in_gelu", "inverted", "long", "may_skip"),
    *("nested_products", "odd_gain", "ranked_bias", "returned", "selected", "sequence", "shares_start"),
    *("skips_reshaped", "then_arithmetic", "truncated", "uneven_residual", "uses_counter", "varying_result"),
    *("winograd_chain", "yields_image"),
}
"""These take several ops, and are in test/passes/targets/."""


def with_faults(case, faults, dynamic=False):
    with local_registrations():
        register_target("faulty", faults=faults)
        SetTarget("faulty").apply(make_context(), module := case.module(dynamic))
        return legalized(module, 17)


@pytest.mark.parametrize(("trait", "case"), CASES, ids=lambda item: getattr(item, "op", item))
def test_a_workaround_keeps_the_result(trait, case):
    data = with_faults(case, {case.op: trait})
    assert data != with_faults(case, {})
    assert_same(run_onnx(data, case.feed), case.expected())


@pytest.mark.parametrize(("trait", "case"), CASES, ids=lambda item: getattr(item, "op", item))
def test_with_dynamic_sizes_it_is_right_or_refused(trait, case):
    try:
        data = with_faults(case, {case.op: trait}, dynamic=True)
    except P2OError as error:
        assert "which faulty lacks or gets wrong" in str(error)
    else:
        assert_same(run_onnx(data, case.feed), case.expected())


@pytest.mark.parametrize(
    ("op", "gates", "rest", "attrs"),
    [
        ("GRU", 3, [], {"linear_before_reset": 0, "direction": "reverse", "activations": ["Sigmoid", "Relu"]}),
        ("LSTM", 4, [None, None, None, normal(1, 9)], {"activations": ["Sigmoid", "Relu", "Sigmoid"]}),
    ],
)
def test_the_recurrent_layers_of_paddle_1_are_decomposed(op, gates, rest, attrs):
    weights = normal(1, 3 * gates, 4), normal(1, 3 * gates, 3), normal(1, 6 * gates)
    case = Case(op, X, *weights, *rest, hidden_size=3, **attrs)
    data, whole = with_faults(case, {op: "always"}), with_faults(case, {})
    assert data != whole
    assert_same(run_onnx(data, case.feed), run_onnx(whole, case.feed))  # ONNX's reference ignores the activations.


def test_every_workaround_has_a_case():
    load_rules()
    tested = {WORKAROUNDS[case.op, trait] for trait, case in CASES}
    assert {rule for (_, trait), rule in WORKAROUNDS.items() if trait not in ON_WHOLE_MODELS} == tested


def test_decompositions_that_undo_each_other_end_in_a_refusal():
    with pytest.raises(P2OError, match="which faulty lacks"):
        with_faults(Case("Slice", X, [1], [3], [2]), {"Slice": "always", "Gather": "indices=vector"})
