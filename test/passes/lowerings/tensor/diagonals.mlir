// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @tril(
// CHECK: "onnx.Trilu"(%x, {{.*}}upper = 0
func.func @tril(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %out = "paddle.tril"(%x) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  func.return %out : tensor<?x?xf32>
}

// CHECK-LABEL: @triu(
// CHECK: dense<2>
// CHECK: "onnx.Trilu"(%x, {{.*}}upper = 1
func.func @triu(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %out = "paddle.triu"(%x) <{diagonal = 2}> : (tensor<?x?xf32>) -> tensor<?x?xf32>
  func.return %out : tensor<?x?xf32>
}

// CHECK-LABEL: @tril_indices(
// CHECK: dense<{{..}}true, false], [true, true]]>
// CHECK: "onnx.NonZero"
func.func @tril_indices() -> tensor<2x3xi64> {
  %out = "paddle.tril_indices"() <{rows = 2, cols = 2, offset = 0, dtype = i64}> : () -> tensor<2x3xi64>
  func.return %out : tensor<2x3xi64>
}

// CHECK-LABEL: @triu_indices(
// CHECK: dense<{{..}}false, true], [false, false]]>
// CHECK: "onnx.NonZero"
func.func @triu_indices() -> tensor<2x1xi64> {
  %out = "paddle.triu_indices"() <{row = 2, col = 2, offset = 1, dtype = i64}> : () -> tensor<2x1xi64>
  func.return %out : tensor<2x1xi64>
}

// CHECK-LABEL: @eye(
// CHECK: dense<{{..}}1, 0], [0, 1]]>
func.func @eye() -> tensor<2x2xi32> {
  %rows = "paddle.full"() <{shape = [1], value = 2.0, dtype = i64}> : () -> tensor<1xi64>
  %columns = "paddle.full"() <{shape = [1], value = -1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.eye"(%rows, %columns) <{dtype = i32}> : (tensor<1xi64>, tensor<1xi64>) -> tensor<2x2xi32>
  func.return %out : tensor<2x2xi32>
}

// CHECK-LABEL: @diag_embed(
// CHECK: "onnx.Unsqueeze"(%x,
// CHECK: "onnx.Where"
func.func @diag_embed(%x: tensor<?x3xf32>) -> tensor<?x3x3xf32> {
  %out = "paddle.diag_embed"(%x) : (tensor<?x3xf32>) -> tensor<?x3x3xf32>
  func.return %out : tensor<?x3x3xf32>
}

// CHECK-LABEL: @diagonal(
// CHECK: dense<[2, 7]>
// CHECK: "onnx.Gather"
func.func @diagonal(%x: tensor<3x4xf32>) -> tensor<2xf32> {
  %out = "paddle.diagonal"(%x) <{offset = 2}> : (tensor<3x4xf32>) -> tensor<2xf32>
  func.return %out : tensor<2xf32>
}

// CHECK-LABEL: @diag(
// CHECK: dense<7.0
// CHECK: "onnx.Where"
func.func @diag(%x: tensor<2xf32>) -> tensor<3x3xf32> {
  %out = "paddle.diag"(%x) <{offset = 1, padding_value = 7.0 : f32}> : (tensor<2xf32>) -> tensor<3x3xf32>
  func.return %out : tensor<3x3xf32>
}
