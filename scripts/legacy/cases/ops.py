"""Ops whose legacy form differs from their form in PIR."""

import numpy as np
from graph import case
from recording import RELEASE

N = (2, 3)
"""A dynamic size."""
BOOL, INT32, INT64, FLOAT32, FLOAT64 = 0, 2, 3, 5, 6


@case()
def elementwise_axis(g):
    x, y = g.input(N, 3, 3, 3, low=0.5), g.input(3, low=0.5)
    for name in ("add", "sub", "mul", "div", "max", "min", "pow", "mod"):
        yield g.op(f"elementwise_{name}", X=x, Y=y, axis=1)
    yield g.op("elementwise_sub", X=y, Y=x, axis=2)
    yield g.op("elementwise_add", X=x, Y=g.weight(3, 1), axis=1)
    yield g.op("less_than", "Out:bool", X=x, Y=y, axis=1)


@case()
def integer_division(g):
    x, y = g.given([7, -7, 7, -7, 6], dtype="int64"), g.given([2, 2, -2, -2, -3], dtype="int64")
    yield [g.op(f"elementwise_{name}", X=x, Y=y) for name in ("floordiv", "mod", "div")]
    yield g.op("elementwise_mod", X=g.input(8, low=-5, high=5), Y=g.given([1.5, -1.5] * 4, dtype="float32"))


@case()
def whole_reductions(g):
    x = g.input(N, 3, 2)
    for name in ("sum", "mean", "max", "min", "prod"):
        yield g.op(f"reduce_{name}", X=x, dim=[0], reduce_all=True)
    yield g.op("reduce_sum", X=x, dim=[0], reduce_all=True, keep_dim=True)
    yield g.op("reduce_mean", X=x, dim=[-1, 1])
    positive = g.op("greater_than", "Out:bool", X=x, Y=g.constant(-1.5, "float32"))
    yield [g.op(f"reduce_{name}", X=positive, dim=[0], reduce_all=True) for name in ("all", "any")]
    yield g.op("mean", X=x), g.op("size", "Out:int64", Input=x), g.op("frobenius_norm", X=x, dim=[0], reduce_all=True)
    yield g.op("reduce_sum", X=g.input(3, N, dtype="int32"), dim=[1])


@case(1)
def results_of_one_element(g):
    """Paddle 1 has no rank 0, so these can be concatenated."""
    x = g.input((4, 5))
    item = g.op("slice", Input=x, axes=[0], starts=[1], ends=[2], decrease_axis=[0], infer_flags=[1])
    yield g.op("concat", X=[item, g.op("reduce_max", X=x, dim=[0]), g.op("dot", X=x, Y=x), g.op("matmul", X=x, Y=x)])
    yield g.op("arg_max", "Out:int64", X=x, axis=0), g.op("dot", X=g.input(N, 3), Y=g.input(N, 3))
    yield g.op("equal_reduce", "Out:bool", X=x, Y=x), g.op("isfinite", "Out:bool", X=x)


@case()
def activation_constants(g):
    """Paddle 1 honours them, and Paddle 2.6 doesn't."""
    x = g.input(N, 9, low=-8, high=8)
    yield g.op("relu6", X=x, threshold=4.0), g.op("swish", X=x, beta=2.0)
    yield g.op("hard_swish", X=x, threshold=4.0, scale=5.0, offset=1.0)
    yield g.op("leaky_relu", X=x, alpha=1.5), g.op("soft_relu", X=x, threshold=3.0), g.op("brelu", X=x, t_max=2.0)
    yield g.op("round", X=g.given([0.5, 1.5, 2.5, -0.5], dtype="float32"))


