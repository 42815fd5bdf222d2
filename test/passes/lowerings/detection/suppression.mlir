// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// The loop serves only when a box is degenerate.
// CHECK-LABEL: @multiclass_nms3
// CHECK: "onnx.TopK"
// CHECK: "onnx.If"
// CHECK: "onnx.Loop"
// CHECK: "onnx.NonMaxSuppression"
// CHECK: "onnx.Compress"
func.func @multiclass_nms3(%boxes: tensor<?x50x4xf32>, %scores: tensor<?x3x50xf32>) -> (tensor<?x6xf32>, tensor<?x1xi32>, tensor<?xi32>) {
  %none = "paddle.none"() : () -> none
  %rows, %index, %counts = "paddle.multiclass_nms3"(%boxes, %scores, %none) <{score_threshold = 0.3 : f32, nms_top_k = 100, keep_top_k = 20, nms_threshold = 0.5 : f32}> : (tensor<?x50x4xf32>, tensor<?x3x50xf32>, none) -> (tensor<?x6xf32>, tensor<?x1xi32>, tensor<?xi32>)
  func.return %rows, %index, %counts : tensor<?x6xf32>, tensor<?x1xi32>, tensor<?xi32>
}

// CHECK-LABEL: @shrinking_threshold
// CHECK-NOT: "onnx.NonMaxSuppression"
// CHECK: "onnx.Loop"
// CHECK-NOT: "onnx.NonMaxSuppression"
func.func @shrinking_threshold(%boxes: tensor<?x50x4xf32>, %scores: tensor<?x3x50xf32>) -> (tensor<?x6xf32>, tensor<?x1xi32>, tensor<?xi32>) {
  %none = "paddle.none"() : () -> none
  %rows, %index, %counts = "paddle.multiclass_nms3"(%boxes, %scores, %none) <{score_threshold = 0.3 : f32, nms_top_k = 100, keep_top_k = 20, nms_threshold = 0.7 : f32, nms_eta = 0.9 : f32}> : (tensor<?x50x4xf32>, tensor<?x3x50xf32>, none) -> (tensor<?x6xf32>, tensor<?x1xi32>, tensor<?xi32>)
  func.return %rows, %index, %counts : tensor<?x6xf32>, tensor<?x1xi32>, tensor<?xi32>
}

// CHECK-LABEL: @matrix_nms
// CHECK: "onnx.Loop"
// CHECK: "onnx.Exp"
// CHECK: "onnx.ReduceMin"
// CHECK: "onnx.Compress"
func.func @matrix_nms(%boxes: tensor<?x50x4xf32>, %scores: tensor<?x3x50xf32>) -> (tensor<?x6xf32>, tensor<?x1xi32>, tensor<?xi32>) {
  %rows, %index, %counts = "paddle.matrix_nms"(%boxes, %scores) <{score_threshold = 0.3 : f32, nms_top_k = 100, keep_top_k = 20, use_gaussian = true}> : (tensor<?x50x4xf32>, tensor<?x3x50xf32>) -> (tensor<?x6xf32>, tensor<?x1xi32>, tensor<?xi32>)
  func.return %rows, %index, %counts : tensor<?x6xf32>, tensor<?x1xi32>, tensor<?xi32>
}

// CHECK-LABEL: @nms
// CHECK-NOT: "onnx.If"
// CHECK: "onnx.NonMaxSuppression"
func.func @nms(%boxes: tensor<?x4xf32>) -> tensor<?xi64> {
  %kept = "paddle.nms"(%boxes) <{threshold = 0.5 : f32}> : (tensor<?x4xf32>) -> tensor<?xi64>
  func.return %kept : tensor<?xi64>
}
