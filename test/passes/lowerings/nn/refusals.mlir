// RUN: not p2o-opt --split-input-file --convert-paddle-to-onnx %s 2>&1 | filecheck %s

// CHECK: paddle.conv2d needs a size that is known only at run time; fix it with --input-shape
func.func @dynamic_kernel(%x: tensor<?x4x?x?xf32>, %w: tensor<6x4x?x?xf32>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.conv2d"(%x, %w) {padding_algorithm = "SAME"} : (tensor<?x4x?x?xf32>, tensor<6x4x?x?xf32>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// -----

// CHECK: paddle.pool2d gets its 'kernel_size' at run time
func.func @run_time_window(%x: tensor<?x4x?x?xf32>, %k: tensor<2xi64>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.pool2d"(%x, %k) <{strides = [2, 2], paddings = [0, 0], ceil_mode = false, exclusive = true, data_format = "NCHW",
    pooling_type = "max", global_pooling = false, adaptive = false, padding_algorithm = "EXPLICIT"}>
    : (tensor<?x4x?x?xf32>, tensor<2xi64>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// -----

// CHECK: paddle.pool3d is an adaptive maximum
func.func @adaptive_maximum(%x: tensor<?x4x?x?x?xf32>) -> tensor<?x?x?x?x?xf32> {
  %y = "paddle.pool3d"(%x) <{kernel_size = [2, 2, 2], strides = [2, 2, 2], paddings = [0, 0, 0], ceil_mode = false, exclusive = true, data_format = "NCDHW",
    pooling_type = "max", global_pooling = false, adaptive = true, padding_algorithm = "EXPLICIT"}>
    : (tensor<?x4x?x?x?xf32>) -> tensor<?x?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?x?xf32>
}

// -----

// CHECK: paddle.group_norm needs a number of channels that 3 divides, not 4
func.func @uneven_groups(%x: tensor<?x4x?x?xf32>) -> tensor<?x?x?x?xf32> {
  %none = "paddle.none"() : () -> none
  %y:3 = "paddle.group_norm"(%x, %none, %none) <{groups = 3}>
    : (tensor<?x4x?x?xf32>, none, none) -> (tensor<?x?x?x?xf32>, none, none)
  func.return %y#0 : tensor<?x?x?x?xf32>
}

// -----

// CHECK: paddle.bilinear_interp needs a positive size or scale
func.func @no_size(%x: tensor<?x4x?x?xf32>) -> tensor<?x?x?x?xf32> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.bilinear_interp"(%x, %none, %none, %none)
    : (tensor<?x4x?x?xf32>, none, none, none) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// -----

// CHECK: paddle.affine_grid aligns the corners of an axis of one pixel
func.func @one_aligned_pixel(%theta: tensor<1x2x3xf32>) -> tensor<?x?x?x?xf32> {
  %size = "paddle.full_int_array"() <{value = [1, 1, 1, 4], dtype = i64}> : () -> tensor<4xi64>
  %y = "paddle.affine_grid"(%theta, %size) : (tensor<1x2x3xf32>, tensor<4xi64>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// -----

// CHECK: paddle.quantize_linear has a scale for each group
func.func @scale_of_each_group(%x: tensor<256x4xf32>, %scale: tensor<2x4xf32>) -> tensor<256x4xf32> {
  %none = "paddle.none"() : () -> none
  %y:4 = "paddle.quantize_linear"(%x, %scale, %none, %none, %none)
    : (tensor<256x4xf32>, tensor<2x4xf32>, none, none, none) -> (tensor<256x4xf32>, none, none, none)
  func.return %y#0 : tensor<256x4xf32>
}

// -----

// CHECK: paddle.fake_channel_wise_quantize_abs_max has is_test set
func.func @unwritten_scale(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %y:2 = "paddle.fake_channel_wise_quantize_abs_max"(%x) <{is_test = true}>
    : (tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<4xf32>)
  func.return %y#0 : tensor<?x4xf32>
}

// -----

// CHECK: paddle.weight_only_linear has 64 inputs packed for arch 100
func.func @unknown_packing(%x: tensor<?x64xf16>, %w: tensor<16x64xi8>, %scale: tensor<16xf16>) -> tensor<?x16xf16> {
  %none = "paddle.none"() : () -> none
  %y = "paddle.weight_only_linear"(%x, %w, %none, %scale) <{weight_dtype = "int8", arch = 100}>
    : (tensor<?x64xf16>, tensor<16x64xi8>, none, tensor<16xf16>) -> tensor<?x16xf16>
  func.return %y : tensor<?x16xf16>
}

// -----

// CHECK: paddle.memory_efficient_attention has sequences packed end to end
func.func @packed_sequences(%q: tensor<?x?x4x8xf16>, %starts: tensor<3xi32>, %longest: tensor<1xf32>) -> tensor<?x?x4x8xf16> {
  %none = "paddle.none"() : () -> none
  %y:3 = "paddle.memory_efficient_attention"(%q, %q, %q, %none, %starts, %starts, %none, %none, %longest, %longest) <{causal = false, dropout_p = 0.5 : f64, scale = -1.0 : f32, is_test = false}>
    : (tensor<?x?x4x8xf16>, tensor<?x?x4x8xf16>, tensor<?x?x4x8xf16>, none, tensor<3xi32>, tensor<3xi32>, none, none, tensor<1xf32>, tensor<1xf32>) -> (tensor<?x?x4x8xf16>, none, none)
  func.return %y#0 : tensor<?x?x4x8xf16>
}
