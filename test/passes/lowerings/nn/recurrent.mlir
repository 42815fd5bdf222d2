// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// The gates are reordered within the constants.
// CHECK-LABEL: @gru
// CHECK-NOT: "onnx.Gather"
// CHECK: "onnx.GRU"(%x,
// CHECK-SAME: linear_before_reset = 1
// CHECK-NEXT: "onnx.Squeeze"
func.func @gru(%x: tensor<?x?x4xf32>, %h: tensor<1x?x2xf32>) -> tensor<?x?x2xf32> {
  %none = "paddle.none"() : () -> none
  %w = "paddle.full"() <{shape = [6, 4], value = 0.5}> : () -> tensor<6x4xf32>
  %r = "paddle.full"() <{shape = [6, 2], value = 0.25}> : () -> tensor<6x2xf32>
  %b = "paddle.full"() <{shape = [6], value = 1.0}> : () -> tensor<6xf32>
  %states = "paddle.combine"(%h) : (tensor<1x?x2xf32>) -> tuple<tensor<1x?x2xf32>>
  %weights = "paddle.combine"(%w, %r, %b, %b) : (tensor<6x4xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>) -> tuple<tensor<6x4xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>>
  %y, %dropped, %last, %reserve = "paddle.rnn"(%x, %states, %weights, %none, %none) <{hidden_size = 2, mode = "GRU", is_test = true}> : (tensor<?x?x4xf32>, tuple<tensor<1x?x2xf32>>, tuple<tensor<6x4xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>>, none, none) -> (tensor<?x?x2xf32>, tensor<f32>, tuple<tensor<1x?x2xf32>>, tensor<f32>)
  func.return %y : tensor<?x?x2xf32>
}

// CHECK-LABEL: @viterbi_decode
// CHECK: "onnx.Loop"
// CHECK: "onnx.ArgMax"
// CHECK: "onnx.Loop"
// CHECK: "onnx.GatherElements"
func.func @viterbi_decode(%x: tensor<?x?x5xf32>, %transitions: tensor<5x5xf32>, %lengths: tensor<?xi64>) -> (tensor<?xf32>, tensor<?x?xi64>) {
  %score, %path = "paddle.viterbi_decode"(%x, %transitions, %lengths) : (tensor<?x?x5xf32>, tensor<5x5xf32>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?x?xi64>)
  func.return %score, %path : tensor<?xf32>, tensor<?x?xi64>
}
