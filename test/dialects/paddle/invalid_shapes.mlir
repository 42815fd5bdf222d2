// Each op breaks one rule about element types, ranks, sizes, axes or the values of attributes.
// RUN: p2o-opt --split-input-file --verify-diagnostics %s

!m = tensor<2x3xf32>
!ids = tensor<2x3xi64>
!any = tensor<*xf32>
func.func @element_types(%m: !m, %ids: !ids, %half: tensor<2x3xf16>, %number: tensor<i64>) {
  // expected-error @+1 {{paddle.multiply mixes float32 and int64}}
  %0 = "paddle.multiply"(%m, %ids) : (!m, !ids) -> !m
  // expected-error @+1 {{paddle.tanh gives float32, but its result is tensor<2x3xi64>}}
  %1 = "paddle.tanh"(%m) : (!m) -> !ids
  // expected-error @+1 {{paddle.less_than gives bool}}
  %2 = "paddle.less_than"(%m, %m) : (!m, !m) -> !m
  // expected-error @+1 {{paddle.cast casts to float16, but its result is tensor<2x3xi64>}}
  %3 = "paddle.cast"(%m) <{dtype = f16}> : (!m) -> !ids
  // expected-error @+1 {{needs integers for its operand 'index', not float32}}
  %4 = "paddle.gather_nd"(%m, %m) : (!m, !m) -> !any
  // expected-error @+1 {{needs booleans for its operand 'condition', not int64}}
  %5 = "paddle.where"(%ids, %m, %m) : (!ids, !m, !m) -> !m
  // Paddle promotes these.
  %6 = "paddle.add"(%m, %half) : (!m, tensor<2x3xf16>) -> !m
  %7 = "paddle.add"(%m, %number) : (!m, tensor<i64>) -> !m
  func.return
}

// -----

!m = tensor<2x3xf32>
!any = tensor<*xf32>
func.func @shapes(%m: !m, %wide: tensor<2x4xf32>) {
  %five = "paddle.full_int_array"() <{value = [5], dtype = i64}> : () -> tensor<1xi64>
  %zero = "paddle.full"() <{shape = [1], value = 0.0, dtype = i32}> : () -> tensor<1xi32>
  %both = "paddle.combine"(%m, %wide) : (!m, tensor<2x4xf32>) -> tuple<!m, tensor<2x4xf32>>
  // expected-error @+1 {{paddle.maximum has operands whose sizes 3 and 4 don't broadcast}}
  %0 = "paddle.maximum"(%m, %wide) : (!m, tensor<2x4xf32>) -> !any
  // expected-error @+1 {{paddle.sigmoid gives tensor<2x3xf32>, but its result is tensor<3x2xf32>}}
  %1 = "paddle.sigmoid"(%m) : (!m) -> tensor<3x2xf32>
  // expected-error @+1 {{can't multiply matrices of shapes [2, 3] and [4, 2]}}
  %2 = "paddle.matmul"(%m, %wide) <{transpose_y = true}> : (!m, tensor<2x4xf32>) -> !any
  // expected-error @+1 {{needs a permutation of the axes for 'perm', not [0, 0]}}
  %3 = "paddle.transpose"(%m) <{perm = [0, 0]}> : (!m) -> !any
  // expected-error @+1 {{can't reshape [2, 3] to [5]}}
  %4 = "paddle.reshape"(%m, %five) : (!m, tensor<1xi64>) -> !any
  // expected-error @+1 {{paddle.mean has the axis 5, which a tensor of rank 2 lacks}}
  %5 = "paddle.mean"(%m, %five) : (!m, tensor<1xi64>) -> !any
  // expected-error @+1 {{can't join tensors of shapes [2, 3] and [2, 4] along axis 0}}
  %6 = "paddle.concat"(%both, %zero) : (tuple<!m, tensor<2x4xf32>>, tensor<1xi32>) -> !any
  // expected-error @+1 {{needs a tuple of tensors for its operand 'x', not tensor<2x3xf32>; make one with paddle.combine}}
  %7 = "paddle.concat"(%m, %zero) : (!m, tensor<1xi32>) -> !any
  // expected-error @+1 {{needs a tensor for its operand 'x', not tuple<}}
  %8 = "paddle.exp"(%both) : (tuple<!m, tensor<2x4xf32>>) -> !any
  func.return
}

// -----

