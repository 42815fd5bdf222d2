// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @pair(
// CHECK: "onnx.QuantizeLinear"(%x
// CHECK-SAME: -> tensor<?x4xi8>
// CHECK-NEXT: "onnx.DequantizeLinear"
// CHECK-NEXT: onnx.Return
func.func @pair(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %scale = "onnx.Constant"() <{value = dense<127.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %none = "paddle.none"() : () -> none
  %q:4 = "paddle.quantize_linear"(%x, %scale, %none, %none, %none) <{quant_axis = -1}>
    : (tensor<?x4xf32>, tensor<1xf32>, none, none, none) -> (tensor<?x4xf32>, none, none, none)
  %y:4 = "paddle.dequantize_linear"(%q#0, %scale, %none, %none, %none) <{quant_axis = -1}>
    : (tensor<?x4xf32>, tensor<1xf32>, none, none, none) -> (tensor<?x4xf32>, none, none, none)
  func.return %y#0 : tensor<?x4xf32>
}

// Weights are unsigned, around 128.
// CHECK-LABEL: @weight(
// CHECK: dense<{{.}}[1, 255], [128, 130]]> : tensor<2x2xui8>
// CHECK: "onnx.DequantizeLinear"
// CHECK-SAME: axis = 0
func.func @weight() -> tensor<2x2xf32> {
  %none = "paddle.none"() : () -> none
  %w = "onnx.Constant"() <{value = dense<[[-127.0, 127.0], [0.0, 2.0]]> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
  %scale = "onnx.Constant"() <{value = dense<[1.0, 2.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %y:4 = "paddle.dequantize_linear"(%w, %scale, %none, %none, %none)
    : (tensor<2x2xf32>, tensor<2xf32>, none, none, none) -> (tensor<2x2xf32>, none, none, none)
  func.return %y#0 : tensor<2x2xf32>
}

// CHECK-LABEL: @not_known_to_be_levels(
// CHECK-NOT: onnx.DequantizeLinear
// CHECK: "onnx.Mul"(%x
func.func @not_known_to_be_levels(%x: tensor<?x4xf32>, %scale: tensor<4xf32>) -> tensor<?x4xf32> {
  %none = "paddle.none"() : () -> none
  %y:4 = "paddle.dequantize_linear"(%x, %scale, %none, %none, %none) <{quant_axis = 1}>
    : (tensor<?x4xf32>, tensor<4xf32>, none, none, none) -> (tensor<?x4xf32>, none, none, none)
  func.return %y#0 : tensor<?x4xf32>
}

// CHECK-LABEL: @only_observer(
// CHECK-NEXT: onnx.Return %x
func.func @only_observer(%x: tensor<?x4xf32>, %scale: tensor<4xf32>) -> tensor<?x4xf32> {
  %none = "paddle.none"() : () -> none
  %y:4 = "paddle.quantize_linear"(%x, %scale, %none, %none, %none) <{only_observer = true}>
    : (tensor<?x4xf32>, tensor<4xf32>, none, none, none) -> (tensor<?x4xf32>, none, none, none)
  func.return %y#0 : tensor<?x4xf32>
}

// CHECK-LABEL: @ties_away_from_zero(
// CHECK-NOT: onnx.Round
// CHECK: "onnx.Floor"
// CHECK-NEXT: "onnx.Mul"
// CHECK-NEXT: onnx.Return
func.func @ties_away_from_zero(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %y:2 = "paddle.fake_quantize_abs_max"(%x) : (tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<1xf32>)
  func.return %y#0 : tensor<?x4xf32>
}

// CHECK-LABEL: @ties_to_even(
// CHECK: "onnx.Round"
// CHECK-NEXT: "onnx.Clip"
// CHECK: "onnx.Div"
func.func @ties_to_even(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %y:2 = "paddle.fake_quantize_dequantize_abs_max"(%x) <{round_type = 0}>
    : (tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<1xf32>)
  func.return %y#0 : tensor<?x4xf32>
}

// CHECK-LABEL: @scale_of_each_channel(
// CHECK: "onnx.ReduceMax"
// CHECK-SAME: -> tensor<4xf32>
func.func @scale_of_each_channel(%x: tensor<?x4xf32>) -> tensor<4xf32> {
  %y:2 = "paddle.fake_channel_wise_quantize_abs_max"(%x) <{quant_axis = 1}>
    : (tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<4xf32>)
  func.return %y#1 : tensor<4xf32>
}

// CHECK-LABEL: @fake_weight(
// CHECK-NOT: onnx.ReduceMax
// CHECK: tensor<2x2xui8>
// CHECK: "onnx.DequantizeLinear"
func.func @fake_weight() -> tensor<2x2xf32> {
  %w = "onnx.Constant"() <{value = dense<[[-1.0, 0.3], [0.0, 2.0]]> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
  %y:2 = "paddle.fake_channel_wise_quantize_dequantize_abs_max"(%w)
    : (tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2xf32>)
  func.return %y#0 : tensor<2x2xf32>
}

// CHECK-LABEL: @saved_scale(
// CHECK-NOT: onnx.ReduceMax
// CHECK: "onnx.Clip"(%x
func.func @saved_scale(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %none = "paddle.none"() : () -> none
  %scale = "onnx.Constant"() <{value = dense<127.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %y:4 = "paddle.fake_quantize_dequantize_moving_average_abs_max"(%x, %scale, %none, %none) <{is_test = true}>
    : (tensor<?x4xf32>, tensor<1xf32>, none, none) -> (tensor<?x4xf32>, none, none, none)
  func.return %y#0 : tensor<?x4xf32>
}

// CHECK-LABEL: @moving_scale(
// CHECK: "onnx.Mul"(%accum
// CHECK: "onnx.ReduceMax"
// CHECK: "onnx.Clip"(%x
func.func @moving_scale(%x: tensor<?x4xf32>, %accum: tensor<1xf32>, %state: tensor<1xf32>) -> tensor<?x4xf32> {
  %scale = "onnx.Constant"() <{value = dense<127.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %y:4 = "paddle.fake_quantize_moving_average_abs_max"(%x, %scale, %accum, %state)
    : (tensor<?x4xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> (tensor<?x4xf32>, none, none, none)
  func.return %y#0 : tensor<?x4xf32>
}

// CHECK-LABEL: @range(
// CHECK-NOT: onnx.ReduceMax
// CHECK: "onnx.Clip"(%x
func.func @range(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %none = "paddle.none"() : () -> none
  %scale = "onnx.Constant"() <{value = dense<127.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %y:3 = "paddle.fake_quantize_range_abs_max"(%x, %scale, %none) <{is_test = true}>
    : (tensor<?x4xf32>, tensor<1xf32>, none) -> (tensor<?x4xf32>, none, none)
  func.return %y#0 : tensor<?x4xf32>
}

// CHECK-LABEL: @observer(
// CHECK-NEXT: onnx.Return %x
func.func @observer(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %none = "paddle.none"() : () -> none
  %y:4 = "paddle.moving_average_abs_max_scale"(%x, %none, %none) <{is_test = true}>
    : (tensor<?x4xf32>, none, none) -> (tensor<?x4xf32>, none, none, none)
  func.return %y#0 : tensor<?x4xf32>
}

// CHECK-LABEL: @dequantize(
// CHECK: "onnx.Mul"(%x, %scale)
// CHECK-NEXT: "onnx.Div"
func.func @dequantize(%x: tensor<?x4xf32>, %scale: tensor<f32>) -> tensor<?x4xf32> {
  %y = "paddle.fake_dequantize_max_abs"(%x, %scale) <{max_range = 127.0 : f32}>
    : (tensor<?x4xf32>, tensor<f32>) -> tensor<?x4xf32>
  func.return %y : tensor<?x4xf32>
}

// CHECK-LABEL: @dequantize_bytes(
// CHECK: to = f32
// CHECK-NEXT: "onnx.Mul"
func.func @dequantize_bytes(%x: tensor<?x4xi8>, %scale: tensor<f32>) -> tensor<?x4xf32> {
  %y = "paddle.dequantize_abs_max"(%x, %scale) <{max_range = 127.0 : f32}>
    : (tensor<?x4xi8>, tensor<f32>) -> tensor<?x4xf32>
  func.return %y : tensor<?x4xf32>
}

// 127 times 7.
// CHECK-LABEL: @two_scales(
// CHECK: dense<889.0>
func.func @two_scales(%x: tensor<?x4xf32>, %a: tensor<4xf32>, %b: tensor<1xf32>) -> tensor<?x4xf32> {
  %scales = "paddle.combine"(%a, %b) : (tensor<4xf32>, tensor<1xf32>) -> tuple<tensor<4xf32>, tensor<1xf32>>
  %y = "paddle.fake_channel_wise_dequantize_max_abs"(%x, %scales) <{quant_bits = [8, 4]}>
    : (tensor<?x4xf32>, tuple<tensor<4xf32>, tensor<1xf32>>) -> tensor<?x4xf32>
  func.return %y : tensor<?x4xf32>
}
