// RUN: p2o-opt --prepare-paddle %s | filecheck %s

!t = tensor<4xf32>
!flag = tensor<i1>

// CHECK-LABEL: @a_write_is_not_dead
// CHECK-NEXT: %changed = "paddle.sin"(%x)
// CHECK-NEXT: return %changed
func.func @a_write_is_not_dead(%x: !t, %y: !t) -> !t {
  %unused = "paddle.abs"(%x) : (!t) -> !t
  %changed = "paddle.sin_"(%x) : (!t) -> !t
  %unread = "paddle.cos_"(%y) : (!t) -> !t
  func.return %x : !t
}

// The second value feeds the first on the next trip. The third feeds only itself.
// CHECK-LABEL: @dead_state
// CHECK-NEXT: "paddle.while"(%flag, %x, %y) (
// CHECK-NOT: paddle.cos
// CHECK: "paddle.yield"(%flag, %b, %sin) :
func.func @dead_state(%flag: !flag, %x: !t, %y: !t, %z: !t) -> !t {
  %last:3 = "paddle.while"(%flag, %x, %y, %z) ({
  ^body(%a: !t, %b: !t, %c: !t):
    %sin = "paddle.sin"(%b) : (!t) -> !t
    %cos = "paddle.cos"(%c) : (!t) -> !t
    "paddle.yield"(%flag, %b, %sin, %cos) : (!flag, !t, !t, !t) -> ()
  }) : (!flag, !t, !t, !t) -> (!t, !t, !t)
  func.return %last#0 : !t
}

// CHECK-LABEL: @custom_ops_may_have_effects
// CHECK-NEXT: "paddle.if"(%flag)
// CHECK-NEXT: "paddle.custom_op.log"(%x)
// CHECK-NEXT: "paddle.yield"()
func.func @custom_ops_may_have_effects(%flag: !flag, %x: !t) -> !t {
  %unused = "paddle.if"(%flag) ({
    "paddle.custom_op.log"(%x) : (!t) -> ()
    "paddle.yield"(%x) : (!t) -> ()
  }, {
    "paddle.yield"(%x) : (!t) -> ()
  }) : (!flag) -> !t
  func.return %x : !t
}
