// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @align(
// CHECK: "onnx.Unsqueeze"
// CHECK-SAME: -> tensor<3x1x1xf32>
func.func @align(%x: tensor<?x3x4x5xf32>, %b: tensor<3xf32>) -> (tensor<?x3x4x5xf32>, tensor<3x1x1xf32>) {
  %y, %z = "paddle.legacy.align"(%x, %b) <{axis = 1 : i64}> : (tensor<?x3x4x5xf32>, tensor<3xf32>) -> (tensor<?x3x4x5xf32>, tensor<3x1x1xf32>)
  func.return %y, %z : tensor<?x3x4x5xf32>, tensor<3x1x1xf32>
}

// CHECK-LABEL: @at_least_1d(
// CHECK: "onnx.Reshape"
func.func @at_least_1d(%x: tensor<f32>) -> tensor<1xf32> {
  %y = "paddle.legacy.at_least_1d"(%x) : (tensor<f32>) -> tensor<1xf32>
  func.return %y : tensor<1xf32>
}

// CHECK-LABEL: @only_item(
// CHECK: guard: {{.*}}got several pictures or sequences
func.func @only_item(%x: tensor<?x3xf32>) -> tensor<1x3xf32> {
  %y = "paddle.legacy.only_item"(%x) : (tensor<?x3xf32>) -> tensor<1x3xf32>
  func.return %y : tensor<1x3xf32>
}

// CHECK-LABEL: @one_sequence(
// CHECK: guard: {{.*}}got several sequences
func.func @one_sequence(%x: tensor<?x3xf32>, %offsets: tensor<?xi32>) -> tensor<?x3xf32> {
  %y = "paddle.legacy.one_sequence"(%x, %offsets) : (tensor<?x3xf32>, tensor<?xi32>) -> tensor<?x3xf32>
  func.return %y : tensor<?x3xf32>
}

// CHECK-LABEL: @flatten(
// CHECK: "onnx.Flatten"
// CHECK-SAME: axis = 2
func.func @flatten(%x: tensor<2x3x4xf32>) -> tensor<6x4xf32> {
  %y = "paddle.legacy.flatten"(%x) <{axis = 2 : i64}> : (tensor<2x3x4xf32>) -> tensor<6x4xf32>
  func.return %y : tensor<6x4xf32>
}

// CHECK-LABEL: @flatten2(
// CHECK: "onnx.Flatten"
// CHECK-SAME: axis = 0
func.func @flatten2(%x: tensor<2x3x4xf32>) -> tensor<1x24xf32> {
  %y = "paddle.legacy.flatten2"(%x) <{axis = 0 : i64}> : (tensor<2x3x4xf32>) -> tensor<1x24xf32>
  func.return %y : tensor<1x24xf32>
}

// CHECK-LABEL: @drop_last_axis(
// CHECK-NOT: guard
// CHECK: "onnx.Squeeze"
func.func @drop_last_axis(%x: tensor<?x1xi64>) -> tensor<?xi64> {
  %y = "paddle.legacy.drop_last_axis"(%x) : (tensor<?x1xi64>) -> tensor<?xi64>
  func.return %y : tensor<?xi64>
}

// CHECK-LABEL: @expand_as(
// CHECK: dense<[2, 3]>
// CHECK: "onnx.Tile"
func.func @expand_as(%x: tensor<2x3xf32>, %like: tensor<4x9xf32>) -> tensor<4x9xf32> {
  %y = "paddle.legacy.expand_as"(%x, %like) : (tensor<2x3xf32>, tensor<4x9xf32>) -> tensor<4x9xf32>
  func.return %y : tensor<4x9xf32>
}

// CHECK-LABEL: @open_ends(
// CHECK: "onnx.Where"
func.func @open_ends(%ends: tensor<1xi64>, %steps: tensor<1xi64>) -> tensor<1xi64> {
  %y = "paddle.legacy.open_ends"(%ends, %steps) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi64>
  func.return %y : tensor<1xi64>
}

// CHECK-LABEL: @backwards_in_paddle_2(
// CHECK: "onnx.Where"
// CHECK: "onnx.Slice"
func.func @backwards_in_paddle_2(%x: tensor<5xf32>, %start: tensor<1xi64>, %end: tensor<1xi64>, %step: tensor<1xi64>) -> tensor<?xf32> {
  %y = "paddle.legacy.strided_slice"(%x, %start, %end, %step) <{axes = [0], decrease_axis = [], release = 2 : i64}> : (tensor<5xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// CHECK-LABEL: @pad2d(
// CHECK: "onnx.Pad"
// CHECK-SAME: mode = "edge"
func.func @pad2d(%x: tensor<1x1x4x4xf32>, %pads: tensor<4xi32>) -> tensor<1x1x?x?xf32> {
  %y = "paddle.legacy.pad2d"(%x, %pads) <{mode = "edge", pad_value = 0.0 : f64, data_format = "NCHW"}> : (tensor<1x1x4x4xf32>, tensor<4xi32>) -> tensor<1x1x?x?xf32>
  func.return %y : tensor<1x1x?x?xf32>
}

// CHECK-LABEL: @pad_constant_like(
// CHECK: dense<[0, 0, 2, 1]>
// CHECK: "onnx.Pad"
func.func @pad_constant_like(%x: tensor<1x2xf32>, %like: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %y = "paddle.legacy.pad_constant_like"(%x, %like) <{pad_value = 1.0 : f64}> : (tensor<1x2xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  func.return %y : tensor<3x3xf32>
}

// CHECK-LABEL: @space_to_depth(
// CHECK: "onnx.DepthToSpace"
// CHECK: "onnx.Reshape"
func.func @space_to_depth(%x: tensor<1x4x2x2xf32>) -> tensor<1x16x1x1xf32> {
  %y = "paddle.legacy.space_to_depth"(%x) <{blocksize = 2 : i64}> : (tensor<1x4x2x2xf32>) -> tensor<1x16x1x1xf32>
  func.return %y : tensor<1x16x1x1xf32>
}

// CHECK-LABEL: @scaled_sizes(
// CHECK: "onnx.Shape"
// CHECK: "onnx.Mul"
// CHECK: "onnx.Cast"
func.func @scaled_sizes(%x: tensor<1x2x?x?xf32>, %scale: tensor<1xf32>) -> tensor<2xi64> {
  %y = "paddle.legacy.scaled_sizes"(%x, %scale) <{data_format = "NCHW"}> : (tensor<1x2x?x?xf32>, tensor<1xf32>) -> tensor<2xi64>
  func.return %y : tensor<2xi64>
}

// CHECK-LABEL: @spp(
// CHECK: "onnx.MaxPool"
// CHECK-SAME: kernel_shape = [4, 4]
// CHECK: "onnx.MaxPool"
// CHECK-SAME: kernel_shape = [2, 2]
func.func @spp(%x: tensor<?x2x4x4xf32>) -> tensor<?x10xf32> {
  %y = "paddle.legacy.spp"(%x) <{pyramid_height = 2 : i64, pooling_type = "max"}> : (tensor<?x2x4x4xf32>) -> tensor<?x10xf32>
  func.return %y : tensor<?x10xf32>
}
