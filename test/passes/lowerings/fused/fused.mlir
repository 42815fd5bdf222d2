// RUN: p2o-opt --convert-paddle-to-onnx %s | filecheck %s

!vector = tensor<8xf32>
!matrix = tensor<8x8xf32>
!rows = tensor<?x8xf32>
!steps = tensor<?x3x8xf32>
!heads = tensor<?x3x2x8xf32>
!table = tensor<1x3x1x8xf32>

// CHECK-LABEL: @gemm_epilogue(
// CHECK: "onnx.MatMul"(%x, %w)
// CHECK: "onnx.Gelu"{{.*}}"tanh"
func.func @gemm_epilogue(%x: !rows, %w: !matrix, %b: !vector) -> !rows {
  %y:2 = "paddle.fused_gemm_epilogue"(%x, %w, %b) <{activation = "gelu"}>
    : (!rows, !matrix, !vector) -> (!rows, none)
  func.return %y#0 : !rows
}

// CHECK-LABEL: @fc(
// CHECK: "onnx.MatMul"(%x, %w)
// CHECK: "onnx.Relu"
func.func @fc(%x: !rows, %w: !matrix, %b: !vector) -> !rows {
  %y = "paddle.fc"(%x, %w, %b) <{activation_type = "relu"}>
    : (!rows, !matrix, !vector) -> (!rows)
  func.return %y : !rows
}

// CHECK-LABEL: @bias_act(
// CHECK: "onnx.Add"(%x, %b)
// CHECK: "onnx.Gelu"{{.*}}"none"
func.func @bias_act(%x: !rows, %b: !vector) -> !rows {
  %none = "paddle.none"() : () -> none
  %y = "paddle.fused_bias_act"(%x, %b, %none, %none, %none)
    : (!rows, !vector, none, none, none) -> (!rows)
  func.return %y : !rows
}

// CHECK-LABEL: @dropout_add(
// CHECK: "onnx.Add"(%x, %x)
func.func @dropout_add(%x: !rows) -> !rows {
  %none = "paddle.none"() : () -> none
  %y:2 = "paddle.fused_dropout_add"(%x, %x, %none) <{p = 0.5, is_test = true, mode = "upscale_in_train"}>
    : (!rows, !rows, none) -> (!rows, none)
  func.return %y#0 : !rows
}

// CHECK-LABEL: @rms_norm_quant(
// CHECK: "onnx.RMSNormalization"(%x, %b)
// CHECK: "onnx.Round"
// CHECK: to = i8
func.func @rms_norm_quant(%x: !rows, %b: !vector) -> tensor<?x8xi8> {
  %none = "paddle.none"() : () -> none
  %y:3 = "paddle.fused_rms_norm_quant"(%x, %none, %none, %b, %none)
    <{epsilon = 0.01, begin_norm_axis = 1, quant_scale = 0.5, quant_round_type = 0, quant_max_bound = 127.0, quant_min_bound = -127.0}>
    : (!rows, none, none, !vector, none) -> (tensor<?x8xi8>, none, none)
  func.return %y#0 : tensor<?x8xi8>
}

// CHECK-LABEL: @rms_norm_ext(
// CHECK: "onnx.RMSNormalization"(%x, %b)
func.func @rms_norm_ext(%x: !rows, %b: !vector) -> !rows {
  %y:2 = "paddle.fused_rms_norm_ext"(%x, %b) <{epsilon = 0.01}>
    : (!rows, !vector) -> (!rows, none)
  func.return %y#0 : !rows
}

// CHECK-LABEL: @fast_rms_norm(
// CHECK: "onnx.RMSNormalization"(%x, %b)
func.func @fast_rms_norm(%x: !rows, %b: !vector) -> !rows {
  %y:2 = "paddle.fast_rms_norm"(%x, %b) <{epsilon = 0.01}>
    : (!rows, !vector) -> (!rows, none)
  func.return %y#0 : !rows
}

