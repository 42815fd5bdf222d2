// RUN: p2o-opt --convert-paddle-to-onnx %s 2>&1 >/dev/null | filecheck %s

// CHECK: warning: paddle.squeeze drops any dynamic axis that is 1 at run time
func.func @dynamic_axes_may_vanish(%x: tensor<?x1xf32>) -> tensor<?xf32> {
  %axes = "paddle.full_int_array"() <{value = [], dtype = i64}> : () -> tensor<0xi64>
  %out = "paddle.squeeze"(%x, %axes) : (tensor<?x1xf32>, tensor<0xi64>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK: warning: paddle.reshape has a shape of dynamic length
func.func @rank_may_vary(%x: tensor<?xf32>, %shape: tensor<?xi64>) -> tensor<?xf32> {
  %out = "paddle.reshape"(%x, %shape) : (tensor<?xf32>, tensor<?xi64>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK: warning: paddle.uniform has a fixed seed
func.func @seeded() -> tensor<2xf32> {
  %shape = "paddle.full_int_array"() <{value = [2], dtype = i64}> : () -> tensor<1xi64>
  %low = "paddle.full"() <{shape = [1], value = 0.0, dtype = i64}> : () -> tensor<1xi64>
  %high = "paddle.full"() <{shape = [1], value = 1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.uniform"(%shape, %low, %high) <{dtype = f32, seed = 7}> : (tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2xf32>
  func.return %out : tensor<2xf32>
}
