"""Stores weights in 8 or 4 bits, and leaves the activations in float. It needs no samples."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.dtypes import FLOAT16, FLOAT32
from p2o.dialects.onnx import ConstantOp, StandardOp
from p2o.dialects.weights import Dense, Tensor
from p2o.dialects.weights.evaluation import slabs
from p2o.passes.builder import Node, Value
from p2o.passes.precision.blocked import BlockedMatrix, Scheme
from p2o.passes.precision.dequantize import as_arithmetic
from p2o.passes.precision.labels import is_kept, require_labels, require_onnx
from p2o.passes.precision.matrices import Matrix, looked_up_in, multiplied_by, readers, weight_name
from p2o.passes.rewriting.rewriter import Replacement, Rewriter, set_operands
from p2o.passes.targets import target_of
from p2o.support.diagnostics import Diagnostic, UsageError, warn

_SMALLEST_WEIGHT = 1 << 10
_BLOCK_SIZES = (32, 16)
_FIRST_OPSET_WITH_BLOCKS = 21
_FILTERS = {"onnx.Conv": (1,), "onnx.ConvTranspose": (1,), "onnx.GRU": (1, 2), "onnx.LSTM": (1, 2), "onnx.RNN": (1, 2)}
"""Operands that are stored in 8 bits, with a scale for each row."""
_HEAD_WIDENING = 16
"""A layer with so many more outputs than inputs scores a vocabulary."""
_SMALL_LAYER = 0.25
_SHARE_WITH_OUTLIERS = 0.1


@dataclass(frozen=True)
class QuantizeWeights(ModulePass):
    """Stores large weights in 8 or 4 bits. keep=Op,"layer" stays float."""

    name = "quantize-weights"

    bits: int = 8
    opset: int | None = None
    keep: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.bits not in (4, 8):
            raise UsageError(f"weights are quantised to 8 or 4 bits, not {self.bits}")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        require_onnx(op, self.name)
        require_labels(op, self.keep, "--int8-keep")
        for function in functions.entry_functions(op):
            constants = [c for c in function.walk() if isinstance(c, ConstantOp) and _may_quantize(c, self.keep)]
            peaks = {constant: _crest_factor(constant.tensor) for constant in constants}
            peaks = {constant: peak for constant, peak in peaks.items() if math.isfinite(peak)}
            if not peaks:
                warn(Diagnostic(f"no layer has a float weight of {_SMALLEST_WEIGHT} numbers, so none is quantised"))
            narrow = _fit_for_4_bits(peaks) if self.bits == 4 else set()
            _WeightQuantizer(function, peaks.keys(), narrow, self.opset or target_of(op).opset).run()


def _may_quantize(constant: ConstantOp, keep: Collection[str]) -> bool:
    """Only if every op that reads it can take it quantised. Otherwise it would be stored twice."""
    tensor = constant.tensor
    if tensor.dtype not in (FLOAT32, FLOAT16) or math.prod(tensor.shape) < _SMALLEST_WEIGHT:
        return False
    return all(
        isinstance(op, StandardOp) and not is_kept(op, keep) and _takes_quantized(op, index, constant)
        for op, index in readers(constant.results[0])
    )


def _takes_quantized(op: Operation, index: int, constant: ConstantOp) -> bool:
    if index in _FILTERS.get(op.name, ()):
        return op.operands[index].owner is constant
    return (index == 1 and multiplied_by(op) is not None) or (index == 0 and looked_up_in(op) is not None)


def _crest_factor(tensor: Tensor) -> float:
    """The largest magnitude over the root mean square. Not finite if a weight isn't."""
    with np.errstate(all="ignore"):
        parts = (slab.reshape(-1).astype(np.float32, copy=False) for slab in slabs(tensor))
        peaks, energies = zip(*((np.abs(part).max(), part @ part) for part in parts))
    mean_square = np.sum(energies, dtype=float) / math.prod(tensor.shape)
    return float(np.max(peaks) / math.sqrt(mean_square)) if mean_square else 1.0


def _fit_for_4_bits(crest_factors: dict[ConstantOp, float]) -> set[ConstantOp]:
    """The matrices of products, less those where 4 bits cost the most accuracy for the bytes that they save.

    Those are embeddings and heads, layers far smaller than the average, such as the keys and values of grouped
    attention, and the layers with the most extreme weights, which meet a model's extreme activations.
    """
    sizes = {c: math.prod(c.tensor.shape) for c in crest_factors if all(map(_is_inner_layer, _products_of(c)))}
    total = sum(sizes.values())
    ordinary = [constant for constant, size in sizes.items() if size >= _SMALL_LAYER * total / len(sizes)]
    ordinary.sort(key=crest_factors.__getitem__)
    spare = _SHARE_WITH_OUTLIERS * total
    while ordinary and (spare := spare - sizes[ordinary[-1]]) >= 0:
        ordinary.pop()
    return set(ordinary) or set(sizes)


