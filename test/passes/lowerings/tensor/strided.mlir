// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

!t = tensor<3x4xf32>
!i = tensor<2x1xi64>
!rows = tensor<2x4xf32>

// CHECK-LABEL: @view_shape
// CHECK: "onnx.Reshape"(%x, {{.*}} -> tensor<6x2xf32>
func.func @view_shape(%x: !t) -> tensor<6x2xf32> {
  %y = "paddle.view_shape"(%x) <{dims = [-1, 2]}> : (!t) -> tensor<6x2xf32>
  func.return %y : tensor<6x2xf32>
}

// CHECK-LABEL: @by_strides
// CHECK: %rows = "onnx.Gather"{{.*}} : (tensor<12xf32>, tensor<2x4xi64>)
// CHECK-COUNT-2: "onnx.ScatterElements"{{.*}} : (tensor<12xf32>, tensor<8xi64>, tensor<8xf32>)
func.func @by_strides(%x: !t, %index: !i) -> !t {
  %indices = "paddle.combine"(%index) : (!i) -> tuple<!i>
  %rows = "paddle.index_elementwise_get"(%x, %indices) <{input_dims = [2, 4], input_strides = [0, 1], index_dims = [3, -1, 2, 1, -1], index_stride = [16]}> : (!t, tuple<!i>) -> !rows
  %y = "paddle.index_elementwise_put"(%x, %indices) <{value = 1.0, input_dims = [2, 4], input_strides = [0, 1], index_dims = [3, -1, 2, 1, -1], index_strides = [16], slice_offset = 0}> : (!t, tuple<!i>) -> !t
  %z = "paddle.index_elementwise_put_with_tensor"(%y, %indices, %rows) <{input_dims = [2, 4], input_strides = [0, 1], index_dims = [3, -1, 2, 1, -1], index_strides = [16], slice_offset = 0}> : (!t, tuple<!i>, !rows) -> !t
  func.return %z : !t
}
