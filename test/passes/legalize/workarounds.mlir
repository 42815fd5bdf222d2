// RUN: p2o-opt --split-input-file --verify-diagnostics --legalize-onnx %s | filecheck %s

// CHECK-LABEL: @gelu
// CHECK-NOT: "onnx.Erf"
// CHECK: "onnx.Tanh"
module attributes {p2o.target = "mnn"} {
  func.func @gelu(%x: tensor<4xf32>) -> tensor<4xf32> {
    %y = "onnx.Gelu"(%x) : (tensor<4xf32>) -> tensor<4xf32>
    func.return %y : tensor<4xf32>
  }
}

// -----

// CHECK-LABEL: @then_arithmetic
// CHECK: %[[SUM:.*]] = "onnx.ReduceSum"
// CHECK: "onnx.Max"(%[[SUM]], %[[SUM]])
module attributes {p2o.target = "openvino"} {
  func.func @then_arithmetic(%mask: tensor<2x3xi1>) -> tensor<1x1xi32> {
    %none = "onnx.NoValue"() : () -> none
    %ones = "onnx.Cast"(%mask) <{to = i32}> : (tensor<2x3xi1>) -> tensor<2x3xi32>
    %count = "onnx.ReduceSum"(%ones, %none) : (tensor<2x3xi32>, none) -> tensor<1x1xi32>
    %y = "onnx.Neg"(%count) : (tensor<1x1xi32>) -> tensor<1x1xi32>
    func.return %y : tensor<1x1xi32>
  }
}

// -----

// CHECK-LABEL: @ranked_bias
// CHECK: %[[PRODUCT:.*]] = "onnx.MatMul"
// CHECK: %[[HIDDEN:.*]] = "onnx.Max"(%[[PRODUCT]], %[[PRODUCT]])
// CHECK: "onnx.Add"(%[[HIDDEN]],
module attributes {p2o.target = "opencv"} {
  func.func @ranked_bias(%x: tensor<?x3x4xf32>, %w: tensor<4x2xf32>) -> tensor<?x3x2xf32> {
    %bias = "onnx.Constant"() <{value = dense<[[[1.0, 2.0]]]> : tensor<1x1x2xf32>}> : () -> tensor<1x1x2xf32>
    %product = "onnx.MatMul"(%x, %w) : (tensor<?x3x4xf32>, tensor<4x2xf32>) -> tensor<?x3x2xf32>
    %y = "onnx.Add"(%product, %bias) : (tensor<?x3x2xf32>, tensor<1x1x2xf32>) -> tensor<?x3x2xf32>
    func.return %y : tensor<?x3x2xf32>
  }
}

// -----

