// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @slice(
// CHECK: "onnx.Slice"(%x,
func.func @slice(%x: tensor<?x8xf32>) -> tensor<?x5xf32> {
  %starts = "paddle.full_int_array"() <{value = [2], dtype = i64}> : () -> tensor<1xi64>
  %ends = "paddle.full_int_array"() <{value = [-1], dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.slice"(%x, %starts, %ends) <{axes = [1], infer_flags = [1], decrease_axis = []}> : (tensor<?x8xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x5xf32>
  func.return %out : tensor<?x5xf32>
}

// CHECK-LABEL: @slice_of_one_index(
// CHECK: dense<-1> : tensor<i64>
// CHECK: "onnx.Gather"(%x,
func.func @slice_of_one_index(%x: tensor<?x8xf32>) -> tensor<8xf32> {
  %starts = "paddle.full_int_array"() <{value = [-1], dtype = i64}> : () -> tensor<1xi64>
  %ends = "paddle.full_int_array"() <{value = [0], dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.slice"(%x, %starts, %ends) <{axes = [0], infer_flags = [1], decrease_axis = [0]}> : (tensor<?x8xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<8xf32>
  func.return %out : tensor<8xf32>
}

// CHECK-LABEL: @strided_slice(
// CHECK-NOT: onnx.Where
// CHECK: "onnx.Slice"(%x,
func.func @strided_slice(%x: tensor<?xf32>) -> tensor<?xf32> {
  %starts = "paddle.full_int_array"() <{value = [0], dtype = i64}> : () -> tensor<1xi64>
  %ends = "paddle.full_int_array"() <{value = [2147483647], dtype = i64}> : () -> tensor<1xi64>
  %steps = "paddle.full_int_array"() <{value = [2], dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.strided_slice"(%x, %starts, %ends, %steps) <{axes = [0]}> : (tensor<?xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @backwards_from_before_the_start(
// CHECK: "onnx.Where"
// CHECK: "onnx.Slice"(%x,
func.func @backwards_from_before_the_start(%x: tensor<?xf32>) -> tensor<?xf32> {
  %starts = "paddle.full_int_array"() <{value = [-5], dtype = i64}> : () -> tensor<1xi64>
  %ends = "paddle.full_int_array"() <{value = [-9], dtype = i64}> : () -> tensor<1xi64>
  %steps = "paddle.full_int_array"() <{value = [-1], dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.strided_slice"(%x, %starts, %ends, %steps) <{axes = [0]}> : (tensor<?xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @crop(
// CHECK: dense<[3, 5]>
// CHECK: "onnx.Slice"(%x,
func.func @crop(%x: tensor<4x5xf32>) -> tensor<2x3xf32> {
  %shape = "paddle.full_int_array"() <{value = [2, 3], dtype = i64}> : () -> tensor<2xi64>
  %offsets = "paddle.full_int_array"() <{value = [1, 2], dtype = i64}> : () -> tensor<2xi64>
  %out = "paddle.crop"(%x, %shape, %offsets) : (tensor<4x5xf32>, tensor<2xi64>, tensor<2xi64>) -> tensor<2x3xf32>
  func.return %out : tensor<2x3xf32>
}

// CHECK-LABEL: @as_strided(
// CHECK: dense<{{..}}1, 4], [2, 5]]>
// CHECK: "onnx.Gather"(%x,
func.func @as_strided(%x: tensor<?xf32>) -> tensor<2x2xf32> {
  %out = "paddle.as_strided"(%x) <{dims = [2, 2], stride = [1, 3], offset = 4}> : (tensor<?xf32>) -> tensor<2x2xf32>
  func.return %out : tensor<2x2xf32>
}

// CHECK-LABEL: @flip(
// CHECK: dense<-1>
// CHECK: "onnx.Slice"(%x,
func.func @flip(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %out = "paddle.flip"(%x) <{axis = [1]}> : (tensor<?x3xf32>) -> tensor<?x3xf32>
  func.return %out : tensor<?x3xf32>
}

// CHECK-LABEL: @reverse(
// CHECK: dense<[0, 1]>
// CHECK: "onnx.Slice"(%x,
func.func @reverse(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %axes = "paddle.full_int_array"() <{value = [0, 1], dtype = i64}> : () -> tensor<2xi64>
  %out = "paddle.reverse"(%x, %axes) : (tensor<?x3xf32>, tensor<2xi64>) -> tensor<?x3xf32>
  func.return %out : tensor<?x3xf32>
}

// CHECK-LABEL: @roll(
// CHECK: dense<3>
// CHECK-COUNT-2: "onnx.Slice"(%x,
// CHECK: "onnx.Concat"
func.func @roll(%x: tensor<?x5xf32>) -> tensor<?x5xf32> {
  %shifts = "paddle.full_int_array"() <{value = [7], dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.roll"(%x, %shifts) <{axis = [1]}> : (tensor<?x5xf32>, tensor<1xi64>) -> tensor<?x5xf32>
  func.return %out : tensor<?x5xf32>
}
