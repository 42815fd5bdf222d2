// RUN: p2o-opt --convert-paddle-to-onnx --verify-diagnostics %s

// The reader leaves this op in place of one that it can't translate. It stops conversion only if an output needs it.
func.func @refused(%x: tensor<2xf32>) -> tensor<2xf32> {
  %unused = "paddle.legacy.refused"(%x) <{reason = "is not needed"}> : (tensor<2xf32>) -> tensor<2xf32>
  // expected-error @below {{has a stride}}
  %y = "paddle.legacy.refused"(%x) <{reason = "has a stride"}> : (tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