// CHECK-LABEL: @ranked_number
// CHECK: %[[WIDER:.*]] = "onnx.Unsqueeze"
// CHECK: "onnx.Sub"(%[[WIDER]], {{.*}} : (tensor<1x4xf32>, tensor<f32>)
module attributes {p2o.target = "mnn"} {
  func.func @ranked_number(%x: tensor<4xf32>) -> tensor<1x4xf32> {
    %number = "onnx.Constant"() <{value = dense<2.0> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
    %y = "onnx.Sub"(%x, %number) : (tensor<4xf32>, tensor<1x1xf32>) -> tensor<1x4xf32>
    func.return %y : tensor<1x4xf32>
  }
}

// -----

// CHECK-LABEL: @shared_output
// CHECK: %[[SHARED:.*]] = "onnx.Flatten"
// CHECK: %[[COPY:.*]] = "onnx.Max"(%[[SHARED]], %[[SHARED]])
// CHECK: return %[[COPY]],
module attributes {p2o.target = "mnn"} {
  func.func @shared_output(%x: tensor<2x3x4xf32>) -> (tensor<2x12xf32>, tensor<2x12xf32>) {
    %flat = "onnx.Flatten"(%x) : (tensor<2x3x4xf32>) -> tensor<2x12xf32>
    %y = "onnx.Relu"(%flat) : (tensor<2x12xf32>) -> tensor<2x12xf32>
    func.return %flat, %y : tensor<2x12xf32>, tensor<2x12xf32>
  }
}

// -----

// CHECK-LABEL: @shared_constant
// CHECK-COUNT-2: onnx.Constant
module attributes {p2o.target = "opencv@4.10"} {
  func.func @shared_constant(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
    %two = "onnx.Constant"() <{value = dense<2.0> : tensor<f32>}> : () -> tensor<f32>
    %sum = "onnx.Add"(%x, %two) : (tensor<2x4xf32>, tensor<f32>) -> tensor<2x4xf32>
    %y = "onnx.Mul"(%sum, %two) : (tensor<2x4xf32>, tensor<f32>) -> tensor<2x4xf32>
    func.return %y : tensor<2x4xf32>
  }
}

// -----

// Only the quotient that is rounded down is made exact.
// CHECK-LABEL: @truncated
// CHECK: "onnx.Reciprocal"(%b)
// CHECK: %[[EXACT:.*]] = "onnx.Where"
// CHECK: "onnx.Floor"(%[[EXACT]])
// CHECK: "onnx.Div"(%b, %a)
module attributes {p2o.target = "openvino"} {
  func.func @truncated(%a: tensor<4xf32>, %b: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
    %quotient = "onnx.Div"(%a, %b) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %y = "onnx.Floor"(%quotient) : (tensor<4xf32>) -> tensor<4xf32>
    %plain = "onnx.Div"(%b, %a) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    func.return %y, %plain : tensor<4xf32>, tensor<4xf32>
  }
}

// -----

// CHECK-LABEL: @remainder
// CHECK-NOT: "onnx.Mod"
// CHECK: quotient too large
// CHECK-NOT: "onnx.Mod"
module attributes {p2o.target = "openvino"} {
  func.func @remainder(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
    %y = "onnx.Mod"(%a, %b) <{fmod = 1 : si64}> : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    func.return %y : tensor<4xf32>
  }
}

// -----

// CHECK-LABEL: @long_product
// CHECK: "onnx.Mul"(%a, %b)
// CHECK: "onnx.Mod"(%a,
// CHECK-NOT: "onnx.Max"
// CHECK: "onnx.Where"
module attributes {p2o.target = "mnn"} {
  func.func @long_product(%a: tensor<4xi32>, %b: tensor<4xi32>) -> tensor<4xi32> {
    %product = "onnx.Mul"(%a, %b) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
    %y = "onnx.Max"(%product, %a) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
    func.return %y : tensor<4xi32>
  }
}

// -----

// CHECK-LABEL: @long_quotient
// CHECK-COUNT-2: "onnx.Div"
module attributes {p2o.target = "openvino"} {
  func.func @long_quotient(%a: tensor<4xi32>, %b: tensor<4xi32>) -> tensor<4xi32> {
    %y = "onnx.Div"(%a, %b) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
    func.return %y : tensor<4xi32>
  }
}

// -----

module attributes {p2o.target = "opencv@4.10"} {
  func.func @long_refused(%a: tensor<2x4xi32>) -> tensor<2x4xi32> {
    // expected-error @+1 {{may need more of an int32 than the 24 bits that opencv@4.10 keeps}}
    %y = "onnx.Add"(%a, %a) : (tensor<2x4xi32>, tensor<2x4xi32>) -> tensor<2x4xi32>
    func.return %y : tensor<2x4xi32>
  }
}

// -----

// CHECK-LABEL: @signed_zero
// CHECK: "onnx.Sqrt"
// CHECK: "onnx.Sign"
module attributes {p2o.target = "onnxruntime@1.18"} {
  func.func @signed_zero(%x: tensor<4xf32>) -> tensor<4xf32> {
    %root = "onnx.Sqrt"(%x) : (tensor<4xf32>) -> tensor<4xf32>
    %y = "onnx.Reciprocal"(%root) : (tensor<4xf32>) -> tensor<4xf32>
    func.return %y : tensor<4xf32>
  }
}

// -----

// One TopK gives the values, one the first of those that equal the last, and two sort each run of equal ones.
// CHECK-LABEL: @ties
// CHECK-COUNT-4: "onnx.TopK"
// CHECK-NOT: "onnx.TopK"
module attributes {p2o.target = "mnn"} {
  func.func @ties(%x: tensor<9xf32>) -> tensor<3xi64> {
    %k = "onnx.Constant"() <{value = dense<3> : tensor<1xi64>}> : () -> tensor<1xi64>
    %values, %indices = "onnx.TopK"(%x, %k) : (tensor<9xf32>, tensor<1xi64>) -> (tensor<3xf32>, tensor<3xi64>)
    func.return %indices : tensor<3xi64>
  }
}

// -----

// CHECK-LABEL: @skipping
// CHECK: "onnx.Gather"
// CHECK: "onnx.Conv"{{.*}}strides = [1, 1]
module attributes {p2o.target = "tract"} {
  func.func @skipping(%x: tensor<8xf32>) -> tensor<1x1x1x4xf32> {
    %shape = "onnx.Constant"() <{value = dense<[1, 1, 1, 8]> : tensor<4xi64>}> : () -> tensor<4xi64>
    %w = "onnx.Constant"() <{value = dense<2.0> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
    %none = "onnx.NoValue"() : () -> none
    %row = "onnx.Reshape"(%x, %shape) : (tensor<8xf32>, tensor<4xi64>) -> tensor<1x1x1x8xf32>
    %y = "onnx.Conv"(%row, %w, %none) <{kernel_shape = [1, 1], strides = [1, 2]}> : (tensor<1x1x1x8xf32>, tensor<1x1x1x1xf32>, none) -> tensor<1x1x1x4xf32>
    func.return %y : tensor<1x1x1x4xf32>
  }
}

// -----

// CHECK-LABEL: @varying_result
// CHECK: %[[RESULT:.*]] = "onnx.If"
// CHECK: %[[SHAPE:.*]] = "onnx.Shape"(%[[RESULT]])
// CHECK: "onnx.Expand"(%[[RESULT]], %[[SHAPE]])
module attributes {p2o.target = "openvino"} {
  func.func @varying_result(%flag: tensor<i1>, %x: tensor<?xf32>) -> tensor<?xf32> {
    %y = "onnx.If"(%flag) ({
      %sine = "onnx.Sin"(%x) : (tensor<?xf32>) -> tensor<?xf32>
      "onnx.Yield"(%sine) : (tensor<?xf32>) -> ()
    }, {
      "onnx.Yield"(%x) : (tensor<?xf32>) -> ()
    }) : (tensor<i1>) -> tensor<?xf32>
    func.return %y : tensor<?xf32>
  }
}

// -----

// The loop is entered only for a trip, and the branch around it yields a reshaped vector.
// CHECK-LABEL: @may_skip
// CHECK: "onnx.Greater"(%trips,
// CHECK: "onnx.If"
// CHECK: "onnx.Loop"
// CHECK: "onnx.Reshape"{{.*}} -> tensor<24xf32>
module attributes {p2o.target = "opencv"} {
  func.func @may_skip(%trips: tensor<i64>, %x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
    %none = "onnx.NoValue"() : () -> none
    %y = "onnx.Loop"(%trips, %none, %x) ({
    ^bb0(%index: tensor<i64>, %going: tensor<i1>, %state: tensor<2x3x4xf32>):
      %sine = "onnx.Sin"(%state) : (tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
      "onnx.Yield"(%going, %sine) : (tensor<i1>, tensor<2x3x4xf32>) -> ()
    }) : (tensor<i64>, none, tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
    func.return %y : tensor<2x3x4xf32>
  }
}

// -----

// CHECK-LABEL: @one_weight_twice
// CHECK-NOT: "onnx.MatMul"
// CHECK: %[[PRODUCT:.*]] = "onnx.Mul"
// CHECK: %[[COPY:.*]] = "onnx.Max"(%[[PRODUCT]], %[[PRODUCT]])
// CHECK: return %[[PRODUCT]], %[[COPY]]
module attributes {p2o.target = "ncnn"} {
  func.func @one_weight_twice(%x: tensor<1x6x1xf32>) -> (tensor<1x6x1xf32>, tensor<1x6x1xf32>) {
    %w = "onnx.Constant"() <{value = dense<2.0> : tensor<1x1xf32>}> : () -> tensor<1x1xf32>
    %y = "onnx.MatMul"(%x, %w) : (tensor<1x6x1xf32>, tensor<1x1xf32>) -> tensor<1x6x1xf32>
    func.return %y, %y : tensor<1x6x1xf32>, tensor<1x6x1xf32>
  }
}

// -----

// CHECK-LABEL: @class_token
// CHECK-NOT: "onnx.Concat"
// CHECK: %[[PADDED:.*]] = "onnx.Pad"
// CHECK: "onnx.Add"(%[[PADDED]],
module attributes {p2o.target = "ncnn"} {
  func.func @class_token(%x: tensor<1x3x2xf32>) -> tensor<1x4x2xf32> {
    %token = "onnx.Constant"() <{value = dense<[[[1.0, 2.0]]]> : tensor<1x1x2xf32>}> : () -> tensor<1x1x2xf32>
    %y = "onnx.Concat"(%token, %x) <{axis = 1 : si64}> : (tensor<1x1x2xf32>, tensor<1x3x2xf32>) -> tensor<1x4x2xf32>
    func.return %y : tensor<1x4x2xf32>
  }
}

// -----

// CHECK-LABEL: @winograd_chain
// CHECK-COUNT-9: kernel_shape = [3, 4], pads = [1, 1, 1, 2]
!image = tensor<1x1x4x4xf32>
!kernel = tensor<1x1x3x3xf32>
module attributes {p2o.target = "mnn"} {
  func.func @winograd_chain(%x0: !image) -> !image {
    %w = "onnx.Constant"() <{value = dense<0.5> : tensor<1x1x3x3xf32>}> : () -> !kernel
    %none = "onnx.NoValue"() : () -> none
    %x1 = "onnx.Conv"(%x0, %w, %none) <{kernel_shape = [3, 3], pads = [1, 1, 1, 1]}> : (!image, !kernel, none) -> !image
    %x2 = "onnx.Conv"(%x1, %w, %none) <{kernel_shape = [3, 3], pads = [1, 1, 1, 1]}> : (!image, !kernel, none) -> !image
    %x3 = "onnx.Conv"(%x2, %w, %none) <{kernel_shape = [3, 3], pads = [1, 1, 1, 1]}> : (!image, !kernel, none) -> !image
    %x4 = "onnx.Conv"(%x3, %w, %none) <{kernel_shape = [3, 3], pads = [1, 1, 1, 1]}> : (!image, !kernel, none) -> !image
    %x5 = "onnx.Conv"(%x4, %w, %none) <{kernel_shape = [3, 3], pads = [1, 1, 1, 1]}> : (!image, !kernel, none) -> !image
    %x6 = "onnx.Conv"(%x5, %w, %none) <{kernel_shape = [3, 3], pads = [1, 1, 1, 1]}> : (!image, !kernel, none) -> !image
    %x7 = "onnx.Conv"(%x6, %w, %none) <{kernel_shape = [3, 3], pads = [1, 1, 1, 1]}> : (!image, !kernel, none) -> !image
    %x8 = "onnx.Conv"(%x7, %w, %none) <{kernel_shape = [3, 3], pads = [1, 1, 1, 1]}> : (!image, !kernel, none) -> !image
    %x9 = "onnx.Conv"(%x8, %w, %none) <{kernel_shape = [3, 3], pads = [1, 1, 1, 1]}> : (!image, !kernel, none) -> !image
    func.return %x9 : !image
  }
}
