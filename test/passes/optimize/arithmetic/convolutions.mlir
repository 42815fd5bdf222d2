// RUN: p2o-opt --optimize-onnx %s | filecheck %s --check-prefixes=CHECK,O1
// RUN: p2o-opt --optimize-onnx=level=2 %s | filecheck %s --check-prefixes=CHECK,O2

// O2: p2o.trades = {{.*}}winograd = [1, 409600]

// CHECK-LABEL: @join_transposed_convolutions
// CHECK: "onnx.Conv"(%x, {{.*}} -> tensor<?x12x5x5xf32>
// CHECK: "onnx.Relu"
// CHECK: "onnx.Conv"{{.*}} -> tensor<?x16x5x5xf32>
// CHECK-NEXT: "onnx.ConvTranspose"{{.*}}strides = [4, 4]
func.func @join_transposed_convolutions(%x: tensor<?x2x5x5xf32>) -> tensor<?x1x20x20xf32> {
  %first = onnx.Constant dense<0.5> : tensor<2x3x2x2xf32>
  %second = onnx.Constant dense<2.0> : tensor<3x1x2x2xf32>
  %0 = "onnx.ConvTranspose"(%x, %first) <{strides = [2, 2]}> : (tensor<?x2x5x5xf32>, tensor<2x3x2x2xf32>) -> tensor<?x3x10x10xf32>
  %1 = "onnx.Relu"(%0) : (tensor<?x3x10x10xf32>) -> tensor<?x3x10x10xf32>
  %2 = "onnx.ConvTranspose"(%1, %second) <{strides = [2, 2]}> : (tensor<?x3x10x10xf32>, tensor<3x1x2x2xf32>) -> tensor<?x1x20x20xf32>
  onnx.Return %2 : tensor<?x1x20x20xf32>
}

