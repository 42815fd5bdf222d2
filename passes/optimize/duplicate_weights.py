"""Stores equal weights once."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.dtypes import STRING
from p2o.dialects.onnx import ConstantOp
from p2o.dialects.weights import Dense, Derived, Stored, Tensor, byte_size
from p2o.passes.rewriting.dead_code import erase_if_dead

_FIRST_BYTES = 256
_LARGEST_COMPARED = 1 << 20
"""Weights of more bytes are compared by their digests, so that they need not be in memory."""


class MergeDuplicateWeights(ModulePass):
    """Stores weights that have the same contents once."""

    name = "merge-duplicate-weights"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions.functions(op):
            merge_duplicate_weights(function)


def merge_duplicate_weights(function: FuncOp) -> None:
    """Groups by type, then by first bytes, then by contents, so few weights are read whole."""
    groups = [[op for op in function.body.block.ops if isinstance(op, ConstantOp) and op.tensor.dtype is not STRING]]
    for key in (lambda tensor: (tensor.dtype, tensor.shape), _first_bytes, _contents):
        groups = [part for group in groups for part in _partition(group, key) if len(part) > 1]
    for first, *others in groups:
        for other in others:
            other.results[0].replace_all_uses_with(first.results[0])
        erase_if_dead(others)


def _partition(constants: list[ConstantOp], key: Callable[[Tensor], object]) -> Iterable[list[ConstantOp]]:
    parts: dict[object, list[ConstantOp]] = {}
    for constant in constants:
        parts.setdefault(key(constant.tensor), []).append(constant)
    return parts.values()


def _summary(
    tensor: Tensor | None, of_stored: Callable[[Stored], object], of_dense: Callable[[bytes], object]
) -> object:
    if isinstance(tensor, Derived):
        operands = tuple(_summary(operand, of_stored, of_dense) for operand in tensor.operands)
        return tensor.dtype, tensor.shape, tensor.op, repr(tensor.attrs), operands
    if isinstance(tensor, Dense):
        return tensor.dtype, tensor.shape, of_dense(tensor.dtype.encode(tensor.array).tobytes())
    return tensor and (tensor.dtype, tensor.shape, of_stored(tensor))


def _first_bytes(tensor: Tensor) -> object:
    def of_stored(stored: Stored) -> int:
        return zlib.crc32(stored.file.read(stored.offset, min(byte_size(stored), _FIRST_BYTES)).data)

    return _summary(tensor, of_stored, lambda data: zlib.crc32(data[:_FIRST_BYTES]))


def _contents(tensor: Tensor) -> object:
    def of_stored(stored: Stored) -> bytes:
        if byte_size(stored) <= _LARGEST_COMPARED:
            return stored.file.read(stored.offset, byte_size(stored)).tobytes()
        import hashlib

        digest = hashlib.sha256()
        for chunk in stored.file.chunks(stored.offset, byte_size(stored)):
            digest.update(chunk.data)
        return digest.digest()

    return _summary(tensor, of_stored, lambda data: data)
