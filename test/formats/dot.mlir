// RUN: p2o-translate --export-dot %s | filecheck %s
// RUN: p2o-opt --convert-paddle-to-onnx %s | p2o-translate --export-dot | filecheck --check-prefix=ONNX %s

// CHECK: label="f"
// CHECK-NEXT: [[X:n[0-9]+]] [label="a\"]; b\\N &amp;lt; \\x1b", shape=ellipse
// CHECK: label="Net"
// CHECK-NEXT: [[IF:n[0-9]+]] [label="paddle.if"]
// CHECK: label="then of paddle.if"
// CHECK: label="Gate"
// CHECK-NEXT: [label="paddle.tanh"]
// CHECK: label="else of paddle.if"
// CHECK: label="Linear"
// CHECK-NEXT: [[ADD:n[0-9]+]] [label="paddle.add\nbias: float32[2]"]
// CHECK-NEXT: [[RELU:n[0-9]+]] [label="paddle.relu"]
// CHECK: [[X]] -> [[ADD]] [label=" float32[?,2]"]
// CHECK-NEXT: [[ADD]] -> [[RELU]]

// ONNX: label="Net"
// ONNX: label="Linear"
// ONNX-NEXT: [label="onnx.Add\nbias: float32[2]"]
// ONNX-NEXT: [label="onnx.Relu"]
!t = tensor<?x2xf32>
func.func @f(%x: !t {onnx.name = "a\22]; b\\N &lt; \1B"}, %c: tensor<i1>) -> !t {
  %b = "paddle.parameter"() {name = "bias", value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %y = "paddle.add"(%x, %b) : (!t, tensor<2xf32>) -> !t loc("Net/Linear")
  %z = "paddle.relu"(%y) : (!t) -> !t loc("Net/Linear")
  %r = "paddle.if"(%c) ({
    %g = "paddle.tanh"(%z) : (!t) -> !t loc("Net/Gate")
    "paddle.yield"(%g) : (!t) -> ()
  }, {
    "paddle.yield"(%z) : (!t) -> ()
  }) : (tensor<i1>) -> !t loc("Net")
  func.return %r : !t
}
