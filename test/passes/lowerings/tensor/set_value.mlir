// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

!t = tensor<?x6xf32>
!i = tensor<1xi64>

// CHECK-LABEL: @number_in_a_fixed_place
// CHECK: dense<{{\[\[}}false, true, false, true, false, false]]>
// CHECK: "onnx.Where"
// CHECK-NEXT: onnx.Return
func.func @number_in_a_fixed_place(%x: !t) -> !t {
  %start = "paddle.full_int_array"() <{value = [1], dtype = i64}> : () -> !i
  %end = "paddle.full_int_array"() <{value = [-2], dtype = i64}> : () -> !i
  %step = "paddle.full_int_array"() <{value = [2], dtype = i64}> : () -> !i
  %y = "paddle.set_value"(%x, %start, %end, %step) <{axes = [1], decrease_axes = [], none_axes = [], shape = [1], values = [7.0]}> : (!t, !i, !i, !i) -> !t
  func.return %y : !t
}

// CHECK-LABEL: @contiguous
// CHECK-NOT: Scatter
// CHECK: "onnx.Concat"(%{{.*}}, %value, %{{.*}}) <{axis = 1
func.func @contiguous(%x: tensor<3x6xf32>, %value: tensor<3x2xf32>) -> tensor<3x6xf32> {
  %one = "paddle.full_int_array"() <{value = [1], dtype = i64}> : () -> !i
  %end = "paddle.full_int_array"() <{value = [3], dtype = i64}> : () -> !i
  %y = "paddle.set_value_with_tensor"(%x, %value, %one, %end, %one) <{axes = [1], decrease_axes = [], none_axes = []}> : (tensor<3x6xf32>, tensor<3x2xf32>, !i, !i, !i) -> tensor<3x6xf32>
  func.return %y : tensor<3x6xf32>
}

// CHECK-LABEL: @bounds_at_run_time
// CHECK: "onnx.Range"
// CHECK: "onnx.Slice"{{.*}} -> tensor<?xi64>
// CHECK: "onnx.ScatterND"(%x,
func.func @bounds_at_run_time(%x: !t, %value: tensor<6xf32>, %start: !i, %end: !i, %step: !i) -> !t {
  %y = "paddle.set_value_with_tensor"(%x, %value, %start, %end, %step) <{axes = [0], decrease_axes = [], none_axes = []}> : (!t, tensor<6xf32>, !i, !i, !i) -> !t
  func.return %y : !t
}
