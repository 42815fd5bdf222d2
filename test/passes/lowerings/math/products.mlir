// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @matmul(
// CHECK: "onnx.Transpose"(%y) <{perm = [0{{.*}}, 2{{.*}}, 1
// CHECK-NEXT: "onnx.MatMul"(%x,
func.func @matmul(%x: tensor<?x3x3xf32>, %y: tensor<?x3x3xf32>) -> tensor<?x3x3xf32> {
  %out = "paddle.matmul"(%x, %y) <{transpose_y = true}> : (tensor<?x3x3xf32>, tensor<?x3x3xf32>) -> tensor<?x3x3xf32>
  func.return %out : tensor<?x3x3xf32>
}

// CHECK-LABEL: @legacy_matmul(
// CHECK: "onnx.MatMul"(%x, %y)
// CHECK-NEXT: "onnx.Mul"
func.func @legacy_matmul(%x: tensor<?x3x3xf32>, %y: tensor<?x3x3xf32>) -> tensor<?x3x3xf32> {
  %out = "paddle.legacy_matmul"(%x, %y) <{alpha = 0.5 : f32}> : (tensor<?x3x3xf32>, tensor<?x3x3xf32>) -> tensor<?x3x3xf32>
  func.return %out : tensor<?x3x3xf32>
}

// CHECK-LABEL: @bmm(
// CHECK: "onnx.MatMul"(%x, %y)
func.func @bmm(%x: tensor<?x3x3xf32>, %y: tensor<?x3x3xf32>) -> tensor<?x3x3xf32> {
  %out = "paddle.bmm"(%x, %y) : (tensor<?x3x3xf32>, tensor<?x3x3xf32>) -> tensor<?x3x3xf32>
  func.return %out : tensor<?x3x3xf32>
}

// CHECK-LABEL: @mv(
// CHECK: "onnx.MatMul"(%x, %y)
func.func @mv(%x: tensor<?x8xf32>, %y: tensor<8xf32>) -> tensor<?xf32> {
  %out = "paddle.mv"(%x, %y) : (tensor<?x8xf32>, tensor<8xf32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @matmul_with_flatten(
// CHECK: "onnx.Reshape"(%x,{{.*}}tensor<?x9xf32>
// CHECK-NEXT: "onnx.MatMul"
func.func @matmul_with_flatten(%x: tensor<?x3x3xf32>, %y: tensor<9x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.matmul_with_flatten"(%x, %y) : (tensor<?x3x3xf32>, tensor<9x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @linear_v2(
// CHECK: "onnx.MatMul"(%x, %y)
// CHECK-NEXT: "onnx.Add"
func.func @linear_v2(%x: tensor<?x8xf32>, %y: tensor<8x8xf32>, %z: tensor<8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.linear_v2"(%x, %y, %z) : (tensor<?x8xf32>, tensor<8x8xf32>, tensor<8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @addmm(
// CHECK: "onnx.MatMul"(%y, %z)
// CHECK-NEXT: "onnx.Add"
func.func @addmm(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>, %z: tensor<8x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.addmm"(%x, %y, %z) : (tensor<?x8xf32>, tensor<?x8xf32>, tensor<8x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @baddbmm(
// CHECK: "onnx.MatMul"(%y, %z)
// CHECK-NEXT: onnx.Return
func.func @baddbmm(%x: tensor<?x3x3xf32>, %y: tensor<?x3x3xf32>, %z: tensor<?x3x3xf32>) -> tensor<?x3x3xf32> {
  %out = "paddle.baddbmm"(%x, %y, %z) <{beta = 0.0 : f32}> : (tensor<?x3x3xf32>, tensor<?x3x3xf32>, tensor<?x3x3xf32>) -> tensor<?x3x3xf32>
  func.return %out : tensor<?x3x3xf32>
}

// CHECK-LABEL: @dot(
// CHECK: "onnx.Mul"(%x, %y)
// CHECK-NEXT: "onnx.ReduceSum"
func.func @dot(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?xf32> {
  %out = "paddle.dot"(%x, %y) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @multi_dot(
// CHECK: "onnx.MatMul"(%x, %y)
// CHECK-NEXT: "onnx.MatMul"
func.func @multi_dot(%x: tensor<?x8xf32>, %y: tensor<8x8xf32>, %z: tensor<8x8xf32>) -> tensor<?x8xf32> {
  %list = "paddle.combine"(%x, %y, %z) : (tensor<?x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) -> tuple<tensor<?x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>>
  %out = "paddle.multi_dot"(%list) : (tuple<tensor<?x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @einsum(
// CHECK: "onnx.Expand"(%x,
// CHECK-NEXT: "onnx.Einsum"{{.*}}equation = "ij,ij->i"
func.func @einsum(%x: tensor<4x1xf32>, %y: tensor<4x8xf32>) -> tensor<4xf32> {
  %list = "paddle.combine"(%x, %y) : (tensor<4x1xf32>, tensor<4x8xf32>) -> tuple<tensor<4x1xf32>, tensor<4x8xf32>>
  %out:3 = "paddle.einsum"(%list) <{equation = "ij,ij->i"}> : (tuple<tensor<4x1xf32>, tensor<4x8xf32>>) -> (tensor<4xf32>, tuple<>, tuple<>)
  func.return %out#0 : tensor<4xf32>
}

// CHECK-LABEL: @bilinear(
// CHECK: "onnx.MatMul"(%x, %z)
// CHECK-NEXT: "onnx.Mul"
// CHECK-NEXT: "onnx.ReduceSum"
func.func @bilinear(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>, %z: tensor<2x8x8xf32>) -> tensor<?x2xf32> {
  %none = "paddle.none"() : () -> none
  %out = "paddle.bilinear"(%x, %y, %z, %none) : (tensor<?x8xf32>, tensor<?x8xf32>, tensor<2x8x8xf32>, none) -> tensor<?x2xf32>
  func.return %out : tensor<?x2xf32>
}

// CHECK-LABEL: @kron(
// CHECK: "onnx.Mul"{{.*}}-> tensor<2x4x3x5xf32>
// CHECK-NEXT: "onnx.Reshape"
func.func @kron(%x: tensor<2x3xf32>, %y: tensor<4x5xf32>) -> tensor<8x15xf32> {
  %out = "paddle.kron"(%x, %y) : (tensor<2x3xf32>, tensor<4x5xf32>) -> tensor<8x15xf32>
  func.return %out : tensor<8x15xf32>
}

// CHECK-LABEL: @cross(
// CHECK: "onnx.Gather"(%y,{{.*}}axis = 1
func.func @cross(%x: tensor<2x3x3xf32>, %y: tensor<2x3x3xf32>) -> tensor<2x3x3xf32> {
  %out = "paddle.cross"(%x, %y) : (tensor<2x3x3xf32>, tensor<2x3x3xf32>) -> tensor<2x3x3xf32>
  func.return %out : tensor<2x3x3xf32>
}

// CHECK-LABEL: @trace(
// CHECK: "onnx.Gather"
// CHECK-NEXT: "onnx.ReduceSum"
func.func @trace(%x: tensor<3x3xf32>) -> tensor<f32> {
  %out = "paddle.trace"(%x) : (tensor<3x3xf32>) -> tensor<f32>
  func.return %out : tensor<f32>
}