@case()
def products(g):
    x = g.input(N, 3, 4)
    yield g.op("mul", X=x, Y=g.weight(12, 5)), g.op("mul", X=x, Y=g.weight(4, 5), x_num_col_dims=2)
    yield g.op("fc", Input=x, W=g.weight(4, 5), Bias=g.weight(5), in_num_col_dims=2, activation_type="relu")
    yield g.op("matmul", X=x, Y=x, transpose_Y=True, alpha=0.5), g.op("minus", X=x, Y=g.input(N, 3, 4))
    yield g.op("pow", X=g.input(4, low=0.5), FactorTensor=g.input(1)), g.op("sum", X=[x, x, x])


@case(1)
def distances(g):
    x, y = g.input(N, 4), g.input(N, 4)
    yield g.op("cos_sim", X=x, Y=y), g.op("cos_sim", X=x, Y=g.weight(1, 4)), g.op("squared_l2_distance", X=x, Y=y)


@case()
def first_versions(g):
    x = g.input(N, 3, 4, 2)
    yield g.op("reshape", X=x, shape=[0, -1, 2]), g.op("transpose", X=x, axis=[2, 0, 3, 1])
    yield [g.op("flatten2", X=x, axis=axis) for axis in (0, 1, 3)]
    yield g.op("expand", X=x, expand_times=[2, 1, 1, 3]), g.op("top_k", "Out Indices:int64", X=g.input(N, 5), k=2)
    yield g.op("crop", X=x, Y=g.input(1, 2, 2, 1), offsets=[1, 0, 2, 1])
    yield [g.op("tril_triu", X=x, diagonal=1, lower=lower) for lower in (False, True)]
    yield [g.op(name, "Out:bool", X=g.given([1, np.inf], [np.nan, 2], "float32")) for name in ("isinf", "isnan")]


@case(1)
def shapes_of_paddle_1(g):
    x = g.input(N, 4, 2, 4)
    yield g.op("flatten", X=x, axis=2), g.op("squeeze", X=g.op("unsqueeze", X=x, axes=[1, 3]), axes=[1])
    yield g.op("expand_as", X=g.input(1, 2, 2, 2), target_tensor=x), g.op("space_to_depth", X=x, blocksize=2)
    yield g.op("pad_constant_like", X=x, Y=g.input(1, 3, 2, 1), pad_value=1.5), g.op("diag", Diagonal=g.input(3))
    yield g.op("flip", X=x, dims=[1, 3]), g.op("roll", X=x, dims=[1], shifts=[1])
    yield g.op("trace", Input=x, dim1=1, dim2=3)
    labels = g.input(N, 1, dtype="int64", low=0, high=4)
    yield g.op("one_hot", "Out:float32", X=labels, depth=4)
    yield g.op("one_hot", "Out:float32", X=labels, depth=2, allow_out_of_range=True)


@case(1)
def pad2d(g):
    x = g.input(N, 3, 4, 5)
    for mode in ("constant", "reflect", "edge"):
        yield g.op("pad2d", X=x, paddings=[1, 2, 0, 3], mode=mode, pad_value=1.5)
    yield g.op("pad2d", X=x, Paddings=g.given([1, 0, 2, 1], dtype="int32"), paddings=[0] * 4, data_format="NHWC")


@case()
def slots_win_over_attributes(g):
    x, two = g.input(N, 4, 3), g.given([2], dtype="int32")
    yield g.op("reshape2", X=x, ShapeTensor=[g.constant(-1), two], shape=[-1, -1])
    yield g.op("split", "Out*2", X=x, num=2, axis=1), g.op("split", "Out*2", X=x, sections=[1, -1], axis=2)
    yield g.op("slice", Input=x, axes=[1], starts=[-1], ends=[9], StartsTensorList=[two], infer_flags=[-1])
    yield g.op("fill_constant", ShapeTensorList=[two, two], shape=[-1, -1], dtype=FLOAT32, ValueTensor=g.input(1))
    yield g.op("scale", X=x, ScaleTensor=g.input(1), scale=5.0, bias=1.0)
    yield g.op("expand", X=x, expand_times_tensor=[two, g.constant(1), two], expand_times=[-1, 1, -1])


