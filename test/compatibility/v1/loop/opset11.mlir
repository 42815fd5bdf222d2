"builtin.module"() ({
  "func.func"() <{sym_name = "main_graph", function_type = (tensor<?x3xf32>, tensor<1xi64>) -> tensor<?x3xf32>, arg_attrs = [{onnx.dim_params = "0:x_dim0", onnx.name = "x"}, {onnx.name = "n"}], res_attrs = [{onnx.dim_params = "0:fetch_name_0_dim0", onnx.name = "fetch_name_0"}]}> ({
  ^bb0(%x: tensor<?x3xf32>, %n: tensor<1xi64>):
    %0 = "onnx.Constant"() <{value = dense<0> : tensor<1xi64>}> : () -> tensor<1xi64>
    %1 = "onnx.Constant"() <{value = dense<> : tensor<0xi64>}> : () -> tensor<0xi64>
    %2 = "onnx.Constant"() <{value = dense<2.0> : tensor<f32>}> : () -> tensor<f32>
    %3 = "onnx.Constant"() <{value = dense<1.0> : tensor<f32>}> : () -> tensor<f32>
    %4 = "onnx.Constant"() <{value = dense<1> : tensor<i64>}> : () -> tensor<i64>
    %5 = "onnx.NoValue"() <{value}> : () -> none
    %6 = "onnx.Constant"() <{value = dense<0.0> : tensor<f32>}> : () -> tensor<f32>
    %7 = "onnx.Constant"() <{value = dense<-3.0> : tensor<f32>}> : () -> tensor<f32>
    %8 = "onnx.Constant"() <{value = dense<5.0> : tensor<f32>}> : () -> tensor<f32>
    %9 = "onnx.Less"(%0, %n) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi1>
    %10 = "onnx.Reshape"(%9, %1) <{allowzero = 0 : si64}> : (tensor<1xi1>, tensor<0xi64>) -> tensor<i1>
    %11, %12 = "onnx.Loop"(%5, %10, %0, %x) ({
    ^bb0(%13: tensor<i64>, %14: tensor<i1>, %15: tensor<1xi64>, %16: tensor<?x3xf32>):
      %17 = "onnx.Tanh"(%16) : (tensor<?x3xf32>) -> tensor<?x3xf32>
      %18 = "onnx.Mul"(%17, %2) : (tensor<?x3xf32>, tensor<f32>) -> tensor<?x3xf32>
      %19 = "onnx.Add"(%18, %3) : (tensor<?x3xf32>, tensor<f32>) -> tensor<?x3xf32>
      %20 = "onnx.Add"(%15, %4) : (tensor<1xi64>, tensor<i64>) -> tensor<1xi64>
      %21 = "onnx.Less"(%20, %n) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi1>
      %22 = "onnx.Reshape"(%21, %1) <{allowzero = 0 : si64}> : (tensor<1xi1>, tensor<0xi64>) -> tensor<i1>
      "onnx.Yield"(%22, %20, %19) : (tensor<i1>, tensor<1xi64>, tensor<?x3xf32>) -> ()
    }) : (none, tensor<i1>, tensor<1xi64>, tensor<?x3xf32>) -> (tensor<1xi64>, tensor<?x3xf32>)
    %23 = "onnx.ReduceSumV11"(%12) <{keepdims = 0 : si64}> : (tensor<?x3xf32>) -> tensor<f32>
    %24 = "onnx.Greater"(%23, %6) : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %25 = "onnx.If"(%24) ({
      %26 = "onnx.Add"(%12, %7) : (tensor<?x3xf32>, tensor<f32>) -> tensor<?x3xf32>
      "onnx.Yield"(%26) : (tensor<?x3xf32>) -> ()
    }, {
      %27 = "onnx.Mul"(%12, %8) : (tensor<?x3xf32>, tensor<f32>) -> tensor<?x3xf32>
      "onnx.Yield"(%27) : (tensor<?x3xf32>) -> ()
    }) : (tensor<i1>) -> tensor<?x3xf32>
    "onnx.Return"(%25) : (tensor<?x3xf32>) -> ()
  }) : () -> ()
  "onnx.EntryPoint"() <{func = @main_graph}> : () -> ()
}) {onnx.opset = 11 : i64} : () -> ()
