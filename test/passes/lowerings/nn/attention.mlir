// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// Halves are accumulated in float32, and each head of the keys serves two of the queries.
// CHECK-LABEL: @flash_attn(
// CHECK: dense<[0, 0, 1, 1]>
// CHECK: "onnx.MatMul"
// CHECK-SAME: xf32>
// CHECK: "onnx.Where"
// CHECK-NEXT: "onnx.Softmax"
// CHECK-NOT: onnx.Dropout
// CHECK: to = f16
func.func @flash_attn(%q: tensor<?x?x4x8xf16>, %k: tensor<?x?x2x8xf16>, %v: tensor<?x?x2x8xf16>) -> tensor<?x?x4x8xf16> {
  %none = "paddle.none"() : () -> none
  %y:4 = "paddle.flash_attn"(%q, %k, %v, %none, %none) <{causal = true, dropout = 0.5 : f32, is_test = true}>
    : (tensor<?x?x4x8xf16>, tensor<?x?x2x8xf16>, tensor<?x?x2x8xf16>, none, none) -> (tensor<?x?x4x8xf16>, none, none, none)
  func.return %y#0 : tensor<?x?x4x8xf16>
}

// CHECK-LABEL: @training(
// CHECK-NOT: onnx.Where
// CHECK: "onnx.Softmax"
// CHECK-NEXT: "onnx.Dropout"
func.func @training(%q: tensor<?x?x4x8xf16>, %longest: tensor<1xf32>) -> tensor<?x?x4x8xf16> {
  %none = "paddle.none"() : () -> none
  %y:3 = "paddle.memory_efficient_attention"(%q, %q, %q, %none, %none, %none, %none, %none, %longest, %longest) <{causal = false, dropout_p = 0.5 : f64, scale = -1.0 : f32, is_test = false}>
    : (tensor<?x?x4x8xf16>, tensor<?x?x4x8xf16>, tensor<?x?x4x8xf16>, none, none, none, none, none, tensor<1xf32>, tensor<1xf32>) -> (tensor<?x?x4x8xf16>, none, none)
  func.return %y#0 : tensor<?x?x4x8xf16>
}
