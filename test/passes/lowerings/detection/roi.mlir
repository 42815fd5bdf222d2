// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @deformable_conv
// CHECK: "onnx.DeformConv"(%x, %w, %offset, %{{.*}}, %mask)
// CHECK-SAME: offset_group = 2
func.func @deformable_conv(%x: tensor<?x4x8x8xf32>, %offset: tensor<?x36x8x8xf32>, %w: tensor<6x2x3x3xf32>, %mask: tensor<?x18x8x8xf32>) -> tensor<?x6x8x8xf32> {
  %y = "paddle.deformable_conv"(%x, %offset, %w, %mask) <{strides = [1, 1], paddings = [1, 1], dilations = [1, 1], deformable_groups = 2, groups = 2, im2col_step = 1}> : (tensor<?x4x8x8xf32>, tensor<?x36x8x8xf32>, tensor<6x2x3x3xf32>, tensor<?x18x8x8xf32>) -> tensor<?x6x8x8xf32>
  func.return %y : tensor<?x6x8x8xf32>
}

// CHECK-LABEL: @roi_align
// CHECK: "onnx.CumSum"
// CHECK: "onnx.RoiAlign"(%x, %boxes,
// CHECK-SAME: "output_half_pixel"
// CHECK-NEXT: onnx.Return
func.func @roi_align(%x: tensor<?x8x?x?xf32>, %boxes: tensor<?x4xf32>, %counts: tensor<?xi32>) -> tensor<?x8x2x2xf32> {
  %y = "paddle.roi_align"(%x, %boxes, %counts) <{pooled_height = 2, pooled_width = 2, aligned = false}> : (tensor<?x8x?x?xf32>, tensor<?x4xf32>, tensor<?xi32>) -> tensor<?x8x2x2xf32>
  func.return %y : tensor<?x8x2x2xf32>
}

// With one image, the counts are not read.
// CHECK-LABEL: @roi_pool
// CHECK-NOT: "onnx.CumSum"
// CHECK: "onnx.MaxRoiPool"(%x,
func.func @roi_pool(%x: tensor<?x8x?x?xf32>, %boxes: tensor<?x4xf32>, %counts: tensor<1xi32>) -> tensor<?x8x2x2xf32> {
  %y, %where = "paddle.roi_pool"(%x, %boxes, %counts) <{pooled_height = 2, pooled_width = 2}> : (tensor<?x8x?x?xf32>, tensor<?x4xf32>, tensor<1xi32>) -> (tensor<?x8x2x2xf32>, tensor<?x8x2x2xi64>)
  func.return %y : tensor<?x8x2x2xf32>
}

// CHECK-LABEL: @psroi_pool
// CHECK: "onnx.Loop"
// CHECK-COUNT-2: "onnx.MatMul"
func.func @psroi_pool(%x: tensor<?x8x?x?xf32>, %boxes: tensor<?x4xf32>, %counts: tensor<?xi32>) -> tensor<?x2x2x2xf32> {
  %y = "paddle.psroi_pool"(%x, %boxes, %counts) <{pooled_height = 2, pooled_width = 2, output_channels = 2}> : (tensor<?x8x?x?xf32>, tensor<?x4xf32>, tensor<?xi32>) -> tensor<?x2x2x2xf32>
  func.return %y : tensor<?x2x2x2xf32>
}
