// xDSL's own driver finds the dialects and passes through the package's entry point, and keeps its own cse.
// RUN: xdsl-opt -p convert-paddle-to-onnx,cse %s | filecheck %s

// CHECK-LABEL: @paddle
// CHECK: "onnx.Relu"(%x)
func.func @paddle(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = "paddle.relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// CHECK-LABEL: @onnx
// CHECK-NEXT: %low = onnx.Constant dense<"0x000080FF"> : tensor<f32>
// CHECK-NEXT: %a = "onnx.Max"(%x, %low)
// CHECK-NEXT: onnx.Return %a, %a
func.func @onnx(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %low = onnx.Constant dense<"0x000080FF"> : tensor<f32>
  %a = "onnx.Max"(%x, %low) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %b = "onnx.Max"(%x, %low) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  onnx.Return %a, %b : tensor<2xf32>, tensor<2xf32>
}
