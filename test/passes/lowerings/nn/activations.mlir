// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @rectifiers(
// CHECK: "onnx.Relu"(%x)
// CHECK: "onnx.HardSwish"(%x)
func.func @rectifiers(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %relu = "paddle.relu"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %hardswish = "paddle.hardswish"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %relu, %hardswish : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @self_gated(
// CHECK: "onnx.Sigmoid"
// CHECK: "onnx.Mul"
// CHECK: "onnx.Sigmoid"
// CHECK: "onnx.Mul"
func.func @self_gated(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %silu = "paddle.silu"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %swish = "paddle.swish"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %silu, %swish : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @smooth(
// CHECK: "onnx.Neg"
// CHECK: "onnx.Softplus"
// CHECK: "onnx.Neg"
// CHECK: "onnx.Tanh"
// CHECK: "onnx.Sub"
func.func @smooth(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %logsigmoid = "paddle.logsigmoid"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %tanh_shrink = "paddle.tanh_shrink"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %logsigmoid, %tanh_shrink : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @relu6(
// CHECK: dense<6.0
// CHECK: "onnx.Clip"(%x,
func.func @relu6(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.relu6"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @hardtanh(
// CHECK: dense<-2.0
// CHECK: "onnx.Clip"(%x,
func.func @hardtanh(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.hardtanh"(%x) <{t_min = -2.0 : f32, t_max = 2.0 : f32}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @leaky_relu(
// CHECK: "onnx.LeakyRelu"(%x) <{alpha = 2.5
func.func @leaky_relu(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.leaky_relu"(%x) <{negative_slope = 0.25}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @prelu(
// CHECK: "onnx.Reshape"(%y,{{.*}}tensor<3x1x1xf32>
// CHECK-NEXT: "onnx.PRelu"(%x,
func.func @prelu(%x: tensor<?x3x4x4xf32>, %y: tensor<3xf32>) -> tensor<?x3x4x4xf32> {
  %out = "paddle.prelu"(%x, %y) <{mode = "channel"}> : (tensor<?x3x4x4xf32>, tensor<3xf32>) -> tensor<?x3x4x4xf32>
  func.return %out : tensor<?x3x4x4xf32>
}

// CHECK-LABEL: @rrelu(
// CHECK: "onnx.LeakyRelu"(%x) <{alpha = 2.5
func.func @rrelu(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out:2 = "paddle.rrelu"(%x) <{lower = 0.125 : f32, upper = 0.375 : f32, is_test = true}> : (tensor<?x8xf32>) -> (tensor<?x8xf32>, tensor<?x8xf32>)
  func.return %out#0 : tensor<?x8xf32>
}

// CHECK-LABEL: @thresholded_relu(
// CHECK: "onnx.Greater"(%x,
// CHECK: "onnx.Mul"(%x,
func.func @thresholded_relu(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.thresholded_relu"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @elu(
// CHECK: "onnx.Elu"(%x) <{alpha = 2.0
func.func @elu(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.elu"(%x) <{alpha = 2.0 : f32}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @celu(
// CHECK: "onnx.Celu"(%x) <{alpha = 2.0
func.func @celu(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.celu"(%x) <{alpha = 2.0 : f32}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @selu(
// CHECK: "onnx.Selu"(%x) <{alpha = 2.0{{.*}}gamma = 3.0
func.func @selu(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.selu"(%x) <{alpha = 2.0 : f32, scale = 3.0 : f32}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @gelu(
// CHECK: "onnx.Gelu"(%x) <{approximate = "tanh"}>
func.func @gelu(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.gelu"(%x) <{approximate = true}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @hardsigmoid(
// CHECK: "onnx.HardSigmoid"(%x) <{alpha = 2.5{{.*}}beta = 5.0
func.func @hardsigmoid(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.hardsigmoid"(%x) <{slope = 0.25 : f32}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @swiglu(
// CHECK: "onnx.Split"(%x,
// CHECK-NEXT: "onnx.Sigmoid"
func.func @swiglu(%x: tensor<?x8xf32>) -> tensor<?x4xf32> {
  %none = "paddle.none"() : () -> none
  %out = "paddle.swiglu"(%x, %none) : (tensor<?x8xf32>, none) -> tensor<?x4xf32>
  func.return %out : tensor<?x4xf32>
}

// CHECK-LABEL: @softplus(
// CHECK: "onnx.Softplus"(%x)
// CHECK-NEXT: onnx.Return
func.func @softplus(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.softplus"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @softplus_with_low_threshold(
// CHECK: "onnx.Softplus"(%x)
// CHECK: "onnx.Where"
func.func @softplus_with_low_threshold(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.softplus"(%x) <{threshold = 2.0}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @mish(
// CHECK: "onnx.Softplus"(%x)
// CHECK-NEXT: "onnx.Tanh"
// CHECK-NEXT: "onnx.Mul"
func.func @mish(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.mish"(%x) <{lambda = 20.0 : f32}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @stanh(
// CHECK: "onnx.Mul"(%x,
// CHECK-NEXT: "onnx.Tanh"
// CHECK-NEXT: "onnx.Mul"
func.func @stanh(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.stanh"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @hardshrink(
// CHECK: "onnx.Abs"(%x)
// CHECK-NEXT: "onnx.GreaterOrEqual"
func.func @hardshrink(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.hardshrink"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @softshrink(
// CHECK: "onnx.Clip"(%x,
// CHECK-NEXT: "onnx.Sub"(%x,
func.func @softshrink(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.softshrink"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @maxout(
// CHECK: "onnx.Reshape"(%x,{{.*}}tensor<?x3x2x4x4xf32>
// CHECK-NEXT: "onnx.ReduceMax"
func.func @maxout(%x: tensor<?x6x4x4xf32>) -> tensor<?x3x4x4xf32> {
  %out = "paddle.maxout"(%x) <{groups = 2}> : (tensor<?x6x4x4xf32>) -> tensor<?x3x4x4xf32>
  func.return %out : tensor<?x3x4x4xf32>
}

// CHECK-LABEL: @softmax(
// CHECK: "onnx.Softmax"(%x) <{axis = 0
func.func @softmax(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.softmax"(%x) <{axis = 0}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @log_softmax(
// CHECK: dense<-64.0>
// CHECK: "onnx.LogSoftmax"
func.func @log_softmax(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.log_softmax"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @fused_softmax_mask(
// CHECK: "onnx.Add"(%x, %y)
// CHECK-NEXT: "onnx.Softmax"
func.func @fused_softmax_mask(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.fused_softmax_mask"(%x, %y) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @fused_softmax_mask_upper_triangle(
// CHECK: "onnx.Where"
// CHECK-NEXT: "onnx.Softmax"
func.func @fused_softmax_mask_upper_triangle(%x: tensor<?x2x4x4xf32>) -> tensor<?x2x4x4xf32> {
  %out = "paddle.fused_softmax_mask_upper_triangle"(%x) : (tensor<?x2x4x4xf32>) -> tensor<?x2x4x4xf32>
  func.return %out : tensor<?x2x4x4xf32>
}
