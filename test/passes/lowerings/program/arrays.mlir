// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

!t = tensor<4xf32>
!i = tensor<1xi64>
!list = !paddle.array<tensor<4xf32>>

// CHECK-LABEL: @known_items_leave_no_sequence
// CHECK-NEXT: %[[BOTH:.*]] = "onnx.Concat"(%x, %y)
// CHECK-NEXT: onnx.Return %[[BOTH]], %y
func.func @known_items_leave_no_sequence(%x: !t, %y: !t) -> (tensor<?xf32>, !t) {
  %list = "paddle.create_array"() <{dtype = f32}> : () -> !list
  %zero = "paddle.array_length"(%list) : (!list) -> !i
  %0 = "paddle.array_write_"(%list, %x, %zero) : (!list, !t, !i) -> !list
  %one = "paddle.array_length"(%list) : (!list) -> !i
  %1 = "paddle.array_write_"(%list, %y, %one) : (!list, !t, !i) -> !list
  %both:2 = "paddle.array_to_tensor"(%list) <{axis = 0, use_stack = false}> : (!list) -> (tensor<?xf32>, tensor<?xi32>)
  %second = "paddle.array_read"(%list, %one) : (!list, !i) -> !t
  func.return %both#0, %second : tensor<?xf32>, !t
}

// CHECK-LABEL: @append
// CHECK-NOT: onnx.Loop
// CHECK: "onnx.SequenceInsert"(%list, %x,
// CHECK-NEXT: "onnx.ConcatFromSequence"{{.*}}new_axis = 1
func.func @append(%list: !list, %x: !t) -> tensor<?x4xf32> {
  %end = "paddle.array_length"(%list) : (!list) -> !i
  %longer = "paddle.array_write_"(%list, %x, %end) : (!list, !t, !i) -> !list
  %all:2 = "paddle.array_to_tensor"(%list) <{axis = 0, use_stack = true}> : (!list) -> (tensor<?x4xf32>, tensor<?xi32>)
  func.return %all#0 : tensor<?x4xf32>
}

// CHECK-LABEL: @write_anywhere
// CHECK: guard: paddle.array_write_ got an index that is negative, or would leave a gap
// CHECK: "onnx.Loop"
// CHECK: "onnx.SequenceErase"
// CHECK-NEXT: "onnx.SequenceInsert"
func.func @write_anywhere(%list: !list, %x: !t, %i: !i) -> !list {
  %changed = "paddle.array_write_"(%list, %x, %i) : (!list, !t, !i) -> !list
  func.return %list : !list
}

// CHECK-LABEL: @pop_and_index
// CHECK: %shorter = "onnx.SequenceErase"(%list,
// CHECK: "onnx.SequenceAt"(%list,
// CHECK: "onnx.SequenceAt"(%shorter,
func.func @pop_and_index(%list: !list, %i: !i) -> (!t, !t) {
  %shorter, %last = "paddle.array_pop"(%list) <{index = -1}> : (!list) -> (!list, !t)
  %item = "paddle.slice_array_dense"(%list, %i) : (!list, !i) -> !t
  func.return %last, %item : !t, !t
}

// CHECK-LABEL: @item_by_item
// CHECK-COUNT-3: "onnx.Loop"
func.func @item_by_item(%list: !list, %start: !i, %end: !i) -> !list {
  %copy = "paddle.assign_array"(%list) : (!list) -> !list
  %part = "paddle.slice_array"(%copy, %start, %end) : (!list, !i, !i) -> !list
  %ones = "paddle.create_array_like"(%list) <{val = 1.0 : f32}> : (!list) -> !list
  %pair = "paddle.combine"(%part, %ones) : (!list, !list) -> tuple<!list, !list>
  %sum = "paddle.add_n_array"(%pair) : (tuple<!list, !list>) -> !list
  func.return %sum : !list
}
