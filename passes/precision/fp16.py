"""Mixed precision: products run in float16, what may overflow in float32, and the rest as their operands come."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.passes import ModulePass

from p2o.dialects import functions, onnx
from p2o.dialects.core.dtypes import FLOAT16, FLOAT32, DType
from p2o.dialects.core.locations import UNKNOWN
from p2o.dialects.core.ssa import set_type
from p2o.dialects.core.types import make_type, type_info
from p2o.dialects.naming import Names
from p2o.dialects.onnx import ConstantOp, StandardOp
from p2o.dialects.onnx.schema import VERSIONS
from p2o.dialects.weights import Dense, Derived, Tensor, tensor_attr
from p2o.dialects.weights.evaluation import load
from p2o.passes.precision.labels import is_kept, require_labels, require_onnx
from p2o.passes.precision.matrices import readers
from p2o.passes.precision.ranges import Ranges, stale
from p2o.passes.precision.residuals import residual_stream, shrink_products_into
from p2o.passes.precision.subnormals import largest
from p2o.passes.rewriting.dead_code import erase_dead_ops, erase_if_dead
from p2o.support.diagnostics import P2OError, reporting_on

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
_MARGIN = 4


@dataclass(frozen=True)
class ConvertToFp16(ModulePass):
    """Computes in float16 where that is safe. keep=Op,"layer" stays float32; io=true converts inputs and outputs."""

    name = "convert-to-fp16"

    keep: tuple[str, ...] = ()
    io: bool = False
    ranges: str = ""
    """A ranges file. What it shows to be too large or too small for float16 stays float32."""
    check_names: bool = True
    """Whether each name in `keep` must occur. In a part of a model, it need not."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        require_onnx(op, self.name)
        if self.check_names:
            require_labels(op, self.keep, "--fp16-keep")
        for function in functions.entry_functions(op):
            wide = residual_stream(function)
            if self.ranges:
                with reporting_on(self.ranges):
                    wide |= _out_of_range(function, Ranges.read(self.ranges).peaks, self.io)
            else:
                wide |= shrink_products_into(wide, self.keep)
            _Converter(function, frozenset(self.keep), wide).run(self.io)


def suits_float16(peak: float) -> bool:
    """Whether a tensor whose largest magnitude this was keeps its digits in float16, on other inputs too."""
    return peak == 0 or _MARGIN * float(_HALF.smallest_normal) <= peak <= float(_HALF.max) / _MARGIN


def computed_floats(block: Block) -> list[SSAValue]:
    """The float32 tensors that a block takes or computes, less those inside its ops' regions."""
    results = (result for op in block.ops if not isinstance(op, ConstantOp) for result in op.results)
    return [value for value in (*block.args, *results) if _dtype(value) is FLOAT32]


def _out_of_range(function: FuncOp, peaks: Mapping[str, float], io: bool) -> set[Operation]:
    """The ops that make or use a tensor that doesn't suit float16."""
    names = Names(function).values
    for value in computed_floats(function.body.block):
        if names[value] not in peaks:
            raise stale(f"they lack the tensor '{names[value]}'")
    for value in (*function.args, *functions.returned(function)) if io else ():
        if peaks.get(names[value], 0) > float(_HALF.max):
            complaint = f"'{names[value]}' reaches {peaks[names[value]]:g}, which float16 can't hold"
            raise P2OError(f"{complaint}; convert without --fp16-io")
    unsuited = {value for value, name in names.items() if not suits_float16(peaks.get(name, 0))}
    return {op for op in function.walk() if not unsuited.isdisjoint((*op.operands, *op.results))}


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
    peak = largest(tensor)
    return peak == 0 or float(_HALF.smallest_normal) <= peak <= float(_HALF.max)


def _is_large(tensor: Tensor) -> bool:
    return math.prod(tensor.shape) >= _SMALLEST_EMBEDDING


def _is_dequantized(value: SSAValue) -> bool:
    return isinstance(value.owner, Operation) and value.owner.name == "onnx.DequantizeLinear"


def _moves_batch_for_matmul(transpose: StandardOp) -> bool:
    """ONNX Runtime 1.32 crashes on loading that in float16, as it tries to fuse the two for a CPU."""
    perm = transpose.attrs().get("perm", ())
    users = (use.operation.name for use in transpose.results[0].uses)
    return len(perm) > 2 and perm[0] != 0 and "onnx.MatMul" in users


class _Converter:
    def __init__(self, function: FuncOp, keep: Collection[str], wide: Collection[Operation]) -> None:
        self.function = function
        self.keep = keep
        self.wide = wide
        """Ops that stay float32 for the sake of their range."""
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
        self._store_weights_once()
        functions.update_type(self.function)

    def _store_weights_once(self) -> None:
        """A large weight that some op still needs in float32 is cast for the others when the model is loaded."""
        for value, twin in self.twins.items():
            constant = value.owner
            if isinstance(constant, ConstantOp) and value.first_use and _is_large(constant.tensor):
                assert constant.parent is not None and isinstance(twin.owner, Operation)
                constant.parent.insert_op_after(cast := _cast(value, FLOAT16), constant)
                twin.replace_all_uses_with(cast.results[0])
                erase_if_dead([twin.owner, cast])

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
        if name in _MAY_OVERFLOW or name in _NEED_PRECISION or self._is_exempt(op):
            return False
        if name == "Transpose" and _moves_batch_for_matmul(op):
            return False
        if name in _PRODUCTS:
            gains = not any(map(_is_dequantized, computed))
        elif not computed:
            gains = (name == "Gather" and _is_large(constants[0])) or (name == "Transpose" and self._is_head(op))
        else:
            is_square = name == "Mul" and operands[0] is operands[1]
            may_grow = is_square or (name == "Div" and operands[1] in computed)
            gains = not may_grow and self.halved.issuperset(computed)
        return gains and all(map(_fits, constants))

    def _is_head(self, transpose: StandardOp) -> bool:
        """Whether only float16 products read it, as they do the transposed table of a tied embedding."""
        return all(
            isinstance(user, StandardOp) and user.schema.name in _PRODUCTS and not self._is_exempt(user)
            for user, _ in readers(transpose.results[0])
        )

    def _is_exempt(self, op: StandardOp) -> bool:
        return op in self.wide or is_kept(op, self.keep)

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
    return _cast(value, dtype)


def _cast(value: SSAValue, dtype: DType) -> Operation:
    cast, types = onnx.op_class("Cast"), [_type_like(value, dtype)]
    assert cast is not None
    return cast.create(operands=[value], result_types=types, properties={"to": dtype.mlir}, location=UNKNOWN)