// CHECK-LABEL: @fast_ln(
// CHECK: "onnx.LayerNormalization"(%x, %b, %b)
func.func @fast_ln(%x: !rows, %b: !vector) -> !rows {
  %y:3 = "paddle.fast_ln"(%x, %b, %b) <{epsilon = 0.01}>
    : (!rows, !vector, !vector) -> (!rows, none, none)
  func.return %y#0 : !rows
}

// CHECK-LABEL: @skip_layernorm(
// CHECK: "onnx.Add"(%x, %x)
// CHECK: "onnx.LayerNormalization"
func.func @skip_layernorm(%x: !rows, %b: !vector) -> !rows {
  %y = "paddle.skip_layernorm"(%x, %x, %b, %b) <{epsilon = 0.01, begin_norm_axis = 1}>
    : (!rows, !rows, !vector, !vector) -> (!rows)
  func.return %y : !rows
}

// CHECK-LABEL: @bias_residual_layernorm(
// CHECK: "onnx.Add"(%x, %x)
// CHECK: "onnx.LayerNormalization"
func.func @bias_residual_layernorm(%x: !rows, %b: !vector) -> !rows {
  %none = "paddle.none"() : () -> none
  %y:4 = "paddle.fused_bias_residual_layernorm"(%x, %none, %x, %b, %b)
    <{epsilon = 0.01, residual_alpha = 1.0, begin_norm_axis = 1, quant_scale = -1.0, quant_round_type = 0, quant_max_bound = 127.0, quant_min_bound = -127.0}>
    : (!rows, none, !rows, !vector, !vector) -> (!rows, !rows, none, none)
  func.return %y#0 : !rows
}

// CHECK-LABEL: @bias_dropout_residual_layer_norm(
// CHECK: "onnx.Add"(%x, %b)
// CHECK: "onnx.Mul"
// CHECK: "onnx.LayerNormalization"
func.func @bias_dropout_residual_layer_norm(%x: !rows, %b: !vector) -> !rows {
  %y:5 = "paddle.fused_bias_dropout_residual_layer_norm"(%x, %x, %b, %b, %b) <{is_test = true}>
    : (!rows, !rows, !vector, !vector, !vector) -> (!rows, !rows, none, none, none)
  func.return %y#0 : !rows
}

// CHECK-LABEL: @rotary(
// CHECK: "onnx.Neg"
// CHECK: "onnx.Concat"
// CHECK: "onnx.Mul"(%q,
func.func @rotary(%q: !heads, %t: !table) -> !heads {
  %none = "paddle.none"() : () -> none
  %y:3 = "paddle.fused_rotary_position_embedding"(%q, %none, %none, %t, %t, %none) <{use_neox_rotary_style = false}>
    : (!heads, none, none, !table, !table, none) -> (!heads, none, none)
  func.return %y#0 : !heads
}

// CHECK-LABEL: @partial_rope(
// CHECK: "onnx.Gather"(%q,
// CHECK: "onnx.Concat"
func.func @partial_rope(%q: !heads, %t: !table) -> !heads {
  %y = "paddle.fused_partial_rope"(%q, %t, %t)
    : (!heads, !table, !table) -> (!heads)
  func.return %y : !heads
}

// CHECK-LABEL: @feedforward(
// CHECK: "onnx.MatMul"(%x, %w)
// CHECK: "onnx.Relu"
// CHECK: "onnx.LayerNormalization"
func.func @feedforward(%x: !steps, %w: !matrix, %b: !vector) -> !steps {
  %none = "paddle.none"() : () -> none
  %y:11 = "paddle.fused_feedforward"(%x, %none, %none, %w, %b, %w, %b, %none, %none, %b, %b)
    <{pre_layer_norm = false, ln1_epsilon = 0.01, ln2_epsilon = 0.01, act_method = "relu", dropout1_prob = 0.0,
      dropout2_prob = 0.0, dropout1_implementation = "upscale_in_train", dropout2_implementation = "upscale_in_train",
      is_test = true, dropout1_fix_seed = false, dropout2_fix_seed = false, dropout1_seed_val = 0, dropout2_seed_val = 0,
      add_residual = true, ring_id = -1}>
    : (!steps, none, none, !matrix, !vector, !matrix, !vector, none, none, !vector, !vector) -> (!steps, none, none, none, none, none, none, none, none, none, none)
  func.return %y#0 : !steps
}

