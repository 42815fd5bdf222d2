// An error stands where the fault is, and a note points to the other place that is involved.
// RUN: p2o-opt --split-input-file --verify-diagnostics %s

// -----

func.func @undefined(%image: tensor<f32>) {
  // expected-error @+1 {{%imgae is not defined; did you mean %image?}}
  %0 = "onnx.Neg"(%imgae) : (tensor<f32>) -> tensor<f32>
  func.return
}
func.func @another(%imgae: tensor<f32>) {
  func.return
}

// -----

func.func @too_early() {
  // expected-error @+1 {{onnx.Neg uses a value that is not defined before it}}
  %0 = "onnx.Neg"(%1) : (tensor<f32>) -> tensor<f32>
  // expected-note @+1 {{it is defined here}}
  %1 = onnx.Constant dense<1.0> : tensor<f32>
  func.return
}

// -----

func.func @out_of_scope(%c: tensor<i1>) -> tensor<i1> {
  %0 = "onnx.If"(%c) ({
    // expected-note @+1 {{it is defined here, in a region that has ended}}
    %inner = "onnx.Not"(%c) : (tensor<i1>) -> tensor<i1>
    onnx.Yield %inner : tensor<i1>
  }, {
    onnx.Yield %c : tensor<i1>
  }) : (tensor<i1>) -> tensor<i1>
  // expected-error @+1 {{%inner is not defined here}}
  func.return %inner : tensor<i1>
}

// -----

// expected-note @+1 {{it is first defined here}}
func.func @defined_twice(%x: tensor<f32>) {
  // expected-error @+1 {{%x is already defined}}
  %x = onnx.Constant dense<1.0> : tensor<f32>
  func.return
}

// -----

// expected-note @+1 {{it is defined here}}
func.func @another_type(%x: tensor<2xf32>) {
  // expected-error @+1 {{%x is used as tensor<3xf32>, but has the type tensor<2xf32>}}
  %0 = "onnx.Neg"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  func.return
}

// -----

// expected-note @+1 {{the first definition is here}}
func.func @twice() {
  func.return
}
// expected-error @+1 {{defines @twice a second time}}
func.func @twice() {
  func.return
}

// -----

func.func @misspelt_op(%x: tensor<f32>) {
  // expected-error @+1 {{onnx.Sigmiod is not an op of ONNX; did you mean onnx.Sigmoid?}}
  %0 = "onnx.Sigmiod"(%x) : (tensor<f32>) -> tensor<f32>
  func.return
}

// -----

func.func @misspelt_dialect(%x: tensor<f32>) {
  // expected-error @+1 {{the dialect of padle.relu is not registered; did you mean paddle?}}
  %0 = "padle.relu"(%x) : (tensor<f32>) -> tensor<f32>
  func.return
}

// -----

!image = tensor<f32>
// expected-error @+1 {{the alias !imag is not defined; did you mean !image?}}
func.func @misspelt_alias(%x: !imag) {
  func.return
}

// -----

// expected-note @+1 {{the function is declared here}}
func.func private @callee(%x: tensor<f32>) {
  func.return
}
func.func @calls(%i: tensor<i64>) {
  // expected-error @+1 {{func.call doesn't fit @callee}}
  func.call @callee(%i) : (tensor<i64>) -> ()
  // expected-error @+1 {{calls @calee, which is not a function of this module; did you mean @callee?}}
  func.call @calee() : () -> ()
  func.return
}

// -----

// expected-error @+1 {{onnx.Constant must be inside a function}}
%0 = onnx.Constant dense<1.0> : tensor<f32>

// -----

func.func @undeclared_file() {
  // expected-error @+1 {{the weight file @lost is not declared}}
  %0 = onnx.Constant #weights.stored<@lost, 0 : tensor<f32>>
  func.return
}
