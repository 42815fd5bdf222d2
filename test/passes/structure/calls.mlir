// RUN: p2o-opt --inline --split-input-file --verify-diagnostics %s | filecheck %s

// Calls within calls and within regions are inlined. A public callee stays, and so does what nothing called.
// CHECK-NOT: @twice
// CHECK-LABEL: @negate
// CHECK-LABEL: @unused
// CHECK-LABEL: @main
// CHECK-NEXT: "onnx.If"
// CHECK-NEXT: %[[FIRST:.*]] = "onnx.Neg"(%x)
// CHECK-NEXT: %[[SECOND:.*]] = "onnx.Neg"(%[[FIRST]])
// CHECK-NEXT: onnx.Yield %[[SECOND]]
!t = tensor<2xf32>
func.func private @twice(%a: !t) -> !t {
  %b = func.call @negate(%a) : (!t) -> !t
  %c = func.call @negate(%b) : (!t) -> !t
  func.return %c : !t
}
func.func @negate(%a: !t) -> !t {
  %b = "onnx.Neg"(%a) : (!t) -> !t
  onnx.Return %b : !t
}
func.func private @unused() {
  func.return
}
func.func @main(%c: tensor<i1>, %x: !t) -> !t {
  %y = "onnx.If"(%c) ({
    %z = func.call @twice(%x) : (!t) -> !t
    onnx.Yield %z : !t
  }, {
    onnx.Yield %x : !t
  }) : (tensor<i1>) -> !t
  func.return %y : !t
}

// -----

// expected-error @+1 {{calls itself (@ping -> @pong -> @ping)}}
func.func @ping() {
  func.call @pong() : () -> ()
  func.return
}
func.func @pong() {
  func.call @ping() : () -> ()
  func.return
}

// -----

func.func private @external()
func.func @main() {
  // expected-error @+1 {{calls @external, which has no body}}
  func.call @external() : () -> ()
  func.return
}
