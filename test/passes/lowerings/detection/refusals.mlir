// RUN: not p2o-opt --convert-paddle-to-onnx %s 2>&1 | filecheck %s

// CHECK-DAG: error: paddle.matrix_nms {{.*}} 8 coordinates
func.func @polygons(%boxes: tensor<?x50x8xf32>, %scores: tensor<?x3x50xf32>) -> tensor<?x10xf32> {
  %rows, %index, %counts = "paddle.matrix_nms"(%boxes, %scores) <{score_threshold = 0.3 : f32, nms_top_k = 100, keep_top_k = 20}> : (tensor<?x50x8xf32>, tensor<?x3x50xf32>) -> (tensor<?x10xf32>, tensor<?x1xi32>, tensor<?xi32>)
  func.return %rows : tensor<?x10xf32>
}

// CHECK-DAG: error: paddle.roi_align {{.*}}by a LoD{{.*}}pass the number of boxes per image
func.func @lod(%x: tensor<?x8x?x?xf32>, %boxes: tensor<?x4xf32>) -> tensor<?x8x2x2xf32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.roi_align"(%x, %boxes, %none) <{pooled_height = 2, pooled_width = 2}> : (tensor<?x8x?x?xf32>, tensor<?x4xf32>, none) -> tensor<?x8x2x2xf32>
  func.return %y : tensor<?x8x2x2xf32>
}

// CHECK-DAG: error: paddle.nms {{.*}}has the negative threshold
func.func @negative_threshold(%boxes: tensor<?x4xf32>) -> tensor<?xi64> {
  %kept = "paddle.nms"(%boxes) <{threshold = -0.5 : f32}> : (tensor<?x4xf32>) -> tensor<?xi64>
  func.return %kept : tensor<?xi64>
}
