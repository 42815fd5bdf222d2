"""Spells a quantised weight of a float layer so that ONNX Runtime expands it once, exactly, when it loads the model.

It never folds DequantizeLinear. It runs it on every call, or fuses it with a MatMul into a kernel that rounds the
activations to 8 bits as well, which is off by half a percent.
"""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from p2o.dialects.core.locations import origin
from p2o.dialects.onnx import ConstantOp
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.formulas.axes import along
from p2o.passes.precision.matrices import readers
from p2o.passes.rewriting.rewriter import rewrite
from p2o.passes.targets import target_of

_DEQUANTIZE = "onnx.DequantizeLinear"


class DequantizeOnLoad(ModulePass):
    """Writes Paddle's quantised weights of layers with float activations as Cast and Mul, where the target needs it."""

    name = "dequantize-on-load"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if target_of(op).prefers("integer_kernels") and any(map(_is_lone_weight, op.walk())):
            rewrite(op, {"DequantizeLinear": [_expand_lone_weight]})


def _is_lone_weight(op: Operation) -> bool:
    """Whether it dequantises a weight for a layer whose activations aren't quantised. An ONNX file's own op stays."""
    if op.name != _DEQUANTIZE or not isinstance(op.operands[0].owner, ConstantOp):
        return False
    sources = [layer.operands[0].owner for layer, index in readers(op.results[0]) if index]
    is_paired = any(isinstance(source, Operation) and source.name == _DEQUANTIZE for source in sources)
    return origin(op).op_name.startswith("paddle.") and not is_paired


def _expand_lone_weight(onnx: Builder, node: Node) -> Value | None:
    """DequantizeLinear(levels, scale, zero) -> (Cast(levels) - zero) * scale"""
    return as_arithmetic(onnx, node) if _is_lone_weight(node.op) and not node.attrs["block_size"] else None


def as_arithmetic(onnx: Builder, node: Node) -> Value:
    """A DequantizeLinear of a constant, per tensor or per channel, in ops that runtimes fold."""
    levels, scale, zero = node[0], node[1], node.optional(2)

    def spread(parameter: Value) -> Value:
        return along(onnx, parameter, node.attrs["axis"], levels) if parameter.rank else parameter

    steps = onnx.Cast(unfolded(levels), to=scale.dtype)
    if zero is not None and (zero.const is None or zero.const.any()):
        steps = steps - spread(onnx.cast(zero, scale.dtype))
    return steps * spread(scale)


def unfolded(constant: Value) -> Value:
    """The same constant with its contents hidden from the builder, which would fold it back into floats."""
    onnx = constant.builder
    return onnx.bind(Value(constant.dtype, constant.dims), onnx.ssa(constant))
