"""Encodes a module as a ModelProto, in pieces, so that the weights can be streamed from where they lie."""

from __future__ import annotations

import bisect
from collections.abc import Sequence

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp

from p2o.dialects import functions
from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.dtypes import STRING
from p2o.dialects.weights import Tensor, byte_size
from p2o.formats.onnx.writer.graph import LARGEST_INLINE, GraphEncoder
from p2o.formats.onnx.writer.values import raw_data_header, tensor_head, tensor_proto
from p2o.formats.protobuf import header, integer, message, string
from p2o.support.version import __version__

_FIRST_OPSET_OF_IR_VERSION = {4: 1, 5: 10, 6: 11, 7: 12, 8: 15, 9: 19, 10: 21, 11: 23, 12: 24, 13: 25, 14: 28}
_IR_VERSION_WITH_FUNCTIONS = 8

# The numbers of the fields of ModelProto, FunctionProto, GraphProto and TensorProto.
_IR_VERSION, _PRODUCER, _PRODUCER_VERSION, _GRAPH, _OPSET_IMPORT, _METADATA, _FUNCTIONS = 1, 2, 3, 7, 8, 14, 25
_FUNCTION_NAME, _FUNCTION_OPSET_IMPORT, _FUNCTION_DOMAIN = 1, 9, 10
_INITIALIZER = 5
_EXTERNAL_DATA, _DATA_LOCATION = 13, 14
_EXTERNAL = 1

Piece = bytes | Tensor
"""Encoded bytes, or a tensor whose bytes go here."""


def size_of(pieces: Sequence[Piece]) -> int:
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
        ir_version = versions[bisect.bisect_right(firsts, opset) - 1]
        if bodies:
            ir_version = max(ir_version, _IR_VERSION_WITH_FUNCTIONS)
        self._head = (
            integer(_IR_VERSION, ir_version) + string(_PRODUCER, "p2o") + string(_PRODUCER_VERSION, __version__)
        )
        self._head += _description(module)
        metadata = module.attributes.get(functions.METADATA)
        entries = metadata.data.items() if isinstance(metadata, DictionaryAttr) else ()
        self._tail = b"".join(
            [
                _opset_imports(_OPSET_IMPORT, domains),
                *[_entry(_METADATA, key, str(to_python(value))) for key, value in sorted(entries)],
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
                graph.append(message(_INITIALIZER, tensor_proto(name, tensor)))
            elif data_name is None or size <= LARGEST_INLINE:
                head += raw_data_header(tensor)
                graph += [header(_INITIALIZER, len(head) + size) + head, tensor]
            else:
                # Runtimes map large tensors into memory, on Windows in units of 64 KiB.
                padding = -offset % (1 << 16 if size > 1 << 20 else 4096)
                place = {"location": data_name, "offset": offset + padding, "length": size}
                entries = [_entry(_EXTERNAL_DATA, key, str(value)) for key, value in place.items()]
                graph.append(message(_INITIALIZER, head, *entries, integer(_DATA_LOCATION, _EXTERNAL)))
                data += [bytes(padding), tensor]
                offset += padding + size
        return [self._head + header(_GRAPH, size_of(graph)), *graph, self._tail], data


def reference_to(data_name: str) -> bytes:
    """The bytes by which a model names its external data file."""
    return _entry(_EXTERNAL_DATA, "location", data_name)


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
            imports = _opset_imports(
                _FUNCTION_OPSET_IMPORT, {"": opset} | {inner: v for (inner, _), v in encoder.custom_ops.items()}
            )
            bodies[domain, name] = message(
                _FUNCTIONS, string(_FUNCTION_NAME, name), body, imports, string(_FUNCTION_DOMAIN, domain)
            )
            pending |= encoder.custom_ops
    return list(bodies.values()), domains
