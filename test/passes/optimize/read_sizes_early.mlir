// RUN: p2o-opt --read-sizes-early %s | filecheck %s

// CHECK-LABEL: @only_measured
// CHECK-NEXT: "onnx.Shape"(%x)
// CHECK-NEXT: onnx.Return
func.func @only_measured(%x: tensor<?x3xf32>) -> tensor<2xi64> {
  %y = "onnx.Exp"(%x) : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %shape = "onnx.Shape"(%y) : (tensor<?x3xf32>) -> tensor<2xi64>
  onnx.Return %shape : tensor<2xi64>
}
