// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @parts
// CHECK-NEXT: onnx.Return{{.*}}%a, %b
func.func @parts(%a: tensor<3xf32>, %b: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %z = "paddle.complex"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xcomplex<f32>>
  %re = "paddle.real"(%z) : (tensor<3xcomplex<f32>>) -> tensor<3xf32>
  %im = "paddle.imag"(%z) : (tensor<3xcomplex<f32>>) -> tensor<3xf32>
  func.return %re, %im : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @conj
// CHECK-COUNT-2: "onnx.Gather"(%x,
// CHECK-NEXT: "onnx.Neg"
// CHECK: "onnx.Concat"
func.func @conj(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %z = "paddle.as_complex"(%x) : (tensor<3x2xf32>) -> tensor<3xcomplex<f32>>
  %w = "paddle.conj"(%z) : (tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>>
  %y = "paddle.as_real"(%w) : (tensor<3xcomplex<f32>>) -> tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}

// CHECK-LABEL: @angle
// CHECK: "onnx.Atan"
func.func @angle(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %z = "paddle.complex"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xcomplex<f32>>
  %y = "paddle.angle"(%z) : (tensor<3xcomplex<f32>>) -> tensor<3xf32>
  func.return %y : tensor<3xf32>
}

// CHECK-LABEL: @product
// CHECK: "onnx.Mul"(%a, %a)
// CHECK-NEXT: "onnx.Mul"(%b, %b)
// CHECK-NEXT: "onnx.Sub"
func.func @product(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %z = "paddle.complex"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xcomplex<f32>>
  %w = "paddle.multiply"(%z, %z) : (tensor<3xcomplex<f32>>, tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>>
  %y = "paddle.real"(%w) : (tensor<3xcomplex<f32>>) -> tensor<3xf32>
  func.return %y : tensor<3xf32>
}

// CHECK-LABEL: @movement
// CHECK: "onnx.Slice"(%a,
// CHECK-NEXT: "onnx.Slice"(%b,
func.func @movement(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3x2xf32> {
  %z = "paddle.complex"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xcomplex<f32>>
  %w = "paddle.flip"(%z) <{axis = [0]}> : (tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>>
  %y = "paddle.as_real"(%w) : (tensor<3xcomplex<f32>>) -> tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}

// CHECK-LABEL: @weight
// CHECK: dense<[2.0{{.*}}, 4.0{{.*}}]>
func.func @weight() -> tensor<2xf32> {
  %z = "paddle.parameter"() <{name = "z", value = dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f32>>}> : () -> tensor<2xcomplex<f32>>
  %y = "paddle.imag"(%z) : (tensor<2xcomplex<f32>>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
