// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @put_along_axis(
// CHECK: "onnx.ScatterElements"(%x, %index, %new) {{.*}}reduction = "mul"
func.func @put_along_axis(%x: tensor<4x3xf32>, %index: tensor<2x3xi64>, %new: tensor<2x3xf32>) -> tensor<4x3xf32> {
  %out = "paddle.put_along_axis"(%x, %index, %new) <{axis = 0, reduce = "mul"}> : (tensor<4x3xf32>, tensor<2x3xi64>, tensor<2x3xf32>) -> tensor<4x3xf32>
  func.return %out : tensor<4x3xf32>
}

// CHECK-LABEL: @scatter_clears_rows_before_adding(
// CHECK: "onnx.ScatterElements"(%x, {{.*}}reduction = "none"
// CHECK: "onnx.ScatterElements"({{.*}}, %new) {{.*}}reduction = "add"
func.func @scatter_clears_rows_before_adding(%x: tensor<4xf32>, %index: tensor<2xi64>, %new: tensor<2xf32>) -> tensor<4xf32> {
  %out = "paddle.scatter"(%x, %index, %new) <{overwrite = false}> : (tensor<4xf32>, tensor<2xi64>, tensor<2xf32>) -> tensor<4xf32>
  func.return %out : tensor<4xf32>
}

// CHECK-LABEL: @scatter_nd_add(
// CHECK: dense<[3, 1]>
// CHECK: "onnx.ScatterElements"({{.*}}reduction = "add"
func.func @scatter_nd_add(%x: tensor<4x3xf32>, %index: tensor<5x2xi64>, %new: tensor<5xf32>) -> tensor<4x3xf32> {
  %out = "paddle.scatter_nd_add"(%x, %index, %new) : (tensor<4x3xf32>, tensor<5x2xi64>, tensor<5xf32>) -> tensor<4x3xf32>
  func.return %out : tensor<4x3xf32>
}

// CHECK-LABEL: @segment_pool(
// CHECK: "onnx.ReduceMax"
// CHECK: "onnx.ScatterElements"({{.*}}reduction = "max"
func.func @segment_pool(%x: tensor<5xf32>, %ids: tensor<5xi64>) -> tensor<?xf32> {
  %0, %1 = "paddle.segment_pool"(%x, %ids) <{pooltype = "MAX"}> : (tensor<5xf32>, tensor<5xi64>) -> (tensor<?xf32>, tensor<f32>)
  func.return %0 : tensor<?xf32>
}

// CHECK-LABEL: @send_uv(
// CHECK: "onnx.Gather"(%x, %from)
// CHECK: "onnx.Gather"(%y, %to)
// CHECK: "onnx.Mul"
func.func @send_uv(%x: tensor<4xf32>, %y: tensor<4xf32>, %from: tensor<?xi64>, %to: tensor<?xi64>) -> tensor<?xf32> {
  %out = "paddle.send_uv"(%x, %y, %from, %to) <{message_op = "MUL"}> : (tensor<4xf32>, tensor<4xf32>, tensor<?xi64>, tensor<?xi64>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @send_u_recv(
// CHECK: "onnx.Gather"(%x, %from)
// CHECK: "onnx.ScatterElements"({{.*}}reduction = "add"
func.func @send_u_recv(%x: tensor<4xf32>, %from: tensor<6xi64>, %to: tensor<6xi64>) -> tensor<4xf32> {
  %count = "paddle.full_int_array"() <{value = [0], dtype = i64}> : () -> tensor<1xi64>
  %0, %1 = "paddle.send_u_recv"(%x, %from, %to, %count) : (tensor<4xf32>, tensor<6xi64>, tensor<6xi64>, tensor<1xi64>) -> (tensor<4xf32>, tensor<?xi32>)
  func.return %0 : tensor<4xf32>
}

// CHECK-LABEL: @send_ue_recv(
// CHECK: "onnx.Add"({{.*}}, %edges)
// CHECK: "onnx.ScatterElements"({{.*}}reduction = "min"
func.func @send_ue_recv(%x: tensor<4xf32>, %edges: tensor<6xf32>, %from: tensor<6xi64>, %to: tensor<6xi64>) -> tensor<5xf32> {
  %count = "paddle.full_int_array"() <{value = [5], dtype = i64}> : () -> tensor<1xi64>
  %0, %1 = "paddle.send_ue_recv"(%x, %edges, %from, %to, %count) <{reduce_op = "MIN"}> : (tensor<4xf32>, tensor<6xf32>, tensor<6xi64>, tensor<6xi64>, tensor<1xi64>) -> (tensor<5xf32>, tensor<?xi32>)
  func.return %0 : tensor<5xf32>
}
