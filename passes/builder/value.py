"""An SSA value with what is known about it, on which Python's operators build ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from xdsl.ir import OpResult, SSAValue

from p2o.dialects.core.ssa import set_type
from p2o.dialects.onnx.inference import facts
from p2o.dialects.onnx.inference.facts import Facts
from p2o.dialects.onnx.inference.sizes import Dim, Size, unknown

if TYPE_CHECKING:
    from p2o.passes.builder.builder import Builder


class Value(Facts):
    """A tensor, or a list of tensors. Python's arithmetic, ordering and `& | ~` on it build ONNX ops."""

    __array_ufunc__ = None  # So that `numpy_value * value` comes here.

    builder: Builder
    ssa: SSAValue | None = None
    """None for a constant that no op has used yet."""
    producer: Node | None = None
    name: str | None = None
    """The name of the weight that a constant was made from."""
    shared = False
    """Whether a constant has other users, so that folding one of them would leave a second copy."""

    @property
    def has_one_use(self) -> bool:
        return self.ssa is not None and self.ssa.has_one_use()

    @property
    def is_used(self) -> bool:
        return self.ssa is not None and self.ssa.first_use is not None

    @property
    def is_only_measured(self) -> bool:
        """Whether it is computed for its shape alone."""
        return self.ssa is not None and self.is_used and all(u.operation.name == "onnx.Shape" for u in self.ssa.uses)

    @property
    def is_alive(self) -> bool:
        return self.ssa is not None and (not isinstance(self.ssa, OpResult) or self.ssa.op.parent is not None)

    @property
    def is_empty_list(self) -> bool:
        return self.made_by("SequenceEmpty") is not None

    def is_size_of_an_axis(self, size: Size) -> bool:
        return self.builder.source_of(size) is not None

    def made_by(self, *names: str) -> Node | None:
        """The node that gave this value, if it is one of these ops."""
        return self.producer if self.producer and self.producer.name in names else None

    def assume(self, dims: Sequence[Dim | None]) -> Value:
        """Records sizes that the caller has derived and inference could not. Returns the same value."""
        if self.tensor is None and (self.dims is None or len(self.dims) == len(dims)):
            known = self.dims or [None] * len(dims)
            merged = [old if new is None or isinstance(old, int) else new for old, new in zip(known, dims)]
            self.dims = tuple([unknown() if dim is None else dim for dim in merged])
            if self.ssa is not None:
                set_type(self.ssa, self.type)
                self.builder.remember_sizes(self)
        return self

    def __bool__(self) -> bool:
        raise TypeError("a Value has no truth at compile time; use `is None`, `.item` or onnx.Where")

    def __add__(self, other: Any) -> Value:
        return self.builder.Add(self, other)

    def __radd__(self, other: Any) -> Value:
        return self.builder.Add(self, other)

    def __sub__(self, other: Any) -> Value:
        return self.builder.Sub(self, other)

    def __rsub__(self, other: Any) -> Value:
        return self.builder.Sub(other, self)

    def __mul__(self, other: Any) -> Value:
        return self.builder.Mul(self, other)

    def __rmul__(self, other: Any) -> Value:
        return self.builder.Mul(self, other)

    def __truediv__(self, other: Any) -> Value:
        """ONNX's Div, which truncates integers."""
        return self.builder.Div(self, other)

    def __rtruediv__(self, other: Any) -> Value:
        return self.builder.Div(other, self)

    def __matmul__(self, other: Any) -> Value:
        return self.builder.MatMul(self, other)

    def __neg__(self) -> Value:
        return self.builder.Neg(self)

    def __lt__(self, other: Any) -> Value:
        return self.builder.Less(self, other)

    def __le__(self, other: Any) -> Value:
        return self.builder.LessOrEqual(self, other)

    def __gt__(self, other: Any) -> Value:
        return self.builder.Greater(self, other)

    def __ge__(self, other: Any) -> Value:
        return self.builder.GreaterOrEqual(self, other)

    def __and__(self, other: Any) -> Value:
        return self.builder.And(self, other)

    def __or__(self, other: Any) -> Value:
        return self.builder.Or(self, other)

    def __invert__(self) -> Value:
        return self.builder.Not(self)


class Node(facts.Node[Value]):
    """An ONNX op whose operands and results are values of a builder."""

    def attrs_with(self, **changes: Any) -> dict[str, Any]:
        return self.attrs | changes
