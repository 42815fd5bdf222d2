"""Where an op came from: the Paddle op, its layer, and its place in a text file."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from xdsl.dialects.builtin import FileLineColLoc, LocationAttr, NameLoc, NoneAttr, StringAttr, UnknownLoc
from xdsl.ir import Attribute, Operation

from p2o.dialects.core.attributes import str_attr
from p2o.support.diagnostics import Diagnostic

NODE_NAME = "onnx_node_name"
UNKNOWN = UnknownLoc()
_NO_CHILD = NoneAttr()


class Origin(NamedTuple):
    op_name: str
    """The Paddle op that an ONNX op was made from, if that is known; else the op's own name."""
    layer: str | None
    place: FileLineColLoc | None

    def diagnostic(self, message: str) -> Diagnostic:
        if self.place is None:
            return Diagnostic(message)
        return Diagnostic(message, self.place.filename.data, self.place.line.data, self.place.column.data)


def named(name: str, inner: Attribute = _NO_CHILD) -> NameLoc:
    location = NameLoc.__new__(NameLoc)  # One is made for every op, and the constructor's checks are slow.
    location.__dict__.update(desc=str_attr(name), location=_NO_CHILD if isinstance(inner, UnknownLoc) else inner)
    return location


@lru_cache(maxsize=1 << 14)
def layer_location(path: str) -> LocationAttr:
    path = path.strip("/")
    return named(path) if path else UNKNOWN


def origin(op: Operation) -> Origin:
    op_name, layer = op.name, None
    location: Attribute = op.location
    while isinstance(location, NameLoc):
        name = location.desc.data
        if name.startswith("paddle."):
            op_name = name
        elif layer is None:
            layer = name
        location = location.location
    if layer is None and op_name == op.name and isinstance(node_name := op.attributes.get(NODE_NAME), StringAttr):
        layer = node_name.data
    return Origin(op_name, layer, location if isinstance(location, FileLineColLoc) else None)


def describe(op: Operation, complaint: str) -> Diagnostic:
    """The diagnostic `paddle.cumsum at Decoder/Positions <complaint>`."""
    return describe_all([(op, complaint)])[0]


def describe_all(complaints: Iterable[tuple[Operation, str]]) -> list[Diagnostic]:
    """One diagnostic for each kind of op and complaint, with the first place and the count."""
    groups: dict[tuple[str, str], dict[int, Origin]] = {}
    for op, complaint in complaints:
        source = origin(op)
        # The ONNX ops made from one Paddle op share its location, and count as one.
        identity = id(op) if source.op_name == op.name else id(op.location)
        groups.setdefault((source.op_name, complaint), {})[identity] = source
    diagnostics = []
    for (op_name, complaint), sources in groups.items():
        first = next(iter(sources.values()))
        at = f"at {first.layer}" if first.layer else ""
        if len(sources) > 1:
            at = f"({len(sources)} times, first {at})" if at else f"({len(sources)} times)"
        diagnostics.append(first.diagnostic(" ".join(filter(None, (op_name, at, complaint)))))
    return diagnostics
