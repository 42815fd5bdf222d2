// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @batch_norm(
// CHECK-NEXT: "onnx.BatchNormalization"(%x, %scale, %bias, %mean, %var)
func.func @batch_norm(%x: tensor<?x4x?x?xf32>, %mean: tensor<4xf32>, %var: tensor<4xf32>, %scale: tensor<4xf32>, %bias: tensor<4xf32>) -> tensor<?x?x?x?xf32> {
  %y:6 = "paddle.batch_norm"(%x, %mean, %var, %scale, %bias) <{is_test = true, momentum = 0.9 : f32, epsilon = 1.0e-03 : f32, data_format = "NCHW",
    use_global_stats = false, trainable_statistics = false}>
    : (tensor<?x4x?x?xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> (tensor<?x?x?x?xf32>, none, none, none, none, none)
  func.return %y#0 : tensor<?x?x?x?xf32>
}

// The statistics are those of the batch.
// CHECK-LABEL: @training(
// CHECK: "onnx.ReduceMean"(%x
// CHECK: "onnx.BatchNormalization"(%x, %scale, %bias
func.func @training(%x: tensor<?x4x?x?xf32>, %scale: tensor<4xf32>, %bias: tensor<4xf32>) -> tensor<?x?x?x?xf32> {
  %mean = "onnx.Constant"() <{value = dense<0.0> : tensor<4xf32>}> : () -> tensor<4xf32>
  %var = "onnx.Constant"() <{value = dense<1.0> : tensor<4xf32>}> : () -> tensor<4xf32>
  %y:6 = "paddle.sync_batch_norm_"(%x, %mean, %var, %scale, %bias) <{is_test = false, momentum = 0.9 : f32, epsilon = 1.0e-03 : f32, data_format = "NCHW",
    use_global_stats = false, trainable_statistics = false}>
    : (tensor<?x4x?x?xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> (tensor<?x?x?x?xf32>, tensor<4xf32>, tensor<4xf32>, none, none, none)
  func.return %y#0 : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @layer_norm(
// CHECK: "onnx.LayerNormalization"(%x
// CHECK-SAME: axis = -2
// CHECK-SAME: tensor<3x4xf32>
func.func @layer_norm(%x: tensor<?x3x4xf32>, %scale: tensor<12xf32>) -> tensor<?x3x4xf32> {
  %none = "paddle.none"() : () -> none
  %y:3 = "paddle.layer_norm"(%x, %scale, %none)
    : (tensor<?x3x4xf32>, tensor<12xf32>, none) -> (tensor<?x3x4xf32>, none, none)
  func.return %y#0 : tensor<?x3x4xf32>
}

// CHECK-LABEL: @group_norm(
// CHECK: "onnx.InstanceNormalization"
// CHECK-SAME: tensor<?x2x?xf32>
// CHECK: "onnx.Mul"
// CHECK-NOT: onnx.Add
func.func @group_norm(%x: tensor<?x4x?x?xf32>, %scale: tensor<4xf32>) -> tensor<?x?x?x?xf32> {
  %none = "paddle.none"() : () -> none
  %y:3 = "paddle.group_norm"(%x, %scale, %none) <{groups = 2}>
    : (tensor<?x4x?x?xf32>, tensor<4xf32>, none) -> (tensor<?x?x?x?xf32>, none, none)
  func.return %y#0 : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @instance_norm(
// CHECK-NEXT: "onnx.InstanceNormalization"(%x, %scale, %bias)
func.func @instance_norm(%x: tensor<?x4x?x?xf32>, %scale: tensor<4xf32>, %bias: tensor<4xf32>) -> tensor<?x?x?x?xf32> {
  %y:3 = "paddle.instance_norm"(%x, %scale, %bias)
    : (tensor<?x4x?x?xf32>, tensor<4xf32>, tensor<4xf32>) -> (tensor<?x?x?x?xf32>, none, none)
  func.return %y#0 : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @rms_norm(
// CHECK-NEXT: "onnx.RMSNormalization"(%x, %scale)
func.func @rms_norm(%x: tensor<?x8xf32>, %scale: tensor<8xf32>) -> tensor<?x8xf32> {
  %y:2 = "paddle.rms_norm"(%x, %scale) <{normalized_shape = [8]}>
    : (tensor<?x8xf32>, tensor<8xf32>) -> (tensor<?x8xf32>, none)
  func.return %y#0 : tensor<?x8xf32>
}

// ONNX divides alpha by the size.
// CHECK-LABEL: @lrn(
// CHECK: "onnx.LRN"(%x)
// CHECK-SAME: alpha = 2.500000e+00
func.func @lrn(%x: tensor<?x4x?x?xf32>) -> tensor<?x?x?x?xf32> {
  %y:2 = "paddle.lrn"(%x) <{alpha = 0.5 : f32}> : (tensor<?x4x?x?xf32>) -> (tensor<?x?x?x?xf32>, none)
  func.return %y#0 : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @spectral_norm(
// CHECK-NOT: onnx.Sqrt
// CHECK: "onnx.Div"(%w
func.func @spectral_norm(%w: tensor<3x4xf32>, %u: tensor<3xf32>, %v: tensor<4xf32>) -> tensor<3x4xf32> {
  %y = "paddle.spectral_norm"(%w, %u, %v) <{power_iters = 0}>
    : (tensor<3x4xf32>, tensor<3xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  func.return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @affine_channel(
// CHECK: "onnx.Mul"(%x
// CHECK-SAME: tensor<4x1x1xf32>
// CHECK: "onnx.Add"
func.func @affine_channel(%x: tensor<?x4x?x?xf32>, %scale: tensor<4xf32>, %bias: tensor<4xf32>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.affine_channel"(%x, %scale, %bias) <{data_layout = "NCHW"}>
    : (tensor<?x4x?x?xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}
