// RUN: p2o-opt --split-input-file --flush-subnormals %s | filecheck %s

// CHECK-LABEL: @weights
// CHECK-NEXT: dense<{{\[\[}}0.0, 0.0], [1.0e-29, 1.0]]>
func.func @weights(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = onnx.Constant dense<[[1.0e-40, -1.0e-31], [1.0e-29, 1.0]]> : tensor<2x2xf32>
  %y = "onnx.MatMul"(%x, %w) : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  onnx.Return %y : tensor<1x2xf32>
}

// Beside weights that are small too, a tiny one counts.
// CHECK-LABEL: @all_are_small
// CHECK-NEXT: dense<[1.0e-33, 1.0e-31]>
func.func @all_are_small(%x: tensor<1x2xf32>) -> tensor<1xf32> {
  %w = onnx.Constant dense<[1.0e-33, 1.0e-31]> : tensor<2xf32>
  %y = "onnx.MatMul"(%x, %w) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1xf32>
  onnx.Return %y : tensor<1xf32>
}

// CHECK-LABEL: @guard_against_zero
// CHECK-NEXT: dense<[1.0e-40, 1.0]>
func.func @guard_against_zero(%x: tensor<2xf32>) -> tensor<2xf32> {
  %guard = onnx.Constant dense<[1.0e-40, 1.0]> : tensor<2xf32>
  %y = "onnx.Add"(%x, %guard) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  onnx.Return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @scaled_up_again
// CHECK-NEXT: dense<{{\[\[}}1.0e-32, 1.0]]>
func.func @scaled_up_again(%x: tensor<1x1xf32>) -> tensor<1x2xf32> {
  %w = onnx.Constant dense<[[1.0e-32, 1.0]]> : tensor<1x2xf32>
  %gain = onnx.Constant dense<[1.0e32, 1.0]> : tensor<2xf32>
  %y = "onnx.MatMul"(%x, %w) : (tensor<1x1xf32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  %z = "onnx.Mul"(%y, %gain) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  onnx.Return %z : tensor<1x2xf32>
}
