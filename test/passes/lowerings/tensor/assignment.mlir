// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

!t = tensor<3x4xf32>
!n = tensor<f32>
!i = tensor<2xi64>

// CHECK-LABEL: @copies
// CHECK-NEXT: onnx.Return %x
func.func @copies(%x: !t, %target: !t) -> !t {
  %0 = "paddle.assign"(%x) : (!t) -> !t
  %1 = "paddle.share_data"(%0) : (!t) -> !t
  %2 = "paddle.memcpy"(%1) <{dst_place_type = 0}> : (!t) -> !t
  %3 = "paddle.memcpy_h2d"(%2) <{dst_place_type = 1}> : (!t) -> !t
  %4 = "paddle.memcpy_d2h"(%3) <{dst_place_type = 0}> : (!t) -> !t
  %5 = "paddle.assign_out_"(%4, %target) : (!t, !t) -> !t
  func.return %target : !t
}

// CHECK-LABEL: @increment
// CHECK: dense<2> : tensor<i64>
// CHECK: "onnx.Add"(%x,
func.func @increment(%x: tensor<i64>) -> tensor<i64> {
  %y = "paddle.increment"(%x) <{value = 2.5 : f32}> : (tensor<i64>) -> tensor<i64>
  func.return %y : tensor<i64>
}

// CHECK-LABEL: @fill
// CHECK: "onnx.Expand"(%value,
func.func @fill(%x: !t, %value: !n) -> !t {
  %y = "paddle.fill"(%x, %value) : (!t, !n) -> !t
  func.return %y : !t
}

// CHECK-LABEL: @masks
// CHECK-NEXT: %y = "onnx.Where"(%mask, %value, %x)
// CHECK-NEXT: %z = "onnx.Where"(%mask, %value, %y)
func.func @masks(%x: !t, %mask: tensor<3x4xi1>, %value: !n) -> !t {
  %y = "paddle.masked_fill"(%x, %mask, %value) : (!t, tensor<3x4xi1>, !n) -> !t
  %indices = "paddle.combine"(%mask) : (tensor<3x4xi1>) -> tuple<tensor<3x4xi1>>
  %z = "paddle.index_put"(%y, %indices, %value) : (!t, tuple<tensor<3x4xi1>>, !n) -> !t
  func.return %z : !t
}

// CHECK-LABEL: @indices
// CHECK: %y = "onnx.ScatterND"(%x, %{{.*}}, %rows)
// CHECK: "onnx.ScatterElements"(%y, %{{.*}}, %rows) {{.*}}reduction = "add"
func.func @indices(%x: !t, %index: !i, %rows: tensor<2x4xf32>) -> !t {
  %indices = "paddle.combine"(%index) : (!i) -> tuple<!i>
  %y = "paddle.index_put"(%x, %indices, %rows) : (!t, tuple<!i>, tensor<2x4xf32>) -> !t
  %z = "paddle.index_add"(%y, %index, %rows) : (!t, !i, tensor<2x4xf32>) -> !t
  func.return %z : !t
}

// CHECK-LABEL: @diagonals
// CHECK-DAG: dense<{{\[\[}}0, 1], [1, 2], [2, 3]]>
// CHECK: %y = "onnx.Where"
// CHECK: "onnx.ScatterND"(%y, %{{.*}}, %diagonal)
func.func @diagonals(%x: !t, %diagonal: tensor<3xf32>) -> !t {
  %y = "paddle.fill_diagonal"(%x) : (!t) -> !t
  %z = "paddle.fill_diagonal_tensor"(%y, %diagonal) <{offset = 1}> : (!t, tensor<3xf32>) -> !t
  func.return %z : !t
}
