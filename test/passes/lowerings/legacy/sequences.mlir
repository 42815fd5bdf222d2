// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @gru(
// CHECK: "onnx.GRU"
// CHECK-SAME: direction = "reverse"
func.func @gru(%x: tensor<?x6xf32>, %weight: tensor<2x6xf32>) -> tensor<?x2xf32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.legacy.gru"(%x, %weight, %none, %none) <{activation = "tanh", gate_activation = "sigmoid", is_reverse = true, origin_mode = false}> : (tensor<?x6xf32>, tensor<2x6xf32>, none, none) -> tensor<?x2xf32>
  func.return %y : tensor<?x2xf32>
}

// ONNX's LSTM gives only the last cell, so a model that uses them all gets a loop.
// CHECK-LABEL: @lstm(
// CHECK: "onnx.Loop"
func.func @lstm(%x: tensor<?x8xf32>, %weight: tensor<2x8xf32>, %bias: tensor<1x14xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %none = "paddle.none"() : () -> none
  %y, %z = "paddle.legacy.lstm"(%x, %weight, %bias, %none, %none) <{use_peepholes = true, is_reverse = false, gate_activation = "sigmoid", cell_activation = "tanh", candidate_activation = "tanh"}> : (tensor<?x8xf32>, tensor<2x8xf32>, tensor<1x14xf32>, none, none) -> (tensor<?x2xf32>, tensor<?x2xf32>)
  func.return %y, %z : tensor<?x2xf32>, tensor<?x2xf32>
}

// CHECK-LABEL: @gru_unit(
// CHECK: "onnx.Sigmoid"
// CHECK: "onnx.Relu"
func.func @gru_unit(%x: tensor<?x6xf32>, %h: tensor<?x2xf32>, %weight: tensor<2x6xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>, tensor<?x6xf32>) {
  %none = "paddle.none"() : () -> none
  %y, %z, %w = "paddle.legacy.gru_unit"(%x, %h, %weight, %none) <{activation = 3 : i64, gate_activation = 1 : i64, origin_mode = false}> : (tensor<?x6xf32>, tensor<?x2xf32>, tensor<2x6xf32>, none) -> (tensor<?x2xf32>, tensor<?x2xf32>, tensor<?x6xf32>)
  func.return %y, %z, %w : tensor<?x2xf32>, tensor<?x2xf32>, tensor<?x6xf32>
}

// CHECK-LABEL: @lstm_unit(
// CHECK: "onnx.Split"
// CHECK: "onnx.Tanh"
func.func @lstm_unit(%x: tensor<?x8xf32>, %c: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %y, %z = "paddle.legacy.lstm_unit"(%x, %c) <{forget_bias = 1.0 : f64}> : (tensor<?x8xf32>, tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>)
  func.return %y, %z : tensor<?x2xf32>, tensor<?x2xf32>
}

// CHECK-LABEL: @recurrent(
// CHECK: "onnx.Loop"
// CHECK: "onnx.Gather"
// CHECK: "onnx.Add"
func.func @recurrent(%x: tensor<?x2xf32>, %initial: tensor<2xf32>) -> tensor<?x2xf32> {
  %y = "paddle.legacy.recurrent"(%x, %initial) <{reverse = false, sequences = 1 : i64}> ({
  ^cell(%step: tensor<2xf32>, %state: tensor<2xf32>):
    %sum = "paddle.add"(%step, %state) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    "paddle.yield"(%sum, %sum) : (tensor<2xf32>, tensor<2xf32>) -> ()
  }) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  func.return %y : tensor<?x2xf32>
}

// CHECK-LABEL: @crf_decoding(
// CHECK: "onnx.Loop"
// CHECK: "onnx.Loop"
func.func @crf_decoding(%x: tensor<?x3xf32>, %transition: tensor<5x3xf32>) -> tensor<?x1xi64> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.legacy.crf_decoding"(%x, %transition, %none, %none) : (tensor<?x3xf32>, tensor<5x3xf32>, none, none) -> tensor<?x1xi64>
  func.return %y : tensor<?x1xi64>
}

// CHECK-LABEL: @ctc_align(
// CHECK: "onnx.Compress"
// CHECK: "onnx.If"
func.func @ctc_align(%x: tensor<?x1xi32>) -> tensor<?x1xi32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.legacy.ctc_align"(%x, %none) <{blank = 0 : i64, merge_repeated = true, padding_value = 0 : i64}> : (tensor<?x1xi32>, none) -> tensor<?x1xi32>
  func.return %y : tensor<?x1xi32>
}

// CHECK-LABEL: @cross_entropy(
// CHECK: guard: {{.*}}got a label out of range
// CHECK: "onnx.GatherElements"
// CHECK: "onnx.Log"
func.func @cross_entropy(%x: tensor<?x3xf32>, %label: tensor<?x1xi64>) -> tensor<?x1xf32> {
  %y = "paddle.legacy.cross_entropy"(%x, %label) <{soft_label = false, ignore_index = -100 : i64}> : (tensor<?x3xf32>, tensor<?x1xi64>) -> tensor<?x1xf32>
  func.return %y : tensor<?x1xf32>
}

// CHECK-LABEL: @cross_entropy2(
// CHECK: guard: {{.*}}got a label out of range
// CHECK: "onnx.GatherElements"
// CHECK: "onnx.Log"
func.func @cross_entropy2(%x: tensor<?x3xf32>, %label: tensor<?x1xi64>) -> tensor<?x1xf32> {
  %y = "paddle.legacy.cross_entropy2"(%x, %label) <{soft_label = false, ignore_index = -100 : i64}> : (tensor<?x3xf32>, tensor<?x1xi64>) -> tensor<?x1xf32>
  func.return %y : tensor<?x1xf32>
}

