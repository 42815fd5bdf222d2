// RUN: p2o-opt --hoist-loop-invariants %s | filecheck %s

// The Gather stays, because its index may be valid only if the loop makes a trip.
// CHECK-LABEL: @hoists
// CHECK-NEXT: "onnx.Exp"(%x)
// CHECK-NEXT: "onnx.Loop"
// CHECK: "onnx.Gather"
// CHECK-NEXT: "onnx.RandomNormalLike"
// CHECK-NEXT: "onnx.Sum"
func.func @hoists(%n: tensor<i64>, %go: tensor<i1>, %x: tensor<?xf32>) -> tensor<?xf32> {
  %y = "onnx.Loop"(%n, %go, %x) ({
  ^body(%i: tensor<i64>, %more: tensor<i1>, %total: tensor<?xf32>):
    %0 = "onnx.Exp"(%x) : (tensor<?xf32>) -> tensor<?xf32>
    %1 = "onnx.Gather"(%x, %n) : (tensor<?xf32>, tensor<i64>) -> tensor<f32>
    %2 = "onnx.RandomNormalLike"(%x) : (tensor<?xf32>) -> tensor<?xf32>
    %3 = "onnx.Sum"(%total, %0, %1, %2) : (tensor<?xf32>, tensor<?xf32>, tensor<f32>, tensor<?xf32>) -> tensor<?xf32>
    onnx.Yield %more, %3 : tensor<i1>, tensor<?xf32>
  }) : (tensor<i64>, tensor<i1>, tensor<?xf32>) -> tensor<?xf32>
  onnx.Return %y : tensor<?xf32>
}

// The convolution fails on a row that is shorter than its window, and the loop may make no trip then.
// CHECK-LABEL: @window_may_not_fit
// CHECK-NEXT: "onnx.Loop"
// CHECK: "onnx.Conv"
func.func @window_may_not_fit(%n: tensor<i64>, %go: tensor<i1>, %x: tensor<1x1x?xf32>, %w: tensor<1x1x4xf32>) -> tensor<1x1x?xf32> {
  %y = "onnx.Loop"(%n, %go, %x) ({
  ^body(%i: tensor<i64>, %more: tensor<i1>, %last: tensor<1x1x?xf32>):
    %next = "onnx.Conv"(%x, %w) : (tensor<1x1x?xf32>, tensor<1x1x4xf32>) -> tensor<1x1x?xf32>
    onnx.Yield %more, %next : tensor<i1>, tensor<1x1x?xf32>
  }) : (tensor<i64>, tensor<i1>, tensor<1x1x?xf32>) -> tensor<1x1x?xf32>
  onnx.Return %y : tensor<1x1x?xf32>
}
