// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @full_with_tensor(
// CHECK: "onnx.Expand"(%value, %shape)
func.func @full_with_tensor(%value: tensor<f32>, %shape: tensor<2xi64>) -> tensor<?x?xf32> {
  %out = "paddle.full_with_tensor"(%value, %shape) : (tensor<f32>, tensor<2xi64>) -> tensor<?x?xf32>
  func.return %out : tensor<?x?xf32>
}

// CHECK-LABEL: @full_like(
// CHECK: "onnx.ConstantOfShape"({{.*}}dense<7> : tensor<1xi32>
func.func @full_like(%x: tensor<?x3xf32>) -> tensor<?x3xi32> {
  %value = "paddle.full"() <{shape = [1], value = 7.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.full_like"(%x, %value) <{dtype = i32}> : (tensor<?x3xf32>, tensor<1xi64>) -> tensor<?x3xi32>
  func.return %out : tensor<?x3xi32>
}

// CHECK-LABEL: @full_batch_size_like(
// CHECK: "onnx.Shape"(%x)
// CHECK: "onnx.ConstantOfShape"({{.*}} -> tensor<4x?xf32>
func.func @full_batch_size_like(%x: tensor<?x3xf32>) -> tensor<4x?xf32> {
  %out = "paddle.full_batch_size_like"(%x) <{shape = [4, -1], dtype = f32, value = 2.0, input_dim_idx = 0, output_dim_idx = 1}> : (tensor<?x3xf32>) -> tensor<4x?xf32>
  func.return %out : tensor<4x?xf32>
}

// CHECK-LABEL: @empty(
// CHECK: "onnx.ConstantOfShape"(%shape)
func.func @empty(%shape: tensor<2xi64>) -> tensor<?x?xf32> {
  %out = "paddle.empty"(%shape) : (tensor<2xi64>) -> tensor<?x?xf32>
  func.return %out : tensor<?x?xf32>
}

// CHECK-LABEL: @empty_like(
// CHECK: "onnx.ConstantOfShape"({{.*}}dense<0> : tensor<1xi64>
func.func @empty_like(%x: tensor<?xi64>) -> tensor<?xi64> {
  %out = "paddle.empty_like"(%x) : (tensor<?xi64>) -> tensor<?xi64>
  func.return %out : tensor<?xi64>
}

// CHECK-LABEL: @arange_counts_whole_numbers_as_integers(
// CHECK: "onnx.Range"({{.*}} -> tensor<?xi64>
// CHECK: to = f32
func.func @arange_counts_whole_numbers_as_integers(%end: tensor<i64>) -> tensor<?xf32> {
  %start = "paddle.full"() <{shape = [1], value = 0.0, dtype = i64}> : () -> tensor<1xi64>
  %step = "paddle.full"() <{shape = [1], value = 2.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.arange"(%start, %end, %step) <{dtype = f32}> : (tensor<1xi64>, tensor<i64>, tensor<1xi64>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @arange_adds_step_after_step(
// CHECK: "onnx.Ceil"
// CHECK: "onnx.CumSum"
func.func @arange_adds_step_after_step(%start: tensor<f32>, %end: tensor<f32>, %step: tensor<f32>) -> tensor<?xf32> {
  %out = "paddle.arange"(%start, %end, %step) <{dtype = f32}> : (tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @range_v2(
// CHECK: dense<[1, 4, 7]>
func.func @range_v2() -> tensor<3xi64> {
  %start = "paddle.full"() <{shape = [1], value = 1.0, dtype = i64}> : () -> tensor<1xi64>
  %end = "paddle.full"() <{shape = [1], value = 7.0, dtype = i64}> : () -> tensor<1xi64>
  %step = "paddle.full"() <{shape = [1], value = 3.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.range_v2"(%start, %end, %step) <{dtype = i64}> : (tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3xi64>
  func.return %out : tensor<3xi64>
}

// CHECK-LABEL: @linspace(
// CHECK: dense<[0, 3, 6, 10]>
func.func @linspace() -> tensor<4xi64> {
  %start = "paddle.full"() <{shape = [1], value = 0.0, dtype = i64}> : () -> tensor<1xi64>
  %stop = "paddle.full"() <{shape = [1], value = 10.0, dtype = i64}> : () -> tensor<1xi64>
  %count = "paddle.full"() <{shape = [1], value = 4.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.linspace"(%start, %stop, %count) <{dtype = i64}> : (tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<4xi64>
  func.return %out : tensor<4xi64>
}

// CHECK-LABEL: @logspace(
// CHECK: "onnx.Pow"({{.*}} -> tensor<4xf64>
// CHECK: to = f32
func.func @logspace(%start: tensor<f32>, %stop: tensor<f32>) -> tensor<4xf32> {
  %count = "paddle.full"() <{shape = [1], value = 4.0, dtype = i64}> : () -> tensor<1xi64>
  %base = "paddle.full"() <{shape = [1], value = 10.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.logspace"(%start, %stop, %count, %base) <{dtype = f32}> : (tensor<f32>, tensor<f32>, tensor<1xi64>, tensor<1xi64>) -> tensor<4xf32>
  func.return %out : tensor<4xf32>
}
