// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @p_norm(
// CHECK: "onnx.ReduceL2"(%x,
// CHECK-NEXT: onnx.Return
func.func @p_norm(%x: tensor<?x8xf32>) -> tensor<?xf32> {
  %out = "paddle.p_norm"(%x) : (tensor<?x8xf32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @p_norm_of_order_three(
// CHECK: "onnx.Abs"(%x)
// CHECK-NEXT: "onnx.Pow"
// CHECK-NEXT: "onnx.ReduceSum"
// CHECK-NEXT: "onnx.Pow"
func.func @p_norm_of_order_three(%x: tensor<?x8xf32>) -> tensor<?xf32> {
  %out = "paddle.p_norm"(%x) <{porder = 3.0 : f32}> : (tensor<?x8xf32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @frobenius_norm(
// CHECK: "onnx.ReduceL2"(%x,
func.func @frobenius_norm(%x: tensor<?x8xf32>) -> tensor<?xf32> {
  %c1 = "paddle.full"() <{shape = [1], value = -1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.frobenius_norm"(%x, %c1) <{keep_dim = false, reduce_all = false}> : (tensor<?x8xf32>, tensor<1xi64>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @l1_norm(
// CHECK: "onnx.ReduceL1"(%x,
func.func @l1_norm(%x: tensor<?x8xf32>) -> tensor<f32> {
  %out = "paddle.l1_norm"(%x) : (tensor<?x8xf32>) -> tensor<f32>
  func.return %out : tensor<f32>
}

// CHECK-LABEL: @squared_l2_norm(
// CHECK: "onnx.ReduceSumSquare"(%x,
func.func @squared_l2_norm(%x: tensor<?x8xf32>) -> tensor<1xf32> {
  %out = "paddle.squared_l2_norm"(%x) : (tensor<?x8xf32>) -> tensor<1xf32>
  func.return %out : tensor<1xf32>
}

// CHECK-LABEL: @dist(
// CHECK: "onnx.Sub"(%x, %y)
// CHECK-NEXT: "onnx.ReduceL2"
func.func @dist(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<f32> {
  %out = "paddle.dist"(%x, %y) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<f32>
  func.return %out : tensor<f32>
}

// CHECK-LABEL: @norm(
// CHECK: "onnx.ReduceSumSquare"(%x,
// CHECK-NEXT: "onnx.Add"
// CHECK-NEXT: "onnx.Sqrt"
// CHECK-NEXT: "onnx.Div"(%x,
func.func @norm(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out:2 = "paddle.norm"(%x) <{axis = 1, epsilon = 0.5 : f32, is_test = true}> : (tensor<?x8xf32>) -> (tensor<?x8xf32>, tensor<?x1xf32>)
  func.return %out#0 : tensor<?x8xf32>
}

// CHECK-LABEL: @clip_by_norm(
// CHECK: "onnx.ReduceL2"(%x,
// CHECK: "onnx.Mul"(%x,
func.func @clip_by_norm(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.clip_by_norm"(%x) <{max_norm = 1.0 : f32}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @renorm(
// CHECK: "onnx.ReduceL1"(%x,{{.*}}-> tensor<1x8xf32>
func.func @renorm(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.renorm"(%x) <{p = 1.0 : f32, axis = 1, max_norm = 1.0 : f32}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}
