// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// Rounding up is more padding at the end. So is room for a window that sticks out, which is cut off if it doesn't.
// CHECK-LABEL: @ceil_mode(
// CHECK: "onnx.MaxPool"(%x)
// CHECK-SAME: ceil_mode = 0
// CHECK-SAME: pads = [0, 0, 2, 2]
// CHECK: "onnx.Slice"
func.func @ceil_mode(%x: tensor<?x4x?x?xf32>) -> tensor<?x?x?x?xf32> {
  %k = "paddle.full_int_array"() <{value = [3, 3], dtype = i64}> : () -> tensor<2xi64>
  %y = "paddle.pool2d"(%x, %k) <{strides = [2, 2], paddings = [0, 0], ceil_mode = true, exclusive = true, data_format = "NCHW",
    pooling_type = "max", global_pooling = false, adaptive = false, padding_algorithm = "EXPLICIT"}>
    : (tensor<?x4x?x?xf32>, tensor<2xi64>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @to_one_pixel(
// CHECK: "onnx.GlobalAveragePool"(%x)
func.func @to_one_pixel(%x: tensor<?x4x?x?xf32>) -> tensor<?x?x?x?xf32> {
  %k = "paddle.full_int_array"() <{value = [1, 1], dtype = i64}> : () -> tensor<2xi64>
  %y = "paddle.pool2d"(%x, %k) <{strides = [2, 2], paddings = [0, 0], ceil_mode = false, exclusive = true, data_format = "NCHW",
    pooling_type = "avg", global_pooling = false, adaptive = true, padding_algorithm = "EXPLICIT"}>
    : (tensor<?x4x?x?xf32>, tensor<2xi64>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @even_bins(
// CHECK: "onnx.AveragePool"(%x)
// CHECK-SAME: kernel_shape = [2, 3, 1]
// CHECK-SAME: strides = [2, 2, 1]
func.func @even_bins(%x: tensor<?x4x6x7x3xf32>) -> tensor<?x?x?x?x?xf32> {
  %y = "paddle.pool3d"(%x) <{kernel_size = [3, 3, 3], strides = [2, 2, 2], paddings = [0, 0, 0], ceil_mode = false, exclusive = true, data_format = "NCDHW",
    pooling_type = "avg", global_pooling = false, adaptive = true, padding_algorithm = "EXPLICIT"}>
    : (tensor<?x4x6x7x3xf32>) -> tensor<?x?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?x?xf32>
}

// CHECK-LABEL: @dynamic_bins(
// CHECK-NOT: onnx.AveragePool
// CHECK: "onnx.Gather"
// CHECK: "onnx.ReduceSum"
// CHECK: onnx.Return {{.*}} tensor<?x4x3x3xf32>
func.func @dynamic_bins(%x: tensor<?x4x?x?xf32>) -> tensor<?x?x?x?xf32> {
  %k = "paddle.full_int_array"() <{value = [3, 3], dtype = i64}> : () -> tensor<2xi64>
  %y = "paddle.pool2d"(%x, %k) <{strides = [2, 2], paddings = [0, 0], ceil_mode = false, exclusive = true, data_format = "NCHW",
    pooling_type = "avg", global_pooling = false, adaptive = true, padding_algorithm = "EXPLICIT"}>
    : (tensor<?x4x?x?xf32>, tensor<2xi64>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// ONNX's LpPool takes absolute values, and Paddle's doesn't.
// CHECK-LABEL: @lp_pool2d(
// CHECK: "onnx.Pow"(%x
// CHECK-NEXT: "onnx.AveragePool"
// CHECK-SAME: count_include_pad = 1
func.func @lp_pool2d(%x: tensor<?x4x?x?xf32>) -> tensor<?x?x?x?xf32> {
  %y = "paddle.lp_pool2d"(%x) <{kernel_size = [2, 2], norm_type = 3.0 : f32}>
    : (tensor<?x4x?x?xf32>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// Paddle counts within each image.
// CHECK-LABEL: @indices(
// CHECK: "onnx.MaxPool"(%x)
// CHECK: "onnx.Mod"
// CHECK: to = i32
func.func @indices(%x: tensor<?x4x?x?xf32>) -> tensor<?x?x?x?xi32> {
  %y:2 = "paddle.max_pool2d_with_index"(%x) <{kernel_size = [2, 2]}>
    : (tensor<?x4x?x?xf32>) -> (tensor<?x?x?x?xf32>, tensor<?x?x?x?xi32>)
  func.return %y#1 : tensor<?x?x?x?xi32>
}

// CHECK-LABEL: @unused_indices(
// CHECK: "onnx.GlobalMaxPool"(%x)
// CHECK-NEXT: onnx.Return
func.func @unused_indices(%x: tensor<?x4x?x?x?xf32>) -> tensor<?x?x?x?x?xf32> {
  %y:2 = "paddle.max_pool3d_with_index"(%x) <{kernel_size = [1, 1, 1], adaptive = true}>
    : (tensor<?x4x?x?x?xf32>) -> (tensor<?x?x?x?x?xf32>, tensor<?x?x?x?x?xi32>)
  func.return %y#0 : tensor<?x?x?x?x?xf32>
}

// CHECK-LABEL: @unpool(
// CHECK: "onnx.ScatterElements"
// CHECK: onnx.Return {{.*}} tensor<1x4x5x5xf32>
func.func @unpool(%x: tensor<1x4x2x2xf32>, %places: tensor<1x4x2x2xi32>) -> tensor<?x?x?x?xf32> {
  %size = "paddle.full_int_array"() <{value = [5, 5], dtype = i64}> : () -> tensor<2xi64>
  %y = "paddle.unpool"(%x, %places, %size) <{ksize = [2, 2], strides = [2, 2], padding = [0, 0], data_format = "NCHW"}>
    : (tensor<1x4x2x2xf32>, tensor<1x4x2x2xi32>, tensor<2xi64>) -> tensor<?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: @unpool3d(
// CHECK: "onnx.ScatterElements"
// CHECK: onnx.Return {{.*}} tensor<1x4x3x3x3xf32>
func.func @unpool3d(%x: tensor<1x4x2x2x2xf32>, %places: tensor<1x4x2x2x2xi32>) -> tensor<?x?x?x?x?xf32> {
  %y = "paddle.unpool3d"(%x, %places) <{ksize = [2, 2, 2]}>
    : (tensor<1x4x2x2x2xf32>, tensor<1x4x2x2x2xi32>) -> tensor<?x?x?x?x?xf32>
  func.return %y : tensor<?x?x?x?x?xf32>
}

// CHECK-LABEL: @fractional_max_pool2d(
// CHECK-NOT: "onnx.RandomUniform"
// CHECK-COUNT-2: "onnx.ReduceMax"
func.func @fractional_max_pool2d(%x: tensor<?x3x7x7xf32>) -> tensor<?x3x3x3xf32> {
  %out, %mask = "paddle.fractional_max_pool2d"(%x) {output_size = [3, 3], random_u = 0.5 : f32} : (tensor<?x3x7x7xf32>) -> (tensor<?x3x3x3xf32>, tensor<?x3x3x3xi32>)
  func.return %out : tensor<?x3x3x3xf32>
}

// CHECK-LABEL: @fractional_max_pool3d(
// CHECK: "onnx.RandomUniform"
// CHECK-COUNT-3: "onnx.ReduceMax"
func.func @fractional_max_pool3d(%x: tensor<?x3x7x7x7xf32>) -> tensor<?x3x3x3x3xf32> {
  %out, %mask = "paddle.fractional_max_pool3d"(%x) {output_size = [3, 3, 3]} : (tensor<?x3x7x7x7xf32>) -> (tensor<?x3x3x3x3xf32>, tensor<?x3x3x3x3xi32>)
  func.return %out : tensor<?x3x3x3x3xf32>
}
