// RUN: p2o-opt %s --convert-paddle-to-onnx --dequantize-on-load | filecheck %s
// RUN: p2o-opt %s --set-target=target=openvino --convert-paddle-to-onnx --dequantize-on-load | filecheck %s --check-prefix=OTHER

// CHECK-NOT: DequantizeLinear
// CHECK: "onnx.Cast"{{.*}}8>) -> tensor<2x2xf32>
// CHECK: "onnx.Mul"
// CHECK-NEXT: "onnx.MatMul"

// OTHER: "onnx.DequantizeLinear"
func.func @float_activations(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %levels = "paddle.parameter"() <{name = "w", value = dense<[[1.0, -127.0], [5.0, 64.0]]> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
  %scale = "paddle.parameter"() <{name = "s", value = dense<2.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %none = "paddle.none"() : () -> none
  %w:4 = "paddle.dequantize_linear"(%levels, %scale, %none, %none, %none) <{quant_axis = -1}>
    : (tensor<2x2xf32>, tensor<1xf32>, none, none, none) -> (tensor<2x2xf32>, none, none, none)
  %y = "paddle.matmul"(%x, %w#0) : (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<?x2xf32>
  func.return %y : tensor<?x2xf32>
}
