// RUN: p2o-opt %s -allow-unregistered-dialect --pass-pipeline='builtin.module(func.func(cse, canonicalize), symbol-dce)' | filecheck %s
// RUN: not p2o-opt %s 2>&1 | filecheck --check-prefix=UNREGISTERED %s

// CHECK-LABEL: @onnx
// CHECK-NEXT: %a = "onnx.Exp"(%x)
// CHECK-NEXT: %sum = "onnx.Add"(%a, %a)
// CHECK-NEXT: "mine.keep"(%sum)
// CHECK-NEXT: func.call @called
// UNREGISTERED: error: the dialect of mine.keep is not registered; p2o-opt takes it with --allow-unregistered-dialect
!t = tensor<2xf32>
func.func @onnx(%x: !t) {
  %a = "onnx.Exp"(%x) : (!t) -> !t
  %b = "onnx.Exp"(%x) : (!t) -> !t
  %same = "onnx.Identity"(%b) : (!t) -> !t
  %sum = "onnx.Add"(%a, %same) : (!t, !t) -> !t
  %dead = "onnx.Neg"(%x) : (!t) -> !t
  "mine.keep"(%sum) : (!t) -> ()
  func.call @called() : () -> ()
  func.return
}

// Random ops are not merged.
// CHECK-LABEL: @paddle
// CHECK-NEXT: %a = "paddle.exp"(%x)
// CHECK-NEXT: %c = "paddle.bernoulli"(%a)
// CHECK-NEXT: %d = "paddle.bernoulli"(%a)
// CHECK-NEXT: func.return
func.func @paddle(%x: !t) -> (!t, !t) {
  %a = "paddle.exp"(%x) : (!t) -> !t
  %b = "paddle.exp"(%x) : (!t) -> !t
  %c = "paddle.bernoulli"(%a) : (!t) -> !t
  %d = "paddle.bernoulli"(%b) : (!t) -> !t
  %dead = "paddle.sin"(%x) : (!t) -> !t
  func.return %c, %d : !t, !t
}

// Nor are two reads of a tensor that changes between them.
// CHECK-LABEL: @in_place
// CHECK-COUNT-2: "paddle.exp"
func.func @in_place(%x: !t) -> (!t, !t) {
  %a = "paddle.exp"(%x) : (!t) -> !t
  %changed = "paddle.relu_"(%x) : (!t) -> !t
  %b = "paddle.exp"(%x) : (!t) -> !t
  func.return %a, %b : !t, !t
}

// CHECK: private @called
// CHECK-NOT: @never_called
func.func private @called() {
  func.return
}
func.func private @never_called() {
  func.call @called() : () -> ()
  func.return
}
