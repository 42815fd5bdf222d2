// RUN: not p2o-opt --convert-paddle-to-onnx %s 2>&1 | filecheck %s

!t = tensor<4xf32>
!i = tensor<1xi64>
!list = !paddle.array<tensor<4xf32>>

// CHECK: error: paddle.set_value_with_tensor has a step of 0
func.func @step(%x: !t, %value: !t) -> !t {
  %zero = "paddle.full_int_array"() <{value = [0], dtype = i64}> : () -> !i
  %y = "paddle.set_value_with_tensor"(%x, %value, %zero, %zero, %zero) <{axes = [0], decrease_axes = [], none_axes = []}> : (!t, !t, !i, !i, !i) -> !t
  func.return %y : !t
}

// CHECK: error: paddle.array_write_ puts int64 into an array of float32
func.func @mixed_array(%list: !list, %i: !i) -> !list {
  %changed = "paddle.array_write_"(%list, %i, %i) : (!list, !i, !i) -> !list
  func.return %list : !list
}

// CHECK: error: paddle.index_elementwise_get has an offset or stride that is not a whole number of float32 items
func.func @misaligned(%x: !t, %i: !i) -> tensor<1xf32> {
  %indices = "paddle.combine"(%i) : (!i) -> tuple<!i>
  %y = "paddle.index_elementwise_get"(%x, %indices) <{input_dims = [1], input_strides = [0], index_dims = [4, -1, 1, -1], index_stride = [3]}> : (!t, tuple<!i>) -> tensor<1xf32>
  func.return %y : tensor<1xf32>
}

// CHECK: error: paddle.share_var has no lowering
func.func @share_var(%x: !t, %y: !t) -> !t {
  "paddle.share_var"(%x, %y) : (!t, !t) -> ()
  func.return %x : !t
}
