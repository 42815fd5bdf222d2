// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @shape64(
// CHECK: "onnx.Shape"(%x)
func.func @shape64(%x: tensor<?x3xf32>) -> tensor<2xi64> {
  %out = "paddle.shape64"(%x) : (tensor<?x3xf32>) -> tensor<2xi64>
  func.return %out : tensor<2xi64>
}

// CHECK-LABEL: @shape(
// CHECK: "onnx.Shape"(%x)
// CHECK: to = i32
func.func @shape(%x: tensor<?x3xf32>) -> tensor<2xi32> {
  %out = "paddle.shape"(%x) : (tensor<?x3xf32>) -> tensor<2xi32>
  func.return %out : tensor<2xi32>
}

// CHECK-LABEL: @numel(
// CHECK: "onnx.Size"(%x)
func.func @numel(%x: tensor<?x3xf32>) -> tensor<i64> {
  %out = "paddle.numel"(%x) : (tensor<?x3xf32>) -> tensor<i64>
  func.return %out : tensor<i64>
}

// CHECK-LABEL: @is_empty(
// CHECK: "onnx.Size"(%x)
// CHECK: "onnx.Equal"
func.func @is_empty(%x: tensor<?x3xf32>) -> tensor<i1> {
  %out = "paddle.is_empty"(%x) : (tensor<?x3xf32>) -> tensor<i1>
  func.return %out : tensor<i1>
}

// CHECK-LABEL: @shape_broadcast(
// CHECK: dense<[2, 3, 4]>
func.func @shape_broadcast() -> tensor<3xi64> {
  %x = "paddle.full_int_array"() <{value = [2, 1, 4], dtype = i64}> : () -> tensor<3xi64>
  %y = "paddle.full_int_array"() <{value = [3, 1], dtype = i64}> : () -> tensor<2xi64>
  %out = "paddle.shape_broadcast"(%x, %y) : (tensor<3xi64>, tensor<2xi64>) -> tensor<3xi64>
  func.return %out : tensor<3xi64>
}

// CHECK-LABEL: @reshape(
// CHECK: dense<[0, 12]>
// CHECK-NOT: onnx.Shape
// CHECK: "onnx.Reshape"(%x,
func.func @reshape(%x: tensor<?x3x4xf32>) -> tensor<?x12xf32> {
  %shape = "paddle.full_int_array"() <{value = [0, -1], dtype = i64}> : () -> tensor<2xi64>
  %out = "paddle.reshape"(%x, %shape) : (tensor<?x3x4xf32>, tensor<2xi64>) -> tensor<?x12xf32>
  func.return %out : tensor<?x12xf32>
}

// CHECK-LABEL: @legacy_reshape(
// CHECK: "onnx.Reshape"(%x, {{.*}}allowzero = 1
func.func @legacy_reshape(%x: tensor<?x12xf32>, %shape: tensor<3xi64>) -> tensor<?x?x?xf32> {
  %out = "paddle.legacy_reshape"(%x, %shape) : (tensor<?x12xf32>, tensor<3xi64>) -> tensor<?x?x?xf32>
  func.return %out : tensor<?x?x?xf32>
}

// CHECK-LABEL: @flatten(
// CHECK: "onnx.Flatten"(%x) <{axis = 1
func.func @flatten(%x: tensor<?x?x?xf32>) -> tensor<?x?xf32> {
  %out = "paddle.flatten"(%x) <{start_axis = 1, stop_axis = -1}> : (tensor<?x?x?xf32>) -> tensor<?x?xf32>
  func.return %out : tensor<?x?xf32>
}

// CHECK-LABEL: @squeeze_leaves_a_larger_axis(
// CHECK: dense<2>
// CHECK: "onnx.Squeeze"(%x,
func.func @squeeze_leaves_a_larger_axis(%x: tensor<1x3x1xf32>) -> tensor<1x3xf32> {
  %axes = "paddle.full_int_array"() <{value = [1, -1], dtype = i64}> : () -> tensor<2xi64>
  %out = "paddle.squeeze"(%x, %axes) : (tensor<1x3x1xf32>, tensor<2xi64>) -> tensor<1x3xf32>
  func.return %out : tensor<1x3xf32>
}