// CHECK-LABEL: @attention(
// CHECK: "onnx.MatMul"(%x, %qkv)
// CHECK: "onnx.Softmax"
// CHECK: "onnx.LayerNormalization"
func.func @attention(%x: !steps, %qkv: tensor<8x24xf32>, %w: !matrix, %b: !vector) -> !steps {
  %none = "paddle.none"() : () -> none
  %y:20 = "paddle.fused_attention"(%x, %none, %none, %qkv, %none, %none, %none, %w, %none, %b, %b)
    <{num_heads = 2, transpose_qkv_wb = true, pre_layer_norm = false, epsilon = 0.01, attn_dropout_rate = 0.0,
      is_test = true, attn_dropout_fix_seed = false, attn_dropout_seed = 0, attn_dropout_implementation = "upscale_in_train",
      dropout_rate = 0.0, dropout_fix_seed = false, dropout_seed = 0, dropout_implementation = "upscale_in_train",
      ln_epsilon = 0.01, add_residual = true, ring_id = -1}>
    : (!steps, none, none, tensor<8x24xf32>, none, none, none, !matrix, none, !vector, !vector) -> (none, none, none, none, none, none, none, none, none, none, none, none, none, none, none, none, none, none, none, !steps)
  func.return %y#19 : !steps
}

// CHECK-LABEL: @packed_flash_attention(
// CHECK: "onnx.Slice"(%qkv,
// CHECK: "onnx.Softmax"
func.func @packed_flash_attention(%qkv: tensor<?x3x3x2x8xf32>) -> !heads {
  %none = "paddle.none"() : () -> none
  %y:4 = "paddle.flash_attn_qkvpacked"(%qkv, %none, %none)
    : (tensor<?x3x3x2x8xf32>, none, none) -> (!heads, none, none, none)
  func.return %y#0 : !heads
}

// CHECK-LABEL: @unpadded_flash_attention(
// CHECK: "onnx.Equal"
// CHECK: "onnx.Softmax"
func.func @unpadded_flash_attention(%q: !steps, %ends: tensor<?xi32>, %most: tensor<1xi64>) -> !steps {
  %none = "paddle.none"() : () -> none
  %y:4 = "paddle.flash_attn_unpadded"(%q, %q, %q, %ends, %ends, %none, %none, %most, %most) <{scale = 0.5}>
    : (!steps, !steps, !steps, tensor<?xi32>, tensor<?xi32>, none, none, tensor<1xi64>, tensor<1xi64>) -> (!steps, none, none, none)
  func.return %y#0 : !steps
}

// CHECK-LABEL: @dot_product_attention(
// CHECK: "onnx.MatMul"
// CHECK: "onnx.Softmax"
func.func @dot_product_attention(%q: !heads) -> !heads {
  %none = "paddle.none"() : () -> none
  %y:3 = "paddle.fused_dot_product_attention"(%q, %q, %q, %none, %none, %none) <{scaling_factor = 0.5, dropout_probability = 0.0}>
    : (!heads, !heads, !heads, none, none, none) -> (!heads, none, none)
  func.return %y#0 : !heads
}

// CHECK-LABEL: @variable_length_attention(
// CHECK: "onnx.Softmax"
// CHECK: "onnx.Where"
func.func @variable_length_attention(%q: !heads, %lengths: tensor<?xi32>) -> !heads {
  %none = "paddle.none"() : () -> none
  %y = "paddle.variable_length_memory_efficient_attention"(%q, %q, %q, %lengths, %lengths, %none) <{scale = 0.5, causal = false, pre_cache_length = 0}>
    : (!heads, !heads, !heads, tensor<?xi32>, tensor<?xi32>, none) -> (!heads)
  func.return %y : !heads
}
