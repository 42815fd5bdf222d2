// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @equality(
// CHECK: "onnx.Equal"(%x, %y)
// CHECK: "onnx.Equal"
// CHECK: "onnx.Not"
func.func @equality(%x: tensor<?xf32>, %y: tensor<?xf32>) -> (tensor<?xi1>, tensor<?xi1>) {
  %equal = "paddle.equal"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xi1>
  %not_equal = "paddle.not_equal"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xi1>
  func.return %equal, %not_equal : tensor<?xi1>, tensor<?xi1>
}

// CHECK-LABEL: @order(
// CHECK: "onnx.Less"(%x, %y)
// CHECK: "onnx.LessOrEqual"(%x, %y)
// CHECK: "onnx.Greater"(%x, %y)
// CHECK: "onnx.GreaterOrEqual"(%x, %y)
func.func @order(%x: tensor<?xf32>, %y: tensor<?xf32>) -> (tensor<?xi1>, tensor<?xi1>, tensor<?xi1>, tensor<?xi1>) {
  %less_than = "paddle.less_than"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xi1>
  %less_equal = "paddle.less_equal"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xi1>
  %greater_than = "paddle.greater_than"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xi1>
  %greater_equal = "paddle.greater_equal"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xi1>
  func.return %less_than, %less_equal, %greater_than, %greater_equal : tensor<?xi1>, tensor<?xi1>, tensor<?xi1>, tensor<?xi1>
}

// CHECK-LABEL: @logical(
// CHECK: "onnx.And"(%x, %y)
// CHECK: "onnx.Or"(%x, %y)
// CHECK: "onnx.Xor"(%x, %y)
func.func @logical(%x: tensor<?xi1>, %y: tensor<?xi1>) -> (tensor<?xi1>, tensor<?xi1>, tensor<?xi1>) {
  %logical_and = "paddle.logical_and"(%x, %y) : (tensor<?xi1>, tensor<?xi1>) -> tensor<?xi1>
  %logical_or = "paddle.logical_or"(%x, %y) : (tensor<?xi1>, tensor<?xi1>) -> tensor<?xi1>
  %logical_xor = "paddle.logical_xor"(%x, %y) : (tensor<?xi1>, tensor<?xi1>) -> tensor<?xi1>
  func.return %logical_and, %logical_or, %logical_xor : tensor<?xi1>, tensor<?xi1>, tensor<?xi1>
}

// CHECK-LABEL: @bitwise(
// CHECK: "onnx.BitwiseAnd"(%x, %y)
// CHECK: "onnx.BitwiseOr"(%x, %y)
// CHECK: "onnx.BitwiseXor"(%x, %y)
func.func @bitwise(%x: tensor<?xi32>, %y: tensor<?xi32>) -> (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>) {
  %bitwise_and = "paddle.bitwise_and"(%x, %y) : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  %bitwise_or = "paddle.bitwise_or"(%x, %y) : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  %bitwise_xor = "paddle.bitwise_xor"(%x, %y) : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  func.return %bitwise_and, %bitwise_or, %bitwise_xor : tensor<?xi32>, tensor<?xi32>, tensor<?xi32>
}

// CHECK-LABEL: @logical_not(
// CHECK: "onnx.Cast"(%x){{.*}}to = i1
// CHECK-NEXT: "onnx.Not"
func.func @logical_not(%x: tensor<?x8xf32>) -> tensor<?x8xi1> {
  %out = "paddle.logical_not"(%x) : (tensor<?x8xf32>) -> tensor<?x8xi1>
  func.return %out : tensor<?x8xi1>
}

// CHECK-LABEL: @bitwise_not(
// CHECK: "onnx.BitwiseNot"(%x)
func.func @bitwise_not(%x: tensor<?xi32>) -> tensor<?xi32> {
  %out = "paddle.bitwise_not"(%x) : (tensor<?xi32>) -> tensor<?xi32>
  func.return %out : tensor<?xi32>
}

