// RUN: p2o-opt --optimize-onnx %s | filecheck %s --check-prefixes=CHECK,BEFORE23
// RUN: p2o-opt --optimize-onnx=opset=23 %s | filecheck %s --check-prefixes=CHECK,FROM23

// CHECK-LABEL: @grouped_heads_and_padding
// BEFORE23: "onnx.MatMul"{{.*}}(tensor<1x2x6x4xf32>, tensor<1x2x4x5xf32>)
// BEFORE23: "onnx.MatMul"({{.*}}, %kv) : (tensor<1x2x6x5xf32>, tensor<1x2x5x4xf32>)
// FROM23: "onnx.Expand"{{.*}} -> tensor<1x1x3x5xf32>
// FROM23-NEXT: "onnx.Attention"(%q, %kv, %kv,
// FROM23-NEXT: onnx.Return
func.func @grouped_heads_and_padding(%q: tensor<1x4x3x4xf32>, %kv: tensor<1x2x5x4xf32>, %keep: tensor<1x1x1x5xi1>) -> tensor<1x4x3x4xf32> {
  %heads = onnx.Constant dense<[0, 0, 1, 1]> : tensor<4xi64>
  %zero = onnx.Constant dense<0.0> : tensor<f32>
  %low = onnx.Constant dense<-1.0e4> : tensor<f32>
  %mask = "onnx.Where"(%keep, %zero, %low) : (tensor<1x1x1x5xi1>, tensor<f32>, tensor<f32>) -> tensor<1x1x1x5xf32>
  %repeated = "onnx.Gather"(%kv, %heads) <{axis = 1 : si64}> : (tensor<1x2x5x4xf32>, tensor<4xi64>) -> tensor<1x4x5x4xf32>
  %0 = "onnx.Transpose"(%repeated) <{perm = [0, 1, 3, 2]}> : (tensor<1x4x5x4xf32>) -> tensor<1x4x4x5xf32>
  %1 = "onnx.MatMul"(%q, %0) : (tensor<1x4x3x4xf32>, tensor<1x4x4x5xf32>) -> tensor<1x4x3x5xf32>
  %2 = "onnx.Add"(%1, %mask) : (tensor<1x4x3x5xf32>, tensor<1x1x1x5xf32>) -> tensor<1x4x3x5xf32>
  %3 = "onnx.Softmax"(%2) : (tensor<1x4x3x5xf32>) -> tensor<1x4x3x5xf32>
  %4 = "onnx.MatMul"(%3, %repeated) : (tensor<1x4x3x5xf32>, tensor<1x4x5x4xf32>) -> tensor<1x4x3x4xf32>
  onnx.Return %4 : tensor<1x4x3x4xf32>
}

// CHECK-LABEL: @cache_and_joined_heads
// BEFORE23: "onnx.Concat"
// FROM23-NOT: onnx.Concat
// FROM23: "onnx.Attention"({{.*}}, %past_k, %past_v{{.*}}q_num_heads = 2{{.*}} -> (tensor<1x1x8xf32>, tensor<1x2x?x4xf32>, tensor<1x2x?x4xf32>)
func.func @cache_and_joined_heads(%x: tensor<1x2x1x4xf32>, %past_k: tensor<1x2x?x4xf32>, %past_v: tensor<1x2x?x4xf32>) -> (tensor<1x2x1x4xf32>, tensor<1x2x?x4xf32>, tensor<1x2x?x4xf32>) {
  %k = "onnx.Concat"(%past_k, %x) <{axis = 2 : si64}> : (tensor<1x2x?x4xf32>, tensor<1x2x1x4xf32>) -> tensor<1x2x?x4xf32>
  %v = "onnx.Concat"(%past_v, %x) <{axis = 2 : si64}> : (tensor<1x2x?x4xf32>, tensor<1x2x1x4xf32>) -> tensor<1x2x?x4xf32>
  %0 = "onnx.Attention"(%x, %k, %v) : (tensor<1x2x1x4xf32>, tensor<1x2x?x4xf32>, tensor<1x2x?x4xf32>) -> tensor<1x2x1x4xf32>
  onnx.Return %0, %k, %v : tensor<1x2x1x4xf32>, tensor<1x2x?x4xf32>, tensor<1x2x?x4xf32>
}

