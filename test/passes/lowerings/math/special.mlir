// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @erfinv(
// CHECK: "onnx.Log"
// CHECK: "onnx.Log"
// CHECK: "onnx.Where"
func.func @erfinv(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.erfinv"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @lgamma(
// CHECK: "onnx.Log"
// CHECK: "onnx.ReduceSum"
// CHECK: "onnx.Sin"
func.func @lgamma(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.lgamma"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @gammaln(
// CHECK: "onnx.Log"
// CHECK: "onnx.ReduceSum"
// CHECK: "onnx.Sin"
func.func @gammaln(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.gammaln"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @digamma(
// CHECK: "onnx.ReduceSum"
// CHECK: "onnx.Cos"
func.func @digamma(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.digamma"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @i0(
// CHECK: "onnx.Exp"
// CHECK: "onnx.ReduceMean"
// CHECK: "onnx.Where"
// CHECK: "onnx.Exp"
func.func @i0(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.i0"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @i0e(
// CHECK: "onnx.Exp"
// CHECK: "onnx.ReduceMean"
// CHECK: "onnx.Where"
// CHECK-NEXT: onnx.Return
func.func @i0e(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.i0e"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @i1(
// CHECK: "onnx.Exp"
// CHECK: "onnx.ReduceMean"
// CHECK: "onnx.Where"
// CHECK: "onnx.Exp"
func.func @i1(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.i1"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @i1e(
// CHECK: "onnx.Exp"
// CHECK: "onnx.ReduceMean"
// CHECK: "onnx.Where"
// CHECK-NEXT: onnx.Return
func.func @i1e(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.i1e"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @polygamma(
// CHECK: "onnx.Pow"
// CHECK: "onnx.ReduceSum"
func.func @polygamma(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.polygamma"(%x) {n = 2 : i32} : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @gammaincc(
// CHECK: "onnx.Loop"
func.func @gammaincc(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %out = "paddle.gammaincc"(%x, %y) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  func.return %out : tensor<8xf32>
}

// CHECK-LABEL: @nextafter(
// CHECK-NOT: "onnx.Cast"
// CHECK: onnx.Return
func.func @nextafter(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %out = "paddle.nextafter"(%x, %y) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  func.return %out : tensor<8xf32>
}
