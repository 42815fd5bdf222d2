// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @gather(
// CHECK: "onnx.Gather"(%x, %index) <{axis = 1
func.func @gather(%x: tensor<?x8xf32>, %index: tensor<?xi32>) -> tensor<?x?xf32> {
  %axis = "paddle.full"() <{shape = [1], value = 1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.gather"(%x, %index, %axis) : (tensor<?x8xf32>, tensor<?xi32>, tensor<1xi64>) -> tensor<?x?xf32>
  func.return %out : tensor<?x?xf32>
}

// CHECK-LABEL: @index_select(
// CHECK: "onnx.Gather"(%x, %index) <{axis = 0
func.func @index_select(%x: tensor<?x8xf32>, %index: tensor<?xi64>) -> tensor<?x8xf32> {
  %out = "paddle.index_select"(%x, %index) : (tensor<?x8xf32>, tensor<?xi64>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @gather_nd(
// CHECK: "onnx.Cast"(%index)
// CHECK: "onnx.GatherND"(%x,
func.func @gather_nd(%x: tensor<?x8xf32>, %index: tensor<?x2xi32>) -> tensor<?xf32> {
  %out = "paddle.gather_nd"(%x, %index) : (tensor<?x8xf32>, tensor<?x2xi32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @take_along_axis(
// CHECK: "onnx.GatherElements"(%x, %index) <{axis = 1
func.func @take_along_axis(%x: tensor<?x8xf32>, %index: tensor<?x2xi64>) -> tensor<?x2xf32> {
  %out = "paddle.take_along_axis"(%x, %index) <{axis = 1}> : (tensor<?x8xf32>, tensor<?x2xi64>) -> tensor<?x2xf32>
  func.return %out : tensor<?x2xf32>
}

// CHECK-LABEL: @index_sample(
// CHECK: "onnx.GatherElements"(%x, %index) <{axis = 1
func.func @index_sample(%x: tensor<?x8xf32>, %index: tensor<?x2xi64>) -> tensor<?x2xf32> {
  %out = "paddle.index_sample"(%x, %index) : (tensor<?x8xf32>, tensor<?x2xi64>) -> tensor<?x2xf32>
  func.return %out : tensor<?x2xf32>
}

// CHECK-LABEL: @embedding(
// CHECK: %[[ROWS:.*]] = "onnx.Where"
// CHECK: "onnx.Gather"(%table, %[[ROWS]])
// CHECK-NOT: onnx.Where
func.func @embedding(%ids: tensor<?xi64>, %table: tensor<9x4xf32>) -> tensor<?x4xf32> {
  %out = "paddle.embedding"(%ids, %table) : (tensor<?xi64>, tensor<9x4xf32>) -> tensor<?x4xf32>
  func.return %out : tensor<?x4xf32>
}

// CHECK-LABEL: @embedding_with_padding(
// CHECK: "onnx.Gather"(%table,
// CHECK: "onnx.Equal"(%ids,
// CHECK: "onnx.Where"
func.func @embedding_with_padding(%ids: tensor<?xi64>, %table: tensor<9x4xf32>) -> tensor<?x4xf32> {
  %out = "paddle.embedding_with_scaled_gradient"(%ids, %table) <{padding_idx = 0}> : (tensor<?xi64>, tensor<9x4xf32>) -> tensor<?x4xf32>
  func.return %out : tensor<?x4xf32>
}

// CHECK-LABEL: @masked_select(
// CHECK: "onnx.Compress"(%x, %mask)
func.func @masked_select(%x: tensor<6xf32>, %mask: tensor<6xi1>) -> tensor<?xf32> {
  %out = "paddle.masked_select"(%x, %mask) : (tensor<6xf32>, tensor<6xi1>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @nonzero(
// CHECK: "onnx.NonZero"(%x)
// CHECK: "onnx.Transpose"
func.func @nonzero(%x: tensor<?x3xi1>) -> tensor<?x2xi64> {
  %out = "paddle.nonzero"(%x) : (tensor<?x3xi1>) -> tensor<?x2xi64>
  func.return %out : tensor<?x2xi64>
}

// CHECK-LABEL: @repeat_interleave(
// CHECK: "onnx.Unsqueeze"(%x,
// CHECK: "onnx.Expand"
// CHECK: "onnx.Reshape"
func.func @repeat_interleave(%x: tensor<?x3xf32>) -> tensor<?x6xf32> {
  %out = "paddle.repeat_interleave"(%x) <{repeats = 2, axis = 1}> : (tensor<?x3xf32>) -> tensor<?x6xf32>
  func.return %out : tensor<?x6xf32>
}

// CHECK-LABEL: @repeat_interleave_with_tensor_index(
// CHECK: dense<[0, 0, 2]>
// CHECK: "onnx.Gather"(%x,
func.func @repeat_interleave_with_tensor_index(%x: tensor<3xf32>) -> tensor<?xf32> {
  %times = "paddle.full_int_array"() <{value = [2, 0, 1], dtype = i64}> : () -> tensor<3xi64>
  %out = "paddle.repeat_interleave_with_tensor_index"(%x, %times) <{axis = 0}> : (tensor<3xf32>, tensor<3xi64>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @sequence_mask(
// CHECK: "onnx.ReduceMax"(%lengths
// CHECK: "onnx.Range"
// CHECK: "onnx.Less"
func.func @sequence_mask(%lengths: tensor<?xi64>) -> tensor<?x?xi1> {
  %width = "paddle.full"() <{shape = [1], value = -1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.sequence_mask"(%lengths, %width) <{out_dtype = i1}> : (tensor<?xi64>, tensor<1xi64>) -> tensor<?x?xi1>
  func.return %out : tensor<?x?xi1>
}

// CHECK-LABEL: @one_hot(
// CHECK: dense<[0, 1, 2]>
// CHECK: "onnx.Equal"
// CHECK: to = f32
func.func @one_hot(%x: tensor<?xi64>) -> tensor<?x3xf32> {
  %classes = "paddle.full"() <{shape = [1], value = 3.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.one_hot"(%x, %classes) : (tensor<?xi64>, tensor<1xi64>) -> tensor<?x3xf32>
  func.return %out : tensor<?x3xf32>
}

// CHECK-LABEL: @multiplex(
// CHECK: "onnx.Concat"
// CHECK: "onnx.GatherND"
func.func @multiplex(%x: tensor<4x2xf32>, %y: tensor<4x2xf32>, %index: tensor<4x1xi32>) -> tensor<4x2xf32> {
  %all = "paddle.combine"(%x, %y) : (tensor<4x2xf32>, tensor<4x2xf32>) -> tuple<tensor<4x2xf32>, tensor<4x2xf32>>
  %out = "paddle.multiplex"(%all, %index) : (tuple<tensor<4x2xf32>, tensor<4x2xf32>>, tensor<4x1xi32>) -> tensor<4x2xf32>
  func.return %out : tensor<4x2xf32>
}

// CHECK-LABEL: @gather_tree(
// CHECK: "onnx.Loop"
// CHECK-COUNT-2: "onnx.GatherElements"
// CHECK: "onnx.Slice"
func.func @gather_tree(%ids: tensor<?x2x3xi64>, %parents: tensor<?x2x3xi64>) -> tensor<?x2x3xi64> {
  %out = "paddle.gather_tree"(%ids, %parents) : (tensor<?x2x3xi64>, tensor<?x2x3xi64>) -> tensor<?x2x3xi64>
  func.return %out : tensor<?x2x3xi64>
}

// CHECK-LABEL: @shard_index(
// CHECK: dense<7>
// CHECK: "onnx.Div"(%x,
// CHECK: "onnx.Where"
func.func @shard_index(%x: tensor<?x1xi64>) -> tensor<?x1xi64> {
  %out = "paddle.shard_index"(%x) <{index_num = 20, nshards = 3, shard_id = 1}> : (tensor<?x1xi64>) -> tensor<?x1xi64>
  func.return %out : tensor<?x1xi64>
}