!image = tensor<1x4x8x8xf32>
!filter = tensor<6x4x3x3xf32>
!any = tensor<*xf32>
func.func @layers(%x: !image, %w: !filter, %v: tensor<5xf32>) {
  // expected-error @+1 {{gets 8 channels, in an input of shape [1, 4, 8, 8], but its filter takes 4}}
  %0 = "paddle.conv2d"(%x, %w) <{data_format = "NHWC"}> : (!image, !filter) -> !any
  // expected-error @+1 {{has 'NCWH' for 'data_format', which takes one of: NCHW, NHWC}}
  %1 = "paddle.conv2d"(%x, %w) <{data_format = "NCWH"}> : (!image, !filter) -> !any
  // expected-error @+1 {{has 'FULL' for 'padding_algorithm'}}
  %2 = "paddle.conv2d"(%x, %w) <{padding_algorithm = "FULL"}> : (!image, !filter) -> !any
  // expected-error @+1 {{needs 1 or more for 'dilations', not [1, 0]}}
  %3 = "paddle.conv2d"(%x, %w) <{dilations = [1, 0]}> : (!image, !filter) -> !any
  // expected-error @+1 {{needs 2 or 4 items in 'paddings' for 2 spatial axes, not 3}}
  %4 = "paddle.conv2d"(%x, %w) <{paddings = [1, 1, 1]}> : (!image, !filter) -> !any
  // expected-error @+1 {{gives tensor<1x6x6x6xf32>, but its result is tensor<1x6x8x8xf32>}}
  %5 = "paddle.conv2d"(%x, %w) : (!image, !filter) -> tensor<1x6x8x8xf32>
  // expected-error @+1 {{paddle.conv2d needs rank 4 for its operand 'filter', not the shape [5]}}
  %7 = "paddle.conv2d"(%x, %v) : (!image, tensor<5xf32>) -> !any
  // expected-error @+1 {{normalises 8 channels, but has a weight of shape [5]}}
  %6:3 = "paddle.layer_norm"(%x, %v, %v) <{begin_norm_axis = 3}> : (!image, tensor<5xf32>, tensor<5xf32>) -> (!any, none, none)
  func.return
}

// -----

!v = tensor<2xf32>
func.func @names(%v: !v) {
  // expected-error @+1 {{paddle.sigmiod is not an op of Paddle; did you mean paddle.sigmoid?}}
  %0 = "paddle.sigmiod"(%v) : (!v) -> !v
  // expected-error @+1 {{paddle.Relu is not an op of Paddle; did you mean paddle.relu?}}
  %1 = "paddle.Relu"(%v) : (!v) -> !v
  // expected-error @+1 {{has no attribute 'aproximate'; it has: approximate; did you mean 'approximate'?}}
  %2 = "paddle.gelu"(%v) {aproximate = true} : (!v) -> !v
  // These are custom ops.
  %3 = "paddle.my_activation"(%v) : (!v) -> !v
  %4 = "paddle.custom_op.relu"(%v) : (!v) -> !v
  func.return
}

// -----

!v = tensor<2xf32>
!flag = tensor<i1>
func.func @regions(%c: !flag, %v: !v, %n: tensor<2xi64>, %mask: tensor<2xi1>) {
  // expected-error @+1 {{paddle.if needs a single element for its operand 'cond', not the shape [2]}}
  "paddle.if"(%mask) ({
    "paddle.yield"() : () -> ()
  }, {
    "paddle.yield"() : () -> ()
  }) : (tensor<2xi1>) -> ()
  // expected-error @+1 {{paddle.while needs a boolean condition first in what its body yields, not tensor<2xf32>}}
  %0 = "paddle.while"(%c, %v) ({
  ^body(%s: !v):
    "paddle.yield"(%s, %c) : (!v, !flag) -> ()
  }) : (!flag, !v) -> !v
  // expected-error @+1 {{paddle.if has a region that yields tensor<2xi64> for its result tensor<2xf32>}}
  %1 = "paddle.if"(%c) ({
    "paddle.yield"(%v) : (!v) -> ()
  }, {
    "paddle.yield"(%n) : (tensor<2xi64>) -> ()
  }) : (!flag) -> !v
  func.return
}

// -----

func.func @yield_in_a_function() {
  // expected-error @+1 {{paddle.yield must end the region of a paddle op}}
  "paddle.yield"() : () -> ()
  func.return
}

// -----

// Paddle's files declare false types, so an imported function, whose outputs have names, isn't held to them.
// What follows from its inputs is still checked.
func.func @imported(%x: tensor<2x3xf32>, %y: tensor<4xf32>) -> (tensor<1xi64> {onnx.name = "out"}) {
  %0 = "paddle.relu"(%x) {added_in_a_later_release = true} : (tensor<2x3xf32>) -> tensor<2x4xf32>
  // expected-error @+1 {{sizes 3 and 4 don't broadcast}}
  %1 = "paddle.add"(%0, %y) : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %2 = "paddle.exp"(%x) : (tensor<2x3xf32>) -> tensor<1xi64>
  func.return %2 : tensor<1xi64>
}

// -----

// This is valid: no rule confirms the sizes that Paddle declares for a transposed convolution, so they are not used.
func.func @false_sizes(%x: tensor<1x6x4x4xf32>, %w: tensor<6x6x1x1xf32>, %size: tensor<0xi64>) {
  %0 = "paddle.conv2d_transpose"(%x, %w, %size) : (tensor<1x6x4x4xf32>, tensor<6x6x1x1xf32>, tensor<0xi64>) -> tensor<1x6x0x0xf32>
  %1 = "paddle.add"(%0, %x) : (tensor<1x6x0x0xf32>, tensor<1x6x4x4xf32>) -> tensor<1x6x?x?xf32>
  func.return
}
