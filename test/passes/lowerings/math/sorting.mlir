// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @argmax(
// CHECK: %[[NUMBERS:.*]] = "onnx.Where"
// CHECK: "onnx.ArgMax"(%[[NUMBERS]]) <{axis = 1 : si64, keepdims = 0
func.func @argmax(%x: tensor<?x8xf32>) -> tensor<?xi64> {
  %axis = "paddle.full"() <{shape = [1], value = 1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.argmax"(%x, %axis) : (tensor<?x8xf32>, tensor<1xi64>) -> tensor<?xi64>
  func.return %out : tensor<?xi64>
}

// CHECK-LABEL: @argmin(
// CHECK: "onnx.Reshape"(%x,
// CHECK: "onnx.ArgMin"
// CHECK: to = i32
func.func @argmin(%x: tensor<?x8xf32>) -> tensor<i32> {
  %axis = "paddle.full"() <{shape = [1], value = 0.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.argmin"(%x, %axis) <{flatten = true, dtype = i32}> : (tensor<?x8xf32>, tensor<1xi64>) -> tensor<i32>
  func.return %out : tensor<i32>
}

// CHECK-LABEL: @max_with_index(
// CHECK: "onnx.ArgMax"(%x)
// CHECK: "onnx.GatherElements"(%x,
func.func @max_with_index(%x: tensor<?x8xf32>) -> (tensor<?xf32>, tensor<?xi64>) {
  %0, %1 = "paddle.max_with_index"(%x) <{dim = 1}> : (tensor<?x8xf32>) -> (tensor<?xf32>, tensor<?xi64>)
  func.return %0, %1 : tensor<?xf32>, tensor<?xi64>
}

// CHECK-LABEL: @min_with_index(
// CHECK: "onnx.ArgMin"(%x)
// CHECK: "onnx.GatherElements"(%x,
func.func @min_with_index(%x: tensor<?x8xf32>) -> (tensor<?xf32>, tensor<?xi64>) {
  %0, %1 = "paddle.min_with_index"(%x) <{dim = 1}> : (tensor<?x8xf32>) -> (tensor<?xf32>, tensor<?xi64>)
  func.return %0, %1 : tensor<?xf32>, tensor<?xi64>
}

// CHECK-LABEL: @topk_ranks_nan_highest(
// CHECK: "onnx.IsNaN"(%x)
// CHECK: "onnx.TopK"({{.*}}largest = 1
func.func @topk_ranks_nan_highest(%x: tensor<?x8xf32>) -> (tensor<?x3xf32>, tensor<?x3xi64>) {
  %k = "paddle.full"() <{shape = [1], value = 3.0, dtype = i64}> : () -> tensor<1xi64>
  %0, %1 = "paddle.topk"(%x, %k) : (tensor<?x8xf32>, tensor<1xi64>) -> (tensor<?x3xf32>, tensor<?x3xi64>)
  func.return %0, %1 : tensor<?x3xf32>, tensor<?x3xi64>
}

// CHECK-LABEL: @argsort(
// CHECK: dense<8>
// CHECK: "onnx.TopK"(%x, {{.*}}largest = 0
func.func @argsort(%x: tensor<?x8xi64>) -> (tensor<?x8xi64>, tensor<?x8xi64>) {
  %0, %1 = "paddle.argsort"(%x) : (tensor<?x8xi64>) -> (tensor<?x8xi64>, tensor<?x8xi64>)
  func.return %0, %1 : tensor<?x8xi64>, tensor<?x8xi64>
}

// CHECK-LABEL: @kthvalue(
// CHECK: "onnx.TopK"(%x, {{.*}}largest = 0
// CHECK: "onnx.Slice"
func.func @kthvalue(%x: tensor<?x8xi64>) -> (tensor<?xi64>, tensor<?xi64>) {
  %0, %1 = "paddle.kthvalue"(%x) <{k = 3}> : (tensor<?x8xi64>) -> (tensor<?xi64>, tensor<?xi64>)
  func.return %0, %1 : tensor<?xi64>, tensor<?xi64>
}

// CHECK-LABEL: @mode(
// CHECK: "onnx.TopK"(%x,
// CHECK: "onnx.CumSum"
// CHECK: "onnx.ArgMax"
func.func @mode(%x: tensor<?x8xi64>) -> (tensor<?xi64>, tensor<?xi64>) {
  %0, %1 = "paddle.mode"(%x) : (tensor<?x8xi64>) -> (tensor<?xi64>, tensor<?xi64>)
  func.return %0, %1 : tensor<?xi64>, tensor<?xi64>
}

// CHECK-LABEL: @median(
// CHECK: "onnx.TopK"
// CHECK: "onnx.Split"
func.func @median(%x: tensor<8xf32>) -> tensor<f32> {
  %0, %1 = "paddle.median"(%x) <{keepdim = false}> : (tensor<8xf32>) -> (tensor<f32>, tensor<2xi64>)
  func.return %0 : tensor<f32>
}

// CHECK-LABEL: @nanmedian(
// CHECK: "onnx.TopK"
// CHECK-NOT: onnx.Split
func.func @nanmedian(%x: tensor<8xf32>) -> tensor<f32> {
  %0, %1 = "paddle.nanmedian"(%x) <{keepdim = false, mode = "min"}> : (tensor<8xf32>) -> (tensor<f32>, tensor<i64>)
  func.return %0 : tensor<f32>
}
