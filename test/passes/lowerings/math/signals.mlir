// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @frame
// CHECK: dense<{{.}}[0, 3, 6], [1, 4, 7], [2, 5, 8], [3, 6, 9]]>
// CHECK: "onnx.Gather"(%x,
func.func @frame(%x: tensor<?x10xf32>) -> tensor<?x4x3xf32> {
  %y = "paddle.frame"(%x) <{frame_length = 4, hop_length = 3}> : (tensor<?x10xf32>) -> tensor<?x4x3xf32>
  func.return %y : tensor<?x4x3xf32>
}

// CHECK-LABEL: @overlap_add
// CHECK-NOT: "onnx.Loop"
// CHECK: "onnx.Pad"
// CHECK: "onnx.ReduceSum"
func.func @overlap_add(%x: tensor<?x4x?xf32>) -> tensor<?x?xf32> {
  %y = "paddle.overlap_add"(%x) <{hop_length = 2}> : (tensor<?x4x?xf32>) -> tensor<?x?xf32>
  func.return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @fft_r2c
// CHECK: "onnx.DFT"
// CHECK-SAME: onesided = 1
// CHECK-SAME: tensor<?x5x2xf32>
// CHECK-NEXT: "onnx.Gather"
func.func @fft_r2c(%x: tensor<?x8xf32>) -> tensor<?x5xf32> {
  %z = "paddle.fft_r2c"(%x) <{axes = [1], normalization = "backward", forward = true, onesided = true}> : (tensor<?x8xf32>) -> tensor<?x5xcomplex<f32>>
  %y = "paddle.real"(%z) : (tensor<?x5xcomplex<f32>>) -> tensor<?x5xf32>
  func.return %y : tensor<?x5xf32>
}

// A length that may be no power of two is transformed in float64.
// CHECK-LABEL: @fft_c2c
// CHECK: "onnx.Neg"
// CHECK: "onnx.DFT"
// CHECK-SAME: tensor<?x?x2xf64>
// CHECK: "onnx.Div"
// CHECK: "onnx.Neg"
func.func @fft_c2c(%x: tensor<?x?x2xf32>) -> tensor<?x?xf32> {
  %z = "paddle.as_complex"(%x) : (tensor<?x?x2xf32>) -> tensor<?x?xcomplex<f32>>
  %w = "paddle.fft_c2c"(%z) <{axes = [1], normalization = "backward", forward = false}> : (tensor<?x?xcomplex<f32>>) -> tensor<?x?xcomplex<f32>>
  %y = "paddle.imag"(%w) : (tensor<?x?xcomplex<f32>>) -> tensor<?x?xf32>
  func.return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @short_odd_length
// CHECK-NOT: onnx.DFT
// CHECK: "onnx.MatMul"
// CHECK-SAME: tensor<7x4xf32>
func.func @short_odd_length(%x: tensor<?x7xf32>) -> tensor<?x4xf32> {
  %z = "paddle.fft_r2c"(%x) <{axes = [1], normalization = "backward", forward = true, onesided = true}> : (tensor<?x7xf32>) -> tensor<?x4xcomplex<f32>>
  %y = "paddle.real"(%z) : (tensor<?x4xcomplex<f32>>) -> tensor<?x4xf32>
  func.return %y : tensor<?x4xf32>
}

// CHECK-LABEL: @fft_c2r
// CHECK: dense<{{.}}[1.0{{.*}}], [2.0{{.*}}], [2.0{{.*}}], [2.0{{.*}}], [1.0{{.*}}]]>
// CHECK: "onnx.DFT"
// CHECK-SAME: tensor<?x8x2xf32>
func.func @fft_c2r(%x: tensor<?x5x2xf32>) -> tensor<?x8xf32> {
  %z = "paddle.as_complex"(%x) : (tensor<?x5x2xf32>) -> tensor<?x5xcomplex<f32>>
  %y = "paddle.fft_c2r"(%z) <{axes = [1], normalization = "backward", forward = false}> : (tensor<?x5xcomplex<f32>>) -> tensor<?x8xf32>
  func.return %y : tensor<?x8xf32>
}

// CHECK-LABEL: @stft
// CHECK: "onnx.Gather"(%x,
// CHECK: "onnx.DFT"
// CHECK: "onnx.Sqrt"
func.func @stft(%x: tensor<?x?xf32>, %window: tensor<8xf32>) -> tensor<?x5x?xf32> {
  %z = "paddle.stft"(%x, %window) <{n_fft = 8, hop_length = 2, normalized = false, onesided = true}> : (tensor<?x?xf32>, tensor<8xf32>) -> tensor<?x5x?xcomplex<f32>>
  %y = "paddle.abs"(%z) : (tensor<?x5x?xcomplex<f32>>) -> tensor<?x5x?xf32>
  func.return %y : tensor<?x5x?xf32>
}
