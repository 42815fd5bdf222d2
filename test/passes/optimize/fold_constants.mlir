// RUN: p2o-opt --fold-constants %s | filecheck %s

// CHECK-LABEL: @arithmetic
// CHECK-NEXT: onnx.Constant dense<[3.0, 6.0]>
// CHECK-NEXT: onnx.Return
func.func @arithmetic() -> tensor<2xf32> {
  %a = onnx.Constant dense<[1.0, 2.0]> : tensor<2xf32>
  %b = onnx.Constant dense<3.0> : tensor<f32>
  %y = "onnx.Mul"(%a, %b) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  onnx.Return %y : tensor<2xf32>
}

// CHECK-LABEL: @known_size_of_a_dynamic_tensor
// CHECK-NEXT: onnx.Constant dense<6> : tensor<i64>
// CHECK-NEXT: onnx.Return
func.func @known_size_of_a_dynamic_tensor(%x: tensor<?x6xf32>) -> tensor<i64> {
  %one = onnx.Constant dense<1> : tensor<i64>
  %shape = "onnx.Shape"(%x) : (tensor<?x6xf32>) -> tensor<2xi64>
  %y = "onnx.Gather"(%shape, %one) : (tensor<2xi64>, tensor<i64>) -> tensor<i64>
  onnx.Return %y : tensor<i64>
}

// CHECK-LABEL: @sizes_are_read_where_they_first_appear
// CHECK-NEXT: "onnx.Shape"(%x)
// CHECK-NEXT: onnx.Return
func.func @sizes_are_read_where_they_first_appear(%x: tensor<?x?xf32>) -> tensor<2xi64> {
  %0 = "onnx.Exp"(%x) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %1 = "onnx.Shape"(%0) : (tensor<?x?xf32>) -> tensor<2xi64>
  onnx.Return %1 : tensor<2xi64>
}

// CHECK-LABEL: @too_large
// CHECK: "onnx.Expand"
func.func @too_large() -> tensor<4096x4096xf32> {
  %one = onnx.Constant dense<1.0> : tensor<f32>
  %shape = onnx.Constant dense<4096> : tensor<2xi64>
  %y = "onnx.Expand"(%one, %shape) : (tensor<f32>, tensor<2xi64>) -> tensor<4096x4096xf32>
  onnx.Return %y : tensor<4096x4096xf32>
}

// CHECK-LABEL: @random
// CHECK: "onnx.RandomUniformLike"
func.func @random() -> tensor<2xf32> {
  %like = onnx.Constant dense<0.0> : tensor<2xf32>
  %y = "onnx.RandomUniformLike"(%like) : (tensor<2xf32>) -> tensor<2xf32>
  onnx.Return %y : tensor<2xf32>
}

// PyTorch writes this around the shape of each `expand`. No size is -1.
// CHECK-LABEL: @sizes_are_never_negative
// CHECK-NOT: onnx.Equal
// CHECK-NOT: onnx.Where
// CHECK: onnx.Return
func.func @sizes_are_never_negative(%x: tensor<?x?xf32>) -> tensor<2xi64> {
  %keep = onnx.Constant dense<-1> : tensor<2xi64>
  %ones = onnx.Constant dense<1> : tensor<2xi64>
  %shape = "onnx.Shape"(%x) : (tensor<?x?xf32>) -> tensor<2xi64>
  %is_kept = "onnx.Equal"(%shape, %keep) : (tensor<2xi64>, tensor<2xi64>) -> tensor<2xi1>
  %y = "onnx.Where"(%is_kept, %ones, %shape) : (tensor<2xi1>, tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
  onnx.Return %y : tensor<2xi64>
}

// CHECK-LABEL: @sizes_through_a_matrix
// CHECK-NOT: onnx.Transpose
// CHECK: "onnx.Concat"
// CHECK-NEXT: onnx.Return
func.func @sizes_through_a_matrix(%x: tensor<?x2x3x4xf32>) -> tensor<4xi64> {
  %square = onnx.Constant dense<[2, 2]> : tensor<2xi64>
  %flat = onnx.Constant dense<4> : tensor<1xi64>
  %shape = "onnx.Shape"(%x) : (tensor<?x2x3x4xf32>) -> tensor<4xi64>
  %rows = "onnx.Reshape"(%shape, %square) : (tensor<4xi64>, tensor<2xi64>) -> tensor<2x2xi64>
  %columns = "onnx.Transpose"(%rows) : (tensor<2x2xi64>) -> tensor<2x2xi64>
  %y = "onnx.Reshape"(%columns, %flat) : (tensor<2x2xi64>, tensor<1xi64>) -> tensor<4xi64>
  onnx.Return %y : tensor<4xi64>
}