// CHECK-LABEL: @sequence_pool(
// CHECK: "onnx.ReduceSum"
// CHECK: "onnx.Sqrt"
func.func @sequence_pool(%x: tensor<?x3xf32>) -> tensor<1x3xf32> {
  %y = "paddle.legacy.sequence_pool"(%x) <{pooltype = "SQRT", pad_value = 0.0 : f64}> : (tensor<?x3xf32>) -> tensor<1x3xf32>
  func.return %y : tensor<1x3xf32>
}

// CHECK-LABEL: @sequence_conv(
// CHECK: dense<[1, 0, 1, 0]>
// CHECK: "onnx.Pad"
// CHECK: "onnx.MatMul"
func.func @sequence_conv(%x: tensor<?x3xf32>, %filter: tensor<9x2xf32>) -> tensor<?x2xf32> {
  %y = "paddle.legacy.sequence_conv"(%x, %filter) <{length = 3 : i64, start = -1 : i64}> : (tensor<?x3xf32>, tensor<9x2xf32>) -> tensor<?x2xf32>
  func.return %y : tensor<?x2xf32>
}

// CHECK-LABEL: @row_conv(
// CHECK: dense<[0, 0, 1, 0]>
// CHECK: "onnx.Pad"
// CHECK: "onnx.Mul"
func.func @row_conv(%x: tensor<?x3xf32>, %filter: tensor<2x3xf32>) -> tensor<?x3xf32> {
  %y = "paddle.legacy.row_conv"(%x, %filter) : (tensor<?x3xf32>, tensor<2x3xf32>) -> tensor<?x3xf32>
  func.return %y : tensor<?x3xf32>
}

// CHECK-LABEL: @sequence_enumerate(
// CHECK: "onnx.Pad"
// CHECK: "onnx.Concat"
func.func @sequence_enumerate(%x: tensor<?x1xi64>) -> tensor<?x2xi64> {
  %y = "paddle.legacy.sequence_enumerate"(%x) <{win_size = 2 : i64, pad_value = 7 : i64}> : (tensor<?x1xi64>) -> tensor<?x2xi64>
  func.return %y : tensor<?x2xi64>
}

// CHECK-LABEL: @sequence_erase(
// CHECK: "onnx.Or"
// CHECK: "onnx.Compress"
func.func @sequence_erase(%x: tensor<?x1xi64>) -> tensor<?x1xi64> {
  %y = "paddle.legacy.sequence_erase"(%x) <{tokens = [1, 2]}> : (tensor<?x1xi64>) -> tensor<?x1xi64>
  func.return %y : tensor<?x1xi64>
}

// CHECK-LABEL: @repeat_for_rows(
// CHECK: "onnx.Tile"
func.func @repeat_for_rows(%x: tensor<1x2xf32>, %like: tensor<?x3xf32>) -> tensor<?x2xf32> {
  %y = "paddle.legacy.repeat_for_rows"(%x, %like) : (tensor<1x2xf32>, tensor<?x3xf32>) -> tensor<?x2xf32>
  func.return %y : tensor<?x2xf32>
}

// CHECK-LABEL: @sequence_pad(
// CHECK: guard: {{.*}}more than 6 steps
// CHECK: "onnx.Expand"
func.func @sequence_pad(%x: tensor<?x2xf32>, %fill: tensor<1xf32>) -> (tensor<1x6x2xf32>, tensor<1xi64>) {
  %y, %z = "paddle.legacy.sequence_pad"(%x, %fill) <{padded_length = 6 : i64}> : (tensor<?x2xf32>, tensor<1xf32>) -> (tensor<1x6x2xf32>, tensor<1xi64>)
  func.return %y, %z : tensor<1x6x2xf32>, tensor<1xi64>
}

// CHECK-LABEL: @sequence_unpad(
// CHECK: "onnx.Less"
// CHECK: "onnx.Compress"
func.func @sequence_unpad(%x: tensor<?x4x2xf32>, %lengths: tensor<?xi64>) -> tensor<?x2xf32> {
  %y = "paddle.legacy.sequence_unpad"(%x, %lengths) : (tensor<?x4x2xf32>, tensor<?xi64>) -> tensor<?x2xf32>
  func.return %y : tensor<?x2xf32>
}

// CHECK-LABEL: @rows(
// CHECK: "onnx.Loop"
// CHECK: "onnx.SequenceInsert"
func.func @rows(%x: tensor<?x2xf32>) -> !paddle.array<tensor<1x2xf32>> {
  %y = "paddle.legacy.rows"(%x) : (tensor<?x2xf32>) -> !paddle.array<tensor<1x2xf32>>
  func.return %y : !paddle.array<tensor<1x2xf32>>
}

// CHECK-LABEL: @add_position_encoding(
// CHECK: "onnx.Sin"
// CHECK: "onnx.Cos"
func.func @add_position_encoding(%x: tensor<2x?x4xf32>) -> tensor<2x?x4xf32> {
  %y = "paddle.legacy.add_position_encoding"(%x) <{alpha = 2.0 : f64, beta = 0.5 : f64}> : (tensor<2x?x4xf32>) -> tensor<2x?x4xf32>
  func.return %y : tensor<2x?x4xf32>
}
