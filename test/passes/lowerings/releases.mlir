// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// The attributes that the importers add for older releases.

// CHECK-LABEL: @heaviside
// CHECK: "onnx.Equal"(%y,
// CHECK: "onnx.Where"(%{{.*}}, %x,
func.func @heaviside(%x: tensor<3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %z = "paddle.heaviside"(%x, %y) {higher_rank_first = true} : (tensor<3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  func.return %z : tensor<2x3xf32>
}

// CHECK-LABEL: @hardshrink
// CHECK: "onnx.Greater"
func.func @hardshrink(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = "paddle.hardshrink"(%x) <{threshold = 0.5 : f32}> {keeps_threshold = false} : (tensor<3xf32>) -> tensor<3xf32>
  func.return %y : tensor<3xf32>
}

// CHECK-LABEL: @weighted_loss
// CHECK: "onnx.Relu"
// CHECK: "onnx.Abs"(%x)
// CHECK: %[[TAIL:.*]] = "onnx.Softplus"
// CHECK-NEXT: "onnx.Mul"(%[[TAIL]], %weight)
func.func @weighted_loss(%x: tensor<3xf32>, %label: tensor<3xf32>, %weight: tensor<3xf32>) -> tensor<3xf32> {
  %y = "paddle.sigmoid_cross_entropy_with_logits"(%x, %label, %weight) {weighs_linear_part = false}
    : (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  func.return %y : tensor<3xf32>
}