// CHECK-LABEL: @unsqueeze_inserts_in_turn(
// CHECK: dense<[0, 1]>
// CHECK: "onnx.Unsqueeze"(%x,
func.func @unsqueeze_inserts_in_turn(%x: tensor<?xf32>) -> tensor<1x1x?xf32> {
  %axes = "paddle.full_int_array"() <{value = [0, 0], dtype = i64}> : () -> tensor<2xi64>
  %out = "paddle.unsqueeze"(%x, %axes) : (tensor<?xf32>, tensor<2xi64>) -> tensor<1x1x?xf32>
  func.return %out : tensor<1x1x?xf32>
}

// CHECK-LABEL: @transpose(
// CHECK: "onnx.Transpose"(%x) <{perm = [0, 2, 1]}>
func.func @transpose(%x: tensor<2x3x4xf32>) -> tensor<2x4x3xf32> {
  %out = "paddle.transpose"(%x) <{perm = [0, -1, 1]}> : (tensor<2x3x4xf32>) -> tensor<2x4x3xf32>
  func.return %out : tensor<2x4x3xf32>
}

// CHECK-LABEL: @expand(
// CHECK: dense<[1, 4]>
// CHECK: "onnx.Expand"(%x,
func.func @expand(%x: tensor<?x1xf32>) -> tensor<?x4xf32> {
  %shape = "paddle.full_int_array"() <{value = [-1, 4], dtype = i64}> : () -> tensor<2xi64>
  %out = "paddle.expand"(%x, %shape) : (tensor<?x1xf32>, tensor<2xi64>) -> tensor<?x4xf32>
  func.return %out : tensor<?x4xf32>
}

// CHECK-LABEL: @expand_as(
// CHECK: "onnx.Shape"(%y)
// CHECK: "onnx.Expand"(%x,
func.func @expand_as(%x: tensor<1x1xf32>, %y: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %out = "paddle.expand_as"(%x, %y) : (tensor<1x1xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  func.return %out : tensor<?x?xf32>
}

// CHECK-LABEL: @broadcast_tensors(
// CHECK: "onnx.Expand"(%x,
// CHECK: "onnx.Expand"(%y,
func.func @broadcast_tensors(%x: tensor<2x1xf32>, %y: tensor<3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
  %all = "paddle.combine"(%x, %y) : (tensor<2x1xf32>, tensor<3xf32>) -> tuple<tensor<2x1xf32>, tensor<3xf32>>
  %parts = "paddle.broadcast_tensors"(%all) : (tuple<tensor<2x1xf32>, tensor<3xf32>>) -> tuple<tensor<2x3xf32>, tensor<2x3xf32>>
  %a, %b = "paddle.tuple_split"(%parts) : (tuple<tensor<2x3xf32>, tensor<2x3xf32>>) -> (tensor<2x3xf32>, tensor<2x3xf32>)
  func.return %a, %b : tensor<2x3xf32>, tensor<2x3xf32>
}

// CHECK-LABEL: @meshgrid(
// CHECK: "onnx.Unsqueeze"(%x,
// CHECK: "onnx.Expand"
// CHECK: "onnx.Expand"(%y,
func.func @meshgrid(%x: tensor<2xf32>, %y: tensor<3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
  %all = "paddle.combine"(%x, %y) : (tensor<2xf32>, tensor<3xf32>) -> tuple<tensor<2xf32>, tensor<3xf32>>
  %parts = "paddle.meshgrid"(%all) : (tuple<tensor<2xf32>, tensor<3xf32>>) -> tuple<tensor<2x3xf32>, tensor<2x3xf32>>
  %a, %b = "paddle.tuple_split"(%parts) : (tuple<tensor<2x3xf32>, tensor<2x3xf32>>) -> (tensor<2x3xf32>, tensor<2x3xf32>)
  func.return %a, %b : tensor<2x3xf32>, tensor<2x3xf32>
}

// CHECK-LABEL: @tile(
// CHECK: dense<[1, 2]>
// CHECK: "onnx.Tile"(%x,
func.func @tile(%x: tensor<?x3xf32>) -> tensor<?x6xf32> {
  %times = "paddle.full_int_array"() <{value = [2], dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.tile"(%x, %times) : (tensor<?x3xf32>, tensor<1xi64>) -> tensor<?x6xf32>
  func.return %out : tensor<?x6xf32>
}
