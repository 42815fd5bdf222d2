// RUN: p2o-opt %s --quantize-int8='ranges="%S/int8_ranges.json"' | filecheck %s

// The ranges name only the first layer.
// CHECK: %[[LEVELS:.*]] = "onnx.QuantizeLinear"(%x,
// CHECK: %[[X:.*]] = "onnx.DequantizeLinear"(%[[LEVELS]],
// CHECK: %w.levels = onnx.Constant {{.*}} : tensor<2x2xi8>
// CHECK: %[[W:.*]] = "onnx.DequantizeLinear"(%w.levels, %w.scales,
// CHECK: %first = "onnx.Gemm"(%[[X]], %[[W]],
// CHECK: "onnx.MatMul"(%first, %v)
func.func @two_layers(%x: tensor<?x2xf32> {onnx.name = "x"}) -> tensor<?x2xf32> {
  %w = onnx.Constant {onnx.name = "w"} dense<[[3.0, 0.0], [0.0, 4.0]]> : tensor<2x2xf32>
  %v = onnx.Constant {onnx.name = "v"} dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %first = "onnx.MatMul"(%x, %w) {onnx_node_name = "first"} : (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<?x2xf32>
  %second = "onnx.MatMul"(%first, %v) {onnx_node_name = "second"} : (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<?x2xf32>
  onnx.Return %second : tensor<?x2xf32>
}