def _products_of(constant: ConstantOp) -> Iterable[Matrix | None]:
    return (multiplied_by(op) for op, _ in readers(constant.results[0]))


def _is_inner_layer(matrix: Matrix | None) -> bool:
    return matrix is not None and matrix.outputs < _HEAD_WIDENING * matrix.inputs


class _WeightQuantizer(Rewriter):
    def __init__(
        self, function: FuncOp, constants: Collection[ConstantOp], narrow: Collection[ConstantOp], opset: int
    ) -> None:
        super().__init__(function)
        self.constants, self.narrow, self.opset = constants, narrow, opset
        self.has_nbits = self.onnx.target.prefers("matmul_nbits")
        self.blocked: dict[Matrix, BlockedMatrix] = {}

    def replacement(self, node: Node) -> Replacement:
        if (table := looked_up_in(node.op)) and table.constant in self.constants:
            return self._blocked(table).rows(node[1], for_nbits=self._suits_nbits(table))
        if (matrix := multiplied_by(node.op)) and matrix.constant in self.constants:
            return self._product(node, matrix)
        for index in _FILTERS.get(node.op.name, ()):
            if isinstance(constant := node.op.operands[index].owner, ConstantOp) and constant in self.constants:
                row_axes = 1 if node.name.startswith("Conv") else 2  # A recurrent layer's first is its direction.
                set_operands(node, *node.inputs[:index], self._filters(constant, row_axes))
        return None

    def _product(self, node: Node, matrix: Matrix) -> Value:
        onnx, blocked = self.onnx, self._blocked(matrix)
        if self._suits_nbits(matrix):
            y = blocked.matmul_nbits(node[0], like=node.output)
        else:
            weight = self._folding(blocked.dequantized(matrix.tensor.shape, 1 - matrix.axis))
            y = node[0] @ (onnx.Transpose(weight, perm=[1, 0]) if matrix.axis else weight)
        return y if (bias := node.optional(2)) is None else y + bias

    def _filters(self, constant: ConstantOp, row_axes: int) -> Value:
        shape, key = constant.tensor.shape, Matrix(constant, 1)
        count = math.prod(shape[:row_axes])
        if key not in self.blocked:
            matrix = _reshaped(constant.tensor, (count, math.prod(shape) // count))
            scheme = Scheme(8, matrix.shape[1], signed=not self.onnx.target.prefers("unsigned_weights"))
            self.blocked[key] = BlockedMatrix(self.onnx, matrix, 1, scheme, weight_name(constant))
        weight = self._folding(self.blocked[key].dequantized((count, *shape[row_axes:]), 0))
        return self.onnx.reshape(weight, shape)

    def _folding(self, weight: Value) -> Value:
        node = weight.producer
        assert node is not None
        needs_arithmetic = self.onnx.target.prefers("integer_kernels") and not node.attrs["block_size"]
        return as_arithmetic(self.onnx, node) if needs_arithmetic else weight

    def _suits_nbits(self, matrix: Matrix) -> bool:
        return self.has_nbits and self._blocked(matrix).scheme.size in _BLOCK_SIZES

    def _blocked(self, matrix: Matrix) -> BlockedMatrix:
        if matrix not in self.blocked:
            name = weight_name(matrix.constant)
            self.blocked[matrix] = BlockedMatrix(self.onnx, matrix.tensor, matrix.axis, self._scheme(matrix), name)
        return self.blocked[matrix]

    def _scheme(self, matrix: Matrix) -> Scheme:
        """Without blocks that fit, or an op that reads them, a matrix gets 8 bits and a scale for each output."""
        signed = not self.onnx.target.prefers("unsigned_weights")
        size = next((size for size in _BLOCK_SIZES if matrix.inputs % size == 0), None)
        if size and matrix.constant in self.narrow:
            return Scheme(4, size, signed)
        has_blocks = self.has_nbits or self.opset >= _FIRST_OPSET_WITH_BLOCKS
        return Scheme(8, size if size and has_blocks else matrix.inputs, signed)


def _reshaped(tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
    if isinstance(tensor, Dense):
        return Dense(tensor.dtype, shape, tensor.array.reshape(shape))
    return tensor._replace(shape=shape)
