"""What a rewrite needs to know of each dialect, and the builders that replacements are written over."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any, ClassVar, Protocol

from xdsl.dialects.builtin import StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue

from p2o.dialects import onnx
from p2o.dialects.core.locations import NODE_NAME
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx.schema import schema as onnx_schema
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.emitter import WEIGHT_NAME


class Dialect(Protocol):
    """A builder that puts a replacement before `place`, and tells the matcher how to read the dialect's ops."""

    commutative: ClassVar[frozenset[str]]
    guessed: set[SSAValue]
    """The results that it built without knowing their types."""

    def __init__(self, function: FuncOp, place: Operation) -> None: ...

    @staticmethod
    def checked_name(name: str, attrs: Iterable[str]) -> str:
        """The dialect's name for an op of a pattern. Raises if the op or an attribute can't be matched."""

    @staticmethod
    def name_of(op: Operation) -> str | None:
        """None for an op of another dialect."""

    @staticmethod
    def defaults_of(op: Operation) -> Mapping[str, Attribute]: ...

    def view(self, ssa: SSAValue) -> Value | None: ...

    def ssa(self, value: Any, /) -> SSAValue: ...


def check_rewritable(name: str, has_regions: bool, known: Collection[str], attrs: Iterable[str]) -> None:
    if has_regions:
        raise TypeError(f"{name} has a body, so it can't be part of a rewrite; patterns match inside it")
    for attr in attrs:
        if attr not in known:
            raise TypeError(f"{name} has no attribute '{attr}'; it has: {', '.join(known) or 'none'}")


class OnnxBuilder(Builder):
    """Builds before `place`. It knows only the values that it has viewed, so it reads no size from another."""

    commutative: ClassVar[frozenset[str]] = frozenset(["Add", "Mul", "And", "Or", "Xor", "Equal", "Max", "Min", "Sum"])

    def __init__(self, function: FuncOp, place: Operation) -> None:
        super().__init__(function.body.block)
        assert place.parent is not None
        self.guessed: set[SSAValue] = set()
        self.block, self.before, self.source = place.parent, place, place
        self.location, self.node_name = place.location, place.attributes.get(NODE_NAME)

    @staticmethod
    def checked_name(name: str, attrs: Iterable[str]) -> str:
        if form := onnx_schema(name):
            check_rewritable(name, bool(form.regions), form.kinds, attrs)
        elif name != "Custom":
            raise AttributeError(f"ONNX has no op {name!r}")
        return name

    @staticmethod
    def name_of(op: Operation) -> str | None:
        return op.short_name if isinstance(op, onnx.OnnxOp) else None

    @staticmethod
    def defaults_of(op: Operation) -> Mapping[str, Attribute]:
        return op.schema.defaults if isinstance(op, onnx.StandardOp) else {}

    def view(self, ssa: SSAValue) -> Value | None:
        if ssa not in self.values and (info := type_info(ssa.type)):
            value = self.bind(Value(*info), ssa)
            if isinstance(constant := ssa.owner, onnx.ConstantOp):
                name = constant.attributes.get(WEIGHT_NAME)
                value.tensor, value.name = constant.tensor, name.data if isinstance(name, StringAttr) else None
            self.remember_sizes(value)
        return self.values.get(ssa)
