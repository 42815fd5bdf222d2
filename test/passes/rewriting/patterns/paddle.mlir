// RUN: p2o-opt %s --plugin %S/Inputs/patterns.py --plugin %examples/cached_matmul_plugin.py --spell-out-silu --plain-gelu --fuse-cached-matmul --explain-patterns 2> %t | filecheck %s
// RUN: filecheck --check-prefix=WHY %s < %t

!m = tensor<?x?xf32>
!pair = tuple<!m, !m>

// CHECK-LABEL: @inferred_types
// CHECK: "paddle.reshape"{{.*}} -> tensor<6xf32>
// CHECK-NEXT: "paddle.isnan"{{.*}} -> tensor<6xi1>
// CHECK: "paddle.multiply"{{.*}} -> tensor<6xf32>
// CHECK: "paddle.combine"{{.*}} -> tuple<tensor<6xf32>>
// CHECK: %y = "paddle.reshape"{{.*}} -> tensor<2x3xf32> loc("Head")
func.func @inferred_types(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = "paddle.silu"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32> loc("Head")
  func.return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @defaults
// CHECK-NEXT: %y = "paddle.my_gelu"(%x) <{terms = 3 : i64}> : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT: %z = "paddle.gelu"(%y)
// WHY: does not match plain-gelu: paddle.gelu has approximate=True, not the default False
func.func @defaults(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = "paddle.gelu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %z = "paddle.gelu"(%y) {approximate = true} : (tensor<2xf32>) -> tensor<2xf32>
  func.return %z : tensor<2xf32>
}

// A user of the cache stands before an input of the product, so it moves behind the new op.
// CHECK-LABEL: @dominance
// CHECK-NEXT: %late = "paddle.tanh"(%x)
// CHECK-NEXT: %cached, %out = "paddle.my_add_n"(%late, %y, %cache)
// CHECK-NEXT: %early = "paddle.relu"(%cached)
// CHECK-NEXT: func.return %early, %out
func.func @dominance(%x: !m, %y: !m, %cache: !m) -> (!m, !m) {
  %axis = "paddle.full"() {shape = [1], value = 0.0, dtype = i32} : () -> tensor<1xi32>
  %both = "paddle.combine"(%cache, %y) : (!m, !m) -> !pair
  %cached = "paddle.concat"(%both, %axis) : (!pair, tensor<1xi32>) -> !m
  %early = "paddle.relu"(%cached) : (!m) -> !m
  %late = "paddle.tanh"(%x) : (!m) -> !m
  %out = "paddle.matmul"(%late, %cached) : (!m, !m) -> !m
  func.return %early, %out : !m, !m
}

// CHECK-LABEL: @near_misses
// CHECK-NOT: my_add_n
// WHY: does not match fuse-cached-matmul: one of its inputs is computed from one of its own results
// WHY-NEXT: does not match fuse-cached-matmul: paddle.matmul has transpose_y=True, not False
// WHY-NEXT: does not match fuse-cached-matmul: paddle.concat is in another block
// WHY-NEXT: does not match fuse-cached-matmul: an operand is not the result of concat
func.func @near_misses(%x: !m, %y: !m, %cache: !m, %c: tensor<i1>) -> !m {
  %axis = "paddle.full"() {shape = [1], value = 0.0, dtype = i32} : () -> tensor<1xi32>
  %both = "paddle.combine"(%cache, %y) : (!m, !m) -> !pair
  %cached = "paddle.concat"(%both, %axis) : (!pair, tensor<1xi32>) -> !m
  %derived = "paddle.relu"(%cached) : (!m) -> !m
  %cycle = "paddle.matmul"(%derived, %cached) : (!m, !m) -> !m
  %transposed = "paddle.matmul"(%cycle, %cached) {transpose_y = true} : (!m, !m) -> !m
  %r = "paddle.if"(%c) ({
    %inside = "paddle.matmul"(%transposed, %cached) : (!m, !m) -> !m
    "paddle.yield"(%inside) : (!m) -> ()
  }, {
    %plain = "paddle.matmul"(%x, %y) : (!m, !m) -> !m
    "paddle.yield"(%plain) : (!m) -> ()
  }) : (tensor<i1>) -> !m
  func.return %r : !m
}

// CHECK-LABEL: @branch
// CHECK-NEXT: "paddle.if"
// CHECK-NEXT: %cached, %out = "paddle.my_add_n"(%x, %y, %cache)
// CHECK-NEXT: "paddle.yield"(%out)
func.func @branch(%x: !m, %y: !m, %cache: !m, %c: tensor<i1>) -> !m {
  %axis = "paddle.full"() {shape = [1], value = 0.0, dtype = i32} : () -> tensor<1xi32>
  %r = "paddle.if"(%c) ({
    %both = "paddle.combine"(%cache, %y) : (!m, !m) -> !pair
    %cached = "paddle.concat"(%both, %axis) : (!pair, tensor<1xi32>) -> !m
    %out = "paddle.matmul"(%x, %cached) : (!m, !m) -> !m
    "paddle.yield"(%out) : (!m) -> ()
  }, {
    "paddle.yield"(%x) : (!m) -> ()
  }) : (tensor<i1>) -> !m
  func.return %r : !m
}
