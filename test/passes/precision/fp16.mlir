// RUN: p2o-opt %s --convert-to-fp16=keep=Tanh | filecheck %s

// CHECK-LABEL: @products_and_what_follows(%x: tensor<2x2xf32>) -> tensor<2x2xf32>
// CHECK-DAG: %[[X:.*]] = "onnx.Cast"(%x) <{{.*}}to = f16
// CHECK-DAG: %[[W:.*]] = onnx.Constant dense<2.0> : tensor<2x2xf16>
// CHECK-NEXT: %a = "onnx.MatMul"(%[[X]], %[[W]])
// CHECK-NEXT: %b = "onnx.Relu"(%a) : (tensor<2x2xf16>)
// CHECK-NEXT: %[[B:.*]] = "onnx.Cast"(%b) <{{.*}}to = f32
// CHECK-NEXT: onnx.Return %[[B]]
func.func @products_and_what_follows(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = onnx.Constant dense<2.0> : tensor<2x2xf32>
  %a = "onnx.MatMul"(%x, %w) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %b = "onnx.Relu"(%a) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  onnx.Return %b : tensor<2x2xf32>
}

// CHECK-LABEL: @float32_stays
// CHECK: "onnx.MatMul"{{.*}} -> tensor<2x2xf16>
// CHECK-NEXT: %[[A:.*]] = "onnx.Cast"(%a)
// CHECK-NEXT: "onnx.Exp"(%[[A]])
// CHECK-NEXT: "onnx.Relu"(%exp) : (tensor<2x2xf32>)
// CHECK-NEXT: "onnx.Mul"(%[[A]], %[[A]])
// CHECK-NEXT: "onnx.Div"(%[[A]], %[[A]])
// CHECK-NEXT: "onnx.Add"(%[[A]], %mask)
// CHECK-NEXT: "onnx.Add"(%[[A]], %epsilon)
// CHECK-NEXT: "onnx.Tanh"(%[[A]])
func.func @float32_stays(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %mask = onnx.Constant dense<[0.0, -1.0e9]> : tensor<2xf32>
  %epsilon = onnx.Constant dense<1.0e-12> : tensor<f32>
  %a = "onnx.MatMul"(%x, %x) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %exp = "onnx.Exp"(%a) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %after = "onnx.Relu"(%exp) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %square = "onnx.Mul"(%a, %a) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %ratio = "onnx.Div"(%a, %a) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %masked = "onnx.Add"(%a, %mask) : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  %guarded = "onnx.Add"(%a, %epsilon) : (tensor<2x2xf32>, tensor<f32>) -> tensor<2x2xf32>
  %kept = "onnx.Tanh"(%a) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %all = "onnx.Sum"(%after, %square, %ratio, %masked, %guarded, %kept)
      : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  onnx.Return %all : tensor<2x2xf32>
}
