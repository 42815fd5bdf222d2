// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

!t = tensor<4xf32>
!flag = tensor<i1>

// CHECK-LABEL: @branches_of_different_size_and_rank
// CHECK: "onnx.If"(%flag)
// CHECK: -> (tensor<?xf32>, tensor<*xf32>)
func.func @branches_of_different_size_and_rank(%flag: !flag, %x: !t, %y: tensor<2xf32>, %z: tensor<f32>) -> (!t, tensor<*xf32>) {
  %either:2 = "paddle.if"(%flag) ({
    "paddle.yield"(%x, %x) : (!t, !t) -> ()
  }, {
    "paddle.yield"(%y, %z) : (tensor<2xf32>, tensor<f32>) -> ()
  }) : (!flag) -> (!t, tensor<*xf32>)
  func.return %either#0, %either#1 : !t, tensor<*xf32>
}

// CHECK-LABEL: @known_condition
// CHECK-NEXT: onnx.Return %y
func.func @known_condition(%x: !t, %y: !t) -> !t {
  %no = "paddle.full"() <{shape = [1], value = 0.0, dtype = i1}> : () -> tensor<1xi1>
  %z = "paddle.if"(%no) ({
    "paddle.yield"(%x) : (!t) -> ()
  }, {
    "paddle.yield"(%y) : (!t) -> ()
  }) : (tensor<1xi1>) -> !t
  func.return %z : !t
}

// The declared size of the first value is false. The second is not yet set when the loop starts.
// CHECK-LABEL: @growing_state
// CHECK: "onnx.Loop"(%{{.*}}, %flag, %x, %{{.*}})
// CHECK: -> (tensor<?xf32>, tensor<4xf32>)
func.func @growing_state(%flag: !flag, %x: !t) -> (!t, !t) {
  %axis = "paddle.full"() <{shape = [1], value = 0.0, dtype = i32}> : () -> tensor<1xi32>
  %unset = "paddle.full"() <{shape = [], value = 0.0, dtype = f32}> : () -> !t
  %last:2 = "paddle.while"(%flag, %x, %unset) ({
  ^body(%state: !t, %other: !t):
    %parts = "paddle.combine"(%state, %x) : (!t, !t) -> tuple<!t, !t>
    %longer = "paddle.concat"(%parts, %axis) : (tuple<!t, !t>, tensor<1xi32>) -> !t
    "paddle.yield"(%flag, %longer, %x) : (!flag, !t, !t) -> ()
  }) : (!flag, !t, !t) -> (!t, !t)
  func.return %last#0, %last#1 : !t, !t
}

// CHECK-LABEL: @only_for_a_running_program
// CHECK-NEXT: %[[Y:.*]] = "onnx.Relu"(%x)
// CHECK-NEXT: onnx.Return %[[Y]]
func.func @only_for_a_running_program(%x: !t) -> !t {
  %shown = "paddle.print"(%x) <{first_n = -1, message = "x", summarize = 5}> : (!t) -> !t
  %y = "paddle.pylayer"(%shown) ({
    %z = "paddle.relu"(%shown) : (!t) -> !t
    "paddle.yield"(%z) : (!t) -> ()
  }) : (!t) -> !t
  func.return %y : !t
}

// A guard's verdict leaves a branch as its result, and the output depends on it.
// CHECK-LABEL: @assertion
// CHECK: %[[VERDICT:.*]] = "onnx.If"(%flag)
// CHECK: "onnx.Gather"{{.*}}"guard: paddle.assert got a false condition"
// CHECK: %[[Y:.*]] = "onnx.Sub"(%x, %[[VERDICT]])
// CHECK-NEXT: onnx.Return %[[Y]]
func.func @assertion(%flag: !flag, %holds: !flag, %x: !t) -> !t {
  %none = "paddle.none"() : () -> none
  "paddle.if"(%flag) ({
    "paddle.assert"(%holds, %none) : (!flag, none) -> ()
    "paddle.yield"() : () -> ()
  }, {
    "paddle.yield"() : () -> ()
  }) : (!flag) -> ()
  func.return %x : !t
}

// CHECK-LABEL: @select
// CHECK: "onnx.Equal"(%mask,
// CHECK-NEXT: "onnx.If"
// CHECK-NEXT: onnx.Yield %x
// CHECK: onnx.Yield %y
func.func @select(%mask: tensor<1xi32>, %x: !t, %y: !t) -> !t {
  %routed:2 = "paddle.select_output"(%mask, %x) : (tensor<1xi32>, !t) -> (!t, !t)
  %z = "paddle.select_input"(%mask, %routed#0, %y) : (tensor<1xi32>, !t, !t) -> !t
  func.return %z : !t
}
