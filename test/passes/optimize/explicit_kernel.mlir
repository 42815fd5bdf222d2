// RUN: p2o-opt --optimize-onnx %s | filecheck %s

// CHECK: "onnx.Conv"(%x, %w{{.*}}kernel_shape = [3, 2]
func.func @explicit_kernel(%x: tensor<1x2x5x5xf32>, %w: tensor<4x2x3x2xf32>) -> tensor<1x4x3x4xf32> {
  %y = "onnx.Conv"(%x, %w) : (tensor<1x2x5x5xf32>, tensor<4x2x3x2xf32>) -> tensor<1x4x3x4xf32>
  onnx.Return %y : tensor<1x4x3x4xf32>
}
