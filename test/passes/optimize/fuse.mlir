// RUN: p2o-opt --fuse-onnx %s | filecheck %s --check-prefixes=CHECK,BEFORE23
// RUN: p2o-opt --fuse-onnx=opset=23 %s | filecheck %s --check-prefixes=CHECK,FROM23

// CHECK-LABEL: @gemm
// CHECK: "onnx.Gemm"(%x, %w, %b) {{.*}}transB = 1
func.func @gemm(%x: tensor<?x2xf32>, %w: tensor<3x2xf32>) -> tensor<?x3xf32> {
  %b = onnx.Constant dense<1.0> : tensor<3xf32>
  %0 = "onnx.Transpose"(%w) : (tensor<3x2xf32>) -> tensor<2x3xf32>
  %1 = "onnx.MatMul"(%x, %0) : (tensor<?x2xf32>, tensor<2x3xf32>) -> tensor<?x3xf32>
  %2 = "onnx.Add"(%1, %b) : (tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  onnx.Return %2 : tensor<?x3xf32>
}

// CHECK-LABEL: @hard_swish
// CHECK-NEXT: "onnx.HardSwish"(%x)
// CHECK-NEXT: onnx.Return
func.func @hard_swish(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = onnx.Constant dense<0.0> : tensor<f32>
  %three = onnx.Constant dense<3.0> : tensor<f32>
  %six = onnx.Constant dense<6.0> : tensor<f32>
  %0 = "onnx.Add"(%x, %three) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %1 = "onnx.Clip"(%0, %zero, %six) : (tensor<4xf32>, tensor<f32>, tensor<f32>) -> tensor<4xf32>
  %2 = "onnx.Mul"(%x, %1) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %3 = "onnx.Div"(%2, %six) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  onnx.Return %3 : tensor<4xf32>
}

// CHECK-LABEL: @hard_swish_of_sigmoid
// CHECK-NEXT: "onnx.HardSwish"(%x)
func.func @hard_swish_of_sigmoid(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "onnx.HardSigmoid"(%x) <{alpha = 0.16666667 : f32}> : (tensor<4xf32>) -> tensor<4xf32>
  %1 = "onnx.Mul"(%x, %0) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  onnx.Return %1 : tensor<4xf32>
}

// CHECK-LABEL: @squeeze_and_excite
// CHECK: "onnx.GlobalAveragePool"
// CHECK: "onnx.Add"{{.*}} -> tensor<1x2x1x1xf32>
// CHECK-NEXT: "onnx.Mul"
// CHECK-NEXT: onnx.Return
func.func @squeeze_and_excite(%x: tensor<1x2x3x3xf32>, %w: tensor<2x2x1x1xf32>) -> tensor<1x2x3x3xf32> {
  %axes = onnx.Constant dense<[2, 3]> : tensor<2xi64>
  %0 = "onnx.Conv"(%x, %w) : (tensor<1x2x3x3xf32>, tensor<2x2x1x1xf32>) -> tensor<1x2x3x3xf32>
  %1 = "onnx.ReduceMean"(%0, %axes) : (tensor<1x2x3x3xf32>, tensor<2xi64>) -> tensor<1x2x1x1xf32>
  %2 = "onnx.Sigmoid"(%1) : (tensor<1x2x1x1xf32>) -> tensor<1x2x1x1xf32>
  %3 = "onnx.Mul"(%0, %2) : (tensor<1x2x3x3xf32>, tensor<1x2x1x1xf32>) -> tensor<1x2x3x3xf32>
  %4 = "onnx.Add"(%0, %3) : (tensor<1x2x3x3xf32>, tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32>
  onnx.Return %4 : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: @bias_of_norm
// CHECK: "onnx.LayerNormalization"{{.*}}tensor<2xf32>, tensor<2xf32>)
// CHECK-NEXT: onnx.Return
func.func @bias_of_norm(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %gain = onnx.Constant dense<2.0> : tensor<2xf32>
  %bias = onnx.Constant dense<3.0> : tensor<2xf32>
  %0 = "onnx.LayerNormalization"(%x, %gain) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  %1 = "onnx.Add"(%0, %bias) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  onnx.Return %1 : tensor<?x2xf32>
}

// CHECK-LABEL: @rms_norm
// BEFORE23: "onnx.Sqrt"
// FROM23: "onnx.RMSNormalization"(%x,
func.func @rms_norm(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %last = onnx.Constant dense<-1> : tensor<1xi64>
  %epsilon = onnx.Constant dense<1.0e-5> : tensor<f32>
  %0 = "onnx.Mul"(%x, %x) : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  %1 = "onnx.ReduceMean"(%0, %last) : (tensor<?x2xf32>, tensor<1xi64>) -> tensor<?x1xf32>
  %2 = "onnx.Add"(%1, %epsilon) : (tensor<?x1xf32>, tensor<f32>) -> tensor<?x1xf32>
  %3 = "onnx.Sqrt"(%2) : (tensor<?x1xf32>) -> tensor<?x1xf32>
  %4 = "onnx.Div"(%x, %3) : (tensor<?x2xf32>, tensor<?x1xf32>) -> tensor<?x2xf32>
  onnx.Return %4 : tensor<?x2xf32>
}

// CHECK-LABEL: @gelu
// CHECK-NEXT: "onnx.Gelu"(%x) <{approximate = "none"}>
// CHECK-NEXT: onnx.Return
func.func @gelu(%x: tensor<4xf32>) -> tensor<4xf32> {
  %half = onnx.Constant dense<0.5> : tensor<f32>
  %one = onnx.Constant dense<1.0> : tensor<f32>
  %root = onnx.Constant dense<1.4142135> : tensor<f32>
  %0 = "onnx.Div"(%x, %root) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %1 = "onnx.Erf"(%0) : (tensor<4xf32>) -> tensor<4xf32>
  %2 = "onnx.Add"(%1, %one) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %3 = "onnx.Mul"(%x, %half) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %4 = "onnx.Mul"(%3, %2) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  onnx.Return %4 : tensor<4xf32>
}

// CHECK-LABEL: @layer_norm
// CHECK: onnx.Constant dense<[2.0, 3.0]>
// CHECK-NEXT: "onnx.LayerNormalization"(%x,
// CHECK-NEXT: onnx.Return
func.func @layer_norm(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %last = onnx.Constant dense<-1> : tensor<1xi64>
  %epsilon = onnx.Constant dense<1.0e-5> : tensor<f32>
  %gain = onnx.Constant dense<[2.0, 3.0]> : tensor<2xf32>
  %0 = "onnx.ReduceMean"(%x, %last) : (tensor<?x2xf32>, tensor<1xi64>) -> tensor<?x1xf32>
  %1 = "onnx.Sub"(%x, %0) : (tensor<?x2xf32>, tensor<?x1xf32>) -> tensor<?x2xf32>
  %2 = "onnx.Mul"(%1, %1) : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  %3 = "onnx.ReduceMean"(%2, %last) : (tensor<?x2xf32>, tensor<1xi64>) -> tensor<?x1xf32>
  %4 = "onnx.Add"(%3, %epsilon) : (tensor<?x1xf32>, tensor<f32>) -> tensor<?x1xf32>
  %5 = "onnx.Sqrt"(%4) : (tensor<?x1xf32>) -> tensor<?x1xf32>
  %6 = "onnx.Div"(%1, %5) : (tensor<?x2xf32>, tensor<?x1xf32>) -> tensor<?x2xf32>
  %7 = "onnx.Mul"(%6, %gain) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  onnx.Return %7 : tensor<?x2xf32>
}

// CHECK-LABEL: @attention
// BEFORE23: "onnx.Softmax"
// FROM23: "onnx.Attention"(%q, {{.*}}scale = 5.000000e-01
// FROM23-NEXT: onnx.Return
func.func @attention(%q: tensor<1x2x?x4xf32>, %k: tensor<1x2x5x4xf32>, %v: tensor<1x2x5x4xf32>) -> tensor<1x2x?x4xf32> {
  %half = onnx.Constant dense<0.5> : tensor<f32>
  %0 = "onnx.Transpose"(%k) <{perm = [0, 1, 3, 2]}> : (tensor<1x2x5x4xf32>) -> tensor<1x2x4x5xf32>
  %1 = "onnx.MatMul"(%q, %0) : (tensor<1x2x?x4xf32>, tensor<1x2x4x5xf32>) -> tensor<1x2x?x5xf32>
  %2 = "onnx.Mul"(%1, %half) : (tensor<1x2x?x5xf32>, tensor<f32>) -> tensor<1x2x?x5xf32>
  %3 = "onnx.Softmax"(%2) : (tensor<1x2x?x5xf32>) -> tensor<1x2x?x5xf32>
  %4 = "onnx.MatMul"(%3, %v) : (tensor<1x2x?x5xf32>, tensor<1x2x5x4xf32>) -> tensor<1x2x?x4xf32>
  onnx.Return %4 : tensor<1x2x?x4xf32>
}
