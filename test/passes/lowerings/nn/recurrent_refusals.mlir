// RUN: not p2o-opt --convert-paddle-to-onnx %s 2>&1 | filecheck %s

// CHECK-DAG: error: paddle.rnn {{.*}}call eval() before exporting
func.func @training(%x: tensor<?x?x4xf32>, %h: tensor<1x?x2xf32>) -> tensor<?x?x2xf32> {
  %none = "paddle.none"() : () -> none
  %w = "paddle.full"() <{shape = [6, 4], value = 0.5}> : () -> tensor<6x4xf32>
  %r = "paddle.full"() <{shape = [6, 2], value = 0.25}> : () -> tensor<6x2xf32>
  %b = "paddle.full"() <{shape = [6], value = 1.0}> : () -> tensor<6xf32>
  %states = "paddle.combine"(%h) : (tensor<1x?x2xf32>) -> tuple<tensor<1x?x2xf32>>
  %weights = "paddle.combine"(%w, %r, %b, %b) : (tensor<6x4xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>) -> tuple<tensor<6x4xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>>
  %y, %dropped, %last, %reserve = "paddle.rnn"(%x, %states, %weights, %none, %none) <{hidden_size = 2, mode = "GRU", num_layers = 2, dropout_prob = 0.5 : f32}> : (tensor<?x?x4xf32>, tuple<tensor<1x?x2xf32>>, tuple<tensor<6x4xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>>, none, none) -> (tensor<?x?x2xf32>, tensor<f32>, tuple<tensor<1x?x2xf32>>, tensor<f32>)
  func.return %y : tensor<?x?x2xf32>
}

// CHECK-DAG: error: paddle.tanh {{.*}}is not converted for complex tensors
func.func @complex_tanh(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %z = "paddle.complex"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xcomplex<f32>>
  %w = "paddle.tanh"(%z) : (tensor<3xcomplex<f32>>) -> tensor<3xcomplex<f32>>
  %y = "paddle.real"(%w) : (tensor<3xcomplex<f32>>) -> tensor<3xf32>
  func.return %y : tensor<3xf32>
}

// CHECK-DAG: error: {{.*}}is complex, which ONNX runtimes can't take or return
func.func @complex_output(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xcomplex<f32>> {
  %z = "paddle.complex"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xcomplex<f32>>
  func.return %z : tensor<3xcomplex<f32>>
}
