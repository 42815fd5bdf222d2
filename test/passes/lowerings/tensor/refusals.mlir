// RUN: not p2o-opt --split-input-file --convert-paddle-to-onnx %s 2>&1 | filecheck %s

// CHECK: error: paddle.concat can't join tensors of shapes [2, 3] and [2, 4] along axis 0
func.func @unequal_parts(%x: tensor<2x3xf32>, %y: tensor<2x4xf32>) -> tensor<?x?xf32> {
  %all = "paddle.combine"(%x, %y) : (tensor<2x3xf32>, tensor<2x4xf32>) -> tuple<tensor<2x3xf32>, tensor<2x4xf32>>
  %axis = "paddle.full"() <{shape = [1], value = 0.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.concat"(%all, %axis) : (tuple<tensor<2x3xf32>, tensor<2x4xf32>>, tensor<1xi64>) -> tensor<?x?xf32>
  func.return %out : tensor<?x?xf32>
}

// -----

// CHECK: error: paddle.split has parts of the sizes [2, 4], which don't add up to 5
func.func @sections_too_large(%x: tensor<5xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %sections = "paddle.full_int_array"() <{value = [2, 4], dtype = i64}> : () -> tensor<2xi64>
  %axis = "paddle.full"() <{shape = [1], value = 0.0, dtype = i64}> : () -> tensor<1xi64>
  %parts = "paddle.split"(%x, %sections, %axis) : (tensor<5xf32>, tensor<2xi64>, tensor<1xi64>) -> tuple<tensor<?xf32>, tensor<?xf32>>
  %a, %b = "paddle.tuple_split"(%parts) : (tuple<tensor<?xf32>, tensor<?xf32>>) -> (tensor<?xf32>, tensor<?xf32>)
  func.return %a, %b : tensor<?xf32>, tensor<?xf32>
}

// -----

// CHECK: error: paddle.split_with_num can't split a size of 5 into 2 equal parts
func.func @uneven_parts(%x: tensor<5xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %axis = "paddle.full"() <{shape = [1], value = 0.0, dtype = i64}> : () -> tensor<1xi64>
  %parts = "paddle.split_with_num"(%x, %axis) <{num = 2}> : (tensor<5xf32>, tensor<1xi64>) -> tuple<tensor<?xf32>, tensor<?xf32>>
  %a, %b = "paddle.tuple_split"(%parts) : (tuple<tensor<?xf32>, tensor<?xf32>>) -> (tensor<?xf32>, tensor<?xf32>)
  func.return %a, %b : tensor<?xf32>, tensor<?xf32>
}

// -----

// CHECK: error: paddle.tile takes a list of sizes or axes whose length is known only at run time
func.func @unknown_number_of_repeats(%x: tensor<5xf32>, %times: tensor<?xi64>) -> tensor<?xf32> {
  %out = "paddle.tile"(%x, %times) : (tensor<5xf32>, tensor<?xi64>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// -----

// CHECK: error: paddle.put_along_axis has 'xor' for 'reduce'
func.func @unknown_reduction(%x: tensor<4xf32>, %index: tensor<2xi64>, %new: tensor<2xf32>) -> tensor<4xf32> {
  %out = "paddle.put_along_axis"(%x, %index, %new) <{axis = 0, reduce = "xor"}> : (tensor<4xf32>, tensor<2xi64>, tensor<2xf32>) -> tensor<4xf32>
  func.return %out : tensor<4xf32>
}

// -----

// CHECK: error: paddle.top_p_sampling has a threshold
func.func @threshold(%x: tensor<?x8xf32>, %p: tensor<?x1xf32>, %least: tensor<?x1xf32>) -> tensor<?x1xi64> {
  %none = "paddle.none"() : () -> none
  %0, %1, %2, %3 = "paddle.top_p_sampling"(%x, %p, %least, %none) : (tensor<?x8xf32>, tensor<?x1xf32>, tensor<?x1xf32>, none) -> (tensor<?x1xf32>, tensor<?x1xi64>, tensor<?xf32>, tensor<?xi64>)
  func.return %1 : tensor<?x1xi64>
}
