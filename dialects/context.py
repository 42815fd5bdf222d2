"""An xDSL context that makes op classes as text asks for them, rather than all at once."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.dialects.func import Func
from xdsl.ir import Operation

from p2o.dialects import onnx, paddle
from p2o.dialects.core.dtypes import StringType
from p2o.dialects.core.types import ArrayType, MapType, OptType, SeqType
from p2o.dialects.weights import Weights


class _LazyContext(Context):
    def get_optional_op(self, name: str, *, dialect_stack: Sequence[str] = ()) -> type[Operation] | None:
        dialect, _, short_name = name.partition(".")
        if dialect == "paddle":
            return paddle.op_class(short_name)
        if dialect == "onnx":
            return onnx.op_class(short_name)
        return super().get_optional_op(name, dialect_stack=[*dialect_stack, "builtin"])


def make_context(*, allow_unregistered: bool = False) -> Context:
    context = _LazyContext(allow_unregistered=allow_unregistered)
    for dialect in (Builtin, Func, Weights):
        context.load_dialect(dialect)
    for type in (ArrayType, MapType, OptType, SeqType, StringType):
        context.load_attr_or_type(type)
    return context
