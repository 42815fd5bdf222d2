// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @four_rules(
// CHECK: "onnx.Add"(%x, %y)
// CHECK: "onnx.Sub"(%x, %y)
// CHECK: "onnx.Mul"(%x, %y)
// CHECK: "onnx.Div"(%x, %y)
func.func @four_rules(%x: tensor<?xf32>, %y: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %add = "paddle.add"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %subtract = "paddle.subtract"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %multiply = "paddle.multiply"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %divide = "paddle.divide"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  func.return %add, %subtract, %multiply, %divide : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @extremes_and_powers(
// CHECK: "onnx.Max"(%x, %y)
// CHECK: "onnx.Min"(%x, %y)
// CHECK: "onnx.Pow"(%x, %y)
func.func @extremes_and_powers(%x: tensor<?xf32>, %y: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %maximum = "paddle.maximum"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %minimum = "paddle.minimum"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %elementwise_pow = "paddle.elementwise_pow"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  func.return %maximum, %minimum, %elementwise_pow : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @on_integers(
// CHECK: "onnx.Div"(%x, %y)
// CHECK: "onnx.Mod"(%x, %y) <{fmod = 0
// CHECK: "onnx.Max"(%x, %y)
// CHECK: "onnx.Min"(%x, %y)
func.func @on_integers(%x: tensor<?xi32>, %y: tensor<?xi32>) -> (tensor<?xi32>, tensor<?xi32>, tensor<?xi32>, tensor<?xi32>) {
  %trunc_divide = "paddle.trunc_divide"(%x, %y) : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  %remainder = "paddle.remainder"(%x, %y) : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  %fmax = "paddle.fmax"(%x, %y) : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  %fmin = "paddle.fmin"(%x, %y) : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  func.return %trunc_divide, %remainder, %fmax, %fmin : tensor<?xi32>, tensor<?xi32>, tensor<?xi32>, tensor<?xi32>
}

// CHECK-LABEL: @mixed_types(
// CHECK: "onnx.Cast"(%x){{.*}}to = f64
// CHECK-NEXT: "onnx.Add"
func.func @mixed_types(%x: tensor<?x8xf32>, %y: tensor<f64>) -> tensor<?x8xf64> {
  %out = "paddle.add"(%x, %y) : (tensor<?x8xf32>, tensor<f64>) -> tensor<?x8xf64>
  func.return %out : tensor<?x8xf64>
}

// CHECK-LABEL: @product_of_booleans(
// CHECK: "onnx.And"(%x, %y)
func.func @product_of_booleans(%x: tensor<?x8xi1>, %y: tensor<?x8xi1>) -> tensor<?x8xi1> {
  %out = "paddle.multiply"(%x, %y) : (tensor<?x8xi1>, tensor<?x8xi1>) -> tensor<?x8xi1>
  func.return %out : tensor<?x8xi1>
}

// CHECK-LABEL: @cast(
// CHECK: "onnx.Cast"(%x){{.*}}to = i32
func.func @cast(%x: tensor<?x8xf32>) -> tensor<?x8xi32> {
  %out = "paddle.cast"(%x) <{dtype = i32}> : (tensor<?x8xf32>) -> tensor<?x8xi32>
  func.return %out : tensor<?x8xi32>
}

// CHECK-LABEL: @add_n(
// CHECK: "onnx.Add"(%x, %y)
// CHECK-NEXT: "onnx.Add"
func.func @add_n(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>, %z: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %list = "paddle.combine"(%x, %y, %z) : (tensor<?x8xf32>, tensor<?x8xf32>, tensor<?x8xf32>) -> tuple<tensor<?x8xf32>, tensor<?x8xf32>, tensor<?x8xf32>>
  %out = "paddle.add_n"(%list) : (tuple<tensor<?x8xf32>, tensor<?x8xf32>, tensor<?x8xf32>>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @floor_divide(
// CHECK: "onnx.Mod"(%x, %y)
// CHECK-NEXT: "onnx.Sub"
// CHECK-NEXT: "onnx.Div"
func.func @floor_divide(%x: tensor<?xi64>, %y: tensor<?xi64>) -> tensor<?xi64> {
  %out = "paddle.floor_divide"(%x, %y) : (tensor<?xi64>, tensor<?xi64>) -> tensor<?xi64>
  func.return %out : tensor<?xi64>
}

// CHECK-LABEL: @floor_divide_of_sizes(
// CHECK-NOT: "onnx.Mod"
// CHECK: "onnx.Div"
// CHECK-NEXT: onnx.Return
func.func @floor_divide_of_sizes(%x: tensor<?xf32>) -> tensor<1xi64> {
  %size = "paddle.shape64"(%x) : (tensor<?xf32>) -> tensor<1xi64>
  %two = "paddle.full"() <{shape = [1], value = 2.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.floor_divide"(%size, %two) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi64>
  func.return %out : tensor<1xi64>
}

// CHECK-LABEL: @remainder(
// CHECK: "onnx.Mod"(%x, %y) <{fmod = 1
// CHECK: "onnx.Where"
func.func @remainder(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.remainder"(%x, %y) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @pow(
// CHECK: dense<3.0
// CHECK: "onnx.Pow"(%x,
func.func @pow(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.pow"(%x) <{y = 3.0}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @scale(
// CHECK: "onnx.Add"(%x,
// CHECK-NEXT: "onnx.Mul"
func.func @scale(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %c1 = "paddle.full"() <{shape = [1], value = 2.0, dtype = f32}> : () -> tensor<1xf32>
  %out = "paddle.scale"(%x, %c1) <{bias = 1.0, bias_after_scale = false}> : (tensor<?x8xf32>, tensor<1xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @scale_by_one(
// CHECK-NOT: "onnx.Mul"
// CHECK: "onnx.Add"(%x,
// CHECK-NEXT: onnx.Return
func.func @scale_by_one(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %c1 = "paddle.full"() <{shape = [1], value = 1.0, dtype = f32}> : () -> tensor<1xf32>
  %out = "paddle.scale"(%x, %c1) <{bias = 1.0}> : (tensor<?x8xf32>, tensor<1xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @clip(
// CHECK: guard: paddle.clip got a minimum above its maximum
// CHECK: "onnx.Clip"(%x, %y, %z)
func.func @clip(%x: tensor<?xf64>, %y: tensor<f64>, %z: tensor<f64>) -> tensor<?xf64> {
  %out = "paddle.clip"(%x, %y, %z) : (tensor<?xf64>, tensor<f64>, tensor<f64>) -> tensor<?xf64>
  func.return %out : tensor<?xf64>
}

// CHECK-LABEL: @lerp(
// CHECK: "onnx.Sub"(%y, %x)
// CHECK-NEXT: "onnx.Mul"(%z,
// CHECK-NEXT: "onnx.Add"(%x,
func.func @lerp(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>, %z: tensor<f32>) -> tensor<?x8xf32> {
  %out = "paddle.lerp"(%x, %y, %z) : (tensor<?x8xf32>, tensor<?x8xf32>, tensor<f32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @heaviside(
// CHECK: "onnx.Equal"(%x,
// CHECK: "onnx.Where"
func.func @heaviside(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.heaviside"(%x, %y) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @copysign(
// CHECK: "onnx.Abs"(%x)
// CHECK: "onnx.Mul"
func.func @copysign(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.copysign"(%x, %y) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @atan2(
// CHECK: "onnx.Atan"
// CHECK: "onnx.Where"
func.func @atan2(%x: tensor<?x8xf32>, %y: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.atan2"(%x, %y) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}
