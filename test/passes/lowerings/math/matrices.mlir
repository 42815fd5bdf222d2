// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @det(
// CHECK: "onnx.Det"(%x)
func.func @det(%x: tensor<?x3x3xf32>) -> tensor<?xf32> {
  %out = "paddle.det"(%x) : (tensor<?x3x3xf32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @inverse(
// CHECK: "onnx.Concat"
// CHECK: "onnx.Loop"
// CHECK: "onnx.ArgMax"
// CHECK: "onnx.Slice"
func.func @inverse(%x: tensor<?x3x3xf32>) -> tensor<?x3x3xf32> {
  %out = "paddle.inverse"(%x) : (tensor<?x3x3xf32>) -> tensor<?x3x3xf32>
  func.return %out : tensor<?x3x3xf32>
}

// CHECK-LABEL: @solve(
// CHECK: "onnx.Concat"
// CHECK: "onnx.Loop"
func.func @solve(%x: tensor<?x3x3xf32>, %y: tensor<3xf32>) -> tensor<?x3xf32> {
  %out = "paddle.solve"(%x, %y) : (tensor<?x3x3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  func.return %out : tensor<?x3xf32>
}

// CHECK-LABEL: @triangular_solve(
// CHECK: "onnx.Trilu"(%x,{{.*}}upper = 0
// CHECK: "onnx.Loop"
func.func @triangular_solve(%x: tensor<?x3x3xf32>, %y: tensor<?x3x3xf32>) -> tensor<?x3x3xf32> {
  %out = "paddle.triangular_solve"(%x, %y) <{upper = false}> : (tensor<?x3x3xf32>, tensor<?x3x3xf32>) -> tensor<?x3x3xf32>
  func.return %out : tensor<?x3x3xf32>
}

// CHECK-LABEL: @cholesky(
// CHECK: "onnx.Loop"
// CHECK: "onnx.Sqrt"
func.func @cholesky(%x: tensor<?x3x3xf32>) -> tensor<?x3x3xf32> {
  %out = "paddle.cholesky"(%x) : (tensor<?x3x3xf32>) -> tensor<?x3x3xf32>
  func.return %out : tensor<?x3x3xf32>
}

// CHECK-LABEL: @cholesky_solve(
// CHECK: "onnx.Loop"
// CHECK: "onnx.Loop"
func.func @cholesky_solve(%x: tensor<?x3x3xf32>, %y: tensor<?x3x3xf32>) -> tensor<?x3x3xf32> {
  %out = "paddle.cholesky_solve"(%x, %y) : (tensor<?x3x3xf32>, tensor<?x3x3xf32>) -> tensor<?x3x3xf32>
  func.return %out : tensor<?x3x3xf32>
}

// CHECK-LABEL: @matrix_power(
// CHECK-NEXT: "onnx.MatMul"(%x, %x)
// CHECK-NEXT: "onnx.MatMul"
// CHECK-NEXT: onnx.Return
func.func @matrix_power(%x: tensor<?x3x3xf32>) -> tensor<?x3x3xf32> {
  %out = "paddle.matrix_power"(%x) <{n = 4}> : (tensor<?x3x3xf32>) -> tensor<?x3x3xf32>
  func.return %out : tensor<?x3x3xf32>
}

// CHECK-LABEL: @slogdet(
// CHECK-NOT: "onnx.Det"
// CHECK: "onnx.Loop"
// CHECK: "onnx.Log"
// CHECK: "onnx.Concat"
func.func @slogdet(%x: tensor<?x3x3xf32>) -> tensor<2x?xf32> {
  %out = "paddle.slogdet"(%x) : (tensor<?x3x3xf32>) -> tensor<2x?xf32>
  func.return %out : tensor<2x?xf32>
}

// CHECK-LABEL: @slogdet_v2(
// CHECK: "onnx.Loop"
// CHECK: "onnx.Sign"
// CHECK-NEXT: "onnx.ReduceProd"
func.func @slogdet_v2(%x: tensor<?x3x3xf32>) -> tensor<?xf32> {
  %out:2 = "paddle.slogdet_v2"(%x) : (tensor<?x3x3xf32>) -> (tensor<?xf32>, tensor<?xf32>)
  func.return %out#0 : tensor<?xf32>
}
