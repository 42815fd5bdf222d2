"""The ops at which two correct implementations may part ways: ties, thresholds and random numbers."""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue

from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx.ops import RANDOM_OPS
from p2o.passes.analysis.dataflow import is_constant, kind_of

SORTS = {"argsort", "topk", "kthvalue"}
SUPPRESSIONS = {"multiclass_nms3", "matrix_nms"}
UNINITIALIZED = {"empty", "empty_like"}

_RANDOM = {
    *("bernoulli", "binomial", "dirichlet", "exponential", "gaussian", "gaussian_inplace", "gumbel_softmax"),
    *("multinomial", "poisson", "randint", "random", "randperm", "shuffle_batch", "standard_gamma"),
    *("top_p_sampling", "truncated_gaussian_random", "uniform", "uniform_inplace", "uniform_random_batch_size_like"),
    *(f"onnx.{name}" for name in RANDOM_OPS - {"Dropout"}),
    *UNINITIALIZED,
}
_RANDOM_IN_TRAINING = {"dropout", "fused_dropout_add", "rrelu"}
_STEPS = {
    *("ceil", "floor", "floor_divide", "heaviside", "remainder", "rint", "round", "sign", "trunc"),
    *("generate_proposals", "hardshrink", "thresholded_relu", "yolo_box"),
    *("onnx.Ceil", "onnx.Floor", "onnx.Mod", "onnx.Round", "onnx.Sign"),
}
_BLIND_TO_VALUES = {
    *("full_like", "full_with_tensor", "is_empty", "numel", "scale", "shape", "shape64"),
    *("onnx.Shape", "onnx.Size"),
}


def attribute(op: Operation, name: str) -> object:
    return to_python(op.properties[name]) if name in op.properties else None


def is_random(op: Operation) -> bool:
    return kind_of(op) in _RANDOM or (kind_of(op) in _RANDOM_IN_TRAINING and not attribute(op, "is_test"))


def is_quantizer(op: Operation) -> bool:
    """Whether it rounds floats to levels."""
    return "quantize" in kind_of(op).lower().replace("dequantize", "")


def makes_a_choice(op: Operation) -> bool:
    """Whether its results can jump when its operands hardly move."""
    kind = kind_of(op)
    if is_random(op) or kind in SORTS:
        return True
    if op.regions or kind in _BLIND_TO_VALUES or is_quantizer(op):
        return False
    if not any(_is_float(value) and not is_constant(value) for value in op.operands):
        return False
    used = (result for result in op.results if result.first_use and type_info(result.type))
    return kind in _STEPS or kind in SUPPRESSIONS or not all(map(_is_float, used))


def _is_float(value: SSAValue) -> bool:
    return bool((info := type_info(value.type)) and (info.dtype.is_float or info.dtype.is_complex))
