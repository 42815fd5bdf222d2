// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @grid_sample(
// CHECK: "onnx.GridSample"(%x, %grid)
// CHECK-SAME: align_corners = 1
// CHECK-SAME: mode = "linear"
func.func @grid_sample(%x: tensor<?x4x?x?xf32>, %grid: tensor<?x?x?x2xf32>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.grid_sample"(%x, %grid) : (tensor<?x4x?x?xf32>, tensor<?x?x?x2xf32>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// The size of the batch is that of theta.
// CHECK-LABEL: @affine_grid(
// CHECK: "onnx.AffineGrid"(%theta
// CHECK-SAME: -> tensor<5x3x4x2xf32>
func.func @affine_grid(%theta: tensor<5x2x3xf32>) -> tensor<?x?x?x?xf32> {
  %size = "paddle.full_int_array"() <{value = [1, 1, 3, 4], dtype = i64}> : () -> tensor<4xi64>
  %y = "paddle.affine_grid"(%theta, %size) : (tensor<5x2x3xf32>, tensor<4xi64>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @pad(
// CHECK: dense<[1, 3, 2, 4]>
// CHECK: "onnx.Pad"(%x, %{{.*}}, %value
func.func @pad(%x: tensor<?x?xf32>, %value: tensor<f32>) -> tensor<?x?xf32> {
  %y = "paddle.pad"(%x, %value) <{paddings = [1, 2, 3, 4]}> : (tensor<?x?xf32>, tensor<f32>) -> tensor<?x?xf32>
  func.return %y : tensor<?x?xf32>
}

// Paddle lists the last axis first.
// CHECK-LABEL: @pad3d(
// CHECK: dense<[0, 0, 5, 3, 1, 0, 0, 6, 4, 2]>
// CHECK: "onnx.Pad"(%x
// CHECK-SAME: mode = "edge"
// CHECK-NEXT: onnx.Return
func.func @pad3d(%x: tensor<?x4x?x?x?xf32>) -> tensor<?x?x?x?x?xf32> {
  %pads = "paddle.full_int_array"() <{value = [1, 2, 3, 4, 5, 6], dtype = i64}> : () -> tensor<6xi64>
  %y = "paddle.pad3d"(%x, %pads) <{mode = "replicate"}>
    : (tensor<?x4x?x?x?xf32>, tensor<6xi64>) -> tensor<?x?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?x?xf32>
}

// CHECK-LABEL: @reflects_before_cropping(
// CHECK: "onnx.Pad"(%x
// CHECK-SAME: mode = "reflect"
// CHECK: "onnx.Pad"
// CHECK-SAME: mode = "constant"
func.func @reflects_before_cropping(%x: tensor<?x4x?x?x?xf32>, %pads: tensor<6xi64>) -> tensor<?x?x?x?x?xf32> {
  %y = "paddle.pad3d"(%x, %pads) <{mode = "reflect"}>
    : (tensor<?x4x?x?x?xf32>, tensor<6xi64>) -> tensor<?x?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?x?xf32>
}

// CHECK-LABEL: @pixel_shuffle(
// CHECK: "onnx.DepthToSpace"(%x)
// CHECK-SAME: mode = "CRD"
func.func @pixel_shuffle(%x: tensor<?x4x?x?xf32>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.pixel_shuffle"(%x) <{upscale_factor = 2}> : (tensor<?x4x?x?xf32>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @pixel_unshuffle(
// CHECK: perm = [0, 1, 3, 5, 2, 4]
func.func @pixel_unshuffle(%x: tensor<?x4x6x6xf32>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.pixel_unshuffle"(%x) <{downscale_factor = 2}> : (tensor<?x4x6x6xf32>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// Channels that are last stay there.
// CHECK-LABEL: @channel_shuffle(
// CHECK: perm = [0, 1, 2, 4, 3]
// CHECK-NOT: onnx.Transpose
func.func @channel_shuffle(%x: tensor<?x3x3x6xf32>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.channel_shuffle"(%x) <{groups = 2, data_format = "NHWC"}>
    : (tensor<?x3x3x6xf32>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @shuffle_channel(
// CHECK: perm = [0, 2, 1, 3, 4]
// CHECK-SAME: tensor<?x2x3x3x3xf32>
func.func @shuffle_channel(%x: tensor<?x6x3x3xf32>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.shuffle_channel"(%x) <{group = 2}> : (tensor<?x6x3x3xf32>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @temporal_shift(
// CHECK: "onnx.Pad"
// CHECK-SAME: -> tensor<?x5x8x2x2xf32>
// CHECK: "onnx.Concat"
// CHECK-SAME: (tensor<?x3x2x2x2xf32>, tensor<?x3x2x2x2xf32>, tensor<?x3x4x2x2xf32>)
func.func @temporal_shift(%x: tensor<?x8x2x2xf32>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.temporal_shift"(%x) <{seg_num = 3}> : (tensor<?x8x2x2xf32>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}
