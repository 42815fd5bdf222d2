// RUN: p2o-opt --infer-shapes %s | filecheck %s

// CHECK-LABEL: @quantized
// CHECK: "onnx.DynamicQuantizeLinear"{{.*}} -> (tensor<?x4xui8>, tensor<f32>, tensor<ui8>)
// CHECK: "onnx.MatMulInteger"{{.*}} -> tensor<?x5xi32>
// CHECK: "onnx.QLinearMatMul"{{.*}} -> tensor<?x5xui8>
func.func @quantized(%x: tensor<?x4xf32>, %w: tensor<4x5xui8>) -> (tensor<*xi32>, tensor<*xui8>) {
  %q, %s, %z = "onnx.DynamicQuantizeLinear"(%x) : (tensor<?x4xf32>) -> (tensor<*xui8>, tensor<*xf32>, tensor<*xui8>)
  %a = "onnx.MatMulInteger"(%q, %w, %z) : (tensor<*xui8>, tensor<4x5xui8>, tensor<*xui8>) -> tensor<*xi32>
  %b = "onnx.QLinearMatMul"(%q, %s, %z, %w, %s, %z, %s, %z)
    : (tensor<*xui8>, tensor<*xf32>, tensor<*xui8>, tensor<4x5xui8>, tensor<*xf32>, tensor<*xui8>, tensor<*xf32>, tensor<*xui8>) -> tensor<*xui8>
  onnx.Return %a, %b : tensor<*xi32>, tensor<*xui8>
}

// CHECK-LABEL: @quantized_convolutions
// CHECK: "onnx.ConvInteger"{{.*}} -> tensor<1x6x3x3xi32>
// CHECK: "onnx.QLinearConv"{{.*}} -> tensor<1x6x6x6xui8>
!image = tensor<1x4x8x8xui8>
!filter = tensor<6x2x3x3xui8>
func.func @quantized_convolutions(%x: !image, %w: !filter, %s: tensor<f32>, %z: tensor<ui8>) -> (tensor<*xi32>, tensor<*xui8>) {
  %a = "onnx.ConvInteger"(%x, %w) {group = 2 : si64, strides = [2, 2]} : (!image, !filter) -> tensor<*xi32>
  %b = "onnx.QLinearConv"(%x, %s, %z, %w, %s, %z, %s, %z) {group = 2 : si64}
    : (!image, tensor<f32>, tensor<ui8>, !filter, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<*xui8>
  onnx.Return %a, %b : tensor<*xi32>, tensor<*xui8>
}

// CHECK-LABEL: @scan
// CHECK: }) : (tensor<2xf32>, tensor<7x2xf32>) -> (tensor<2xf32>, tensor<2x7xf32>)
func.func @scan(%start: tensor<2xf32>, %rows: tensor<7x2xf32>) -> tensor<*xf32> {
  %total, %sums = "onnx.Scan"(%start, %rows) <{num_scan_inputs = 1 : si64, scan_output_axes = [1]}> ({
  ^body(%sum: tensor<2xf32>, %row: tensor<2xf32>):
    %next = "onnx.Add"(%sum, %row) : (tensor<2xf32>, tensor<2xf32>) -> tensor<*xf32>
    onnx.Yield %next, %next : tensor<*xf32>, tensor<*xf32>
  }) : (tensor<2xf32>, tensor<7x2xf32>) -> (tensor<*xf32>, tensor<*xf32>)
  onnx.Return %sums : tensor<*xf32>
}
