// RUN: p2o-opt %s --plugin %S/Inputs/patterns.py --leaky --double --shared-operand --explain-patterns 2> %t | filecheck %s
// RUN: filecheck --check-prefix=WHY %s < %t

// CHECK-LABEL: @attributes
// CHECK-NEXT: %[[A:.*]] = "onnx.LeakyRelu"(%x) <{alpha = 2.500000e-01 : f32}>
// CHECK-NEXT: %fused = "onnx.Softmax"(%[[A]])
// CHECK-NEXT: %c = "onnx.LeakyRelu"(%x)
// WHY: onnx.mlir:{{[0-9]+}}:3: note: onnx.Softmax is rewritten by leaky
// WHY-NEXT: does not match leaky: onnx.LeakyRelu has alpha=0.5, not -2.0
// WHY-NEXT: does not match leaky: onnx.Softmax has axis=0, which the pattern's test rejects
// WHY-NEXT: does not match leaky: the condition is false
// WHY-NEXT: does not match leaky: onnx.Softmax also uses a result of onnx.LeakyRelu; return it from the pattern
func.func @attributes(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %a = "onnx.LeakyRelu"(%x) {alpha = 0.5 : f32} : (tensor<4xf32>) -> tensor<4xf32>
  %b = "onnx.LeakyRelu"(%a) {alpha = 0.5 : f32} : (tensor<4xf32>) -> tensor<4xf32>
  %fused = "onnx.Softmax"(%b) : (tensor<4xf32>) -> tensor<4xf32>

  %c = "onnx.LeakyRelu"(%x) {alpha = 0.5 : f32} : (tensor<4xf32>) -> tensor<4xf32>
  %d = "onnx.LeakyRelu"(%c) {alpha = -2.0 : f32} : (tensor<4xf32>) -> tensor<4xf32>
  %unequal = "onnx.Softmax"(%d) : (tensor<4xf32>) -> tensor<4xf32>
  %axis = "onnx.Softmax"(%unequal) {axis = 0 : si64} : (tensor<4xf32>) -> tensor<4xf32>

  %e = "onnx.LeakyRelu"(%axis) {alpha = -2.0 : f32} : (tensor<4xf32>) -> tensor<4xf32>
  %f = "onnx.LeakyRelu"(%e) {alpha = -2.0 : f32} : (tensor<4xf32>) -> tensor<4xf32>
  %negative = "onnx.Softmax"(%f) : (tensor<4xf32>) -> tensor<4xf32>

  %g = "onnx.LeakyRelu"(%negative) : (tensor<4xf32>) -> tensor<4xf32>
  %h = "onnx.LeakyRelu"(%g) : (tensor<4xf32>) -> tensor<4xf32>
  %shared = "onnx.Softmax"(%h) : (tensor<4xf32>) -> tensor<4xf32>
  %other = "onnx.Softmax"(%g) : (tensor<4xf32>) -> tensor<4xf32>
  onnx.Return %fused, %shared : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @constants
// CHECK-NEXT: %three = onnx.Constant
// CHECK-NEXT: %a = "onnx.Add"(%x, %x)
// CHECK-NEXT: %b = "onnx.Mul"(%a, %three)
// WHY: does not match double: an operand is not the constant 2
func.func @constants(%x: tensor<4xf32>) -> tensor<4xf32> {
  %two = onnx.Constant dense<2.0> : tensor<f32>
  %three = onnx.Constant dense<3.0> : tensor<f32>
  %a = "onnx.Mul"(%two, %x) : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
  %b = "onnx.Mul"(%a, %three) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  onnx.Return %b : tensor<4xf32>
}

// CHECK-LABEL: @two_roots
// CHECK: "onnx.Concat"
// CHECK-NEXT: "onnx.MatMul"(%x,
// CHECK-NEXT: "onnx.Split"
// CHECK-NEXT: "onnx.Relu"(%p)
// CHECK-NEXT: onnx.Return
func.func @two_roots(%x: tensor<?x4xf32>, %a: tensor<4x3xf32>, %b: tensor<4x3xf32>) -> (tensor<?x3xf32>, tensor<?x3xf32>) {
  %p = "onnx.MatMul"(%x, %a) : (tensor<?x4xf32>, tensor<4x3xf32>) -> tensor<?x3xf32>
  %r = "onnx.Relu"(%p) : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %q = "onnx.MatMul"(%x, %b) : (tensor<?x4xf32>, tensor<4x3xf32>) -> tensor<?x3xf32>
  onnx.Return %r, %q : tensor<?x3xf32>, tensor<?x3xf32>
}

// What a replacement built before it refused is gone.
// CHECK-LABEL: @refused
// CHECK-NEXT: %p = "onnx.MatMul"(%x, %a)
// CHECK-NEXT: %q = "onnx.MatMul"(%x, %b)
// WHY: does not match shared-operand: the replacement needs equal widths
func.func @refused(%x: tensor<?x4xf32>, %a: tensor<4x3xf32>, %b: tensor<4x2xf32>) -> (tensor<?x3xf32>, tensor<?x2xf32>) {
  %p = "onnx.MatMul"(%x, %a) : (tensor<?x4xf32>, tensor<4x3xf32>) -> tensor<?x3xf32>
  %q = "onnx.MatMul"(%x, %b) : (tensor<?x4xf32>, tensor<4x2xf32>) -> tensor<?x2xf32>
  onnx.Return %p, %q : tensor<?x3xf32>, tensor<?x2xf32>
}
