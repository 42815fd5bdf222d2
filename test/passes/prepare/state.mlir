// RUN: p2o-opt %s --state-io --explicit-mutation | filecheck %s

// CHECK: @running_sum(%x: tensor<2xf32> {onnx.name = "x"}, %[[STATE:.*]]: tensor<2xf32> {onnx.name = "total"})
// CHECK-SAME: -> (tensor<2xf32> {onnx.name = "y"}, tensor<2xf32> {onnx.name = "total_next"})
// CHECK-NEXT: %sum = "paddle.add"(%[[STATE]], %x)
// CHECK-NEXT: %y = "paddle.abs"(%sum)
// CHECK-NEXT: return %y, %sum
func.func @running_sum(%x: tensor<2xf32> {onnx.name = "x"}) -> (tensor<2xf32> {onnx.name = "y"}) {
  %total = "paddle.parameter"() <{name = "total", value = dense<0.0> : tensor<2xf32>}> : () -> tensor<2xf32>
  %sum = "paddle.add_"(%total, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %y = "paddle.abs"(%total) : (tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
