// Text that is printed and read again has lost nothing.
// RUN: p2o-opt %s | p2o-opt | filecheck %s

// CHECK-LABEL: @not_finite
// CHECK-NEXT: dense<"0x000080FF"> : tensor<f32>
// CHECK-NEXT: dense<"0x0000807F0000C07F00000080"> : tensor<3xf32>
// CHECK-NEXT: dense<"0x00FC"> : tensor<2xf16>
// CHECK-NEXT: dense<[-0.0, 0.0]> : tensor<2xf32>
// CHECK-NEXT: dense<[3.4028235e+38, 1.0e-45]> : tensor<2xf32>
// CHECK-NEXT: dense<0.30000000000000004> : tensor<f64>
func.func @not_finite() {
  %0 = onnx.Constant dense<"0x000080FF"> : tensor<f32>
  %1 = onnx.Constant dense<"0x0000807F0000C07F00000080"> : tensor<3xf32>
  %2 = onnx.Constant dense<"0x00FC00FC"> : tensor<2xf16>
  %3 = onnx.Constant dense<[-0.0, 0.0]> : tensor<2xf32>
  %4 = onnx.Constant dense<[3.4028234663852886e+38, 1.401298464324817e-45]> : tensor<2xf32>
  %5 = onnx.Constant dense<0.30000000000000004> : tensor<f64>
  func.return
}

// MLIR spells a float that is not finite by its bits.
// CHECK-LABEL: @bits
// CHECK-NEXT: dense<"0x000080FF"> : tensor<f32>
// CHECK-NEXT: dense<"0x0000803F0000807F"> : tensor<2xf32>
func.func @bits() {
  %0 = onnx.Constant dense<0xFF800000> : tensor<f32>
  %1 = onnx.Constant dense<[1.0, 0x7F800000]> : tensor<2xf32>
  func.return
}

// CHECK-LABEL: @integers
// CHECK-NEXT: dense<[-9223372036854775808, 9223372036854775807]> : tensor<2xi64>
// CHECK-NEXT: dense<18446744073709551615> : tensor<ui64>
// CHECK-NEXT: dense<[true, false]> : tensor<2xi1>
// CHECK-NEXT: "paddle.full_int_array"() <{value = [-9223372036854775808, 9223372036854775807], dtype = i64}>
func.func @integers() {
  %0 = onnx.Constant dense<[-9223372036854775808, 9223372036854775807]> : tensor<2xi64>
  %1 = onnx.Constant dense<18446744073709551615> : tensor<ui64>
  %2 = onnx.Constant dense<[true, false]> : tensor<2xi1>
  %3 = "paddle.full_int_array"() <{value = [-9223372036854775808, 9223372036854775807], dtype = i64}> : () -> tensor<2xi64>
  func.return
}

// CHECK-LABEL: @empty
// CHECK-NEXT: dense<> : tensor<0xf32>
// CHECK-NEXT: dense<> : tensor<2x0xi64>
func.func @empty() {
  %0 = onnx.Constant dense<> : tensor<0xf32>
  %1 = onnx.Constant dense<> : tensor<2x0xi64>
  func.return
}

// CHECK-LABEL: @scalar_attributes
// CHECK-NEXT: value = 0xfff0000000000000 : f64
// CHECK-NEXT: alpha = 0x7fc00000 : f32
func.func @scalar_attributes(%x: tensor<f32>) {
  %0 = "paddle.full"() <{shape = [], value = 0xFFF0000000000000 : f64, dtype = f32}> : () -> tensor<f32>
  %1 = "onnx.Elu"(%x) <{alpha = 0x7FC00000 : f32}> : (tensor<f32>) -> tensor<f32>
  func.return
}

// CHECK-LABEL: @names
// CHECK-SAME: onnx.name = "图像 \22a\22"
// CHECK-NEXT: loc("层/Conv")
func.func @names(%x: tensor<f32> {onnx.name = "图像 \"a\""}) {
  %0 = "paddle.relu"(%x) : (tensor<f32>) -> tensor<f32> loc("层/Conv")
  func.return
}
