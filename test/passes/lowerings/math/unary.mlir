// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @circular(
// CHECK: "onnx.Sin"(%x)
// CHECK: "onnx.Cos"(%x)
// CHECK: "onnx.Tan"(%x)
func.func @circular(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %sin = "paddle.sin"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %cos = "paddle.cos"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %tan = "paddle.tan"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %sin, %cos, %tan : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @inverse_circular(
// CHECK: "onnx.Asin"(%x)
// CHECK: "onnx.Acos"(%x)
// CHECK: "onnx.Atan"(%x)
func.func @inverse_circular(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %asin = "paddle.asin"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %acos = "paddle.acos"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %atan = "paddle.atan"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %asin, %acos, %atan : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @hyperbolic(
// CHECK: "onnx.Sinh"(%x)
// CHECK: "onnx.Cosh"(%x)
// CHECK: "onnx.Tanh"(%x)
func.func @hyperbolic(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %sinh = "paddle.sinh"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %cosh = "paddle.cosh"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %tanh = "paddle.tanh"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %sinh, %cosh, %tanh : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @inverse_hyperbolic(
// CHECK: "onnx.Asinh"(%x)
// CHECK: "onnx.Acosh"(%x)
// CHECK: "onnx.Atanh"(%x)
func.func @inverse_hyperbolic(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %asinh = "paddle.asinh"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %acosh = "paddle.acosh"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %atanh = "paddle.atanh"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %asinh, %acosh, %atanh : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @exponential(
// CHECK: "onnx.Exp"(%x)
// CHECK: "onnx.Expm1"(%x)
// CHECK: "onnx.Erf"(%x)
// CHECK: "onnx.Sigmoid"(%x)
func.func @exponential(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %exp = "paddle.exp"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %expm1 = "paddle.expm1"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %erf = "paddle.erf"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %sigmoid = "paddle.sigmoid"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %exp, %expm1, %erf, %sigmoid : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @logarithms(
// CHECK: "onnx.Log"(%x)
// CHECK: "onnx.Log1p"(%x)
// CHECK: "onnx.Log"
// CHECK: "onnx.Div"
// CHECK: "onnx.Log"
// CHECK: "onnx.Div"
func.func @logarithms(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %log = "paddle.log"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %log1p = "paddle.log1p"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %log2 = "paddle.log2"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %log10 = "paddle.log10"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %log, %log1p, %log2, %log10 : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @powers(
// CHECK: "onnx.Sqrt"(%x)
// CHECK: "onnx.Reciprocal"(%x)
// CHECK: "onnx.Sqrt"
// CHECK: "onnx.Reciprocal"
func.func @powers(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %sqrt = "paddle.sqrt"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %reciprocal = "paddle.reciprocal"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %rsqrt = "paddle.rsqrt"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %sqrt, %reciprocal, %rsqrt : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @signs(
// CHECK: "onnx.Abs"(%x)
// CHECK: "onnx.Sign"(%x)
// CHECK: "onnx.Softsign"(%x)
func.func @signs(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %abs = "paddle.abs"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %sign = "paddle.sign"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %softsign = "paddle.softsign"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %abs, %sign, %softsign : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @rounding(
// CHECK: "onnx.Floor"(%x)
// CHECK: "onnx.Ceil"(%x)
// CHECK: "onnx.Round"(%x)
// CHECK: "onnx.Abs"
// CHECK: "onnx.Floor"
// CHECK: "onnx.Sign"
// CHECK: "onnx.Mul"
func.func @rounding(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %floor = "paddle.floor"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %ceil = "paddle.ceil"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %rint = "paddle.rint"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %trunc = "paddle.trunc"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %floor, %ceil, %rint, %trunc : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @classification(
// CHECK: "onnx.IsNaN"(%x)
// CHECK: "onnx.IsInf"(%x)
// CHECK: "onnx.Abs"
// CHECK: "onnx.Less"
func.func @classification(%x: tensor<?xf32>) -> (tensor<?xi1>, tensor<?xi1>, tensor<?xi1>) {
  %isnan = "paddle.isnan"(%x) : (tensor<?xf32>) -> tensor<?xi1>
  %isinf = "paddle.isinf"(%x) : (tensor<?xf32>) -> tensor<?xi1>
  %isfinite = "paddle.isfinite"(%x) : (tensor<?xf32>) -> tensor<?xi1>
  func.return %isnan, %isinf, %isfinite : tensor<?xi1>, tensor<?xi1>, tensor<?xi1>
}

// CHECK-LABEL: @square(
// CHECK: "onnx.Mul"(%x, %x)
func.func @square(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.square"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @round(
// CHECK: "onnx.Mul"(%x,
// CHECK-NEXT: "onnx.Round"
// CHECK-NEXT: "onnx.Div"
func.func @round(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.round"(%x) <{decimals = 2}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @floor_of_integers(
// CHECK-NEXT: onnx.Return %x
func.func @floor_of_integers(%x: tensor<?xi32>) -> tensor<?xi32> {
  %out = "paddle.floor"(%x) : (tensor<?xi32>) -> tensor<?xi32>
  func.return %out : tensor<?xi32>
}

// CHECK-LABEL: @exp_of_integers(
// CHECK: "onnx.Cast"(%x){{.*}}to = f32
// CHECK-NEXT: "onnx.Exp"
func.func @exp_of_integers(%x: tensor<?xi32>) -> tensor<?xf32> {
  %out = "paddle.exp"(%x) : (tensor<?xi32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @logit(
// CHECK: "onnx.Clip"(%x,
// CHECK: "onnx.Log"
func.func @logit(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.logit"(%x) <{eps = 0.1}> : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}
