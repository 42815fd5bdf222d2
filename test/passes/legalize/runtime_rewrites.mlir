// RUN: p2o-opt --legalize-onnx %s | filecheck %s

// CHECK-LABEL: @gather_of_range
// CHECK: %[[ROWS:[^ ]+]] = "onnx.Range"
// CHECK-NEXT: %[[HIDDEN:[^ ]+]] = "onnx.Max"(%[[ROWS]], %[[ROWS]])
// CHECK-NEXT: "onnx.Gather"(%x, %[[HIDDEN]])
func.func @gather_of_range(%x: tensor<?xf32>, %last: tensor<i64>, %step: tensor<i64>) -> tensor<?xf32> {
  %rows = "onnx.Range"(%last, %step, %step) : (tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<?xi64>
  %y = "onnx.Gather"(%x, %rows) : (tensor<?xf32>, tensor<?xi64>) -> tensor<?xf32>
  onnx.Return %y : tensor<?xf32>
}

// CHECK-LABEL: @transpose_times_vector
// CHECK: "onnx.MatMul"{{.*}} -> tensor<3x1xf32>
// CHECK: "onnx.Squeeze"
func.func @transpose_times_vector(%x: tensor<2x3xf32>, %v: tensor<2xf32>) -> tensor<3xf32> {
  %t = "onnx.Transpose"(%x) <{perm = [1, 0]}> : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %y = "onnx.MatMul"(%t, %v) : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3xf32>
  onnx.Return %y : tensor<3xf32>
}

// CHECK-LABEL: @norm_of_fourth_powers
// CHECK: %[[ROOT:[^ ]+]] = "onnx.Sqrt"
// CHECK-NEXT: "onnx.Max"(%[[ROOT]], %[[ROOT]])
func.func @norm_of_fourth_powers(%x: tensor<2x4xf32>, %epsilon: tensor<f32>) -> tensor<2x4xf32> {
  %four = "onnx.Constant"() <{value = dense<4.0> : tensor<f32>}> : () -> tensor<f32>
  %axes = "onnx.Constant"() <{value = dense<1> : tensor<1xi64>}> : () -> tensor<1xi64>
  %powers = "onnx.Pow"(%x, %four) : (tensor<2x4xf32>, tensor<f32>) -> tensor<2x4xf32>
  %mean = "onnx.ReduceMean"(%powers, %axes) : (tensor<2x4xf32>, tensor<1xi64>) -> tensor<2x1xf32>
  %sum = "onnx.Add"(%mean, %epsilon) : (tensor<2x1xf32>, tensor<f32>) -> tensor<2x1xf32>
  %root = "onnx.Sqrt"(%sum) : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %y = "onnx.Div"(%x, %root) : (tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  onnx.Return %y : tensor<2x4xf32>
}
