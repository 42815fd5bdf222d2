// RUN: p2o-opt --explicit-mutation %s | filecheck %s
// RUN: p2o-opt --explicit-mutation --explicit-mutation %s | filecheck %s

!t = tensor<4xf32>
!flag = tensor<i1>
!list = !paddle.array<tensor<4xf32>>

// CHECK-LABEL: @operand_read_later
// CHECK-NEXT: %before = "paddle.abs"(%x)
// CHECK-NEXT: %sum = "paddle.add"(%x, %y)
// CHECK-NEXT: %after = "paddle.abs"(%sum)
// CHECK-NEXT: return %before, %after, %sum
func.func @operand_read_later(%x: !t, %y: !t) -> (!t, !t, !t) {
  %before = "paddle.abs"(%x) : (!t) -> !t
  %sum = "paddle.add_"(%x, %y) : (!t, !t) -> !t
  %after = "paddle.abs"(%x) : (!t) -> !t
  func.return %before, %after, %x : !t, !t, !t
}

// CHECK-LABEL: @assignment_copies
// CHECK-NEXT: %copy = "paddle.assign"(%y)
// CHECK-NEXT: %changed = "paddle.abs"(%y)
// CHECK-NEXT: return %copy, %changed
func.func @assignment_copies(%x: !t, %y: !t) -> (!t, !t) {
  %copy = "paddle.assign_out_"(%y, %x) : (!t, !t) -> !t
  %changed = "paddle.abs_"(%y) : (!t) -> !t
  func.return %x, %y : !t, !t
}

// CHECK-LABEL: @tuple_refers_to_its_items
// CHECK: %changed = "paddle.abs"(%x)
// CHECK-NEXT: %[[PACKED:.*]] = "paddle.combine"(%changed, %y)
// CHECK-NEXT: "paddle.add_n"(%[[PACKED]])
func.func @tuple_refers_to_its_items(%x: !t, %y: !t) -> !t {
  %packed = "paddle.combine"(%x, %y) : (!t, !t) -> tuple<!t, !t>
  %changed = "paddle.abs_"(%x) : (!t) -> !t
  %sum = "paddle.add_n"(%packed) : (tuple<!t, !t>) -> !t
  func.return %sum : !t
}

// CHECK-LABEL: @write_through_a_view
// CHECK: %changed = "paddle.abs"(%view)
// CHECK-NEXT: %[[SHAPE:.*]] = "paddle.shape64"(%x)
// CHECK-NEXT: %[[BACK:.*]] = "paddle.reshape"(%changed, %[[SHAPE]])
// CHECK-NEXT: return %[[BACK]]
func.func @write_through_a_view(%x: !t) -> !t {
  %view = "paddle.view_shape"(%x) <{dims = [2, 2]}> : (!t) -> tensor<2x2xf32>
  %changed = "paddle.abs_"(%view) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  func.return %x : !t
}

// CHECK-LABEL: @branch_writes_outside
// CHECK-NEXT: %[[RESULT:.*]] = "paddle.if"(%flag)
// CHECK: %changed = "paddle.abs"(%x)
// CHECK: "paddle.yield"(%changed)
// CHECK: "paddle.yield"(%x)
// CHECK: return %[[RESULT]]
func.func @branch_writes_outside(%flag: !flag, %x: !t, %never_read_again: !t) -> !t {
  "paddle.if"(%flag) ({
    %changed = "paddle.abs_"(%x) : (!t) -> !t
    %lost = "paddle.abs_"(%never_read_again) : (!t) -> !t
    "paddle.yield"() : () -> ()
  }, {
    "paddle.yield"() : () -> ()
  }) : (!flag) -> ()
  func.return %x : !t
}

// CHECK-LABEL: @loop_appends_to_an_outer_array
// CHECK-NEXT: %[[RESULT:.*]] = "paddle.while"(%flag, %list)
// CHECK-NEXT: ^{{.*}}(%[[CARRIED:[^:,]*]]: !paddle.array<tensor<4xf32>>):
// CHECK-NEXT: %length = "paddle.array_length"(%[[CARRIED]])
// CHECK-NEXT: %longer = "paddle.array_write_"(%[[CARRIED]], %x, %length)
// CHECK-NEXT: "paddle.yield"(%flag, %longer)
// CHECK: return %[[RESULT]]
func.func @loop_appends_to_an_outer_array(%flag: !flag, %list: !list, %x: !t) -> !list {
  "paddle.while"(%flag) ({
    %length = "paddle.array_length"(%list) : (!list) -> tensor<1xi64>
    %longer = "paddle.array_write_"(%list, %x, %length) : (!list, !t, tensor<1xi64>) -> !list
    "paddle.yield"(%flag) : (!flag) -> ()
  }) : (!flag) -> ()
  func.return %list : !list
}

// The state is the initial value's own memory, so nothing more is carried.
// CHECK-LABEL: @state_updated_in_place
// CHECK-NEXT: %last = "paddle.while"(%flag, %x) (
// CHECK: "paddle.yield"(%flag, %changed) :
// CHECK: return %last
func.func @state_updated_in_place(%flag: !flag, %x: !t) -> !t {
  %last = "paddle.while"(%flag, %x) ({
  ^body(%state: !t):
    %changed = "paddle.abs_"(%state) : (!t) -> !t
    "paddle.yield"(%flag, %state) : (!flag, !t) -> ()
  }) : (!flag, !t) -> !t
  func.return %x : !t
}

// CHECK-LABEL: @pop
// CHECK: return %shorter, %item
func.func @pop(%list: !list) -> (!list, !t) {
  %shorter, %item = "paddle.array_pop"(%list) <{index = -1}> : (!list) -> (!list, !t)
  func.return %list, %item : !list, !t
}
