"""Gives a lasting place to weights from a pipe or a compressed archive, which lie in a temporary file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from p2o.dialects.weights import Dense, Stored, byte_size, tensor_attr, to_tensor
from p2o.dialects.weights.evaluation import load
from p2o.dialects.weights.file import WeightFile
from p2o.formats.limits import MOST_PROGRAM_BYTES
from p2o.support.diagnostics import P2OError
from p2o.support.output_files import output_file

_MOST_INLINE_BYTES = MOST_PROGRAM_BYTES // 4


def keep_weights(modules: Sequence[ModuleOp], file: Path | None) -> None:
    """Copies the parameters of freshly imported modules to `file`, or without one into the text."""
    parameters = [op for module in modules for op in module.walk() if op.name == "paddle.parameter"]
    stored = {op: tensor for op in parameters if isinstance(tensor := to_tensor(op.properties["value"]), Stored)}
    if not stored:
        return
    if file is None:
        if sum(map(byte_size, stored.values())) > _MOST_INLINE_BYTES:
            raise P2OError("the weights are too large to stand in the text; give a file with -o, or unpack the model")
        for op, tensor in stored.items():
            op.properties["value"] = tensor_attr(Dense(tensor.dtype, tensor.shape, load(tensor)))
        return
    offsets: dict[Stored, int] = {}
    with output_file(file) as stream:
        for tensor in dict.fromkeys(stored.values()):
            offsets[tensor] = stream.tell()
            stream.writelines(chunk.data for chunk in tensor.file.chunks(tensor.offset, byte_size(tensor)))
    copy = WeightFile(file)
    for op, tensor in stored.items():
        op.properties["value"] = tensor_attr(tensor._replace(file=copy, offset=offsets[tensor]))
