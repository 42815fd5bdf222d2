"""Stores equal weights once."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.dtypes import STRING
from p2o.dialects.onnx import ConstantOp
from p2o.dialects.weights import Dense, Derived, Stored, Tensor, byte_size
from p2o.passes.rewriting.rewriter import erase_if_dead

_GLANCE = 256


@dataclass(frozen=True)
class MergeDuplicateWeights(ModulePass):
    """Stores weights that have the same contents once."""

    name = "merge-duplicate-weights"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions.functions(op):
            constants = [
                c for c in function.body.block.ops if isinstance(c, ConstantOp) and c.tensor.dtype is not STRING
            ]
            groups = [constants]
            # Each test is dearer than the last, and sees only what the others could not tell apart.
            for key in (lambda tensor: (tensor.dtype, tensor.shape), _glance, _contents):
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


def _glance(tensor: Tensor) -> object:
    def of_stored(stored: Stored) -> int:
        return zlib.crc32(stored.file.read(stored.offset, min(byte_size(stored), _GLANCE)).data)

    return _summary(tensor, of_stored, lambda data: zlib.crc32(data[:_GLANCE]))


def _contents(tensor: Tensor) -> object:
    def of_stored(stored: Stored) -> bytes:
        if byte_size(stored) <= 1 << 20:
            return stored.file.read(stored.offset, byte_size(stored)).tobytes()
        import hashlib

        digest = hashlib.sha256()
        for chunk in stored.file.chunks(stored.offset, byte_size(stored)):
            digest.update(chunk.data)
        return digest.digest()

    return _summary(tensor, of_stored, lambda data: data)
