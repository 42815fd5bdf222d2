"""Builds the ops that read a matrix stored in 8 or 4 bits. Its levels are computed when they are written."""

from __future__ import annotations

from typing import NamedTuple

from p2o.dialects.core.dtypes import INT4, INT8, UINT4, UINT8, DType
from p2o.dialects.weights import Dense, Derived, Tensor
from p2o.dialects.weights.evaluation import BLOCK_PARTS
from p2o.passes.builder import Builder, Value
from p2o.passes.precision.dequantize import unfolded

_INT8_ARITHMETIC = 4
"""MatMulNBits' accuracy level at which it quantises each block of the activations too, as it runs."""


class Scheme(NamedTuple):
    bits: int
    size: int
    """Of a block."""
    signed: bool
    """Whether the levels are signed, with a zero point of 0."""

    @property
    def centred(self) -> bool:
        return self.signed or self.bits == 8

    @property
    def dtype(self) -> DType:
        signed, unsigned = (INT8, UINT8) if self.bits == 8 else (INT4, UINT4)
        return signed if self.signed else unsigned


class BlockedMatrix:
    """`axis` is the one that its blocks lie along. Each constant is made once, however many ops read it."""

    def __init__(self, onnx: Builder, matrix: Tensor, axis: int, scheme: Scheme, name: str) -> None:
        self.onnx, self.axis, self.scheme, self.name = onnx, axis, scheme, name
        self.inputs, self.outputs = matrix.shape[axis], matrix.shape[1 - axis]
        self.count = self.inputs // scheme.size
        reduced = (self.count, self.outputs) if axis == 0 else (self.outputs, self.count)
        attrs = {"axis": axis, "bits": scheme.bits, "centred": int(scheme.centred), "size": scheme.size}
        types = [(UINT8, matrix.shape), (matrix.dtype, reduced), (UINT8, reduced)]
        self.levels, self.scales, self.zero_points = (
            Derived(dtype, shape, op, (matrix,), attrs) for (dtype, shape), op in zip(types, BLOCK_PARTS)
        )
        self._constants: dict[tuple[str, tuple[int, ...]], Value] = {}

    def matmul_nbits(self, x: Value, like: Value) -> Value:
        """x @ W, by ONNX Runtime's own op."""
        operands = [x, self._packed_levels(), self._constant("scales", self._by_output(self.scales))]
        if not self.scheme.centred:
            operands.append(self._constant("zero_points", _packed(self._by_output(self.zero_points))))
        attrs = {"K": self.inputs, "N": self.outputs, "bits": self.scheme.bits, "block_size": self.scheme.size}
        domain, name = "com.microsoft", "MatMulNBits"
        return self.onnx.custom(domain, name, *operands, like=[like], accuracy_level=_INT8_ARITHMETIC, **attrs)[0]

    def dequantized(self, shape: tuple[int, ...], axis: int) -> Value:
        """The weight again, by standard ops. `axis` of `shape` is the outputs', and only a matrix may have blocks."""
        onnx, levels = self.onnx, self._constant("levels", self._typed(self.levels)._replace(shape=shape))
        zero_points = self._typed(self.zero_points)
        if self.count == 1 and self.scheme.bits == 8:
            scales = self._constant("scales", self.scales._replace(shape=(self.outputs,)))
            zeros = onnx.constant([0 if self.scheme.signed else 128] * self.outputs, self.scheme.dtype)
            return onnx.DequantizeLinear(levels, scales, zeros, axis=axis)
        scales = self._constant("scales", self.scales)
        zeros_or_none = None if self.scheme.signed else self._constant("zero_points", zero_points)
        return onnx.DequantizeLinear(levels, scales, zeros_or_none, axis=self.axis, block_size=self.scheme.size)

    def rows(self, ids: Value, *, for_nbits: bool) -> Value:
        """An embedding's vectors. Only those are dequantised, from the very constants that a tied head reads."""
        onnx = self.onnx
        if onnx.target.prefers("symmetric_activations"):  # Such a runtime reads int8 only through DequantizeLinear.
            return onnx.Gather(self.dequantized((self.outputs, self.inputs), 0), ids)
        table = self._packed_levels() if for_nbits else self._constant("levels", self._typed(self.levels))
        is_flat = self.count == 1 and not for_nbits
        scales = self._constant("scales", self.scales._replace(shape=(self.outputs,)) if is_flat else self.scales)
        same = [0] * ids.rank
        levels = onnx.cast(onnx.Gather(table, ids), scales.dtype)
        if not self.scheme.signed:
            levels = levels - 128
        if not (for_nbits or is_flat):
            levels = onnx.Reshape(levels, [*same, self.count, self.scheme.size])
        vectors = levels * onnx.unsqueeze(onnx.Gather(scales, ids), -1)
        return vectors if is_flat else onnx.Reshape(vectors, [*same, self.inputs])

    def _constant(self, role: str, tensor: Tensor) -> Value:
        key = role, tensor.shape
        if key not in self._constants or not self._constants[key].is_alive:
            self._constants[key] = unfolded(self.onnx.from_tensor(tensor, f"{self.name}.{role}"))
        return self._constants[key]

    def _packed_levels(self) -> Value:
        levels = self._by_output(self.levels)
        levels = levels if self.scheme.bits == 8 else _packed(levels)
        shape = (self.outputs, self.count, self.scheme.size * self.scheme.bits // 8)
        return self._constant("levels", levels._replace(shape=shape))

    def _by_output(self, part: Derived) -> Derived:
        return part if self.axis == 1 else Derived(part.dtype, part.shape[::-1], "Transpose", (part,), {})

    def _typed(self, levels: Derived) -> Derived:
        """In the scheme's own element type. A byte that wraps around below zero is the signed level."""
        middle = Dense(UINT8, (), UINT8.cast(1 << self.scheme.bits - 1 if self.scheme.signed else 0))
        return Derived(self.scheme.dtype, levels.shape, "Sub", (levels, middle), {})


def _packed(levels: Derived) -> Derived:
    rows, columns = levels.shape
    return Derived(UINT8, (rows, (columns + 1) // 2), "PackNibbles", (levels,), {})
