// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// Paddle pairs the paddings by axis, and ONNX lists the starts first.
// CHECK-LABEL: @conv2d(
// CHECK: "onnx.Conv"(%x, %w
// CHECK-SAME: pads = [1, 3, 2, 4]
func.func @conv2d(%x: tensor<?x4x?x?xf32>, %w: tensor<6x4x3x3xf32>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.conv2d"(%x, %w) <{paddings = [1, 2, 3, 4]}>
    : (tensor<?x4x?x?xf32>, tensor<6x4x3x3xf32>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// SAME drops the dilations.
// CHECK-LABEL: @same_padding(
// CHECK: "onnx.Conv"(%x, %w
// CHECK-SAME: auto_pad = "SAME_UPPER"
// CHECK-SAME: dilations = [1, 1]
func.func @same_padding(%x: tensor<?x4x?x?xf32>, %w: tensor<4x1x3x3xf32>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.depthwise_conv2d"(%x, %w) <{strides = [2, 2], dilations = [2, 2], groups = 4, padding_algorithm = "SAME"}>
    : (tensor<?x4x?x?xf32>, tensor<4x1x3x3xf32>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @channels_last(
// CHECK: perm = [0, 4, 1, 2, 3]
// CHECK-NEXT: "onnx.Conv"
// CHECK-NEXT: perm = [0, 2, 3, 4, 1]
func.func @channels_last(%x: tensor<?x?x?x?x4xf32>, %w: tensor<6x4x1x1x1xf32>) -> tensor<?x?x?x?x?xf32> {
  %y = "paddle.conv3d"(%x, %w) <{data_format = "NDHWC"}>
    : (tensor<?x?x?x?x4xf32>, tensor<6x4x1x1x1xf32>) -> tensor<?x?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?x?xf32>
}

// CHECK-LABEL: @fused_bias_2d(
// CHECK: "onnx.Conv"(%x, %w, %b)
func.func @fused_bias_2d(%x: tensor<?x4x?x?xf32>, %w: tensor<4x1x3x3xf32>, %b: tensor<4xf32>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.depthwise_conv2d_bias"(%x, %w, %b) <{groups = 4}>
    : (tensor<?x4x?x?xf32>, tensor<4x1x3x3xf32>, tensor<4xf32>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @fused_bias_3d(
// CHECK: "onnx.Conv"(%x, %w, %b)
func.func @fused_bias_3d(%x: tensor<?x4x?x?x?xf32>, %w: tensor<4x1x3x3x3xf32>, %b: tensor<4xf32>) -> tensor<?x?x?x?x?xf32> {
  %y = "paddle.depthwise_conv3d_bias"(%x, %w, %b) <{groups = 4}>
    : (tensor<?x4x?x?x?xf32>, tensor<4x1x3x3x3xf32>, tensor<4xf32>) -> tensor<?x?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?x?xf32>
}

// CHECK-LABEL: @fixed_output_size(
// CHECK: "onnx.ConvTranspose"
// CHECK-SAME: output_padding = [1, 0]
// CHECK-NOT: onnx.Slice
func.func @fixed_output_size(%x: tensor<?x4x4x4xf32>, %w: tensor<4x6x3x3xf32>) -> tensor<?x?x?x?xf32> {
  %size = "paddle.full_int_array"() <{value = [10, 9], dtype = i64}> : () -> tensor<2xi64>
  %y = "paddle.conv2d_transpose"(%x, %w, %size) <{strides = [2, 2]}>
    : (tensor<?x4x4x4xf32>, tensor<4x6x3x3xf32>, tensor<2xi64>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @run_time_output_size(
// CHECK: "onnx.ConvTranspose"
// CHECK: "onnx.Pad"
// CHECK: "onnx.Slice"
func.func @run_time_output_size(%x: tensor<?x4x?x?xf32>, %w: tensor<4x1x3x3xf32>, %size: tensor<2xi64>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.depthwise_conv2d_transpose"(%x, %w, %size) <{strides = [2, 2], groups = 4}>
    : (tensor<?x4x?x?xf32>, tensor<4x1x3x3xf32>, tensor<2xi64>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @conv3d_transpose(
// CHECK: "onnx.ConvTranspose"
// CHECK-SAME: output_padding = [0, 1, 1]
func.func @conv3d_transpose(%x: tensor<?x4x?x?x?xf32>, %w: tensor<4x6x3x3x3xf32>) -> tensor<?x?x?x?x?xf32> {
  %y = "paddle.conv3d_transpose"(%x, %w) <{strides = [2, 2, 2], output_padding = [0, 1, 1]}>
    : (tensor<?x4x?x?x?xf32>, tensor<4x6x3x3x3xf32>) -> tensor<?x?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?x?xf32>
}

// CHECK-LABEL: @unfold(
// CHECK-NOT: onnx.Pad
// CHECK: "onnx.Gather"(%x
// CHECK: "onnx.Gather"
// CHECK: onnx.Return {{.*}} tensor<1x16x4xf32>
func.func @unfold(%x: tensor<1x4x4x4xf32>) -> tensor<?x?x?xf32> {
  %y = "paddle.unfold"(%x) <{kernel_sizes = [2, 2], strides = [2, 2], paddings = [0, 0, 0, 0], dilations = [1, 1]}>
    : (tensor<1x4x4x4xf32>) -> tensor<?x?x?xf32>
  func.return %y : tensor<?x?x?xf32>
}

// CHECK-LABEL: @fold(
// CHECK: "onnx.Col2Im"(%x
// CHECK-SAME: pads = [1, 0, 1, 0]
func.func @fold(%x: tensor<?x16x6xf32>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.fold"(%x) <{output_sizes = [4, 4], kernel_sizes = [2, 2], strides = [2, 2], paddings = [1, 0, 1, 0], dilations = [1, 1]}>
    : (tensor<?x16x6xf32>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}
