builtin.module attributes {onnx.opset = 17 : i64, onnx.verbatim} {
  func.func @main_graph(%0: tensor<?x8x?x?xf32> {onnx.dim_params = "0:x_dim0,2:x_dim2,3:x_dim3", onnx.name = "x"}) -> (tensor<?x3xf32> {onnx.dim_params = "0:x_dim0", onnx.name = "fetch_name_0"}) {
    %1 = onnx.Constant {onnx.name = "conv2d_0.w_0"} #weights.stored<"model.onnx", "sha256:eed0ba3fc17e63fc", 568 : tensor<120x8x3x3xf32>>
    %2 = onnx.Constant {onnx.name = "const"} dense<"0x99F041BC30BA913D7E9926BDE6EB423DCACCA1BC0E5745BD93EC86BDFFF3C9BD2F4512BD6CD6FE3DFDBE7A3D07550BBD8511AF3DF77518BEB7BC293E50AFADBD9A8CE1BD1A92713C49E77C3D4C6A863C622BE7BCDEC0D93CE64D0BBEE1D42C3D6C98543E8485C93DD08F983C013B1A3D194B433DE6460F3D0D2F723D52ECC83DD57B2DBECC30E33B0C5B913D81E7273DB17DAEBDAB2A1B3E13A69ABD38C5123DB3C286BE54393A3D287DBD3D22E4EFBD8E946539BD32523DFBC6AEBDB7D60FBDC543C53DACBAA33DC8712B3D1AF183BD455A13BD9F4F5D3C7C3CCFBD248BBD3C8A4D1A3D45D987BDA84417BD2F2ECDBD374F783D8A14063D3A0C143E8FBDEE3D5E889DBB03B27C3DF433853EFF1C84BCFD2DB33B4C2225BD57F9063E9B9A94BD9D443C3D909C39BD51AD313D73F39A3DEE7C443B50B5B13D8C16DE3D960B90BC12DDC8BB79F6EDBD3DDBF63D2AB9D23DDFEC1CBE0BCA8D3ED8EF32BEE14A533D3099883DA790AB3DB93E313A4AB503BEA5A0D1BD7EFBBD3C25DBFC3CA34149BDDEC044BD8FE812BE7B67F33C499E80BE81A29DBC005E993DD82D8D3CE59B34BD26E90DBEC0742ABB896DFF3DF0FBCA3DA425963D29267FBC684D163EF50C3A3E4D86E53CDCD935BDF327623D60C5B1BDA393893EF2326F3D13AF9538AF17803D"> : tensor<120xf32>
    %3 = onnx.Constant {onnx.name = "linear_0.w_0"} #weights.stored<"model.onnx", "sha256:eed0ba3fc17e63fc", 35651 : tensor<120x3xf32>>
    %4 = "onnx.Conv"(%0, %1, %2) <{auto_pad = "NOTSET", dilations = [1, 1], group = 1 : si64, kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [1, 1]}> {onnx_node_name = "Conv2D/conv2d"} : (tensor<?x8x?x?xf32>, tensor<120x8x3x3xf32>, tensor<120xf32>) -> tensor<?x120x?x?xf32>
    %5 = "onnx.HardSwish"(%4) {onnx_node_name = "HardSwish"} : (tensor<?x120x?x?xf32>) -> tensor<?x120x?x?xf32>
    %6 = "onnx.ReduceMeanV13"(%5) <{axes = [2, 3], keepdims = 0 : si64}> {onnx_node_name = "ReduceMean"} : (tensor<?x120x?x?xf32>) -> tensor<?x120xf32>
    %7 = "onnx.MatMul"(%6, %3) {onnx_node_name = "Linear/matmul"} : (tensor<?x120xf32>, tensor<120x3xf32>) -> tensor<?x3xf32>
    %8 = "onnx.Softmax"(%7) <{axis = -1 : si64}> {onnx_node_name = "Softmax"} : (tensor<?x3xf32>) -> tensor<?x3xf32>
    onnx.Return %8 : tensor<?x3xf32>
  }
  "onnx.EntryPoint"() <{func = @main_graph}> : () -> ()
}