// CHECK-LABEL: @convolve_before_upsampling
// CHECK-NOT: onnx.Resize
// CHECK: "onnx.Conv"(%coarse, {{.*}} -> tensor<1x8x5x5xf32>
// CHECK: "onnx.ConvTranspose"{{.*}}group = 2
// CHECK: "onnx.Conv"(%fine,
// CHECK-NEXT: "onnx.Add"
func.func @convolve_before_upsampling(%coarse: tensor<1x16x4x4xf32>, %fine: tensor<1x3x8x8xf32>) -> tensor<1x2x8x8xf32> {
  %none = "onnx.NoValue"() : () -> none
  %scales = onnx.Constant dense<[1.0, 1.0, 2.0, 2.0]> : tensor<4xf32>
  %w = onnx.Constant dense<0.5> : tensor<2x19x3x3xf32>
  %0 = "onnx.Resize"(%coarse, %none, %scales) <{coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"}> : (tensor<1x16x4x4xf32>, none, tensor<4xf32>) -> tensor<1x16x8x8xf32>
  %1 = "onnx.Concat"(%0, %fine) <{axis = 1 : si64}> : (tensor<1x16x8x8xf32>, tensor<1x3x8x8xf32>) -> tensor<1x19x8x8xf32>
  %2 = "onnx.Conv"(%1, %w) <{pads = [1, 1, 1, 1]}> : (tensor<1x19x8x8xf32>, tensor<2x19x3x3xf32>) -> tensor<1x2x8x8xf32>
  onnx.Return %2 : tensor<1x2x8x8xf32>
}

// CHECK-LABEL: @convolve_wide_layer_before_upsampling
// O1: "onnx.Resize"
// O2: "onnx.Conv"(%x, {{.*}} -> tensor<1x256x5x5xf32>
// O2: "onnx.ConvTranspose"
func.func @convolve_wide_layer_before_upsampling(%x: tensor<1x64x4x4xf32>) -> tensor<1x64x8x8xf32> {
  %none = "onnx.NoValue"() : () -> none
  %scales = onnx.Constant dense<[1.0, 1.0, 2.0, 2.0]> : tensor<4xf32>
  %w = onnx.Constant dense<0.5> : tensor<64x64x3x3xf32>
  %0 = "onnx.Resize"(%x, %none, %scales) <{coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"}> : (tensor<1x64x4x4xf32>, none, tensor<4xf32>) -> tensor<1x64x8x8xf32>
  %1 = "onnx.Conv"(%0, %w) <{pads = [1, 1, 1, 1]}> : (tensor<1x64x8x8xf32>, tensor<64x64x3x3xf32>) -> tensor<1x64x8x8xf32>
  onnx.Return %1 : tensor<1x64x8x8xf32>
}

// CHECK-LABEL: @convolve_parts
// CHECK-NOT: onnx.Concat
// CHECK: "onnx.Add"
// CHECK-NEXT: onnx.Return
func.func @convolve_parts(%x: tensor<1x1x256x256xf32>) -> tensor<1x2x256x256xf32> {
  %u = onnx.Constant dense<0.5> : tensor<32x1x1x1xf32>
  %w = onnx.Constant dense<2.0> : tensor<2x64x1x1xf32>
  %0 = "onnx.Conv"(%x, %u) : (tensor<1x1x256x256xf32>, tensor<32x1x1x1xf32>) -> tensor<1x32x256x256xf32>
  %1 = "onnx.Tanh"(%0) : (tensor<1x32x256x256xf32>) -> tensor<1x32x256x256xf32>
  %2 = "onnx.Concat"(%0, %1) <{axis = 1 : si64}> : (tensor<1x32x256x256xf32>, tensor<1x32x256x256xf32>) -> tensor<1x64x256x256xf32>
  %3 = "onnx.Conv"(%2, %w) : (tensor<1x64x256x256xf32>, tensor<2x64x1x1xf32>) -> tensor<1x2x256x256xf32>
  onnx.Return %3 : tensor<1x2x256x256xf32>
}

// Once the gate is folded, only the pool reads the wide map, and so it pools first.
// CHECK-LABEL: @fold_gate
// O1: "onnx.Resize"
// O2: "onnx.GlobalAveragePool"(%x)
// O2: "onnx.MatMul"
// O2: "onnx.Conv"(%x, {{.*}}tensor<3x2x3x3xf32>
// O2: "onnx.Conv"(%coarse,
func.func @fold_gate(%x: tensor<1x2x8x8xf32>, %coarse: tensor<1x8x4x4xf32>) -> tensor<1x3x8x8xf32> {
  %none = "onnx.NoValue"() : () -> none
  %scales = onnx.Constant dense<[1.0, 1.0, 2.0, 2.0]> : tensor<4xf32>
  %widening = onnx.Constant dense<0.5> : tensor<8x2x1x1xf32>
  %w = onnx.Constant dense<2.0> : tensor<3x8x3x3xf32>
  %wide = "onnx.Conv"(%x, %widening) : (tensor<1x2x8x8xf32>, tensor<8x2x1x1xf32>) -> tensor<1x8x8x8xf32>
  %mean = "onnx.GlobalAveragePool"(%wide) : (tensor<1x8x8x8xf32>) -> tensor<1x8x1x1xf32>
  %gate = "onnx.Sigmoid"(%mean) : (tensor<1x8x1x1xf32>) -> tensor<1x8x1x1xf32>
  %0 = "onnx.Mul"(%wide, %gate) : (tensor<1x8x8x8xf32>, tensor<1x8x1x1xf32>) -> tensor<1x8x8x8xf32>
  %1 = "onnx.Resize"(%coarse, %none, %scales) <{coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"}> : (tensor<1x8x4x4xf32>, none, tensor<4xf32>) -> tensor<1x8x8x8xf32>
  %2 = "onnx.Add"(%0, %1) : (tensor<1x8x8x8xf32>, tensor<1x8x8x8xf32>) -> tensor<1x8x8x8xf32>
  %3 = "onnx.Conv"(%2, %w) <{pads = [1, 1, 1, 1]}> : (tensor<1x8x8x8xf32>, tensor<3x8x3x3xf32>) -> tensor<1x3x8x8xf32>
  onnx.Return %3 : tensor<1x3x8x8xf32>
}

// CHECK-LABEL: @remove_dead_channels
// O1: "onnx.Relu"{{.*}} -> tensor<1x18x4x4xf32>
// O2: "onnx.Relu"{{.*}} -> tensor<1x16x4x4xf32>
func.func @remove_dead_channels(%x: tensor<1x1x4x4xf32>) -> tensor<1x2x4x4xf32> {
  %live = onnx.Constant dense<0.5> : tensor<16x1x1x1xf32>
  %dead = onnx.Constant dense<1.0e-12> : tensor<2x1x1x1xf32>
  %w = onnx.Constant dense<2.0> : tensor<2x18x1x1xf32>
  %rows = "onnx.Concat"(%live, %dead) <{axis = 0 : si64}> : (tensor<16x1x1x1xf32>, tensor<2x1x1x1xf32>) -> tensor<18x1x1x1xf32>
  %0 = "onnx.Conv"(%x, %rows) : (tensor<1x1x4x4xf32>, tensor<18x1x1x1xf32>) -> tensor<1x18x4x4xf32>
  %1 = "onnx.Relu"(%0) : (tensor<1x18x4x4xf32>) -> tensor<1x18x4x4xf32>
  %2 = "onnx.Conv"(%1, %w) : (tensor<1x18x4x4xf32>, tensor<2x18x1x1xf32>) -> tensor<1x2x4x4xf32>
  onnx.Return %2 : tensor<1x2x4x4xf32>
}

// CHECK-LABEL: @winograd
// O1-NOT: onnx.MatMul
// O2-COUNT-10: "onnx.Conv"(%x, {{.*}}group = 64{{.*}}strides = [6, 1]
// O2: "onnx.MatMul"{{.*}}(tensor<6x10xf32>, tensor<1x64x2x10x20xf32>)
func.func @winograd(%x: tensor<1x64x12x20xf32>) -> tensor<1x64x12x20xf32> {
  %w = onnx.Constant dense<0.5> : tensor<64x64x5x5xf32>
  %0 = "onnx.Conv"(%x, %w) <{pads = [2, 2, 2, 2]}> : (tensor<1x64x12x20xf32>, tensor<64x64x5x5xf32>) -> tensor<1x64x12x20xf32>
  onnx.Return %0 : tensor<1x64x12x20xf32>
}