@case()
def backward_slices(g):
    x = g.input((5, 6), 3)
    for start, end, step in ((3, -1, -1), (4, -5, -2), (3, -100, -2), (-1, 1, -2), (1, 100, 2)):
        yield g.op("strided_slice", Input=x, axes=[0], starts=[start], ends=[end], strides=[step], infer_flags=[1])
    bounds = {"starts": [1, 2], "ends": [2, 0], "strides": [1, -1], "infer_flags": [1, 1]}
    yield g.op("strided_slice", Input=x, axes=[0, 1], decrease_axis=[0], **bounds)


@case(2)
def set_value(g):
    x = g.input((5, 6), 3)
    backwards = {"axes": [0], "starts": [3], "ends": [-1], "steps": [-2]}
    yield g.op("set_value", Input=x, dtype=FLOAT32, values=[7.0], shape=[1], **backwards)
    yield g.op("set_value", Input=x, dtype=FLOAT32, ValueTensor=g.input(2, 3), **backwards)


@case()
def constants(g):
    x = g.input(N, 4)
    yield g.op("fill_constant", "Out:int64", shape=[2], dtype=INT64, value=16777217.0, str_value="16777217")
    yield g.op("fill_constant_batch_size_like", Input=x, shape=[3, -1], output_dim_idx=1, value=2.5, dtype=FLOAT32)
    yield g.op("assign_value", "Out:int32", shape=[2, 1], dtype=INT32, int32_values=[3, -4])
    if RELEASE == 1:
        yield g.op("fill", shape=[2], value=[1.0, 2.5], dtype=FLOAT32), g.op("fill_zeros_like", X=x)
    else:
        yield g.op("fill_constant", shape=[1], dtype=FLOAT32, value=0.0, str_value="-inf")
    yield g.op("range", Start=g.constant(1), End=g.given([5], [8], "int32"), Step=g.constant(2))
    bounds = {"Start": g.input(1), "Stop": g.input(1), "Num": g.constant(4)}
    yield g.op("linspace", **bounds, **({"dtype": FLOAT32} if RELEASE > 1 else {}))
    one_class = g.given(np.eye(3)[[2, 0]], np.eye(3)[[1, 2]], "float32")
    yield g.op("gather", X=x, Index=g.op("sampling_id", "Out:int64", X=one_class[:, :2], min=0.1, max=0.9))


@case()
def tables(g):
    ids, table = g.input(N, 2, 1, dtype="int64", low=0, high=5), g.weight(5, 3)
    rows = g.op("lookup_table", W=table, Ids=ids, padding_idx=2)
    yield rows, g.op("mul", X=rows, Y=g.weight(6, 2)), g.op("lookup_table_v2", W=table, Ids=ids)
    repeats = g.given([3, 1, 3, 2, 1], [4, 4, 0, 4, 2], "int64")
    yield g.op("unique", "Out Index:int32", X=repeats, dtype=INT32)
    yield g.op("unique_with_counts", "Out Index:int32 Count:int32", X=repeats, dtype=INT32)


@case()
def first_resizes(g):
    x = g.input(1, 2, (4, 5), (7, 3))
    for method in ("nearest", "bilinear", "bicubic"):
        for align_corners in (False, True):
            options = {"X": x, "interp_method": method, "align_corners": align_corners, "align_mode": 0}
            yield [g.op(f"{method}_interp", scale=scale, **options) for scale in (2.0, 1.7)]
    sizes = g.given([3, 5], dtype="int32")
    yield g.op("bilinear_interp", X=x, OutSize=sizes, scale=2.0, align_corners=False)
    yield g.op("bilinear_interp", X=x, out_h=5, out_w=3, data_layout="NHWC")
    yield g.op("nearest_interp", X=x, Scale=g.given([1.5], dtype="float32"), interp_method="nearest")
    yield g.op("trilinear_interp", X=g.input(1, 1, 2, 3, 4), scale=1.5, interp_method="trilinear", align_corners=False)


