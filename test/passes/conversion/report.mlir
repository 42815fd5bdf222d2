// RUN: p2o-opt --convert-paddle-to-onnx --verify-diagnostics %s

!t = tensor<4xf32>

// One line for each kind of op and reason, with the count and the first layer.
func.func @every_op_is_listed_once(%flag: tensor<i1>, %x: !t) -> (!t {onnx.name = "y"}) {
  // expected-error @below {{paddle.custom_op.warp (3 times, first at Encoder/Block0) has no lowering to ONNX}}
  %a = "paddle.custom_op.warp"(%x) : (!t) -> !t loc("Encoder/Block0")
  %b = "paddle.custom_op.warp"(%a) : (!t) -> !t loc("Encoder/Block1")
  // expected-error @below {{paddle.relu at Decoder/Act has the attribute 'slope', whose meaning p2o doesn't know}}
  %c = "paddle.relu"(%x) {slope = 2.0 : f32} : (!t) -> !t loc("Decoder/Act")
  %d = "paddle.add"(%b, %c) : (!t, !t) -> !t
  %e = "paddle.while"(%flag, %d) ({
  ^body(%state: !t):
    %f = "paddle.custom_op.warp"(%state) : (!t) -> !t loc("Decoder/Step")
    // expected-error @below {{paddle.custom_op.blend at Decoder/Step has no lowering to ONNX}}
    %g = "paddle.custom_op.blend"(%f) : (!t) -> !t loc("Decoder/Step")
    "paddle.yield"(%flag, %g) : (tensor<i1>, !t) -> ()
  }) : (tensor<i1>, !t) -> !t
  func.return %e : !t
}

func.func @an_op_without_a_layer_has_its_line(%flag: tensor<i1>, %x: !t, %y: tensor<4xi64>) -> (!t {onnx.name = "y"}) {
  // expected-error @below {{paddle.if has a result that is now tensor<4xf32> and now tensor<4xi64>}}
  %z = "paddle.if"(%flag) ({
    "paddle.yield"(%x) : (!t) -> ()
  }, {
    "paddle.yield"(%y) : (tensor<4xi64>) -> ()
  }) : (tensor<i1>) -> !t
  func.return %z : !t
}

// expected-error @below {{func.func has the input 'input_0' that is complex}}
func.func @complex_input(%x: tensor<4xcomplex<f32>>, %y: !t) -> !t {
  %z = "paddle.relu"(%y) : (!t) -> !t
  func.return %z : !t
}

// No output depends on the op, so it is no obstacle.
func.func @dead_op(%x: !t) -> !t {
  %unused = "paddle.nop_"(%x) : (!t) -> !t
  func.return %x : !t
}
