// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// Only the best anchors are decoded, and none is degenerate once the small ones are dropped.
// CHECK-LABEL: @generate_proposals
// CHECK: "onnx.TopK"
// CHECK: "onnx.Exp"
// CHECK-NOT: "onnx.If"
// CHECK: "onnx.NonMaxSuppression"
func.func @generate_proposals(%scores: tensor<?x3x4x5xf32>, %deltas: tensor<?x12x4x5xf32>, %size: tensor<?x2xf32>, %anchors: tensor<60x4xf32>, %variances: tensor<60x4xf32>) -> (tensor<?x4xf32>, tensor<?x1xf32>, tensor<?xi32>) {
  %rois, %probabilities, %counts = "paddle.generate_proposals"(%scores, %deltas, %size, %anchors, %variances) <{pre_nms_top_n = 40, post_nms_top_n = 10, nms_thresh = 0.7 : f32, min_size = 0.0 : f32, eta = 1.0 : f32, pixel_offset = false}> : (tensor<?x3x4x5xf32>, tensor<?x12x4x5xf32>, tensor<?x2xf32>, tensor<60x4xf32>, tensor<60x4xf32>) -> (tensor<?x4xf32>, tensor<?x1xf32>, tensor<?xi32>)
  func.return %rois, %probabilities, %counts : tensor<?x4xf32>, tensor<?x1xf32>, tensor<?xi32>
}

// CHECK-LABEL: @distribute_fpn_proposals
// CHECK-NOT: "onnx.Log"
// CHECK-COUNT-2: "onnx.Compress"(%rois,
func.func @distribute_fpn_proposals(%rois: tensor<?x4xf32>, %counts: tensor<?xi32>) -> (tensor<?x4xf32>, tensor<?x4xf32>, tensor<?x1xi32>) {
  %levels, %level_counts, %order = "paddle.distribute_fpn_proposals"(%rois, %counts) <{min_level = 2, max_level = 3, refer_level = 3, refer_scale = 224, pixel_offset = false}> : (tensor<?x4xf32>, tensor<?xi32>) -> (tuple<tensor<?x4xf32>, tensor<?x4xf32>>, tuple<tensor<?xi32>, tensor<?xi32>>, tensor<?x1xi32>)
  %low, %high = "paddle.tuple_split"(%levels) : (tuple<tensor<?x4xf32>, tensor<?x4xf32>>) -> (tensor<?x4xf32>, tensor<?x4xf32>)
  func.return %low, %high, %order : tensor<?x4xf32>, tensor<?x4xf32>, tensor<?x1xi32>
}

// CHECK-LABEL: @collect_fpn_proposals
// CHECK: "onnx.TopK"
// CHECK: "onnx.Compress"
func.func @collect_fpn_proposals(%rois: tensor<?x4xf32>, %scores: tensor<?x1xf32>, %counts: tensor<?xi32>) -> (tensor<?x4xf32>, tensor<?xi32>) {
  %all_rois = "paddle.combine"(%rois, %rois) : (tensor<?x4xf32>, tensor<?x4xf32>) -> tuple<tensor<?x4xf32>, tensor<?x4xf32>>
  %all_scores = "paddle.combine"(%scores, %scores) : (tensor<?x1xf32>, tensor<?x1xf32>) -> tuple<tensor<?x1xf32>, tensor<?x1xf32>>
  %all_counts = "paddle.combine"(%counts, %counts) : (tensor<?xi32>, tensor<?xi32>) -> tuple<tensor<?xi32>, tensor<?xi32>>
  %best, %per_image = "paddle.collect_fpn_proposals"(%all_rois, %all_scores, %all_counts) <{post_nms_topn = 8}> : (tuple<tensor<?x4xf32>, tensor<?x4xf32>>, tuple<tensor<?x1xf32>, tensor<?x1xf32>>, tuple<tensor<?xi32>, tensor<?xi32>>) -> (tensor<?x4xf32>, tensor<?xi32>)
  func.return %best, %per_image : tensor<?x4xf32>, tensor<?xi32>
}
