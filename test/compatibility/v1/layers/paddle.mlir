builtin.module {
  func.func @main_graph(%x: tensor<?x8x?x?xf32> {onnx.name = "x"}) -> (tensor<?x3xf32> {onnx.name = "fetch_name_0"}) {
    %0 = "paddle.parameter"() <{name = "linear_0.b_0", value = #weights.stored<"inference.pdiparams", "sha256:efda5cca04633918", 37134 : tensor<3xf32>>}> : () -> tensor<3xf32>
    %1 = "paddle.parameter"() <{name = "linear_0.w_0", value = #weights.stored<"inference.pdiparams", "sha256:efda5cca04633918", 37172 : tensor<120x3xf32>>}> : () -> tensor<120x3xf32>
    %2 = "paddle.parameter"() <{name = "batch_norm2d_0.w_2", value = #weights.stored<"inference.pdiparams", "sha256:efda5cca04633918", 1536 : tensor<120xf32>>}> : () -> tensor<120xf32>
    %3 = "paddle.parameter"() <{name = "batch_norm2d_0.w_1", value = #weights.stored<"inference.pdiparams", "sha256:efda5cca04633918", 1032 : tensor<120xf32>>}> : () -> tensor<120xf32>
    %4 = "paddle.parameter"() <{name = "batch_norm2d_0.b_0", value = #weights.stored<"inference.pdiparams", "sha256:efda5cca04633918", 24 : tensor<120xf32>>}> : () -> tensor<120xf32>
    %5 = "paddle.parameter"() <{name = "batch_norm2d_0.w_0", value = #weights.stored<"inference.pdiparams", "sha256:efda5cca04633918", 528 : tensor<120xf32>>}> : () -> tensor<120xf32>
    %6 = "paddle.parameter"() <{name = "conv2d_0.b_0", value = #weights.stored<"inference.pdiparams", "sha256:efda5cca04633918", 2040 : tensor<120xf32>>}> : () -> tensor<120xf32>
    %7 = "paddle.parameter"() <{name = "conv2d_0.w_0", value = #weights.stored<"inference.pdiparams", "sha256:efda5cca04633918", 2550 : tensor<120x8x3x3xf32>>}> : () -> tensor<120x8x3x3xf32>
    %8 = "paddle.conv2d"(%x, %7) <{strides = [1, 1], paddings = [1, 1], padding_algorithm = "EXPLICIT", dilations = [1, 1], groups = 1 : i64, data_format = "NCHW"}> : (tensor<?x8x?x?xf32>, tensor<120x8x3x3xf32>) -> tensor<?x120x?x?xf32> loc("Conv2D")
    %9 = "paddle.full_int_array"() <{value = [1, -1, 1, 1], dtype = i64}> : () -> tensor<4xi64> loc("Conv2D")
    %10 = "paddle.reshape"(%6, %9) : (tensor<120xf32>, tensor<4xi64>) -> tensor<1x120x1x1xf32> loc("Conv2D")
    %11 = "paddle.add"(%8, %10) : (tensor<?x120x?x?xf32>, tensor<1x120x1x1xf32>) -> tensor<?x120x?x?xf32> loc("Conv2D")
    %12, %13, %14, %15, %16, %17 = "paddle.batch_norm_"(%11, %3, %2, %5, %4) <{is_test = true, momentum = 9.000000e-01 : f32, epsilon = 1.000000e-05 : f32, data_format = "NCHW", use_global_stats = true, trainable_statistics = false}> : (tensor<?x120x?x?xf32>, tensor<120xf32>, tensor<120xf32>, tensor<120xf32>, tensor<120xf32>) -> (tensor<?x120x?x?xf32>, tensor<120xf32>, tensor<120xf32>, tensor<120xf32>, tensor<120xf32>, tensor<?xui8>) loc("BatchNorm2D")
    %18 = "paddle.hardswish"(%12) : (tensor<?x120x?x?xf32>) -> tensor<?x120x?x?xf32>
    %19 = "paddle.full_int_array"() <{value = [2, 3], dtype = i64}> : () -> tensor<2xi64>
    %20 = "paddle.mean"(%18, %19) <{keepdim = false}> : (tensor<?x120x?x?xf32>, tensor<2xi64>) -> tensor<?x120xf32>
    %21 = "paddle.matmul"(%20, %1) <{transpose_x = false, transpose_y = false}> : (tensor<?x120xf32>, tensor<120x3xf32>) -> tensor<?x3xf32> loc("Linear")
    %22 = "paddle.add"(%21, %0) : (tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xf32> loc("Linear")
    %23 = "paddle.full"() <{shape = [1], value = 8.000000e+00 : f64, dtype = f32}> : () -> tensor<1xf32>
    %24 = "paddle.scale"(%22, %23) <{bias = 0.000000e+00 : f64, bias_after_scale = true}> : (tensor<?x3xf32>, tensor<1xf32>) -> tensor<?x3xf32>
    %25 = "paddle.softmax"(%24) <{axis = -1 : i64}> : (tensor<?x3xf32>) -> tensor<?x3xf32>
    func.return %25 : tensor<?x3xf32>
  }
  "onnx.EntryPoint"() <{func = @main_graph}> : () -> ()
}
