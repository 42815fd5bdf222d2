"""One ONNX op as a module, with what ONNX's reference implementation makes of it."""

import io

import numpy as np
from onnx.reference import ReferenceEvaluator
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block

from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.dialects.core.attributes import i64_attr
from p2o.dialects.core.dtypes import BY_NUMPY, FLOAT32
from p2o.dialects.core.types import make_type
from p2o.dialects.onnx import ReturnOp
from p2o.dialects.onnx.schema import MAX_OPSET, MIN_OPSET
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.builder import Builder, Value
from p2o.passes.deploy.axis_names import NameAxes
from p2o.passes.legalize.driver import LegalizeOnnx
from p2o.support.diagnostics import collected_warnings


class Case:
    """Arrays are inputs, and other operands are constants. `lowest` is the first opset that can express it."""

    def __init__(self, op, *operands, lowest=MIN_OPSET, outputs=1, avoidable=True, **attrs):
        self.op, self.operands, self.attrs = op, operands, attrs
        self.lowest, self.outputs, self.avoidable = lowest, outputs, avoidable
        self.feed = {f"x{i}": x for i, x in enumerate(operands) if isinstance(x, np.ndarray)}

    def module(self, dynamic=False, through=None):
        """If `dynamic`, the sizes of the first input are. `through` replaces float32 inside the model."""
        shapes = [[None] * x.ndim if dynamic and name == "x0" else x.shape for name, x in self.feed.items()]
        values = [Value(BY_NUMPY[x.dtype], shape) for x, shape in zip(self.feed.values(), shapes)]
        builder = Builder(block := Block(arg_types=[make_type(*value.info) for value in values]))
        for value, argument in zip(values, block.args):
            builder.bind(value, argument)
        given = (builder.cast(value, through) if through and value.dtype is FLOAT32 else value for value in values)
        operands = [next(given) if isinstance(x, np.ndarray) else x for x in self.operands]
        results = builder.emit(self.op, *operands, outputs=self.outputs, **self.attrs)
        results = [builder.cast(value, FLOAT32) if value.dtype is through else value for value in results]
        block.add_op(ReturnOp.create(operands=list(map(builder.ssa, results))))
        outputs = [functions.Port(f"y{i}") for i in range(len(results))]
        module = functions.make_module("main", block, list(map(functions.Port, self.feed)), outputs)
        NameAxes().apply(make_context(), module)
        return module

    def expected(self):
        module = self.module()
        # The reference implementation doesn't know the newest attribute of CastLike.
        module.attributes[functions.OPSET] = i64_attr(21 if self.op == "CastLike" else MAX_OPSET)
        with np.errstate(all="ignore"):
            return [np.asarray(y) for y in ReferenceEvaluator(exported(module)).run(None, self.feed)]


def exported(module: ModuleOp):
    module.verify()
    write_onnx(module, stream := io.BytesIO())
    return stream.getvalue()


def legalized(module, opset, *avoided):
    with collected_warnings() as warnings:
        LegalizeOnnx(opset, avoided).apply(make_context(), module)
    assert not warnings
    NameAxes().apply(make_context(), module)
    return exported(module)
