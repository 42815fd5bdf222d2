// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @encode
// CHECK: "onnx.Log"
// CHECK: "onnx.Concat"
func.func @encode(%priors: tensor<5x4xf32>, %boxes: tensor<?x4xf32>) -> tensor<?x5x4xf32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.box_coder"(%priors, %none, %boxes) <{code_type = "encode_center_size"}> : (tensor<5x4xf32>, none, tensor<?x4xf32>) -> tensor<?x5x4xf32>
  func.return %y : tensor<?x5x4xf32>
}

// CHECK-LABEL: @decode
// CHECK: "onnx.Exp"
// CHECK: "onnx.Concat"
func.func @decode(%priors: tensor<5x4xf32>, %deltas: tensor<?x5x4xf32>) -> tensor<?x5x4xf32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.box_coder"(%priors, %none, %deltas) <{code_type = "decode_center_size"}> : (tensor<5x4xf32>, none, tensor<?x5x4xf32>) -> tensor<?x5x4xf32>
  func.return %y : tensor<?x5x4xf32>
}

// CHECK-LABEL: @box_clip
// CHECK: "onnx.Min"(%boxes,
// CHECK-NEXT: "onnx.Max"
func.func @box_clip(%boxes: tensor<2x?x4xf32>, %info: tensor<2x3xf32>) -> tensor<2x?x4xf32> {
  %y = "paddle.box_clip"(%boxes, %info) : (tensor<2x?x4xf32>, tensor<2x3xf32>) -> tensor<2x?x4xf32>
  func.return %y : tensor<2x?x4xf32>
}

// CHECK-LABEL: @yolo_box
// CHECK-NOT: "onnx.Pow"
// CHECK: "onnx.Exp"
// CHECK-NOT: "onnx.Min"
// CHECK: "onnx.Where"
func.func @yolo_box(%x: tensor<?x16x3x4xf32>, %size: tensor<?x2xi32>) -> (tensor<?x24x4xf32>, tensor<?x24x3xf32>) {
  %boxes, %scores = "paddle.yolo_box"(%x, %size) <{anchors = [10, 13, 16, 30], class_num = 3, clip_bbox = false}> : (tensor<?x16x3x4xf32>, tensor<?x2xi32>) -> (tensor<?x24x4xf32>, tensor<?x24x3xf32>)
  func.return %boxes, %scores : tensor<?x24x4xf32>, tensor<?x24x3xf32>
}

// With static sizes, both results are constants.
// CHECK-LABEL: @prior_box
// CHECK-COUNT-2: onnx.Constant
// CHECK-NEXT: onnx.Return
func.func @prior_box(%map: tensor<?x8x3x4xf32>, %image: tensor<?x3x30x40xf32>) -> (tensor<3x4x1x4xf32>, tensor<3x4x1x4xf32>) {
  %boxes, %variances = "paddle.prior_box"(%map, %image) <{min_sizes = [4.0 : f32], variances = [0.1 : f32, 0.1 : f32, 0.2 : f32, 0.2 : f32]}> : (tensor<?x8x3x4xf32>, tensor<?x3x30x40xf32>) -> (tensor<3x4x1x4xf32>, tensor<3x4x1x4xf32>)
  func.return %boxes, %variances : tensor<3x4x1x4xf32>, tensor<3x4x1x4xf32>
}
