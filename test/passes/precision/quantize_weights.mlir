// RUN: p2o-opt %s --quantize-weights | filecheck %s
// RUN: p2o-opt %s --set-target=target=tensorrt --quantize-weights | filecheck %s --check-prefix=STANDARD

// The embedding and the head read one table.
// CHECK: %table.levels = onnx.Constant {{.*}} : tensor<64x1x32xui8>
// CHECK-NEXT: "onnx.Gather"(%table.levels, %ids)
// CHECK: "onnx.Custom"(%rows, %table.levels, %table.scales) <{function_name = "MatMulNBits"}>

// STANDARD: %table.levels = onnx.Constant {{.*}} : tensor<64x32xi8>
// STANDARD: %[[TABLE:.*]] = "onnx.DequantizeLinear"(%table.levels, %table.scales,
// STANDARD-NEXT: "onnx.Gather"(%[[TABLE]], %ids)
// STANDARD-NEXT: "onnx.DequantizeLinear"(%table.levels, %table.scales,
// STANDARD-NEXT: "onnx.Transpose"
// STANDARD-NEXT: "onnx.MatMul"
func.func @tied(%ids: tensor<?xi64>) -> tensor<?x64xf32> {
  %table = onnx.Constant {onnx.name = "table"} dense<0.5> : tensor<64x32xf32>
  %rows = "onnx.Gather"(%table, %ids) : (tensor<64x32xf32>, tensor<?xi64>) -> tensor<?x32xf32>
  %head = "onnx.Transpose"(%table) <{perm = [1, 0]}> : (tensor<64x32xf32>) -> tensor<32x64xf32>
  %scores = "onnx.MatMul"(%rows, %head) : (tensor<?x32xf32>, tensor<32x64xf32>) -> tensor<?x64xf32>
  onnx.Return %scores : tensor<?x64xf32>
}
