"""Writes an ONNX file, streaming the weights from where they lie."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, NamedTuple

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp

from p2o.dialects import functions
from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.dtypes import STRING
from p2o.dialects.weights import Derived, Stored, Tensor, byte_size
from p2o.formats.onnx.writer.graph import LARGEST_INLINE, GraphEncoder
from p2o.formats.onnx.writer.values import raw_data_header, tensor_chunks, tensor_head, tensor_proto
from p2o.formats.protobuf import header, integer, message, string
from p2o.support.diagnostics import P2OError, StrPath
from p2o.support.output_files import output_file, refuse_to_overwrite
from p2o.support.version import __version__

LARGEST_MODEL = (1 << 31) - 1
_FIRST_OPSET_OF_IR_VERSION = {4: 1, 5: 10, 6: 11, 7: 12, 8: 15, 9: 19, 10: 21, 11: 23, 12: 24, 13: 25, 14: 28}
_IR_VERSION_WITH_FUNCTIONS = 8

Piece = bytes | Tensor
"""Encoded bytes, or a tensor whose bytes go here."""
Progress = Callable[[int, int], None]
"""Called with the bytes just written, and the total."""


class Written(NamedTuple):
    nodes: int
    size: int
    """In bytes, external data included."""
    data_file: Path | None


def _size(pieces: Sequence[Piece]) -> int:
    return sum([len(piece) if isinstance(piece, bytes) else byte_size(piece) for piece in pieces])


class EncodedModel:
    """A legalized module's entry point as a ModelProto, with its weights still on disk."""

    def __init__(self, module: ModuleOp, entry_point: str | None = None) -> None:
        opset = functions.opset_of(module)
        assert opset is not None
        encoder = GraphEncoder(functions.entry_function(module, entry_point), opset)
        self._graph = encoder.graph()
        self.initializers, self.nodes = encoder.initializers, encoder.node_count
        bodies, domains = _custom_op_bodies(module, opset, encoder.custom_ops)
        versions, firsts = zip(*_FIRST_OPSET_OF_IR_VERSION.items())
        ir_version = max(versions[bisect.bisect_right(firsts, opset) - 1], _IR_VERSION_WITH_FUNCTIONS * bool(bodies))
        self._head = integer(1, ir_version) + string(2, "p2o") + string(3, __version__) + _description(module)
        metadata = module.attributes.get(functions.METADATA)
        entries = metadata.data.items() if isinstance(metadata, DictionaryAttr) else ()
        self._tail = b"".join(
            [
                _opset_imports(8, domains),
                *[_entry(14, key, str(to_python(value))) for key, value in sorted(entries)],
                *bodies,
            ]
        )

    def pieces(self, data_name: str | None = None) -> tuple[list[Piece], list[Piece]]:
        """The contents of the model file and, given its name, of the external data file."""
        graph: list[Piece] = [self._graph]
        data: list[Piece] = []
        offset = 0
        for name, tensor in self.initializers.items():
            head, size = tensor_head(name, tensor), byte_size(tensor)
            if tensor.dtype is STRING:
                graph.append(message(5, tensor_proto(name, tensor)))
            elif data_name is None or size <= LARGEST_INLINE:
                head += raw_data_header(tensor)
                graph += [header(5, len(head) + size) + head, tensor]
            else:
                # Runtimes map large tensors into memory, on Windows in units of 64 KiB.
                padding = -offset % (1 << 16 if size > 1 << 20 else 4096)
                place = {"location": data_name, "offset": offset + padding, "length": size}
                graph.append(message(5, head, *[_entry(13, k, str(v)) for k, v in place.items()], integer(14, 1)))
                data += [bytes(padding), tensor]
                offset += padding + size
        return [self._head + header(7, _size(graph)), *graph, self._tail], data


def _description(module: ModuleOp) -> bytes:
    fields = []
    for field, name in enumerate(functions.MODEL_FIELDS, 4):
        if name in module.attributes:
            value = to_python(module.attributes[name])
            fields.append(integer(field, value) if isinstance(value, int) else string(field, str(value)))
    return b"".join(fields)


def _entry(field: int, key: str, value: str) -> bytes:
    return message(field, string(1, key), string(2, value))


def _opset_imports(field: int, domains: dict[str, int]) -> bytes:
    return b"".join([message(field, string(1, domain), integer(2, version)) for domain, version in domains.items()])


def _custom_op_bodies(
    module: ModuleOp, opset: int, used: dict[tuple[str, str], int]
) -> tuple[list[bytes], dict[str, int]]:
    """The FunctionProtos that the graph needs, and the version of every domain."""
    defined = {
        (to_python(function.attributes[functions.DOMAIN]), function.sym_name.data): function
        for function in functions.functions(module)
        if functions.DOMAIN in function.attributes
    }
    bodies, domains, pending = {}, {"": opset}, dict(used)
    while pending:
        (domain, name), version = pending.popitem()
        domains.setdefault(domain, version)
        if (domain, name) in defined and (domain, name) not in bodies:
            encoder = GraphEncoder(defined[domain, name], opset)
            body = encoder.function_body()
            imports = _opset_imports(9, {"": opset} | {inner: v for (inner, _), v in encoder.custom_ops.items()})
            bodies[domain, name] = message(25, string(1, name), body, imports, string(10, domain))
            pending |= encoder.custom_ops
    return list(bodies.values()), domains


def _weight_files(tensor: Tensor | None) -> Iterator[Path]:
    if isinstance(tensor, Stored):
        yield tensor.file.path
    elif isinstance(tensor, Derived):
        for operand in tensor.operands:
            yield from _weight_files(operand)


def _stream(pieces: Sequence[Piece], file: BinaryIO, wrote: Callable[[int], None]) -> None:
    for piece in pieces:
        for chunk in [piece] if isinstance(piece, bytes) else (array.data for array in tensor_chunks(piece)):
            file.write(chunk)
            wrote(len(chunk))


def write_onnx(
    module: ModuleOp,
    output: StrPath | BinaryIO,
    *,
    entry_point: str | None = None,
    external_data: bool = False,
    progress: Progress | None = None,
) -> Written:
    """Writes a legalized module. Weights go to `<output>.data` on request, or if the model would pass 2 GiB."""
    model = EncodedModel(module, entry_point)
    (pieces, data), data_file = model.pieces(), None
    is_stream = hasattr(output, "write")
    if external_data or _size(pieces) > LARGEST_MODEL:
        if is_stream or output == "-":
            raise P2OError("the weights need an external data file, so the output must be a file; give its name")
        data_file = Path(f"{output}.data")
        pieces, data = model.pieces(data_file.name)
    total = _size(pieces) + _size(data)
    sources = {path for tensor in model.initializers.values() for path in _weight_files(tensor)}
    with ExitStack() as files:  # Both are complete before either is renamed, the model last.
        for target, contents in ((output, pieces), (data_file, data)):
            if contents:
                if not is_stream:
                    refuse_to_overwrite(target, sources)  # type: ignore[arg-type]
                file: BinaryIO = target if is_stream else files.enter_context(output_file(target))  # type: ignore[arg-type,assignment]
                _stream(contents, file, lambda count: progress(count, total) if progress else None)
                file.flush()
    return Written(model.nodes, total, data_file if data else None)
