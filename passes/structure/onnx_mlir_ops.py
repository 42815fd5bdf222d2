"""Turns the ops that only onnx-mlir's dialect has into ops that an ONNX file can hold."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.attributes import si64_attr
from p2o.dialects.core.dtypes import BY_CODE
from p2o.dialects.core.locations import describe
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx import ExtensionOp
from p2o.dialects.onnx.extensions import ML_DOMAIN, ml_schemas
from p2o.dialects.onnx.inference.uncommon import upsampling_steps
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.rewriting.rewriter import Replacement, Rewriter, Rule
from p2o.support.diagnostics import P2OError, Refusal

_SINGLE_NUMBERS = {"Range": {0: 0, 1: 0, 2: 0}, "TopK": {1: 1}}
"""Operands that onnx-mlir takes as a scalar or as a vector of one, and the rank that ONNX requires."""


class ExpandOnnxMlirOps(ModulePass):
    """Spells onnx-mlir's own ops, such as onnx.Dim, in ONNX's ops, and those of ai.onnx.ml as custom ops."""

    name = "expand-onnx-mlir-ops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        found = [inner for inner in op.walk() if isinstance(inner, ExtensionOp) or _has_loose_operands(inner)]
        if not found:
            return
        from p2o.dialects.onnx.inference.walk import infer_ranks

        version = max(e.schema.since if isinstance(e, ExtensionOp) else 1 for e in found)  # One opset for ai.onnx.ml.
        rules: dict[str, list[Rule]] = {name: [_custom_op(version)] for name in ml_schemas()}
        rules |= {"Dim": [_dim], "RMSLayerNormalization": [_rms_norm], "UpsampleAndPad": [_upsample_and_pad]}
        rules |= {name: [_exact_ranks] for name in _SINGLE_NUMBERS}
        for function in functions.functions(op):
            infer_ranks(function)
            _Expander(function, rules).run()


def _has_loose_operands(op: Operation) -> bool:
    ranks = _SINGLE_NUMBERS.get(op.name.removeprefix("onnx."), {})
    infos = [(type_info(op.operands[index].type), rank) for index, rank in ranks.items()]
    return any(info and info.dims is not None and len(info.dims) != rank for info, rank in infos)


def _exact_ranks(onnx: Builder, node: Node) -> Replacement:
    """Range([a], [b], [c]) -> Range(a, b, c), and TopK(x, k) -> TopK(x, [k])"""
    if not _has_loose_operands(node.op):
        return None
    ranks = _SINGLE_NUMBERS[node.name]
    operands = [onnx.reshape(x, [1] * ranks[index]) if index in ranks else x for index, x in enumerate(node.operands)]
    return onnx.emit(node.name, *operands, outputs=node.count, **node.attrs)


class _Expander(Rewriter):
    def refused(self, node: Node, refusal: Refusal) -> None:
        raise P2OError(describe(node.op, str(refusal)))


def _dim(onnx: Builder, node: Node) -> Replacement:
    """Dim(x, axis) -> Shape(x)[axis : axis + 1]"""
    return onnx.Shape(node[0], start=node.attrs["axis"], end=node.attrs["axis"] + 1)


def _rms_norm(onnx: Builder, node: Node) -> Replacement:
    """RMSLayerNormalization(x, scale, bias) -> x * r * scale + bias, and r = 1 / Sqrt(mean(x * x) + epsilon)"""
    x, scale, bias = node[0], node[1], node.optional(2)
    wide = onnx.cast(x, BY_CODE[node.attrs["stash_type"]]) if x.dtype.bits <= 32 else x
    mean = onnx.ReduceMean(wide * wide, list(range(x.axis(node.attrs["axis"]), x.rank)))
    inverse = onnx.Reciprocal(onnx.Sqrt(mean + node.attrs["epsilon"]))
    y = onnx.cast(wide * inverse, x.dtype) * scale
    return [y if bias is None else y + bias, *(onnx.cast(inverse, result.dtype) for result in node.outputs[1:])]


def _upsample_and_pad(onnx: Builder, node: Node) -> Replacement:
    """UpsampleAndPad(x) puts `stride - 1` zeros between the elements along each of the last axes, and pads them."""
    x = node[0]
    before, after = [0] * x.rank, [0] * x.rank
    for axis, stride, first, last in upsampling_steps(node):
        x = _followed_by_zeros(onnx, x, x.axis(axis), stride - 1)
        before[axis], after[axis] = first, last - (stride - 1)  # A negative padding cuts off the last zeros.
    return onnx.Pad(x, before + after)


def _followed_by_zeros(onnx: Builder, x: Value, axis: int, count: int) -> Value:
    if not count:
        return x
    after = [count if index == axis + 1 else 0 for index in range(x.rank + 1)]
    spread = onnx.Pad(onnx.unsqueeze(x, axis + 1), [0] * len(after) + after)
    return onnx.reshape(spread, [dim * (count + 1) if index == axis else dim for index, dim in enumerate(x.shape)])


def _custom_op(version: int) -> Rule:
    def rule(onnx: Builder, node: Node) -> Replacement:
        assert isinstance(node.op, ExtensionOp)
        schema, properties = node.op.schema, node.op.properties
        # Runtimes pick some kernels by which attributes are there, so defaults stay out.
        given = {name: v for name, v in node.attrs.items() if v != () and properties[name] != schema.defaults.get(name)}
        attributes = {name: schema.make(name, value) for name, value in given.items()}
        attributes["domain_version"] = si64_attr(version)
        return onnx.custom(ML_DOMAIN, node.name, *node.inputs, like=node.outputs, **attributes)

    return rule
