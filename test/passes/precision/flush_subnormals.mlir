// RUN: p2o-opt --flush-subnormals %s | filecheck %s

// A lone tiny number guards against zero, so it stays.
// CHECK-LABEL: @weights
// CHECK-NEXT: dense<[0.0, 1.0e-37, 1.0]>
// CHECK-NEXT: dense<1.0e-40>
func.func @weights() -> (tensor<3xf32>, tensor<f32>) {
  %weight = onnx.Constant dense<[1.0e-40, 1.0e-37, 1.0]> : tensor<3xf32>
  %guard = onnx.Constant dense<1.0e-40> : tensor<f32>
  onnx.Return %weight, %guard : tensor<3xf32>, tensor<f32>
}
