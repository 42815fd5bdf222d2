// RUN: p2o-opt %s | p2o-opt --convert-paddle-to-onnx | filecheck %s
// RUN: p2o-opt %s --mlir-elide-elementsattrs-if-larger=2 | p2o-opt -o %t.mlir
// RUN: filecheck --check-prefix=ELIDED %s < %t.mlir
// RUN: not p2o-translate --export-onnx %t.mlir -o %t.onnx 2>&1 | filecheck --check-prefix=REFUSED %s

// Values are named after weights and layers, and keep their names through conversion. Each weight comes before its
// first use, and long metadata after the functions.
// CHECK:      builtin.module {
// CHECK-NEXT: func.func @f
// CHECK-NEXT: %fc_0.w_0 = onnx.Constant
// CHECK-NEXT: %linear.matmul = "onnx.MatMul"(%x, %fc_0.w_0)
// CHECK-NEXT: %fc_0.b_0 = onnx.Constant
// CHECK-NEXT: %linear.add = "onnx.Add"(%linear.matmul, %fc_0.b_0)
// CHECK-NEXT: %linear.matmul.1 = "onnx.MatMul"(%linear.add, %fc_0.w_0)
// CHECK-NEXT: %chosen_1 = "onnx.Relu"(%linear.matmul.1)
// CHECK:      "onnx.Metadata"() <{key = "name", value = "字典"}>
// CHECK-NEXT: "onnx.Metadata"() <{key = "character", value = "一\0A二\0A0123456789

// ELIDED: onnx.metadata = {name = "字典", character = "__elided__"}
// ELIDED: value = dense_resource<__elided__> : tensor<2x2xf32>
// ELIDED: value = dense<[5.0, 6.0]> : tensor<2xf32>

// REFUSED: has a 'onnx.metadata' that was elided; print the text again without --mlir-elide-elementsattrs-if-larger

#long = "一\0A二\0A0123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789"
!m = tensor<2x2xf32>
module attributes {onnx.metadata = {name = "字典", character = #long}} {
  func.func @f(%x: !m) -> !m {
    %0 = "paddle.parameter"() <{name = "fc_0.b_0", value = dense<[5.0, 6.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
    %1 = "paddle.parameter"() <{name = "fc_0.w_0", value = dense<[[1.0, 2.0], [3.0, 4.0]]> : !m}> : () -> !m
    %2 = "paddle.matmul"(%x, %1) : (!m, !m) -> !m loc("Head/Linear")
    %3 = "paddle.add"(%2, %0) : (!m, tensor<2xf32>) -> !m loc("Head/Linear")
    %4 = "paddle.matmul"(%3, %1) : (!m, !m) -> !m loc("Head/Linear_1")
    %chosen_1 = "paddle.relu"(%4) : (!m) -> !m loc("Head")
    func.return %chosen_1 : !m
  }
}
