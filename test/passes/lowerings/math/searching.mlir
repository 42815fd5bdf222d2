// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @unique(
// CHECK: "onnx.IsNaN"(%x)
// CHECK: "onnx.Unique"({{.*}}) <{sorted = 1
func.func @unique(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0, %1, %2, %3 = "paddle.unique"(%x) <{is_sorted = true}> : (tensor<?xf32>) -> (tensor<?xf32>, tensor<?xi64>, tensor<?xi64>, tensor<?xi64>)
  func.return %0 : tensor<?xf32>
}

// CHECK-LABEL: @unique_consecutive(
// CHECK: "onnx.Compress"
// CHECK: "onnx.Gather"(%x,
func.func @unique_consecutive(%x: tensor<?xi64>) -> tensor<?xi64> {
  %0, %1, %2 = "paddle.unique_consecutive"(%x) <{dtype = i64}> : (tensor<?xi64>) -> (tensor<?xi64>, tensor<?xi64>, tensor<?xi64>)
  func.return %0 : tensor<?xi64>
}

// CHECK-LABEL: @searchsorted_scans_a_short_sequence(
// CHECK-NOT: onnx.Loop
// CHECK: "onnx.LessOrEqual"(%x,
// CHECK: "onnx.ReduceSum"
func.func @searchsorted_scans_a_short_sequence(%x: tensor<8xi64>, %values: tensor<?xi64>) -> tensor<?xi64> {
  %out = "paddle.searchsorted"(%x, %values) <{right = true}> : (tensor<8xi64>, tensor<?xi64>) -> tensor<?xi64>
  func.return %out : tensor<?xi64>
}

// CHECK-LABEL: @searchsorted_halves_a_long_sequence(
// CHECK: "onnx.Loop"
// CHECK: "onnx.Gather"(%x,
func.func @searchsorted_halves_a_long_sequence(%x: tensor<1000xi64>, %values: tensor<?xi64>) -> tensor<?xi64> {
  %out = "paddle.searchsorted"(%x, %values) : (tensor<1000xi64>, tensor<?xi64>) -> tensor<?xi64>
  func.return %out : tensor<?xi64>
}

// CHECK-LABEL: @bincount(
// CHECK: "onnx.ReduceMax"
// CHECK: "onnx.ScatterElements"({{.*}}, %x, {{.*}}reduction = "add"
func.func @bincount(%x: tensor<?xi64>) -> tensor<?xi64> {
  %none = "paddle.none"() : () -> none
  %least = "paddle.full"() <{shape = [1], value = 0.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.bincount"(%x, %none, %least) : (tensor<?xi64>, none, tensor<1xi64>) -> tensor<?xi64>
  func.return %out : tensor<?xi64>
}

// CHECK-LABEL: @histogram(
// CHECK-NOT: onnx.ReduceMin
// CHECK: "onnx.ScatterElements"({{.*}}reduction = "add"
func.func @histogram(%x: tensor<?xf32>) -> tensor<4xi64> {
  %none = "paddle.none"() : () -> none
  %out = "paddle.histogram"(%x, %none) <{bins = 4, max = 2.0 : f32}> : (tensor<?xf32>, none) -> tensor<4xi64>
  func.return %out : tensor<4xi64>
}
