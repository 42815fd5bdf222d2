// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @cross_entropy_with_softmax(
// CHECK: "onnx.LogSoftmax"
// CHECK: "onnx.GatherElements"
func.func @cross_entropy_with_softmax(%x: tensor<?x8xf32>, %y: tensor<?x1xi64>) -> tensor<?x1xf32> {
  %out:2 = "paddle.cross_entropy_with_softmax"(%x, %y) : (tensor<?x8xf32>, tensor<?x1xi64>) -> (tensor<?x8xf32>, tensor<?x1xf32>)
  func.return %out#1 : tensor<?x1xf32>
}

// CHECK-LABEL: @nll_loss(
// CHECK: dense<-100>
// CHECK: "onnx.GatherElements"(%x,
// CHECK: "onnx.ReduceSum"
// CHECK: "onnx.Div"
func.func @nll_loss(%x: tensor<?x8xf32>, %y: tensor<?xi64>) -> tensor<f32> {
  %none = "paddle.none"() : () -> none
  %out:2 = "paddle.nll_loss"(%x, %y, %none) : (tensor<?x8xf32>, tensor<?xi64>, none) -> (tensor<f32>, tensor<f32>)
  func.return %out#0 : tensor<f32>
}

// CHECK-LABEL: @bce_loss(
// CHECK: dense<-100.0>
// CHECK: "onnx.Log"(%x)
// CHECK-NEXT: "onnx.Max"
func.func @bce_loss(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.bce_loss"(%x, %y) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @sigmoid_cross_entropy_with_logits(
// CHECK: "onnx.Neg"(%x)
// CHECK-NEXT: "onnx.Softplus"
// CHECK-NOT: "onnx.ReduceSum"
func.func @sigmoid_cross_entropy_with_logits(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %none = "paddle.none"() : () -> none
  %out = "paddle.sigmoid_cross_entropy_with_logits"(%x, %y, %none) : (tensor<?x8xf32>, tensor<?x8xf32>, none) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @log_loss(
// CHECK: "onnx.Log"
// CHECK: "onnx.Log"
func.func @log_loss(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.log_loss"(%x, %y) <{epsilon = 0.5 : f32}> : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @kldiv_loss(
// CHECK: "onnx.Log"(%y)
// CHECK: "onnx.ReduceSum"
// CHECK: "onnx.Div"
func.func @kldiv_loss(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<f32> {
  %out = "paddle.kldiv_loss"(%x, %y) <{reduction = "batchmean"}> : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<f32>
  func.return %out : tensor<f32>
}

// CHECK-LABEL: @huber_loss(
// CHECK: "onnx.Sub"(%y, %x)
// CHECK-NEXT: "onnx.Clip"
func.func @huber_loss(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out:2 = "paddle.huber_loss"(%x, %y) <{delta = 1.0 : f32}> : (tensor<?x8xf32>, tensor<?x8xf32>) -> (tensor<?x8xf32>, tensor<?x8xf32>)
  func.return %out#0 : tensor<?x8xf32>
}

// CHECK-LABEL: @hinge_loss(
// CHECK: "onnx.Relu"
func.func @hinge_loss(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.hinge_loss"(%x, %y) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @identity_loss(
// CHECK: "onnx.ReduceSum"(%x,
func.func @identity_loss(%x: tensor<?x8xf32>) -> tensor<f32> {
  %out = "paddle.identity_loss"(%x) <{reduction = 0}> : (tensor<?x8xf32>) -> tensor<f32>
  func.return %out : tensor<f32>
}

// CHECK-LABEL: @label_smooth(
// CHECK: "onnx.Mul"(%x,
// CHECK-NEXT: "onnx.Add"
func.func @label_smooth(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %none = "paddle.none"() : () -> none
  %out = "paddle.label_smooth"(%x, %none) <{epsilon = 0.5 : f32}> : (tensor<?x8xf32>, none) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}
