// RUN: p2o-opt %s --name-axes | filecheck %s

// CHECK-LABEL: @through_a_broadcast
// CHECK-SAME: -> (tensor<?x4xi64> {onnx.dim_params = "0:ids_dim0", onnx.name = "y"})
func.func @through_a_broadcast(%ids: tensor<?x4xi64> {onnx.name = "ids"}, %mask: tensor<?x4xi64> {onnx.name = "mask"}) -> (tensor<?x4xi64> {onnx.name = "y"}) {
  %y = "onnx.Mul"(%ids, %mask) : (tensor<?x4xi64>, tensor<?x4xi64>) -> tensor<?x4xi64>
  onnx.Return %y : tensor<?x4xi64>
}

// The two inputs never meet, so their sizes may differ.
// CHECK-LABEL: @one_or_the_other
// CHECK-SAME: -> (tensor<?x4xi64> {onnx.dim_params = "0:y_dim0", onnx.name = "y"})
func.func @one_or_the_other(%c: tensor<i1> {onnx.name = "c"}, %a: tensor<?x4xi64> {onnx.name = "a"}, %b: tensor<?x4xi64> {onnx.name = "b"}) -> (tensor<?x4xi64> {onnx.name = "y"}) {
  %y = "onnx.If"(%c) ({
    onnx.Yield %a : tensor<?x4xi64>
  }, {
    onnx.Yield %b : tensor<?x4xi64>
  }) : (tensor<i1>) -> tensor<?x4xi64>
  onnx.Return %y : tensor<?x4xi64>
}

// CHECK-LABEL: @through_an_expand
// CHECK-SAME: -> (tensor<?x4xi64> {onnx.dim_params = "0:ids_dim0", onnx.name = "y"})
func.func @through_an_expand(%ids: tensor<?x4xi64> {onnx.name = "ids"}, %mask: tensor<?x4xi64> {onnx.name = "mask"}) -> (tensor<?x4xi64> {onnx.name = "y"}) {
  %shape = "onnx.Shape"(%mask) : (tensor<?x4xi64>) -> tensor<2xi64>
  %y = "onnx.Expand"(%ids, %shape) : (tensor<?x4xi64>, tensor<2xi64>) -> tensor<?x4xi64>
  onnx.Return %y : tensor<?x4xi64>
}
