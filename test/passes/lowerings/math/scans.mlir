// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @cumsum(
// CHECK: "onnx.CumSum"(%x,{{.*}}exclusive = 0{{.*}}reverse = 1
func.func @cumsum(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %c1 = "paddle.full"() <{shape = [1], value = -1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.cumsum"(%x, %c1) <{reverse = true}> : (tensor<?x8xf32>, tensor<1xi64>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @cumprod(
// CHECK-NOT: "onnx.Loop"
// CHECK: "onnx.Mul"
// CHECK: "onnx.Mul"
// CHECK: "onnx.Mul"
// CHECK-NEXT: onnx.Return
func.func @cumprod(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.cumprod"(%x) <{dim = 1}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @logcumsumexp(
// CHECK: "onnx.Loop"
// CHECK: "onnx.Log"
func.func @logcumsumexp(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.logcumsumexp"(%x) <{axis = 0}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @cummax(
// CHECK: "onnx.Max"
func.func @cummax(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out:2 = "paddle.cummax"(%x) : (tensor<?x8xf32>) -> (tensor<?x8xf32>, tensor<?x8xi64>)
  func.return %out#0 : tensor<?x8xf32>
}

// CHECK-LABEL: @cummin(
// CHECK: "onnx.Min"
func.func @cummin(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out:2 = "paddle.cummin"(%x) : (tensor<?x8xf32>) -> (tensor<?x8xf32>, tensor<?x8xi64>)
  func.return %out#0 : tensor<?x8xf32>
}
