// RUN: p2o-opt --simplify-onnx %s | filecheck %s

// CHECK-LABEL: @no_ops
// CHECK-NEXT: onnx.Return %x
func.func @no_ops(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %one = onnx.Constant dense<1.0> : tensor<f32>
  %shape = onnx.Constant dense<[-1, 4]> : tensor<2xi64>
  %start = onnx.Constant dense<0> : tensor<1xi64>
  %end = onnx.Constant dense<9223372036854775807> : tensor<1xi64>
  %0 = "onnx.Cast"(%x) <{to = f64}> : (tensor<?x4xf32>) -> tensor<?x4xf64>
  %1 = "onnx.Cast"(%0) <{to = f32}> : (tensor<?x4xf64>) -> tensor<?x4xf32>
  %2 = "onnx.Mul"(%1, %one) : (tensor<?x4xf32>, tensor<f32>) -> tensor<?x4xf32>
  %3 = "onnx.Reshape"(%2, %shape) : (tensor<?x4xf32>, tensor<2xi64>) -> tensor<?x4xf32>
  %4 = "onnx.Slice"(%3, %start, %end) : (tensor<?x4xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x4xf32>
  onnx.Return %4 : tensor<?x4xf32>
}

// CHECK-LABEL: @casts_that_round
// CHECK-NEXT: to = f16
// CHECK-NEXT: to = f32
func.func @casts_that_round(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "onnx.Cast"(%x) <{to = f16}> : (tensor<4xf32>) -> tensor<4xf16>
  %1 = "onnx.Cast"(%0) <{to = f32}> : (tensor<4xf16>) -> tensor<4xf32>
  onnx.Return %1 : tensor<4xf32>
}

// CHECK-LABEL: @addition_that_broadcasts
// CHECK: "onnx.Add"
func.func @addition_that_broadcasts(%x: tensor<?xf32>) -> tensor<4xf32> {
  %zeros = onnx.Constant dense<0.0> : tensor<4xf32>
  %0 = "onnx.Add"(%x, %zeros) : (tensor<?xf32>, tensor<4xf32>) -> tensor<4xf32>
  onnx.Return %0 : tensor<4xf32>
}

// CHECK-LABEL: @transposes_cancel
// CHECK-NEXT: "onnx.Relu"(%x)
// CHECK-NEXT: onnx.Return
func.func @transposes_cancel(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %0 = "onnx.Transpose"(%x) <{perm = [2, 0, 1]}> : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = "onnx.Relu"(%0) : (tensor<4x2x3xf32>) -> tensor<4x2x3xf32>
  %2 = "onnx.Transpose"(%1) <{perm = [1, 2, 0]}> : (tensor<4x2x3xf32>) -> tensor<2x3x4xf32>
  onnx.Return %2 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @reshapes_join
// CHECK-NEXT: %[[SHAPE:.*]] = onnx.Constant dense<[0, 6]>
// CHECK-NEXT: "onnx.Reshape"(%x, %[[SHAPE]])
// CHECK-NEXT: onnx.Return
func.func @reshapes_join(%x: tensor<?x2x3xf32>) -> tensor<?x6xf32> {
  %axis = onnx.Constant dense<1> : tensor<1xi64>
  %0 = "onnx.Unsqueeze"(%x, %axis) : (tensor<?x2x3xf32>, tensor<1xi64>) -> tensor<?x1x2x3xf32>
  %1 = "onnx.Flatten"(%0) : (tensor<?x1x2x3xf32>) -> tensor<?x6xf32>
  onnx.Return %1 : tensor<?x6xf32>
}

// CHECK-LABEL: @known_branch
// CHECK-NEXT: "onnx.Exp"(%x)
// CHECK-NEXT: onnx.Return
func.func @known_branch(%x: tensor<2xf32>) -> tensor<2xf32> {
  %yes = onnx.Constant dense<true> : tensor<i1>
  %y = "onnx.If"(%yes) ({
    %0 = "onnx.Exp"(%x) : (tensor<2xf32>) -> tensor<2xf32>
    onnx.Yield %0 : tensor<2xf32>
  }, {
    onnx.Yield %x : tensor<2xf32>
  }) : (tensor<i1>) -> tensor<2xf32>
  onnx.Return %y : tensor<2xf32>
}

// %b never changes, and nothing needs %c.
// CHECK-LABEL: @loop_state
// CHECK: "onnx.Loop"(%n, %go, %a) (
// CHECK: "onnx.Add"(%p, %b)
// CHECK-NEXT: onnx.Yield %more, %sum :
func.func @loop_state(%n: tensor<i64>, %go: tensor<i1>, %a: tensor<f32>, %b: tensor<f32>, %c: tensor<f32>) -> tensor<f32> {
  %y:3 = "onnx.Loop"(%n, %go, %a, %b, %c) ({
  ^body(%i: tensor<i64>, %more: tensor<i1>, %p: tensor<f32>, %q: tensor<f32>, %r: tensor<f32>):
    %sum = "onnx.Add"(%p, %q) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %unused = "onnx.Exp"(%r) : (tensor<f32>) -> tensor<f32>
    onnx.Yield %more, %sum, %q, %unused : tensor<i1>, tensor<f32>, tensor<f32>, tensor<f32>
  }) : (tensor<i64>, tensor<i1>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>)
  onnx.Return %y#0 : tensor<f32>
}

// One Reshape would need the target [0, 1, -1], which fails on an empty batch.
// CHECK-LABEL: @reshapes_of_what_may_be_empty
// CHECK: "onnx.Flatten"
// CHECK: "onnx.Unsqueeze"
func.func @reshapes_of_what_may_be_empty(%x: tensor<?x?x2xf32>) -> tensor<?x1x?xf32> {
  %axis = onnx.Constant dense<1> : tensor<1xi64>
  %flat = "onnx.Flatten"(%x) : (tensor<?x?x2xf32>) -> tensor<?x?xf32>
  %y = "onnx.Unsqueeze"(%flat, %axis) : (tensor<?x?xf32>, tensor<1xi64>) -> tensor<?x1x?xf32>
  onnx.Return %y : tensor<?x1x?xf32>
}

// CHECK-LABEL: @concats_join
// CHECK-NEXT: "onnx.Concat"(%a, %b, %a, %b)
// CHECK-NEXT: onnx.Return
func.func @concats_join(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %two = "onnx.Concat"(%a, %b) <{axis = 0 : si64}> : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %three = "onnx.Concat"(%two, %a) <{axis = -1 : si64}> : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %four = "onnx.Concat"(%three, %b) <{axis = 0 : si64}> : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  onnx.Return %four : tensor<?xf32>
}

// CHECK-LABEL: @rank_outlives_a_cast
// CHECK: onnx.Return %{{.*}} : tensor<?x3xf32>
func.func @rank_outlives_a_cast(%x: tensor<6xf32>, %shape: tensor<?xi64>) -> tensor<?x3xf32> {
  %any = "onnx.Reshape"(%x, %shape) : (tensor<6xf32>, tensor<?xi64>) -> tensor<*xf32>
  %y = "onnx.Cast"(%any) <{to = f32}> : (tensor<*xf32>) -> tensor<?x3xf32>
  onnx.Return %y : tensor<?x3xf32>
}

// An input's type can't change, so here the Cast is all that gives the output a rank.
// CHECK-LABEL: @rank_of_an_input
// CHECK-NEXT: "onnx.Cast"
func.func @rank_of_an_input(%x: tensor<*xf32>) -> tensor<?x3xf32> {
  %y = "onnx.Cast"(%x) <{to = f32}> : (tensor<*xf32>) -> tensor<?x3xf32>
  onnx.Return %y : tensor<?x3xf32>
}

// The first size holds on every trip, and the second grows.
// CHECK-LABEL: @settled_sizes
// CHECK: ^{{.*}}%p: tensor<2x?xf32>
func.func @settled_sizes(%n: tensor<i64>, %go: tensor<i1>, %a: tensor<2x3xf32>) -> tensor<?x?xf32> {
  %y = "onnx.Loop"(%n, %go, %a) ({
  ^body(%i: tensor<i64>, %more: tensor<i1>, %p: tensor<?x?xf32>):
    %longer = "onnx.Concat"(%p, %a) <{axis = 1 : si64}> : (tensor<?x?xf32>, tensor<2x3xf32>) -> tensor<?x?xf32>
    onnx.Yield %more, %longer : tensor<i1>, tensor<?x?xf32>
  }) : (tensor<i64>, tensor<i1>, tensor<2x3xf32>) -> tensor<?x?xf32>
  onnx.Return %y : tensor<?x?xf32>
}
