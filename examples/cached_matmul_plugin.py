"""A plugin that fuses the growing of a cache, and the product with it, into one op of our own.

p2o MODEL -o model.onnx --plugin examples/cached_matmul_plugin.py
"""

from p2o.plugins import lowers, onnx_function, register_pattern


@register_pattern("paddle")
def fuse_cached_matmul():
    """Turns concat and matmul into my_add_n, which gives both the new cache and the product."""

    def pattern(paddle, x, y, cache, axis):
        cached = paddle.concat([cache, y], axis)
        return cached, paddle.matmul(x, cached, transpose_x=False, transpose_y=False)

    def replace(paddle, x, y, cache, axis):
        return paddle.emit("my_add_n", x, y, cache, axis=axis.item, outputs=2)

    def condition(x, y, cache, axis):
        # Paddle passes the axis as an operand. Our op has it as an attribute, so it must be a constant.
        return axis.item is not None and x.dtype is y.dtype is cache.dtype

    return pattern, replace, condition


@lowers("my_add_n")
@onnx_function("com.example")
def my_add_n(onnx, x, y, cache, *, axis):
    cached = onnx.Concat(cache, y, axis=axis)
    return cached, x @ cached
