"""Mixed precision: products run in float16, what may overflow in float32, and the rest as their operands come."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.passes import ModulePass

from p2o.dialects import functions, onnx
from p2o.dialects.core.dtypes import FLOAT16, FLOAT32, DType
from p2o.dialects.core.locations import UNKNOWN, origin
from p2o.dialects.core.ssa import set_type
from p2o.dialects.core.types import make_type, type_info
from p2o.dialects.functions import entry_functions
from p2o.dialects.onnx import ConstantOp, StandardOp
from p2o.dialects.onnx.schema import VERSIONS
from p2o.dialects.paddle import PaddleOp
from p2o.dialects.weights import Dense, Derived, Tensor, tensor_attr
from p2o.dialects.weights.evaluation import load
from p2o.passes.rewriting.rewriter import erase_dead_ops
from p2o.support.diagnostics import P2OError
from p2o.support.suggestions import require_known

_PRODUCTS = frozenset(["Attention", "Conv", "ConvTranspose", "Einsum", "GRU", "Gemm", "LSTM", "MatMul", "RNN"])
_MAY_OVERFLOW = frozenset(
    [
        *["Cosh", "CumSum", "DFT", "Det", "Exp", "Log", "Pow", "Reciprocal", "STFT", "Sinh", "Softplus", "Tan"],
        *[name for name in VERSIONS if name.startswith("Reduce") and name not in ("ReduceMax", "ReduceMin")],
        *[name for name in VERSIONS if name.endswith("Normalization") and name != "BatchNormalization"],
    ]
)
_NEED_PRECISION = frozenset(["GridSample", "LogSoftmax", "QuantizeLinear", "Range", "RoiAlign", "Softmax"])
_SMALLEST_EMBEDDING = 1 << 12
_HALF = np.finfo(np.float16)


@dataclass(frozen=True)
class ConvertToFp16(ModulePass):
    """Computes in float16 where that is safe. keep=Op,"layer" stays float32; io=true converts inputs and outputs."""

    name = "convert-to-fp16"

    keep: tuple[str, ...] = ()
    io: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if any(isinstance(inner, PaddleOp) for inner in op.walk()):
            raise P2OError("--convert-to-fp16 works on onnx ops; run --convert-paddle-to-onnx first")
        if others := [name for name in self.keep if name not in VERSIONS]:
            labels = {label for inner in op.walk() if isinstance(inner, StandardOp) for label in _labels(inner)}
            require_known(others, sorted(labels), "--fp16-keep", "op or layer")
        for function in entry_functions(op):
            _Converter(function, frozenset(self.keep)).run(self.io)


def _labels(op: StandardOp) -> list[str]:
    """What a user may call an op: its ONNX type, the Paddle op that it came from, and each layer around it."""
    source = origin(op)
    path = source.layer.split("/") if source.layer else []
    layers = ["/".join(path[:depth]) for depth in range(1, len(path) + 1)]
    return [op.schema.name, source.op_name.partition(".")[2].removesuffix("_"), *layers]


def _dtype(value: SSAValue) -> DType | None:
    """None for anything but a tensor."""
    info = type_info(value.type)
    return info.dtype if info and not info.containers else None


def _type_like(value: SSAValue, dtype: DType) -> Attribute:
    info = type_info(value.type)
    assert info is not None
    return make_type(dtype, info.dims)


def _fits(tensor: Tensor) -> bool:
    """Whether float16 holds its largest finite number. That rules out masks such as -1e9, and epsilons."""
    array = load(tensor)
    is_finite = np.isfinite(array)
    largest = max(array.max(initial=0, where=is_finite), -array.min(initial=0, where=is_finite))
    return bool(largest == 0 or _HALF.smallest_normal <= largest <= _HALF.max)


def _moves_batch_for_matmul(transpose: StandardOp) -> bool:
    """ONNX Runtime 1.32 crashes on loading that in float16, as it tries to fuse the two for a CPU."""
    perm = transpose.attrs().get("perm", ())
    users = (use.operation.name for use in transpose.results[0].uses)
    return len(perm) > 2 and perm[0] != 0 and "onnx.MatMul" in users


class _Converter:
    def __init__(self, function: FuncOp, keep: Collection[str]) -> None:
        self.function = function
        self.keep = keep
        self.halved: set[SSAValue] = set()
        """The values that were float32."""
        self.twins: dict[SSAValue, SSAValue] = {}
        """The same value in the other of the two types."""

    def run(self, io: bool) -> None:
        body = self.function.body.block
        for argument in body.args:
            if io and _dtype(argument) is FLOAT32:
                self._halve(argument)
        self._visit(body, FLOAT16 if io else FLOAT32)
        erase_dead_ops(self.function)
        functions.update_type(self.function)

    def _visit(self, block: Block, returned: DType) -> None:
        for op in list(block.ops):
            for region in op.regions:  # What loops carry and branches give stays float32.
                self._visit(region.block, FLOAT32)
            floats = [i for i, value in enumerate(op.operands) if value in self.halved or _dtype(value) is FLOAT32]
            half = self._convert(op, floats) if isinstance(op, StandardOp) else []
            otherwise = returned if op.next_op is None else FLOAT32
            for index in floats:
                op.operands[index] = self._as(op.operands[index], FLOAT16 if index in half else otherwise)

    def _convert(self, op: StandardOp, floats: list[int]) -> list[int]:
        """Makes the results float16 if the op should be. Returns the operands that must then be too."""
        schema = op.schema
        half = [index for index in floats if FLOAT16.name in schema.types[schema.input(index).variable]]
        variables = {schema.input(index).variable for index in half}
        results = [r for r in op.results if (info := type_info(r.type)) and info.dtype is FLOAT32]
        follow = all(schema.output(result.index).variable in variables for result in results)
        if not half or op.regions or not follow or not self._suits(op, [op.operands[index] for index in half]):
            return []
        for result in results:
            self._halve(result)
        return half

    def _suits(self, op: StandardOp, operands: list[SSAValue]) -> bool:
        name = op.schema.name
        constants = [value.owner.tensor for value in operands if isinstance(value.owner, ConstantOp)]
        computed = [value for value in operands if not isinstance(value.owner, ConstantOp)]
        if name in _MAY_OVERFLOW or name in _NEED_PRECISION or any(label in self.keep for label in _labels(op)):
            return False
        if name == "Transpose" and _moves_batch_for_matmul(op):
            return False
        if name in _PRODUCTS:
            gains = not any(
                isinstance(v.owner, Operation) and v.owner.name == "onnx.DequantizeLinear" for v in computed
            )
        elif not computed:
            gains = name == "Gather" and math.prod(constants[0].shape) >= _SMALLEST_EMBEDDING
        else:
            is_square = name == "Mul" and operands[0] is operands[1]
            may_grow = is_square or (name == "Div" and operands[1] in computed)
            gains = not may_grow and self.halved.issuperset(computed)
        return gains and all(map(_fits, constants))

    def _halve(self, value: SSAValue) -> None:
        set_type(value, _type_like(value, FLOAT16))
        self.halved.add(value)

    def _as(self, value: SSAValue, dtype: DType) -> SSAValue:
        if _dtype(value) is dtype:
            return value
        if value not in self.twins:
            twin, owner = _twin(value, dtype), value.owner
            if isinstance(owner, Block):
                assert owner.first_op is not None
                owner.insert_op_before(twin, owner.first_op)
            else:
                assert owner.parent is not None
                owner.parent.insert_op_after(twin, owner)
            self.twins[value] = twin.results[0]
        return self.twins[value]


def _twin(value: SSAValue, dtype: DType) -> Operation:
    types = [_type_like(value, dtype)]
    if isinstance(constant := value.owner, ConstantOp):
        tensor = constant.tensor
        lazy = Derived(dtype, tensor.shape, "Cast", (tensor,), {})
        converted = tensor_attr(Dense(dtype, tensor.shape, load(lazy)) if isinstance(tensor, Dense) else lazy)
        return ConstantOp.create(
            result_types=types, properties={"value": converted}, attributes=constant.attributes, location=UNKNOWN
        )
    cast = onnx.op_class("Cast")
    assert cast is not None
    return cast.create(operands=[value], result_types=types, properties={"to": dtype.mlir}, location=UNKNOWN)
