builtin.module {
  func.func @main_graph(%x: tensor<?x3xf32> {onnx.name = "x"}, %n: tensor<1xi64> {onnx.name = "n"}) -> (tensor<?x3xf32> {onnx.name = "fetch_name_0"}) {
    %0 = "paddle.full"() <{shape = [1], value = 0.000000e+00 : f64, dtype = i64}> : () -> tensor<1xi64>
    %1 = "paddle.less_than"(%0, %n) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi1>
    %2, %3 = "paddle.while"(%1, %0, %x) ({
    ^bb0(%4: tensor<1xi64>, %5: tensor<?x3xf32>):
      %6 = "paddle.tanh"(%5) : (tensor<?x3xf32>) -> tensor<?x3xf32>
      %7 = "paddle.full"() <{shape = [1], value = 2.000000e+00 : f64, dtype = f32}> : () -> tensor<1xf32>
      %8 = "paddle.scale"(%6, %7) <{bias = 0.000000e+00 : f64, bias_after_scale = true}> : (tensor<?x3xf32>, tensor<1xf32>) -> tensor<?x3xf32>
      %9 = "paddle.full"() <{shape = [1], value = 1.000000e+00 : f64, dtype = f32}> : () -> tensor<1xf32>
      %10 = "paddle.scale"(%8, %9) <{bias = 1.000000e+00 : f64, bias_after_scale = true}> : (tensor<?x3xf32>, tensor<1xf32>) -> tensor<?x3xf32>
      %11 = "paddle.full"() <{shape = [1], value = 1.000000e+00 : f64, dtype = f32}> : () -> tensor<1xf32>
      %12 = "paddle.scale"(%4, %11) <{bias = 1.000000e+00 : f64, bias_after_scale = true}> : (tensor<1xi64>, tensor<1xf32>) -> tensor<1xi64>
      %13 = "paddle.less_than"(%12, %n) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi1>
      "paddle.yield"(%13, %12, %10) : (tensor<1xi1>, tensor<1xi64>, tensor<?x3xf32>) -> ()
    }) : (tensor<1xi1>, tensor<1xi64>, tensor<?x3xf32>) -> (tensor<1xi64>, tensor<?x3xf32>)
    %14 = "paddle.full_int_array"() <{value = [], dtype = i64}> : () -> tensor<0xi64>
    %15 = "paddle.sum"(%3, %14) <{dtype = none, keepdim = false}> : (tensor<?x3xf32>, tensor<0xi64>) -> tensor<f32>
    %16 = "paddle.full"() <{shape = [], value = 0.000000e+00 : f64, dtype = f32}> : () -> tensor<f32>
    %17 = "paddle.greater_than"(%15, %16) : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %18 = "paddle.if"(%17) ({
      %19 = "paddle.full"() <{shape = [1], value = 1.000000e+00 : f64, dtype = f32}> : () -> tensor<1xf32>
      %20 = "paddle.scale"(%3, %19) <{bias = -3.000000e+00 : f64, bias_after_scale = true}> : (tensor<?x3xf32>, tensor<1xf32>) -> tensor<?x3xf32>
      "paddle.yield"(%20) : (tensor<?x3xf32>) -> ()
    }, {
      %21 = "paddle.full"() <{shape = [1], value = 5.000000e+00 : f64, dtype = f32}> : () -> tensor<1xf32>
      %22 = "paddle.scale"(%3, %21) <{bias = 0.000000e+00 : f64, bias_after_scale = true}> : (tensor<?x3xf32>, tensor<1xf32>) -> tensor<?x3xf32>
      "paddle.yield"(%22) : (tensor<?x3xf32>) -> ()
    }) : (tensor<i1>) -> tensor<?x3xf32>
    func.return %18 : tensor<?x3xf32>
  }
  "onnx.EntryPoint"() <{func = @main_graph}> : () -> ()
}
