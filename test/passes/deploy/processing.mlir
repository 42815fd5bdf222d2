// RUN: p2o-opt %s --preprocess --postprocess | filecheck %s

// CHECK-LABEL: @main_graph(
// CHECK-SAME: tensor<?x4x8x3xui8>
// CHECK-SAME: onnx.dim_params = "0:n"
// CHECK-SAME: onnx.name = "x"
// CHECK-SAME: onnx.name = "indices"
// CHECK-SAME: onnx.name = "scores"
// CHECK: "onnx.Transpose"{{.*}}perm = [0, 3, 1, 2]{{.*}}-> tensor<?x3x4x8xui8>
// CHECK: "onnx.Cast"
// CHECK: "onnx.Mul"
// CHECK: "onnx.Add"
// CHECK: "onnx.Flatten"
// CHECK: "onnx.TopK"{{.*}}-> (tensor<?x5xf32>, tensor<?x5xi64>)
builtin.module attributes {p2o.processing = {scale = [0.5, 0.25, 2.0], shift = [1.0, 2.0, 3.0], decoder = "Topk", top_k = 5}} {
  func.func @main_graph(%x: tensor<?x3x4x8xf32> {onnx.name = "x", onnx.dim_params = "0:n"}) -> tensor<?x96xf32> {
    %y = "onnx.Flatten"(%x) : (tensor<?x3x4x8xf32>) -> tensor<?x96xf32>
    func.return %y : tensor<?x96xf32>
  }
}
