// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @sum(
// CHECK: "onnx.Cast"(%x){{.*}}to = i64
// CHECK-NEXT: "onnx.ReduceSum"{{.*}}keepdims = 0
func.func @sum(%x: tensor<?x8xi32>) -> tensor<?xi64> {
  %c1 = "paddle.full"() <{shape = [1], value = -1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.sum"(%x, %c1) : (tensor<?x8xi32>, tensor<1xi64>) -> tensor<?xi64>
  func.return %out : tensor<?xi64>
}

// CHECK-LABEL: @nansum(
// CHECK: "onnx.IsNaN"(%x)
// CHECK-NEXT: "onnx.Where"
// CHECK-NEXT: "onnx.ReduceSum"
func.func @nansum(%x: tensor<?x8xf32>) -> tensor<f32> {
  %out = "paddle.nansum"(%x) : (tensor<?x8xf32>) -> tensor<f32>
  func.return %out : tensor<f32>
}

// CHECK-LABEL: @mean(
// CHECK: "onnx.ReduceMean"(%x,{{.*}}keepdims = 1
func.func @mean(%x: tensor<?x8xf32>) -> tensor<?x1xf32> {
  %c1 = "paddle.full"() <{shape = [1], value = -1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.mean"(%x, %c1) <{keepdim = true}> : (tensor<?x8xf32>, tensor<1xi64>) -> tensor<?x1xf32>
  func.return %out : tensor<?x1xf32>
}

// The mean of nothing is NaN, so where an axis may be empty it is a quotient.
// CHECK-LABEL: @mean_all(
// CHECK: "onnx.ReduceSum"(%x,
// CHECK: "onnx.Div"
func.func @mean_all(%x: tensor<?x8xf32>) -> tensor<f32> {
  %out = "paddle.mean_all"(%x) : (tensor<?x8xf32>) -> tensor<f32>
  func.return %out : tensor<f32>
}

// CHECK-LABEL: @prod(
// CHECK: "onnx.ReduceProd"(%x,{{.*}}-> tensor<f32>
func.func @prod(%x: tensor<?x8xf32>) -> tensor<f32> {
  %c1 = "paddle.full"() <{shape = [1], value = -1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.prod"(%x, %c1) <{keepdim = false, reduce_all = true}> : (tensor<?x8xf32>, tensor<1xi64>) -> tensor<f32>
  func.return %out : tensor<f32>
}

// CHECK-LABEL: @max(
// CHECK-NOT: guard
// CHECK: "onnx.ReduceMax"(%x,
// CHECK: "onnx.IsNaN"
func.func @max(%x: tensor<?x8xf32>) -> tensor<?xf32> {
  %c1 = "paddle.full"() <{shape = [1], value = -1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.max"(%x, %c1) : (tensor<?x8xf32>, tensor<1xi64>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @min_along_run_time_axis(
// CHECK: "onnx.If"
// CHECK: "onnx.ReduceMin"
// CHECK: "onnx.ReduceMin"
// CHECK: "onnx.Squeeze"
func.func @min_along_run_time_axis(%x: tensor<?x8xf32>, %y: tensor<1xi64>) -> tensor<?xf32> {
  %out = "paddle.min"(%x, %y) : (tensor<?x8xf32>, tensor<1xi64>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @amax(
// CHECK: "onnx.ReduceMax"(%x,
func.func @amax(%x: tensor<?x8xf32>) -> tensor<?xf32> {
  %out = "paddle.amax"(%x) <{axis = [1]}> : (tensor<?x8xf32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @amin(
// CHECK: "onnx.ReduceMin"(%x,
func.func @amin(%x: tensor<?x8xf32>) -> tensor<?xf32> {
  %out = "paddle.amin"(%x) <{axis = [1]}> : (tensor<?x8xf32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @all(
// CHECK: "onnx.ReduceMin"
// CHECK-NEXT: "onnx.Greater"
func.func @all(%x: tensor<?x8xi1>) -> tensor<i1> {
  %out = "paddle.all"(%x) : (tensor<?x8xi1>) -> tensor<i1>
  func.return %out : tensor<i1>
}

// CHECK-LABEL: @any(
// CHECK: "onnx.ReduceMax"
// CHECK-NEXT: "onnx.Greater"
func.func @any(%x: tensor<?x8xi1>) -> tensor<i1> {
  %out = "paddle.any"(%x) : (tensor<?x8xi1>) -> tensor<i1>
  func.return %out : tensor<i1>
}

// CHECK-LABEL: @logsumexp(
// CHECK: "onnx.ReduceMax"(%x,
// CHECK-NEXT: "onnx.Sub"
// CHECK-NEXT: "onnx.Exp"
func.func @logsumexp(%x: tensor<?x8xf32>) -> tensor<?xf32> {
  %out = "paddle.logsumexp"(%x) <{axis = [1]}> : (tensor<?x8xf32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @reduce_as(
// CHECK: "onnx.ReduceSum"(%x,
// CHECK-NEXT: "onnx.Squeeze"
func.func @reduce_as(%x: tensor<?x8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %out = "paddle.reduce_as"(%x, %y) : (tensor<?x8xf32>, tensor<8xf32>) -> tensor<8xf32>
  func.return %out : tensor<8xf32>
}

// CHECK-LABEL: @var(
// CHECK: dense<0.25>
// CHECK: "onnx.ReduceSumSquare"
func.func @var(%x: tensor<?x8xf32>) -> tensor<?xf32> {
  %out = "paddle.var"(%x) <{axis = [1], correction = 4.0}> : (tensor<?x8xf32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @variance(
// CHECK: dense<0.125>
// CHECK: "onnx.ReduceSumSquare"
func.func @variance(%x: tensor<?x8xf32>) -> tensor<?xf32> {
  %out = "paddle.variance"(%x) <{axis = [1]}> : (tensor<?x8xf32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @std(
// CHECK: "onnx.ReduceSumSquare"
// CHECK: "onnx.Sqrt"
func.func @std(%x: tensor<?x8xf32>) -> tensor<?xf32> {
  %out = "paddle.std"(%x) <{axis = [1]}> : (tensor<?x8xf32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}
