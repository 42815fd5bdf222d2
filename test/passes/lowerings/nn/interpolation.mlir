// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @nearest(
// CHECK: "onnx.Resize"(%x
// CHECK-SAME: coordinate_transformation_mode = "asymmetric"
// CHECK-SAME: nearest_mode = "floor"
func.func @nearest(%x: tensor<?x4x?x?xf32>) -> tensor<?x?x?x?xf32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.nearest_interp"(%x, %none, %none, %none) <{interp_method = "nearest", scale = [2.0, 2.0], align_corners = false}>
    : (tensor<?x4x?x?xf32>, none, none, none) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// Paddle and Resize round differently at the edges of pixels.
// CHECK-LABEL: @nearest_to_any_size(
// CHECK-NOT: onnx.Resize
// CHECK: "onnx.Gather"(%x
func.func @nearest_to_any_size(%x: tensor<?x4x?x?xf32>, %size: tensor<2xi32>) -> tensor<?x?x?x?xf32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.nearest_interp"(%x, %size, %none, %none) <{interp_method = "nearest", align_corners = false}>
    : (tensor<?x4x?x?xf32>, tensor<2xi32>, none, none) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @align_mode_1(
// CHECK: "onnx.Resize"(%x
// CHECK-SAME: coordinate_transformation_mode = "asymmetric"
func.func @align_mode_1(%x: tensor<?x4x?xf32>) -> tensor<?x?x?xf32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.linear_interp"(%x, %none, %none, %none) <{interp_method = "linear", out_w = 9, align_corners = false}>
    : (tensor<?x4x?xf32>, none, none, none) -> tensor<?x?x?xf32>
  func.return %y : tensor<?x?x?xf32>
}

// CHECK-LABEL: @may_become_one_pixel(
// CHECK: "onnx.Resize"(%x
// CHECK-SAME: coordinate_transformation_mode = "pytorch_half_pixel"
func.func @may_become_one_pixel(%x: tensor<?x4x?x?xf32>, %size: tensor<2xi32>) -> tensor<?x?x?x?xf32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.bilinear_interp"(%x, %size, %none, %none) <{align_corners = false, align_mode = 0}>
    : (tensor<?x4x?x?xf32>, tensor<2xi32>, none, none) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @growing_cubic(
// CHECK: "onnx.Resize"(%x
// CHECK-SAME: coordinate_transformation_mode = "half_pixel"
// CHECK-SAME: mode = "cubic"
func.func @growing_cubic(%x: tensor<?x4x?x?xf32>) -> tensor<?x?x?x?xf32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.bicubic_interp"(%x, %none, %none, %none) <{interp_method = "bicubic", scale = [2.0, 2.0], align_corners = false}>
    : (tensor<?x4x?x?xf32>, none, none, none) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @aligned_corners(
// CHECK: "onnx.Resize"(%x
// CHECK-SAME: coordinate_transformation_mode = "align_corners"
func.func @aligned_corners(%x: tensor<?x4x?x?x?xf32>) -> tensor<?x?x?x?x?xf32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.trilinear_interp"(%x, %none, %none, %none) <{interp_method = "trilinear", out_d = 2, out_h = 3, out_w = 4}>
    : (tensor<?x4x?x?x?xf32>, none, none, none) -> tensor<?x?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?x?xf32>
}

// A matrix of weights for each axis.
// CHECK-LABEL: @antialias(
// CHECK: "onnx.MatMul"
// CHECK-SAME: tensor<8x3xf32>
// CHECK: "onnx.MatMul"
// CHECK-SAME: tensor<9x5xf32>
func.func @antialias(%x: tensor<?x4x8x9xf32>) -> tensor<?x?x?x?xf32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.interp_antialias"(%x, %none, %none, %none) <{out_h = 3, out_w = 5}>
    : (tensor<?x4x8x9xf32>, none, none, none) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @same_size(
// CHECK-NEXT: onnx.Return %x
func.func @same_size(%x: tensor<?x4x3x5xf32>) -> tensor<?x?x?x?xf32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.bilinear_interp"(%x, %none, %none, %none) <{out_h = 3, out_w = 5}>
    : (tensor<?x4x3x5xf32>, none, none, none) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}
