// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @anchor_generator(
// CHECK: "onnx.Range"
// CHECK: "onnx.Expand"
func.func @anchor_generator(%x: tensor<1x2x?x?xf32>) -> (tensor<?x?x2x4xf32>, tensor<?x?x2x4xf32>) {
  %y, %z = "paddle.legacy.anchor_generator"(%x) <{anchor_sizes = [8.0, 16.0], aspect_ratios = [1.0], variances = [0.1, 0.1, 0.2, 0.2], stride = [8.0, 8.0], offset = 0.5 : f64}> : (tensor<1x2x?x?xf32>) -> (tensor<?x?x2x4xf32>, tensor<?x?x2x4xf32>)
  func.return %y, %z : tensor<?x?x2x4xf32>, tensor<?x?x2x4xf32>
}

// CHECK-LABEL: @density_prior_box(
// CHECK: "onnx.Floor"
// CHECK: "onnx.Clip"
func.func @density_prior_box(%x: tensor<1x2x?x?xf32>, %image: tensor<1x3x?x?xf32>) -> (tensor<?x?x4x4xf32>, tensor<?x?x4x4xf32>) {
  %y, %z = "paddle.legacy.density_prior_box"(%x, %image) <{variances = [0.1, 0.1, 0.2, 0.2], fixed_sizes = [8.0], fixed_ratios = [1.0], densities = [2], clip = true, flatten_to_2d = false, step_w = 0.0 : f64, step_h = 0.0 : f64, offset = 0.5 : f64}> : (tensor<1x2x?x?xf32>, tensor<1x3x?x?xf32>) -> (tensor<?x?x4x4xf32>, tensor<?x?x4x4xf32>)
  func.return %y, %z : tensor<?x?x4x4xf32>, tensor<?x?x4x4xf32>
}

// CHECK-LABEL: @generate_proposals(
// CHECK: "onnx.TopK"
// CHECK: "onnx.Div"
// CHECK: "onnx.Compress"
func.func @generate_proposals(%scores: tensor<1x2x4x4xf32>, %deltas: tensor<1x8x4x4xf32>, %info: tensor<1x3xf32>, %anchors: tensor<4x4x2x4xf32>, %variances: tensor<4x4x2x4xf32>) -> (tensor<?x4xf32>, tensor<?x1xf32>, tensor<1xi32>) {
  %y, %z, %w = "paddle.legacy.generate_proposals"(%scores, %deltas, %info, %anchors, %variances) <{pre_nms_top_n = 9 : i64, post_nms_top_n = 4 : i64, nms_thresh = 0.5 : f64, min_size = 2.0 : f64, eta = 1.0 : f64}> : (tensor<1x2x4x4xf32>, tensor<1x8x4x4xf32>, tensor<1x3xf32>, tensor<4x4x2x4xf32>, tensor<4x4x2x4xf32>) -> (tensor<?x4xf32>, tensor<?x1xf32>, tensor<1xi32>)
  func.return %y, %z, %w : tensor<?x4xf32>, tensor<?x1xf32>, tensor<1xi32>
}

// CHECK-LABEL: @or_minus_one(
// CHECK: "onnx.If"
func.func @or_minus_one(%rows: tensor<?x6xf32>) -> tensor<?x?xf32> {
  %y = "paddle.legacy.or_minus_one"(%rows) : (tensor<?x6xf32>) -> tensor<?x?xf32>
  func.return %y : tensor<?x?xf32>
}

// CHECK-LABEL: @box_decoder_and_assign(
// CHECK: "onnx.Exp"
// CHECK: "onnx.ArgMax"
// CHECK: "onnx.GatherElements"
func.func @box_decoder_and_assign(%priors: tensor<?x4xf32>, %variances: tensor<4xf32>, %deltas: tensor<?x12xf32>, %scores: tensor<?x3xf32>) -> (tensor<?x12xf32>, tensor<?x4xf32>) {
  %y, %z = "paddle.legacy.box_decoder_and_assign"(%priors, %variances, %deltas, %scores) <{box_clip = 4.0 : f64}> : (tensor<?x4xf32>, tensor<4xf32>, tensor<?x12xf32>, tensor<?x3xf32>) -> (tensor<?x12xf32>, tensor<?x4xf32>)
  func.return %y, %z : tensor<?x12xf32>, tensor<?x4xf32>
}

// CHECK-LABEL: @iou_similarity(
// CHECK: "onnx.ReduceProd"
// CHECK: "onnx.Div"
func.func @iou_similarity(%a: tensor<?x4xf32>, %b: tensor<3x4xf32>) -> tensor<?x3xf32> {
  %y = "paddle.legacy.iou_similarity"(%a, %b) <{box_normalized = true}> : (tensor<?x4xf32>, tensor<3x4xf32>) -> tensor<?x3xf32>
  func.return %y : tensor<?x3xf32>
}

// CHECK-LABEL: @polygon_box_transform(
// CHECK: "onnx.Tile"
// CHECK: "onnx.Sub"
func.func @polygon_box_transform(%x: tensor<?x8x?x?xf32>) -> tensor<?x8x?x?xf32> {
  %y = "paddle.legacy.polygon_box_transform"(%x) : (tensor<?x8x?x?xf32>) -> tensor<?x8x?x?xf32>
  func.return %y : tensor<?x8x?x?xf32>
}
