"""Matrix products and biases, fused with the activation that follows."""

from __future__ import annotations

from p2o.dialects.core.dtypes import BFLOAT16, FLOAT16, FLOAT32
from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings.fused._steps import activated, dropped, plus, quantized
from p2o.passes.lowerings.math.products import matmul_with_flatten, transposed
from p2o.support.diagnostics import Refusal

_COMPUTE_DTYPES = {"fp16": FLOAT16, "bf16": BFLOAT16, "fp32": FLOAT32}


@lowers("fused_gemm_epilogue")
def gemm_epilogue(
    onnx: Builder, x: Value, y: Value, bias: Value, *, trans_x: bool, trans_y: bool, activation: str
) -> Value:
    """Its GELU is that of cuBLAS, the approximation by tanh."""
    product = transposed(onnx, x, trans_x) @ transposed(onnx, y, trans_y)
    return activated(onnx, product + bias, "fast_gelu" if activation == "gelu" else activation)


@lowers("fc", limits="no padded weights")
def fc(
    onnx: Builder,
    x: Value,
    weight: Value,
    bias: Value | None,
    *,
    in_num_col_dims: int,
    activation_type: str,
    padding_weights: bool,
) -> Value:
    if padding_weights:
        raise Refusal("has weights that Paddle's predictor has padded; convert the model as it was exported")
    y = matmul_with_flatten(onnx, x, weight, x_num_col_dims=in_num_col_dims, y_num_col_dims=1)
    return activated(onnx, plus(onnx, y, None if bias is None else onnx.reshape(bias, [-1])), activation_type)


@lowers("fused_bias_act", limits="no float8")
def bias_act(
    onnx: Builder,
    x: Value,
    bias: Value | None,
    dequant_scales: Value | None,
    shift: Value | None,
    smooth: Value | None,
    *,
    act_method: str,
    compute_dtype: str,
    quant_scale: float,
    quant_round_type: int,
    quant_max_bound: float,
    quant_min_bound: float,
) -> Value:
    """Integers are first scaled to floats. `shift` and `smooth` follow the activation."""
    if dequant_scales is not None:
        x = onnx.cast(onnx.cast(x, FLOAT32) * dequant_scales, _COMPUTE_DTYPES.get(compute_dtype, FLOAT32))
    y = activated(onnx, plus(onnx, x, bias), act_method)
    if shift is not None and smooth is not None:
        y = (y + shift) * smooth
    return quantized(onnx, y, quant_scale, quant_round_type, quant_max_bound, quant_min_bound)


@lowers("fused_dropout_add", ignores=["seed"])
def dropout_add(
    onnx: Builder, x: Value, y: Value, seeds: Value | None, *, p: float, is_test: bool, mode: str, fix_seed: bool
) -> Value:
    return dropped(onnx, x, p, mode, is_test=is_test, is_seeded=fix_seed or seeds is not None) + y
