// RUN: p2o-opt --fold-affine %s | filecheck %s

// CHECK-LABEL: @batch_norm_after
// CHECK-DAG: %[[W:.*]] = onnx.Constant dense<3.0> : tensor<1x1x1x1xf32>
// CHECK-DAG: %[[B:.*]] = onnx.Constant dense<-5.0> : tensor<1xf32>
// CHECK: "onnx.Conv"(%x, %[[W]], %[[B]])
// CHECK-NEXT: onnx.Return
func.func @batch_norm_after(%x: tensor<1x1x4x4xf32>) -> tensor<1x1x4x4xf32> {
  %w = onnx.Constant dense<2.0> : tensor<1x1x1x1xf32>
  %gain = onnx.Constant dense<3.0> : tensor<1xf32>
  %bias = onnx.Constant dense<1.0> : tensor<1xf32>
  %four = onnx.Constant dense<4.0> : tensor<1xf32>
  %0 = "onnx.Conv"(%x, %w) : (tensor<1x1x4x4xf32>, tensor<1x1x1x1xf32>) -> tensor<1x1x4x4xf32>
  %1 = "onnx.BatchNormalization"(%0, %gain, %bias, %four, %four) <{epsilon = 0.0 : f32}> : (tensor<1x1x4x4xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x4x4xf32>
  onnx.Return %1 : tensor<1x1x4x4xf32>
}

// CHECK-LABEL: @before
// CHECK-DAG: %[[W:.*]] = onnx.Constant dense<2.0> : tensor<1x1x3x3xf32>
// CHECK-DAG: %[[B:.*]] = onnx.Constant dense<18.0> : tensor<1xf32>
// CHECK: "onnx.Conv"(%x, %[[W]], %[[B]])
// CHECK-NEXT: onnx.Return
func.func @before(%x: tensor<1x1x4x4xf32>) -> tensor<1x1x2x2xf32> {
  %w = onnx.Constant dense<1.0> : tensor<1x1x3x3xf32>
  %two = onnx.Constant dense<2.0> : tensor<f32>
  %0 = "onnx.Mul"(%x, %two) : (tensor<1x1x4x4xf32>, tensor<f32>) -> tensor<1x1x4x4xf32>
  %1 = "onnx.Add"(%0, %two) : (tensor<1x1x4x4xf32>, tensor<f32>) -> tensor<1x1x4x4xf32>
  %2 = "onnx.Conv"(%1, %w) : (tensor<1x1x4x4xf32>, tensor<1x1x3x3xf32>) -> tensor<1x1x2x2xf32>
  onnx.Return %2 : tensor<1x1x2x2xf32>
}

// The padding's zeros are not shifted, so only the scale can go.
// CHECK-LABEL: @before_padding
// CHECK-DAG: %[[W:.*]] = onnx.Constant dense<2.0> : tensor<1x1x3x3xf32>
// CHECK-DAG: %[[SHIFT:.*]] = onnx.Constant dense<1.0> : tensor<f32>
// CHECK: %[[X:.*]] = "onnx.Add"(%x, %[[SHIFT]])
// CHECK-NEXT: "onnx.Conv"(%[[X]], %[[W]],
func.func @before_padding(%x: tensor<1x1x4x4xf32>) -> tensor<1x1x4x4xf32> {
  %w = onnx.Constant dense<1.0> : tensor<1x1x3x3xf32>
  %two = onnx.Constant dense<2.0> : tensor<f32>
  %0 = "onnx.Mul"(%x, %two) : (tensor<1x1x4x4xf32>, tensor<f32>) -> tensor<1x1x4x4xf32>
  %1 = "onnx.Add"(%0, %two) : (tensor<1x1x4x4xf32>, tensor<f32>) -> tensor<1x1x4x4xf32>
  %2 = "onnx.Conv"(%1, %w) <{pads = [1, 1, 1, 1]}> : (tensor<1x1x4x4xf32>, tensor<1x1x3x3xf32>) -> tensor<1x1x4x4xf32>
  onnx.Return %2 : tensor<1x1x4x4xf32>
}

// CHECK-LABEL: @gemm
// CHECK: "onnx.Gemm"
// CHECK-NEXT: onnx.Return
func.func @gemm(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %w = onnx.Constant dense<1.0> : tensor<2x2xf32>
  %scale = onnx.Constant dense<[2.0, 3.0]> : tensor<2xf32>
  %0 = "onnx.Gemm"(%x, %w) : (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<?x2xf32>
  %1 = "onnx.Mul"(%0, %scale) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  onnx.Return %1 : tensor<?x2xf32>
}

// CHECK-LABEL: @result_has_another_user
// CHECK: "onnx.Mul"
func.func @result_has_another_user(%x: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %w = onnx.Constant dense<1.0> : tensor<2x2xf32>
  %scale = onnx.Constant dense<[2.0, 3.0]> : tensor<2xf32>
  %0 = "onnx.Gemm"(%x, %w) : (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<?x2xf32>
  %1 = "onnx.Mul"(%0, %scale) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  onnx.Return %0, %1 : tensor<?x2xf32>, tensor<?x2xf32>
}

// Behind the layer, this shift would cancel most digits of its sums.
// CHECK-LABEL: @large_shift_before
// CHECK: "onnx.Sub"
func.func @large_shift_before(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %w = onnx.Constant dense<1.0> : tensor<2x2xf32>
  %mean = onnx.Constant dense<250.0> : tensor<f32>
  %centred = "onnx.Sub"(%x, %mean) : (tensor<?x2xf32>, tensor<f32>) -> tensor<?x2xf32>
  %y = "onnx.Gemm"(%centred, %w) : (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<?x2xf32>
  onnx.Return %y : tensor<?x2xf32>
}
