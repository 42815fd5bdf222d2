// RUN: p2o-opt --split-input-file --verify-diagnostics --legalize-onnx %s | filecheck %s

// MNN rounds ties away from zero.
// CHECK-LABEL: @decomposed
// CHECK-NOT: "onnx.Round"
// CHECK: "onnx.Floor"
module attributes {p2o.target = "mnn"} {
  func.func @decomposed(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
    %y = "onnx.Round"(%x) : (tensor<?x4xf32>) -> tensor<?x4xf32>
    func.return %y : tensor<?x4xf32>
  }
}

// -----

// A pool shows pnnx the batch axis, and no tensor loses that axis.
// CHECK-LABEL: @single_sample
// CHECK: "onnx.MaxPool"
// CHECK-NOT: tensor<3x{{[0-9x]*}}f32>
// CHECK: "onnx.Softmax"{{.*}} -> tensor<1x
// CHECK-NOT: tensor<3x{{[0-9x]*}}f32>
// CHECK: return
module attributes {p2o.target = "ncnn"} {
  func.func @single_sample(%x: tensor<1x3x4xf32>) -> tensor<1x3x4xf32> {
    %turned = "onnx.Transpose"(%x) <{perm = [1, 0, 2]}> : (tensor<1x3x4xf32>) -> tensor<3x1x4xf32>
    %soft = "onnx.Softmax"(%turned) <{axis = 0 : si64}> : (tensor<3x1x4xf32>) -> tensor<3x1x4xf32>
    %y = "onnx.Transpose"(%soft) <{perm = [1, 0, 2]}> : (tensor<3x1x4xf32>) -> tensor<1x3x4xf32>
    func.return %y : tensor<1x3x4xf32>
  }
}

// -----

// An int64 that indexes is taken to fit in 32 bits.
// CHECK-LABEL: @index
// CHECK: "onnx.Mul"
module attributes {p2o.target = "openvino"} {
  func.func @index(%x: tensor<9xf32>, %i: tensor<2xi64>) -> tensor<2xf32> {
    %square = "onnx.Mul"(%i, %i) : (tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
    %y = "onnx.Gather"(%x, %square) : (tensor<9xf32>, tensor<2xi64>) -> tensor<2xf32>
    func.return %y : tensor<2xf32>
  }
}

// -----

module attributes {p2o.target = "openvino"} {
  func.func @large(%i: tensor<2xi64>) -> tensor<2xi64> {
    // expected-error @+1 {{may need more of an int64 than the 32 bits that openvino keeps}}
    %square = "onnx.Mul"(%i, %i) : (tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
    func.return %square : tensor<2xi64>
  }
}

// -----

// CHECK-LABEL: @without_compress
// CHECK: "onnx.NonZero"
// CHECK: "onnx.Gather"
module attributes {p2o.target = "tensorrt"} {
  func.func @without_compress(%x: tensor<4xf32>, %mask: tensor<4xi1>) -> tensor<?xf32> {
    %y = "onnx.Compress"(%x, %mask) <{axis = 0 : si64}> : (tensor<4xf32>, tensor<4xi1>) -> tensor<?xf32>
    func.return %y : tensor<?xf32>
  }
}

// -----

module attributes {p2o.target = "rknn"} {
  func.func @lacking(%x: tensor<1x3x3xf32>) -> tensor<1xf32> {
    // expected-error @+1 {{needs Det, which rknn lacks or gets wrong; cut before it with --outputs}}
    %y = "onnx.Det"(%x) : (tensor<1x3x3xf32>) -> tensor<1xf32>
    func.return %y : tensor<1xf32>
  }
}

// -----

// This release searches floats only, and float64 holds each half of an int64.
// CHECK-LABEL: @search_integers
// CHECK: %[[KEYS:.*]] = "onnx.Where"{{.*}} -> tensor<4xf64>
// CHECK: "onnx.ArgMax"(%[[KEYS]])
module attributes {p2o.target = "onnxruntime@1.15"} {
  func.func @search_integers(%x: tensor<4xi64>) -> tensor<1xi64> {
    %y = "onnx.ArgMax"(%x) : (tensor<4xi64>) -> tensor<1xi64>
    func.return %y : tensor<1xi64>
  }
}