@case()
def layers(g):
    x = g.input(N, 4, 4, 8)
    yield [g.op("spp", X=x, pyramid_height=3, pooling_type=kind) for kind in ("max", "avg")]
    sums = {name: g.weight(4, low=1, high=3) for name in ("BatchSize", "BatchSum", "BatchSquareSum")}
    yield g.op("data_norm", "Y", X=g.input(N, 4), **sums)
    yield g.op("dropout", X=x, dropout_prob=0.25, is_test=True)
    probabilities, labels = g.input(N, 4, low=0.1, high=1), g.input(N, 1, dtype="int64", low=0, high=4)
    yield g.op("cross_entropy", "Y", X=probabilities, Label=labels, ignore_index=1)
    yield g.op("cross_entropy2", "Y", X=probabilities, Label=labels)
    yield g.op("cross_entropy", "Y", X=probabilities, Label=g.input(N, 4, low=0), soft_label=True)


@case()
def picture_of_another_size(g):
    x = g.given(g.draw((1, 3, 4, 6)), g.draw((2, 3, 8, 5)), shape=[-1, 3, 4, 6])
    mean, variance = g.weight(2), g.weight(2, low=0.5)
    y = g.op("conv2d", "Output", Input=x, Filter=g.weight(2, 3, 3, 3), paddings=[1, 1])
    weights = {"Scale": g.weight(2), "Bias": g.weight(2), "Mean": mean, "Variance": variance}
    y = g.op("batch_norm", "Y", {"MeanOut": mean, "VarianceOut": variance}, X=y, is_test=True, **weights)
    yield g.op("mul", X=g.op("transpose2", X=y, axis=[0, 2, 3, 1]), Y=g.weight(2, 3), x_num_col_dims=3)


@case(1)
def fake_quantisation(g):
    x, scale = g.input(N, 4), g.weight(values=np.array([1.7], "float32"))
    in_test = {"into": {"OutScale": scale}, "X": x, "InScale": scale, "is_test": True, "bit_length": 4}
    levels = g.op("fake_quantize_moving_average_abs_max", **in_test)
    yield levels, g.op("fake_dequantize_max_abs", X=levels, Scale=scale, max_range=7.0)
    yield g.op("fake_quantize_range_abs_max", **in_test)
    yield g.op("fake_quantize_dequantize_moving_average_abs_max", **in_test)
    yield g.op("fake_quantize_abs_max", "Out OutScale", X=x)
    levels, scales = g.op("fake_channel_wise_quantize_abs_max", "Out OutScale", X=g.weight(3, 4), bit_length=6)
    yield g.op("fake_channel_wise_dequantize_max_abs", X=levels, Scales=[scales], quant_bits=[6])


@case(2)
def linear_quantisation(g):
    x, scale, zero = g.input(N, 4), g.weight(values=np.array([1.7], "float32")), g.weight(values=np.zeros(1, "int32"))
    for bits in (4, 8, 16):
        options = {"Scale": scale, "ZeroPoint": zero, "bit_length": bits, "quant_axis": -1}
        yield g.op("dequantize_linear", "Y", X=g.op("quantize_linear", "Y", X=x, **options), **options)
    # Post-training quantisation leaves the declarations as they were before it.
    weight, scales = g.weight(4, 3, dtype="int8", low=-127, high=127), g.weight(1, 3, low=0.5)
    weight.desc.set_dtype(x.dtype)
    scales.desc.set_shape([3])
    yield g.op("dequantize_linear", "Y", X=weight, Scale=scales, ZeroPoint=zero, quant_axis=1)


@case(2)
def meanings_that_changed(g):
    x, label, weight = g.input(6, low=-3, high=3), g.input(6, low=0, high=1), g.input(6, low=2, high=3)
    yield g.op("sigmoid_cross_entropy_with_logits", X=x, Label=label, pos_weight=weight)
    yield g.op("elementwise_heaviside", X=x, Y=g.input(2, 6, low=-1, high=1))
