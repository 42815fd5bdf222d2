// Each op breaks one rule about ranks, sizes, axes or the values of attributes.
// RUN: p2o-opt --split-input-file --verify-diagnostics %s

!m = tensor<2x3xf32>
!any = tensor<*xf32>
func.func @results(%m: !m, %wide: tensor<2x4xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{onnx.Sub has operands whose sizes 3 and 4 don't broadcast}}
  %0 = "onnx.Sub"(%m, %wide) : (!m, tensor<2x4xf32>) -> !any
  // expected-error @+1 {{onnx.Tanh gives tensor<2x3xf32>, but its result is tensor<2x?x1xf32>}}
  %1 = "onnx.Tanh"(%m) : (!m) -> tensor<2x?x1xf32>
  // expected-error @+1 {{can't multiply matrices of shapes [2, 3] and [2, 4]}}
  %2 = "onnx.Gemm"(%m, %wide) : (!m, tensor<2x4xf32>) -> !any
  // expected-error @+1 {{has an operand of shape [2, 3], which doesn't broadcast to [3, 4]}}
  %3 = "onnx.Gemm"(%m, %wide, %m) {transA = 1 : si64} : (!m, tensor<2x4xf32>, !m) -> !any
  // expected-error @+1 {{can't join tensors of shapes [2, 3] and [2, 4] along axis 0}}
  %4 = "onnx.Concat"(%m, %wide) {axis = 0 : si64} : (!m, tensor<2x4xf32>) -> !any
  // expected-error @+1 {{onnx.ConstantOfShape gives tensor<?x?xf32>, but its result is tensor<?x?xi64>}}
  %5 = "onnx.ConstantOfShape"(%i) : (tensor<2xi64>) -> tensor<?x?xi64>
  // A shape is followed through an unranked value.
  %6 = "onnx.Transpose"(%m) : (!m) -> !any
  // expected-error @+1 {{sizes 3 and 2 don't broadcast}}
  %7 = "onnx.Mul"(%6, %m) : (!any, !m) -> !any
  func.return
}

// -----

!m = tensor<2x3xf32>
!any = tensor<*xf32>
!ints = tensor<2xi64>
func.func @axes(%m: !m, %unranked: !any) {
  %twice = onnx.Constant dense<[1, -3]> : !ints
  // expected-error @+1 {{needs a permutation of the axes for 'perm', not [0, 0]}}
  %0 = "onnx.Transpose"(%unranked) {perm = [0, 0]} : (!any) -> !any
  // expected-error @+1 {{onnx.LogSoftmax has the axis -3, which a tensor of rank 2 lacks}}
  %1 = "onnx.LogSoftmax"(%m) {axis = -3 : si64} : (!m) -> !m
  // expected-error @+1 {{onnx.Flatten has the axis 3}}
  %2 = "onnx.Flatten"(%m) {axis = 3 : si64} : (!m) -> !any
  // expected-error @+1 {{onnx.ReduceMeanV13 has the axis 2}}
  %3 = "onnx.ReduceMeanV13"(%m) {axes = [2]} : (!m) -> !any
  // expected-error @+1 {{onnx.Unsqueeze has an axis twice in [1, 1]}}
  %4 = "onnx.Unsqueeze"(%m, %twice) : (!m, !ints) -> !any
  // expected-error @+1 {{can't squeeze axis 0, whose size is 2 and not 1}}
  %5 = "onnx.SqueezeV11"(%m) {axes = [0]} : (!m) -> !any
  // expected-error @+1 {{onnx.Dim needs an operand of known rank that has the axis 2}}
  %6 = "onnx.Dim"(%m) {axis = 2 : si64} : (!m) -> tensor<1xi64>
  func.return
}

// -----

!m = tensor<2x3xf32>
!any = tensor<*xf32>
!ints = tensor<2xi64>
func.func @movement(%m: !m, %grid: tensor<2x2xi64>, %three: tensor<3xi64>) {
  %free = onnx.Constant dense<-1> : !ints
  %zeros = onnx.Constant dense<0> : !ints
  %sizes = onnx.Constant dense<[1, 4]> : !ints
  %axes = onnx.Constant dense<[0, 1]> : !ints
  %four = onnx.Constant dense<4> : tensor<1xi64>
  // expected-error @+1 {{has -1 more than once in the shape [-1, -1]}}
  %0 = "onnx.Reshape"(%m, %free) : (!m, !ints) -> !any
  // expected-error @+1 {{can't reshape [2, 3] to [1, 4]}}
  %1 = "onnx.Reshape"(%m, %sizes) : (!m, !ints) -> !any
  // expected-error @+1 {{needs rank 1 for its operand 'shape', not the shape [2, 2]}}
  %2 = "onnx.Expand"(%m, %grid) : (!m, tensor<2x2xi64>) -> !any
  // expected-error @+1 {{onnx.Slice has a step of 0}}
  %3 = "onnx.Slice"(%m, %zeros, %sizes, %axes, %zeros) : (!m, !ints, !ints, !ints, !ints) -> !any
  // expected-error @+1 {{has parts of the sizes [1, 4], which don't add up to 3}}
  %4:2 = "onnx.Split"(%m, %sizes) {axis = 1 : si64} : (!m, !ints) -> (!any, !any)
  // expected-error @+1 {{needs the shape [4] for its pads, not [2]}}
  %5 = "onnx.Pad"(%m, %zeros) : (!m, !ints) -> !any
  // expected-error @+1 {{needs the shape [2] for its repeats, not [3]}}
  %6 = "onnx.Tile"(%m, %three) : (!m, tensor<3xi64>) -> !any
  // expected-error @+1 {{has the index 4, but axis 0 has size 2}}
  %7 = "onnx.Gather"(%m, %sizes) : (!m, !ints) -> !any
  // expected-error @+1 {{needs indices of rank 2, as its data has, not 1}}
  %8 = "onnx.GatherElements"(%m, %zeros) : (!m, !ints) -> !any
  // expected-error @+1 {{has indices with 3 coordinates, for 2 axes}}
  %9 = "onnx.GatherND"(%m, %three) : (!m, tensor<3xi64>) -> !any
  // expected-error @+1 {{needs the shape [2] for its updates, not [2, 3]}}
  %10 = "onnx.ScatterND"(%m, %grid, %m) : (!m, tensor<2x2xi64>, !m) -> !any
  // expected-error @+1 {{can't take the top 4 along axis -1 of [2, 3]}}
  %11:2 = "onnx.TopK"(%m, %four) : (!m, tensor<1xi64>) -> (!any, tensor<*xi64>)
  func.return
}

// -----

!image = tensor<1x4x8x8xf32>
!filter = tensor<6x4x3x3xf32>
!five = tensor<5xf32>
!any = tensor<*xf32>
func.func @layers(%x: !image, %w: !filter, %v: !five, %q: tensor<2x3xi8>) {
  // expected-error @+1 {{gets 4 channels, in an input of shape [1, 4, 8, 8], but its filter takes 8}}
  %0 = "onnx.Conv"(%x, %w) {group = 2 : si64} : (!image, !filter) -> !any
  // expected-error @+1 {{needs 2 items in 'strides' for 2 spatial axes, not 1}}
  %1 = "onnx.Conv"(%x, %w) {strides = [2]} : (!image, !filter) -> !any
  // expected-error @+1 {{needs the shape [?, ?, 5, 5] for its filter, not [6, 4, 3, 3]}}
  %2 = "onnx.Conv"(%x, %w) {kernel_shape = [5, 5]} : (!image, !filter) -> !any
  // expected-error @+1 {{needs the shape [6] for its bias, not [5]}}
  %3 = "onnx.Conv"(%x, %w, %v) : (!image, !filter, !five) -> !any
  // expected-error @+1 {{needs the shape [4] for its scale, not [5]}}
  %4 = "onnx.BatchNormalizationInferenceMode"(%x, %v, %v, %v, %v) : (!image, !five, !five, !five, !five) -> !any
  // expected-error @+1 {{has an operand of shape [5], which doesn't broadcast to [1, 4, 8, 8]}}
  %5 = "onnx.LayerNormalization"(%x, %v) : (!image, !five) -> !any
  // expected-error @+1 {{onnx.Gemm needs rank 2 for its operand 'B'}}
  %11 = "onnx.Gemm"(%v, %w) : (!five, !filter) -> !any
  // expected-error @+1 {{needs a number of channels that 9 divides, not 4}}
  %6 = "onnx.DepthToSpace"(%x) {blocksize = 3 : si64} : (!image) -> !any
  // expected-error @+1 {{needs either 'scales' or 'sizes'}}
  %7 = "onnx.Resize"(%x) : (!image) -> !any
  // expected-error @+1 {{needs the shape [3] for its scale, not [5]}}
  %8 = "onnx.DequantizeLinear"(%q, %v) : (tensor<2x3xi8>, !five) -> !any
  // expected-error @+1 {{needs the shape [1, ?, ?, 2] for its grid}}
  %9 = "onnx.GridSample"(%x, %w) : (!image, !filter) -> !any
  // expected-error @+1 {{has the term 'ij' for an operand of rank 4}}
  %10 = "onnx.Einsum"(%x) {equation = "ij->ji"} : (!image) -> !any
  func.return
}

// -----

!image = tensor<1x4x8x8xf32>
func.func @attributes(%x: !image) {
  // expected-error @+1 {{has 'SAME' for 'auto_pad', which takes one of: NOTSET, SAME_UPPER, SAME_LOWER, VALID}}
  %0 = "onnx.MaxPool"(%x) {auto_pad = "SAME", kernel_shape = [1, 1]} : (!image) -> !image
  // expected-error @+1 {{needs 1 or more for 'strides', not [1, 0]}}
  %1 = "onnx.MaxPool"(%x) {kernel_shape = [1, 1], strides = [1, 0]} : (!image) -> !image
  // expected-error @+1 {{has 2 for 'keepdims', which takes one of: 0, 1}}
  %2 = "onnx.ReduceMax"(%x) {keepdims = 2 : si64} : (!image) -> tensor<*xf32>
  // expected-error @+1 {{has 99 for 'dtype', which is not the code of an element type}}
  %3 = "onnx.RandomNormalLike"(%x) {dtype = 99 : si64} : (!image) -> !image
  func.return
}

// -----

func.func @misspelt_attribute(%x: tensor<2xf32>) {
  // expected-error @+1 {{has no attribute 'alhpa'; it has: alpha; did you mean 'alpha'?}}
  %0 = "onnx.Elu"(%x) {alhpa = 2.0 : f32, onnx_node_name = "elu", "my.note"} : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

!v = tensor<2xf32>
!flag = tensor<i1>
func.func @regions(%n: tensor<i64>, %c: !flag, %v: !v, %rows: tensor<5x3xf32>) {
  // expected-error @+1 {{onnx.If needs tensor<2xf32> for value 0 of what its else branch yields, not tensor<i64>}}
  %0 = "onnx.If"(%c) ({
    onnx.Yield %v : !v
  }, {
    onnx.Yield %n : tensor<i64>
  }) : (!flag) -> !v
  // expected-error @+1 {{onnx.Loop needs tensor<i1> for the condition that its body yields first, not tensor<2xf32>}}
  %1 = "onnx.Loop"(%n, %c, %v) ({
  ^body(%i: tensor<i64>, %go: !flag, %s: !v):
    onnx.Yield %s, %go : !v, !flag
  }) : (tensor<i64>, !flag, !v) -> !v
  // expected-error @+1 {{onnx.Loop needs tensor<2xf32> for the carried value 0 that its body yields, not tensor<5x3xf32>}}
  %2 = "onnx.Loop"(%n, %c, %v) ({
  ^body(%i: tensor<i64>, %go: !flag, %s: !v):
    onnx.Yield %go, %rows : !flag, tensor<5x3xf32>
  }) : (tensor<i64>, !flag, !v) -> !v
  // expected-error @+1 {{onnx.Scan needs tensor<2xf32> for what it passes as argument 0 of its body, not tensor<3xf32>}}
  %3 = "onnx.Scan"(%rows) <{num_scan_inputs = 1 : si64}> ({
  ^body(%row: !v):
    onnx.Yield %row : !v
  }) : (tensor<5x3xf32>) -> tensor<5x2xf32>
  func.return
}

// -----

// This is valid: PyTorch squeezes an axis only after testing that its size is 1.
func.func @guarded_by_a_size(%x: tensor<3xf32>) -> tensor<*xf32> {
  %size = "onnx.Shape"(%x) : (tensor<3xf32>) -> tensor<1xi64>
  %one = onnx.Constant dense<1> : tensor<1xi64>
  %is_one = "onnx.Equal"(%size, %one) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi1>
  %y = "onnx.If"(%is_one) ({
    %squeezed = "onnx.SqueezeV11"(%x) {axes = [0]} : (tensor<3xf32>) -> tensor<f32>
    onnx.Yield %squeezed : tensor<f32>
  }, {
    onnx.Yield %x : tensor<3xf32>
  }) : (tensor<1xi1>) -> tensor<*xf32>
  onnx.Return %y : tensor<*xf32>
}
