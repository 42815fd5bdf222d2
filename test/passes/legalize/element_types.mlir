// RUN: p2o-opt --allow-inexact --legalize-onnx %s 2> %t.err | filecheck %s
// RUN: filecheck %s --check-prefix=WARN < %t.err
// RUN: not p2o-opt --legalize-onnx %s 2>&1 | filecheck %s --check-prefix=REFUSED

// ONNX Runtime casts float16 by itself, and a GPU has no need to.
// CHECK-LABEL: @float16_stays
// CHECK-NEXT: "onnx.Sigmoid"(%x)
// CHECK-NEXT: return
func.func @float16_stays(%x: tensor<4xf16>) -> tensor<4xf16> {
  %y = "onnx.Sigmoid"(%x) : (tensor<4xf16>) -> tensor<4xf16>
  func.return %y : tensor<4xf16>
}

// CHECK-LABEL: @bfloat16_is_widened
// CHECK-NEXT: "onnx.Cast"(%x) {{.*}}to = f32
// CHECK-NEXT: "onnx.Sigmoid"
// CHECK-NEXT: "onnx.Cast"{{.*}}to = bf16
func.func @bfloat16_is_widened(%x: tensor<4xbf16>) -> tensor<4xbf16> {
  %y = "onnx.Sigmoid"(%x) : (tensor<4xbf16>) -> tensor<4xbf16>
  func.return %y : tensor<4xbf16>
}

// Only a sum that may need all 64 bits is taken in halves.
// CHECK-LABEL: @a_count_is_one_sum
// CHECK-NEXT: "onnx.Cast"(%mask)
// CHECK-NEXT: "onnx.ReduceSum"
// CHECK-NEXT: return
func.func @a_count_is_one_sum(%mask: tensor<?xi1>) -> tensor<1xi64> {
  %ones = "onnx.Cast"(%mask) {to = i64} : (tensor<?xi1>) -> tensor<?xi64>
  %y = "onnx.ReduceSum"(%ones) : (tensor<?xi64>) -> tensor<1xi64>
  func.return %y : tensor<1xi64>
}

// CHECK-LABEL: @lossy
// CHECK-NEXT: "onnx.Cast"(%x) {{.*}}to = f32
// WARN-NOT: {{Sigmoid|ReduceSum}}
// WARN: warning: onnx.Det would lose precision in float32, and onnxruntime has no float64 Det
// REFUSED: error: onnx.Det would lose precision in float32, {{.*}} or pass --allow-inexact
func.func @lossy(%x: tensor<2x2xf64>) -> tensor<f64> {
  %y = "onnx.Det"(%x) : (tensor<2x2xf64>) -> tensor<f64>
  func.return %y : tensor<f64>
}
