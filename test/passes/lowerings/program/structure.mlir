// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

!t = tensor<2xf32>

// CHECK-LABEL: @parameter
// CHECK-NEXT: onnx.Constant {{.*}}onnx.name = "w"
func.func @parameter() -> !t {
  %w = "paddle.parameter"() <{name = "w", value = dense<[1.0, 2.0]> : !t}> : () -> !t
  func.return %w : !t
}

// CHECK-LABEL: @tuples_leave_no_trace
// CHECK-NEXT: onnx.Return %y, %x
func.func @tuples_leave_no_trace(%x: !t, %y: !t) -> (!t, !t) {
  %packed = "paddle.combine"(%x, %y) : (!t, !t) -> tuple<!t, !t>
  %items:2 = "paddle.tuple_split"(%packed) : (tuple<!t, !t>) -> (!t, !t)
  %first = "paddle.tuple_slice"(%packed) <{index = 0}> : (tuple<!t, !t>) -> !t
  func.return %items#1, %first : !t, !t
}

// CHECK-LABEL: @large_fill_stays_small
// CHECK: "onnx.ConstantOfShape"
func.func @large_fill_stays_small() -> tensor<1000x1000xf32> {
  %y = "paddle.full"() <{shape = [1000, 1000], value = 1.5, dtype = f32}> : () -> tensor<1000x1000xf32>
  func.return %y : tensor<1000x1000xf32>
}

// CHECK-LABEL: @largest_int64
// CHECK: dense<9223372036854775807>
func.func @largest_int64() -> tensor<i64> {
  %y = "paddle.full"() <{shape = [], value = 9.223372036854775807e18, dtype = i64}> : () -> tensor<i64>
  func.return %y : tensor<i64>
}

// CHECK-LABEL: @literals
// CHECK-NEXT: dense<[3, -1]> : tensor<2xi64>
// CHECK-NEXT: dense<[4, 5]> : tensor<2xi32>
// CHECK-NEXT: onnx.Return
func.func @literals() -> (tensor<2xi64>, tensor<2xi32>) {
  %sizes = "paddle.full_int_array"() <{value = [3, -1], dtype = i64}> : () -> tensor<2xi64>
  %values = "paddle.assign_value"() <{shape = [2], dtype = i32, values = [4.0, 5.0]}> : () -> tensor<2xi32>
  func.return %sizes, %values : tensor<2xi64>, tensor<2xi32>
}
