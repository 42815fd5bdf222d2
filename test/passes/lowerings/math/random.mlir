// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

// CHECK-LABEL: @uniform(
// CHECK: "onnx.RandomUniform"() {{.*}}high = 4.0
func.func @uniform() -> tensor<2x3xf32> {
  %shape = "paddle.full_int_array"() <{value = [2, 3], dtype = i64}> : () -> tensor<2xi64>
  %low = "paddle.full"() <{shape = [1], value = 1.0, dtype = i64}> : () -> tensor<1xi64>
  %high = "paddle.full"() <{shape = [1], value = 4.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.uniform"(%shape, %low, %high) <{dtype = f32, seed = 0}> : (tensor<2xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x3xf32>
  func.return %out : tensor<2x3xf32>
}

// CHECK-LABEL: @uniform_inplace(
// CHECK: "onnx.RandomUniformLike"({{.*}}low = -1.0
func.func @uniform_inplace(%x: tensor<?xf32>) -> tensor<?xf32> {
  %out = "paddle.uniform_inplace"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @gaussian(
// CHECK: "onnx.RandomNormalLike"({{.*}}scale = 3.0
func.func @gaussian(%shape: tensor<2xi64>) -> tensor<?x?xf32> {
  %out = "paddle.gaussian"(%shape) <{mean = 0.0 : f32, std = 3.0 : f32, seed = 0, dtype = f32}> : (tensor<2xi64>) -> tensor<?x?xf32>
  func.return %out : tensor<?x?xf32>
}

// CHECK-LABEL: @gaussian_inplace(
// CHECK: "onnx.RandomNormal"()
func.func @gaussian_inplace(%x: tensor<4xf32>) -> tensor<4xf32> {
  %out = "paddle.gaussian_inplace"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  func.return %out : tensor<4xf32>
}

// CHECK-LABEL: @exponential(
// CHECK: "onnx.RandomUniform"
// CHECK: "onnx.Log"
func.func @exponential(%x: tensor<4xf32>) -> tensor<4xf32> {
  %out = "paddle.exponential_"(%x) <{lam = 2.0 : f32}> : (tensor<4xf32>) -> tensor<4xf32>
  func.return %out : tensor<4xf32>
}

// CHECK-LABEL: @standard_gamma(
// CHECK: "onnx.Loop"
// CHECK: "onnx.RandomNormal"
func.func @standard_gamma(%x: tensor<4xf32>) -> tensor<4xf32> {
  %out = "paddle.standard_gamma"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  func.return %out : tensor<4xf32>
}

// CHECK-LABEL: @dirichlet(
// CHECK: "onnx.Loop"
// CHECK: "onnx.RandomNormal"
// CHECK: "onnx.Div"
func.func @dirichlet(%x: tensor<4xf32>) -> tensor<4xf32> {
  %out = "paddle.dirichlet"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  func.return %out : tensor<4xf32>
}

// CHECK-LABEL: @binomial(
// CHECK: "onnx.Loop"
// CHECK: "onnx.RandomUniform"
func.func @binomial(%count: tensor<4xf32>, %p: tensor<4xf32>) -> tensor<4xi64> {
  %out = "paddle.binomial"(%count, %p) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi64>
  func.return %out : tensor<4xi64>
}

// CHECK-LABEL: @poisson(
// CHECK: "onnx.Loop"
// CHECK: "onnx.RandomUniform"
func.func @poisson(%x: tensor<4xf32>) -> tensor<4xf32> {
  %out = "paddle.poisson"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  func.return %out : tensor<4xf32>
}

// CHECK-LABEL: @randint(
// CHECK: "onnx.RandomUniform"() {{.*}} -> tensor<4xf64>
// CHECK: to = i64
func.func @randint() -> tensor<4xi64> {
  %shape = "paddle.full_int_array"() <{value = [4], dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.randint"(%shape) <{low = 2, high = 9}> : (tensor<1xi64>) -> tensor<4xi64>
  func.return %out : tensor<4xi64>
}

// CHECK-LABEL: @randperm(
// CHECK: "onnx.RandomUniform"
// CHECK: "onnx.TopK"
func.func @randperm() -> tensor<5xi64> {
  %out = "paddle.randperm"() <{n = 5, dtype = i64}> : () -> tensor<5xi64>
  func.return %out : tensor<5xi64>
}

// CHECK-LABEL: @bernoulli(
// CHECK: "onnx.RandomUniformLike"
// CHECK: "onnx.Less"({{.*}}, %x)
func.func @bernoulli(%x: tensor<?xf32>) -> tensor<?xf32> {
  %out = "paddle.bernoulli"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %out : tensor<?xf32>
}

// CHECK-LABEL: @multinomial_with_replacement(
// CHECK: "onnx.Log"(%x)
// CHECK: "onnx.Multinomial"({{.*}}sample_size = 3
func.func @multinomial_with_replacement(%x: tensor<?x8xf32>) -> tensor<?x3xi64> {
  %count = "paddle.full"() <{shape = [1], value = 3.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.multinomial"(%x, %count) <{replacement = true}> : (tensor<?x8xf32>, tensor<1xi64>) -> tensor<?x3xi64>
  func.return %out : tensor<?x3xi64>
}

// CHECK-LABEL: @multinomial_without_replacement(
// CHECK: "onnx.RandomUniformLike"
// CHECK: "onnx.TopK"
func.func @multinomial_without_replacement(%x: tensor<?x8xf32>) -> tensor<?x3xi64> {
  %count = "paddle.full"() <{shape = [1], value = 3.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.multinomial"(%x, %count) : (tensor<?x8xf32>, tensor<1xi64>) -> tensor<?x3xi64>
  func.return %out : tensor<?x3xi64>
}

// One class takes one draw for each row, not one for each class.
// CHECK-LABEL: @multinomial_of_one(
// CHECK: "onnx.CumSum"(%x,
// CHECK: "onnx.RandomUniform"{{.*}} -> tensor<2x1xf32>
// CHECK-NOT: onnx.Random
func.func @multinomial_of_one(%x: tensor<2x8xf32>) -> tensor<2x1xi64> {
  %count = "paddle.full"() <{shape = [1], value = 1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.multinomial"(%x, %count) : (tensor<2x8xf32>, tensor<1xi64>) -> tensor<2x1xi64>
  func.return %out : tensor<2x1xi64>
}

// CHECK-LABEL: @seeded(
// CHECK: onnx.Constant dense<[0.754{{.*}}, 0.949{{.*}}]>
// CHECK-NEXT: onnx.Return
func.func @seeded() -> tensor<2xf32> {
  %shape = "paddle.full_int_array"() <{value = [2], dtype = i64}> : () -> tensor<1xi64>
  %low = "paddle.full"() <{shape = [1], value = 0.0, dtype = i64}> : () -> tensor<1xi64>
  %high = "paddle.full"() <{shape = [1], value = 1.0, dtype = i64}> : () -> tensor<1xi64>
  %out = "paddle.uniform"(%shape, %low, %high) <{dtype = f32, seed = 7}> : (tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2xf32>
  func.return %out : tensor<2xf32>
}

// CHECK-LABEL: @top_p_sampling(
// CHECK: "onnx.CumSum"
// CHECK: "onnx.RandomUniformLike"{{.*}} -> tensor<?x1xf32>
func.func @top_p_sampling(%x: tensor<?x8xf32>, %p: tensor<?x1xf32>) -> (tensor<?x1xf32>, tensor<?x1xi64>) {
  %none = "paddle.none"() : () -> none
  %0, %1, %2, %3 = "paddle.top_p_sampling"(%x, %p, %none, %none) : (tensor<?x8xf32>, tensor<?x1xf32>, none, none) -> (tensor<?x1xf32>, tensor<?x1xi64>, tensor<?xf32>, tensor<?xi64>)
  func.return %0, %1 : tensor<?x1xf32>, tensor<?x1xi64>
}

// CHECK-LABEL: @gumbel_softmax(
// CHECK: "onnx.RandomUniformLike"
// CHECK: "onnx.Softmax"
func.func @gumbel_softmax(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = "paddle.gumbel_softmax"(%x) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  func.return %out : tensor<?x8xf32>
}

// CHECK-LABEL: @dropout_in_inference(
// CHECK: dense<0.75
// CHECK-NOT: onnx.Random
// CHECK: "onnx.Mul"(%x,
func.func @dropout_in_inference(%x: tensor<?xf32>) -> tensor<?xf32> {
  %none = "paddle.none"() : () -> none
  %p = "paddle.full"() <{shape = [1], value = 0.25, dtype = f32}> : () -> tensor<1xf32>
  %0, %1 = "paddle.dropout"(%x, %none, %p) <{is_test = true}> : (tensor<?xf32>, none, tensor<1xf32>) -> (tensor<?xf32>, tensor<?xui8>)
  func.return %0 : tensor<?xf32>
}

// CHECK-LABEL: @dropout_in_training(
// CHECK: "onnx.RandomUniformLike"
// CHECK: "onnx.Where"
func.func @dropout_in_training(%x: tensor<?xf32>) -> tensor<?xf32> {
  %none = "paddle.none"() : () -> none
  %p = "paddle.full"() <{shape = [1], value = 0.25, dtype = f32}> : () -> tensor<1xf32>
  %0, %1 = "paddle.dropout"(%x, %none, %p) <{mode = "upscale_in_train"}> : (tensor<?xf32>, none, tensor<1xf32>) -> (tensor<?xf32>, tensor<?xui8>)
  func.return %0 : tensor<?xf32>
}
