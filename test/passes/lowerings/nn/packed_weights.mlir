// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @tiles(
// CHECK: perm = [1, 3, 6, 4, 5, 0, 2]
// CHECK: onnx.Return {{.*}} tensor<64x16xf16>
func.func @tiles(%w: tensor<8x64xi8>, %scale: tensor<16xf16>) -> tensor<?x?xf16> {
  %y = "paddle.weight_dequantize"(%w, %scale) <{algo = "weight_only_int4"}>
    : (tensor<8x64xi8>, tensor<16xf16>) -> tensor<?x?xf16>
  func.return %y : tensor<?x?xf16>
}

// CHECK-LABEL: @rows(
// CHECK: perm = [0, 2, 1]
// CHECK: "onnx.MatMul"(%x
// CHECK-SAME: tensor<64x16xf16>
func.func @rows(%x: tensor<?x64xf16>, %w: tensor<16x64xi8>, %scale: tensor<16xf16>) -> tensor<?x16xf16> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.weight_only_linear"(%x, %w, %none, %scale) <{weight_dtype = "int8", arch = 70}>
    : (tensor<?x64xf16>, tensor<16x64xi8>, none, tensor<16xf16>) -> tensor<?x16xf16>
  func.return %y : tensor<?x16xf16>
}