// CHECK-LABEL: @rotary_embedding
// BEFORE23: "onnx.Neg"
// FROM23: "onnx.RotaryEmbedding"(%x, {{.*}}tensor<1x2x1xf32>, tensor<1x2x1xf32>
// FROM23-NEXT: onnx.Return
func.func @rotary_embedding(%x: tensor<1x3x2x2xf32>) -> tensor<1x3x2x2xf32> {
  %cos = onnx.Constant dense<[[1.0, 1.0], [0.6, 0.6]]> : tensor<2x2xf32>
  %sin = onnx.Constant dense<[[0.0, 0.0], [0.8, 0.8]]> : tensor<2x2xf32>
  %first, %second = "onnx.Split"(%x) <{axis = 3 : si64, num_outputs = 2 : si64}> : (tensor<1x3x2x2xf32>) -> (tensor<1x3x2x1xf32>, tensor<1x3x2x1xf32>)
  %0 = "onnx.Neg"(%second) : (tensor<1x3x2x1xf32>) -> tensor<1x3x2x1xf32>
  %1 = "onnx.Concat"(%0, %first) <{axis = 3 : si64}> : (tensor<1x3x2x1xf32>, tensor<1x3x2x1xf32>) -> tensor<1x3x2x2xf32>
  %2 = "onnx.Mul"(%x, %cos) : (tensor<1x3x2x2xf32>, tensor<2x2xf32>) -> tensor<1x3x2x2xf32>
  %3 = "onnx.Mul"(%1, %sin) : (tensor<1x3x2x2xf32>, tensor<2x2xf32>) -> tensor<1x3x2x2xf32>
  %4 = "onnx.Add"(%2, %3) : (tensor<1x3x2x2xf32>, tensor<1x3x2x2xf32>) -> tensor<1x3x2x2xf32>
  onnx.Return %4 : tensor<1x3x2x2xf32>
}

// CHECK-LABEL: @carry_heads_first
// CHECK: "onnx.Transpose"(%cache)
// CHECK: "onnx.Loop"
// CHECK-NOT: onnx.Transpose
// CHECK: "onnx.Concat"{{.*}}axis = 2
// CHECK-NEXT: "onnx.ReduceSum"
func.func @carry_heads_first(%cache: tensor<1x?x2x4xf32>, %new: tensor<1x1x2x4xf32>, %trips: tensor<i64>) -> tensor<?x1x2x1x4xf32> {
  %none = "onnx.NoValue"() : () -> none
  %positions = onnx.Constant dense<2> : tensor<1xi64>
  %last, %sums = "onnx.Loop"(%trips, %none, %cache) ({
  ^bb0(%trip: tensor<i64>, %going: tensor<i1>, %past: tensor<1x?x2x4xf32>):
    %present = "onnx.Concat"(%past, %new) <{axis = 1 : si64}> : (tensor<1x?x2x4xf32>, tensor<1x1x2x4xf32>) -> tensor<1x?x2x4xf32>
    %0 = "onnx.Transpose"(%present) <{perm = [0, 2, 1, 3]}> : (tensor<1x?x2x4xf32>) -> tensor<1x2x?x4xf32>
    %1 = "onnx.ReduceSum"(%0, %positions) : (tensor<1x2x?x4xf32>, tensor<1xi64>) -> tensor<1x2x1x4xf32>
    onnx.Yield %going, %present, %1 : tensor<i1>, tensor<1x?x2x4xf32>, tensor<1x2x1x4xf32>
  }) : (tensor<i64>, none, tensor<1x?x2x4xf32>) -> (tensor<1x?x2x4xf32>, tensor<?x1x2x1x4xf32>)
  onnx.Return %sums : tensor<?x1x2x1x4xf32>
}

// CHECK-LABEL: @share_cache_lengths
// CHECK: "onnx.Shape"
// CHECK-NOT: onnx.Shape
// CHECK: onnx.Yield
func.func @share_cache_lengths(%start: tensor<?xf32>, %trips: tensor<i64>) -> (tensor<?xf32>, tensor<?x1xi64>, tensor<?x1xi64>) {
  %none = "onnx.NoValue"() : () -> none
  %one = onnx.Constant dense<1.0> : tensor<1xf32>
  %two = onnx.Constant dense<2.0> : tensor<1xf32>
  %a, %b, %m, %n = "onnx.Loop"(%trips, %none, %start, %start) ({
  ^bb0(%trip: tensor<i64>, %going: tensor<i1>, %first: tensor<?xf32>, %second: tensor<?xf32>):
    %0 = "onnx.Shape"(%first) : (tensor<?xf32>) -> tensor<1xi64>
    %1 = "onnx.Shape"(%second) : (tensor<?xf32>) -> tensor<1xi64>
    %2 = "onnx.Concat"(%first, %one) <{axis = 0 : si64}> : (tensor<?xf32>, tensor<1xf32>) -> tensor<?xf32>
    %3 = "onnx.Concat"(%second, %two) <{axis = 0 : si64}> : (tensor<?xf32>, tensor<1xf32>) -> tensor<?xf32>
    onnx.Yield %going, %2, %3, %0, %1 : tensor<i1>, tensor<?xf32>, tensor<?xf32>, tensor<1xi64>, tensor<1xi64>
  }) : (tensor<i64>, none, tensor<?xf32>, tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?x1xi64>, tensor<?x1xi64>)
  onnx.Return %b, %m, %n : tensor<?xf32>, tensor<?x1xi64>, tensor<?x1xi64>
}