// CHECK-LABEL: @bitwise_not_of_booleans(
// CHECK: "onnx.Not"(%x)
func.func @bitwise_not_of_booleans(%x: tensor<?x8xi1>) -> tensor<?x8xi1> {
  %out = "paddle.bitwise_not"(%x) : (tensor<?x8xi1>) -> tensor<?x8xi1>
  func.return %out : tensor<?x8xi1>
}

// CHECK-LABEL: @bitwise_left_shift(
// CHECK: dense<8>
// CHECK: "onnx.Mul"
func.func @bitwise_left_shift(%x: tensor<?xi32>) -> tensor<?xi32> {
  %c1 = "paddle.full"() <{shape = [1], value = 3.0, dtype = i32}> : () -> tensor<1xi32>
  %out = "paddle.bitwise_left_shift"(%x, %c1) : (tensor<?xi32>, tensor<1xi32>) -> tensor<?xi32>
  func.return %out : tensor<?xi32>
}

// CHECK-LABEL: @bitwise_right_shift(
// CHECK: "onnx.Gather"
// CHECK: "onnx.Mod"
// CHECK: "onnx.Div"
func.func @bitwise_right_shift(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
  %out = "paddle.bitwise_right_shift"(%x, %y) : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  func.return %out : tensor<?xi32>
}

// CHECK-LABEL: @where(
// CHECK: "onnx.Where"(%x, %y, %z)
func.func @where(%x: tensor<?x8xi1>, %y: tensor<?x8xf32>, %z: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.where"(%x, %y, %z) : (tensor<?x8xi1>, tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @equal_all(
// CHECK: "onnx.Equal"(%x, %y)
// CHECK: "onnx.ReduceMin"
func.func @equal_all(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<i1> {
  %out = "paddle.equal_all"(%x, %y) : (tensor<8xf32>, tensor<8xf32>) -> tensor<i1>
  func.return %out : tensor<i1>
}

// CHECK-LABEL: @equal_all_of_different_ranks(
// CHECK: dense<false>
func.func @equal_all_of_different_ranks(%x: tensor<8xf32>, %y: tensor<1x8xf32>) -> tensor<i1> {
  %out = "paddle.equal_all"(%x, %y) : (tensor<8xf32>, tensor<1x8xf32>) -> tensor<i1>
  func.return %out : tensor<i1>
}

// CHECK-LABEL: @isclose(
// CHECK-NOT: "onnx.IsNaN"
// CHECK: "onnx.LessOrEqual"
// CHECK-NEXT: "onnx.Or"
// CHECK-NEXT: onnx.Return
func.func @isclose(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xi1> {
  %c2 = "paddle.full"() <{shape = [1], value = 0.1, dtype = f64}> : () -> tensor<1xf64>
  %c3 = "paddle.full"() <{shape = [1], value = 0.1, dtype = f64}> : () -> tensor<1xf64>
  %out = "paddle.isclose"(%x, %y, %c2, %c3) : (tensor<?x8xf32>, tensor<?x8xf32>, tensor<1xf64>, tensor<1xf64>) -> tensor<?x8xi1>
  func.return %out : tensor<?x8xi1>
}

// CHECK-LABEL: @allclose(
// CHECK: "onnx.IsNaN"
// CHECK: "onnx.ReduceMin"
func.func @allclose(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<i1> {
  %c2 = "paddle.full"() <{shape = [1], value = 0.1, dtype = f64}> : () -> tensor<1xf64>
  %c3 = "paddle.full"() <{shape = [1], value = 0.1, dtype = f64}> : () -> tensor<1xf64>
  %out = "paddle.allclose"(%x, %y, %c2, %c3) <{equal_nan = true}> : (tensor<?x8xf32>, tensor<?x8xf32>, tensor<1xf64>, tensor<1xf64>) -> tensor<i1>
  func.return %out : tensor<i1>
}
