// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @concat_skips_an_empty_part(
// CHECK: "onnx.Concat"(%x, %y) <{axis = 1
func.func @concat_skips_an_empty_part(%x: tensor<?x2xf32>, %empty: tensor<?x0xf32>, %y: tensor<?x3xf32>) -> tensor<?x5xf32> {
  %all = "paddle.combine"(%x, %empty, %y) : (tensor<?x2xf32>, tensor<?x0xf32>, tensor<?x3xf32>) -> tuple<tensor<?x2xf32>, tensor<?x0xf32>, tensor<?x3xf32>>
  %axis = "paddle.full"() <{shape = [1], value = 1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.concat"(%all, %axis) : (tuple<tensor<?x2xf32>, tensor<?x0xf32>, tensor<?x3xf32>>, tensor<1xi64>) -> tensor<?x5xf32>
  func.return %out : tensor<?x5xf32>
}

// CHECK-LABEL: @concat_on_an_axis_given_at_run_time(
// CHECK: "onnx.If"
// CHECK: "onnx.Concat"(%x, %y) <{axis = 0
// CHECK: "onnx.Concat"(%x, %y) <{axis = 1
func.func @concat_on_an_axis_given_at_run_time(%x: tensor<?x?xf32>, %y: tensor<?x?xf32>, %axis: tensor<1xi64>) -> tensor<?x?xf32> {
  %all = "paddle.combine"(%x, %y) : (tensor<?x?xf32>, tensor<?x?xf32>) -> tuple<tensor<?x?xf32>, tensor<?x?xf32>>
  %out = "paddle.concat"(%all, %axis) : (tuple<tensor<?x?xf32>, tensor<?x?xf32>>, tensor<1xi64>) -> tensor<?x?xf32>
  func.return %out : tensor<?x?xf32>
}

// CHECK-LABEL: @stack(
// CHECK: "onnx.Unsqueeze"(%x,
// CHECK: "onnx.Unsqueeze"(%y,
// CHECK: "onnx.Concat"
func.func @stack(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?x2xf32> {
  %all = "paddle.combine"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tuple<tensor<?xf32>, tensor<?xf32>>
  %out = "paddle.stack"(%all) <{axis = 1}> : (tuple<tensor<?xf32>, tensor<?xf32>>) -> tensor<?x2xf32>
  func.return %out : tensor<?x2xf32>
}

// CHECK-LABEL: @split(
// CHECK: dense<[2, 4]>
// CHECK: "onnx.Split"(%x,
func.func @split(%x: tensor<?x6xf32>) -> (tensor<?x2xf32>, tensor<?x4xf32>) {
  %sections = "paddle.full_int_array"() <{value = [2, -1], dtype = i64}> : () -> tensor<2xi64>
  %axis = "paddle.full"() <{shape = [1], value = 1.0, dtype = i64}> : () -> tensor<1xi64>
  %parts = "paddle.split"(%x, %sections, %axis) : (tensor<?x6xf32>, tensor<2xi64>, tensor<1xi64>) -> tuple<tensor<?x2xf32>, tensor<?x4xf32>>
  %a, %b = "paddle.tuple_split"(%parts) : (tuple<tensor<?x2xf32>, tensor<?x4xf32>>) -> (tensor<?x2xf32>, tensor<?x4xf32>)
  func.return %a, %b : tensor<?x2xf32>, tensor<?x4xf32>
}

// CHECK-LABEL: @split_with_num(
// CHECK: dense<3>
// CHECK: "onnx.Split"(%x,
func.func @split_with_num(%x: tensor<?x6xf32>) -> (tensor<?x3xf32>, tensor<?x3xf32>) {
  %axis = "paddle.full"() <{shape = [1], value = 1.0, dtype = i64}> : () -> tensor<1xi64>
  %parts = "paddle.split_with_num"(%x, %axis) <{num = 2}> : (tensor<?x6xf32>, tensor<1xi64>) -> tuple<tensor<?x3xf32>, tensor<?x3xf32>>
  %a, %b = "paddle.tuple_split"(%parts) : (tuple<tensor<?x3xf32>, tensor<?x3xf32>>) -> (tensor<?x3xf32>, tensor<?x3xf32>)
  func.return %a, %b : tensor<?x3xf32>, tensor<?x3xf32>
}

// CHECK-LABEL: @unbind(
// CHECK-COUNT-2: "onnx.Gather"(%x,
func.func @unbind(%x: tensor<?x2xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %parts = "paddle.unbind"(%x) <{axis = 1}> : (tensor<?x2xf32>) -> tuple<tensor<?xf32>, tensor<?xf32>>
  %a, %b = "paddle.tuple_split"(%parts) : (tuple<tensor<?xf32>, tensor<?xf32>>) -> (tensor<?xf32>, tensor<?xf32>)
  func.return %a, %b : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @unstack(
// CHECK-COUNT-2: "onnx.Gather"(%x,
func.func @unstack(%x: tensor<2x?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %parts = "paddle.unstack"(%x) <{num = 2}> : (tensor<2x?xf32>) -> tuple<tensor<?xf32>, tensor<?xf32>>
  %a, %b = "paddle.tuple_split"(%parts) : (tuple<tensor<?xf32>, tensor<?xf32>>) -> (tensor<?xf32>, tensor<?xf32>)
  func.return %a, %b : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @partial_concat(
// CHECK: "onnx.Slice"(%x,
// CHECK: "onnx.Slice"(%y,
// CHECK: "onnx.Concat"
func.func @partial_concat(%x: tensor<?x5xf32>, %y: tensor<?x5xf32>) -> tensor<?x4xf32> {
  %all = "paddle.combine"(%x, %y) : (tensor<?x5xf32>, tensor<?x5xf32>) -> tuple<tensor<?x5xf32>, tensor<?x5xf32>>
  %out = "paddle.partial_concat"(%all) <{start_index = 1, length = 2}> : (tuple<tensor<?x5xf32>, tensor<?x5xf32>>) -> tensor<?x4xf32>
  func.return %out : tensor<?x4xf32>
}

// CHECK-LABEL: @partial_sum(
// CHECK: "onnx.Slice"(%x,
// CHECK: "onnx.Slice"(%y,
// CHECK: "onnx.Add"
func.func @partial_sum(%x: tensor<?x5xf32>, %y: tensor<?x5xf32>) -> tensor<?x2xf32> {
  %all = "paddle.combine"(%x, %y) : (tensor<?x5xf32>, tensor<?x5xf32>) -> tuple<tensor<?x5xf32>, tensor<?x5xf32>>
  %out = "paddle.partial_sum"(%all) <{start_index = 3}> : (tuple<tensor<?x5xf32>, tensor<?x5xf32>>) -> tensor<?x2xf32>
  func.return %out : tensor<?x2xf32>
}