// CHECK-LABEL: @compute_triangle
// CHECK-NOT: tensor<128x128xi64>
// CHECK: "onnx.LessOrEqual"
// CHECK-NEXT: "onnx.Cast"
func.func @compute_triangle(%starts: tensor<2xi64>, %ends: tensor<2xi64>) -> tensor<?x?xi64> {
  %ones = onnx.Constant dense<1> : tensor<128x128xi64>
  %axes = onnx.Constant dense<[0, 1]> : tensor<2xi64>
  %0 = "onnx.Trilu"(%ones) <{upper = 0 : si64}> : (tensor<128x128xi64>) -> tensor<128x128xi64>
  %1 = "onnx.Slice"(%0, %starts, %ends, %axes) : (tensor<128x128xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<?x?xi64>
  onnx.Return %1 : tensor<?x?xi64>
}

// CHECK-LABEL: @select_before_head
// CHECK: "onnx.Gather"(%x,
// CHECK: "onnx.MatMul"{{.*}} -> tensor<?x6xf32>
// CHECK-NEXT: onnx.Return
func.func @select_before_head(%x: tensor<?x?x4xf32>) -> tensor<?x6xf32> {
  %w = onnx.Constant dense<0.5> : tensor<4x6xf32>
  %last = onnx.Constant dense<-1> : tensor<i64>
  %0 = "onnx.MatMul"(%x, %w) : (tensor<?x?x4xf32>, tensor<4x6xf32>) -> tensor<?x?x6xf32>
  %1 = "onnx.Gather"(%0, %last) <{axis = 1 : si64}> : (tensor<?x?x6xf32>, tensor<i64>) -> tensor<?x6xf32>
  onnx.Return %1 : tensor<?x6xf32>
}

// With the transposes on both sides, the projection of each level then becomes a convolution.
// CHECK-LABEL: @head_on_each_part
// CHECK-NOT: onnx.Concat
// CHECK: "onnx.MatMul"(%rows,
// CHECK: "onnx.Conv"(%image,
// CHECK-NOT: onnx.Transpose
func.func @head_on_each_part(%image: tensor<1x4x2x3xf32>, %rows: tensor<1x5x4xf32>) -> (tensor<1x2x6xf32>, tensor<1x5x2xf32>) {
  %flat = onnx.Constant dense<[1, 4, 6]> : tensor<3xi64>
  %sizes = onnx.Constant dense<[6, 5]> : tensor<2xi64>
  %w = onnx.Constant dense<0.5> : tensor<4x2xf32>
  %0 = "onnx.Reshape"(%image, %flat) : (tensor<1x4x2x3xf32>, tensor<3xi64>) -> tensor<1x4x6xf32>
  %1 = "onnx.Transpose"(%0) <{perm = [0, 2, 1]}> : (tensor<1x4x6xf32>) -> tensor<1x6x4xf32>
  %2 = "onnx.Concat"(%1, %rows) <{axis = 1 : si64}> : (tensor<1x6x4xf32>, tensor<1x5x4xf32>) -> tensor<1x11x4xf32>
  %3 = "onnx.MatMul"(%2, %w) : (tensor<1x11x4xf32>, tensor<4x2xf32>) -> tensor<1x11x2xf32>
  %first, %second = "onnx.Split"(%3, %sizes) <{axis = 1 : si64}> : (tensor<1x11x2xf32>, tensor<2xi64>) -> (tensor<1x6x2xf32>, tensor<1x5x2xf32>)
  %4 = "onnx.Transpose"(%first) <{perm = [0, 2, 1]}> : (tensor<1x6x2xf32>) -> tensor<1x2x6xf32>
  onnx.Return %4, %second : tensor<1x2x6xf32>, tensor<1x5x2xf32>
}
