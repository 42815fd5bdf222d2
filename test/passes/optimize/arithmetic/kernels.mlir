// RUN: p2o-opt --optimize-onnx=level=2 %s | filecheck %s
// RUN: p2o-opt --set-target=target=mnn --optimize-onnx=level=2 %s | filecheck %s --check-prefix=OTHER

// These spellings suit ONNX Runtime's kernels, so another target keeps the ops.
// OTHER-NOT: onnx.Transpose
// OTHER-NOT: onnx.Pad
// OTHER: "onnx.GridSample"
// OTHER: "onnx.ScatterElements"
// OTHER-NEXT: onnx.Yield

// CHECK-LABEL: @gather_whole_rows
// CHECK: "onnx.Transpose"(%x) <{perm = [0, 3, 1, 2]}>
// CHECK: "onnx.Gather"{{.*}}axis = 1
// CHECK-NEXT: "onnx.Transpose"{{.*}}perm = [0, 2, 3, 1]
func.func @gather_whole_rows(%x: tensor<1x16x3x2xf32>, %columns: tensor<4xi64>) -> tensor<1x16x3x4xf32> {
  %0 = "onnx.Gather"(%x, %columns) <{axis = 3 : si64}> : (tensor<1x16x3x2xf32>, tensor<4xi64>) -> tensor<1x16x3x4xf32>
  onnx.Return %0 : tensor<1x16x3x4xf32>
}

// CHECK-LABEL: @bias_as_row
// CHECK: "onnx.Pad"(%x, {{.*}} -> tensor<1x?x3xf32>
// CHECK: "onnx.MatMul"{{.*}}tensor<3x4096xf32>
// CHECK-NEXT: onnx.Return
func.func @bias_as_row(%x: tensor<1x?x2xf32>) -> tensor<1x?x4096xf32> {
  %w = onnx.Constant dense<0.5> : tensor<2x4096xf32>
  %b = onnx.Constant dense<2.0> : tensor<4096xf32>
  %0 = "onnx.MatMul"(%x, %w) : (tensor<1x?x2xf32>, tensor<2x4096xf32>) -> tensor<1x?x4096xf32>
  %1 = "onnx.Add"(%0, %b) : (tensor<1x?x4096xf32>, tensor<4096xf32>) -> tensor<1x?x4096xf32>
  onnx.Return %1 : tensor<1x?x4096xf32>
}

// CHECK-LABEL: @column_as_row
// CHECK: "onnx.Gemm"{{.*}}transB = 1{{.*}}(tensor<1x16xf32>, tensor<6x16xf32>
func.func @column_as_row(%x: tensor<2x3x16xf32>) -> tensor<2x3x1xf32> {
  %w = onnx.Constant dense<0.5> : tensor<16x1xf32>
  %0 = "onnx.MatMul"(%x, %w) : (tensor<2x3x16xf32>, tensor<16x1xf32>) -> tensor<2x3x1xf32>
  onnx.Return %0 : tensor<2x3x1xf32>
}

// CHECK-LABEL: @look_up_one_hot
// CHECK: "onnx.Clip"
// CHECK: "onnx.Gather"{{.*}}(tensor<4x5xf32>, tensor<?xi64>)
// CHECK: "onnx.Gemm"(%x,
func.func @look_up_one_hot(%x: tensor<?x2xf32>, %class: tensor<?x1xi64>) -> tensor<?x5xf32> {
  %classes = onnx.Constant dense<[0, 1, 2]> : tensor<3xi64>
  %w = onnx.Constant dense<0.5> : tensor<5x5xf32>
  %0 = "onnx.Equal"(%class, %classes) : (tensor<?x1xi64>, tensor<3xi64>) -> tensor<?x3xi1>
  %1 = "onnx.Cast"(%0) <{to = f32}> : (tensor<?x3xi1>) -> tensor<?x3xf32>
  %2 = "onnx.Concat"(%x, %1) <{axis = 1 : si64}> : (tensor<?x2xf32>, tensor<?x3xf32>) -> tensor<?x5xf32>
  %3 = "onnx.Gemm"(%2, %w) : (tensor<?x5xf32>, tensor<5x5xf32>) -> tensor<?x5xf32>
  onnx.Return %3 : tensor<?x5xf32>
}

// CHECK-LABEL: @sample_by_gathering
// CHECK-COUNT-4: "onnx.GatherElements"
// CHECK-NOT: onnx.GridSample
func.func @sample_by_gathering(%x: tensor<1x3x4x5xf32>, %grid: tensor<1x4x5x2xf32>) -> tensor<1x3x4x5xf32> {
  %0 = "onnx.GridSample"(%x, %grid) : (tensor<1x3x4x5xf32>, tensor<1x4x5x2xf32>) -> tensor<1x3x4x5xf32>
  onnx.Return %0 : tensor<1x3x4x5xf32>
}

// CHECK-LABEL: @buffer_as_scan_output
// CHECK: "onnx.Loop"
// CHECK-NOT: onnx.ScatterElements
// CHECK: onnx.Yield
// CHECK: "onnx.ScatterElements"(%buffer,
func.func @buffer_as_scan_output(%buffer: tensor<9x2xf32>, %trips: tensor<i64>) -> tensor<9x2xf32> {
  %none = "onnx.NoValue"() : () -> none
  %shape = onnx.Constant dense<[1, 2]> : tensor<2xi64>
  %0 = "onnx.Loop"(%trips, %none, %buffer) ({
  ^bb0(%trip: tensor<i64>, %going: tensor<i1>, %rows: tensor<9x2xf32>):
    %place = "onnx.Expand"(%trip, %shape) : (tensor<i64>, tensor<2xi64>) -> tensor<1x2xi64>
    %row = "onnx.Cast"(%place) <{to = f32}> : (tensor<1x2xi64>) -> tensor<1x2xf32>
    %written = "onnx.ScatterElements"(%rows, %place, %row) : (tensor<9x2xf32>, tensor<1x2xi64>, tensor<1x2xf32>) -> tensor<9x2xf32>
    onnx.Yield %going, %written : tensor<i1>, tensor<9x2xf32>
  }) : (tensor<i64>, none, tensor<9x2xf32>) -> tensor<9x2xf32>
  onnx.Return %0 : tensor<9x2xf32>
}
