from p2o.plugins import Refusal, register_pattern


@register_pattern("onnx")
def leaky():
    """Attributes are tested, compared with each other and carried over."""

    def pattern(onnx, x, *, alpha):
        return onnx.Softmax(onnx.LeakyRelu(onnx.LeakyRelu(x, alpha=alpha), alpha=alpha), axis=lambda axis: axis < 0)

    def replace(onnx, x, *, alpha):
        return onnx.Softmax(onnx.LeakyRelu(x, alpha=alpha * alpha))

    return pattern, replace, lambda x, *, alpha: alpha > 0


@register_pattern("onnx")
def double():
    return lambda onnx, x: x * 2, lambda onnx, x: x + x


@register_pattern("onnx")
def shared_operand():
    """Two results, of which neither is computed from the other."""

    def pattern(onnx, x, a, b):
        return x @ a, x @ b

    def replace(onnx, x, a, b):
        joined = onnx.concat([a, b], 1)
        if a.shape[1] != b.shape[1]:
            raise Refusal("needs equal widths")
        return onnx.split(x @ joined, 1, [a.shape[1], b.shape[1]])

    return pattern, replace


@register_pattern("paddle")
def spell_out_silu():
    """Several paddle ops, whose types are inferred, in place of one."""

    def replace(paddle, x):
        flat = paddle.reshape(x, [-1])
        gated = paddle.where(paddle.isnan(flat), flat, flat * paddle.sigmoid(paddle.scale(flat, 1.0)))
        return paddle.reshape(paddle.concat([gated], 0), paddle.shape64(x))

    return lambda paddle, x: paddle.silu(x), replace


@register_pattern("paddle")
def plain_gelu():
    return lambda paddle, x: paddle.gelu(x), lambda paddle, x: paddle.my_gelu(x, terms=3)
