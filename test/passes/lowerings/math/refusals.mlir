// RUN: not p2o-opt --split-input-file --convert-paddle-to-onnx %s 2>&1 | filecheck %s

// CHECK-DAG: error: paddle.cross {{.*}}known only at run time; give it an axis
func.func @cross(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %out = "paddle.cross"(%x, %x) : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  func.return %out : tensor<?x3xf32>
}

// -----

// CHECK-DAG: error: paddle.sum {{.*}}axes whose length is known only at run time
func.func @sum(%x: tensor<2x3xf32>, %axes: tensor<?xi64>) -> tensor<?x?xf32> {
  %out = "paddle.sum"(%x, %axes) <{keepdim = true}> : (tensor<2x3xf32>, tensor<?xi64>) -> tensor<?x?xf32>
  func.return %out : tensor<?x?xf32>
}

// -----

// CHECK-DAG: error: paddle.amax {{.*}}has the axis 2, which a tensor of rank 2 lacks
func.func @amax(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %out = "paddle.amax"(%x) <{axis = [2]}> : (tensor<2x3xf32>) -> tensor<2xf32>
  func.return %out : tensor<2xf32>
}

// -----

// CHECK-DAG: error: paddle.add {{.*}}sizes 2 and 3 don't broadcast
func.func @add(%x: tensor<2xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %out = "paddle.add"(%x, %y) : (tensor<2xf32>, tensor<3xf32>) -> tensor<3xf32>
  func.return %out : tensor<3xf32>
}
