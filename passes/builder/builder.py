"""The builder that lowerings and rewrites are written over: `onnx.Add(x, 1)`, and the idioms that they share."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation

from p2o.dialects.core.attributes import str_attr, to_attribute
from p2o.dialects.core.dtypes import INT64, DType
from p2o.dialects.core.locations import describe
from p2o.dialects.onnx.inference.sizes import Atom, Dim, Size, exact_quotient, product
from p2o.dialects.weights import Dense
from p2o.passes.builder.control_flow import ControlFlowBuilder
from p2o.passes.builder.op_calls import OpCalls
from p2o.passes.builder.value import Node, Value
from p2o.support.diagnostics import Refusal, warn

END = (1 << 63) - 1
"""A slice's end that lies beyond any size."""


class Builder(ControlFlowBuilder, OpCalls):
    """`onnx.Op(operands, attribute=value)` builds an op in its newest form; `emit` does for several results.

    An operand may be a Value, None, a number, an array, a Size, or a list of numbers, sizes and values. What is not a
    Value takes the element type of the operands that it must match.
    """

    pins_ranks = False
    """Whether a result whose rank could vary at run time must be given one, because a later op needs it."""

    def warn(self, complaint: str) -> None:
        """Warns of something that leaves the result right; see `inexact`. The complaint follows the op's name."""
        warn(describe(self.source, complaint))

    def leave_rank_open(self) -> bool:
        """Asks that the op's result be left without a rank, though the file declares one. False if it must have it."""
        if self.pins_ranks or self.target.fails_on("rank=unknown"):
            return False
        self.open_ranks.add(self.source)
        return True

    @functools.cached_property
    def open_ranks(self) -> set[Operation]:
        """The ops for which `leave_rank_open` was granted."""
        return set()

    def custom(
        self, domain: str, name: str, *operands: Value | None, like: Sequence[Value], **attrs: Any
    ) -> list[Value]:
        """An op outside ONNX's own domain, whose results have the types of `like`."""
        node = Node("Custom", operands, {"function_name": name}, len(like))
        node.outputs = [Value(value.dtype, value.dims, value.containers) for value in like]
        attributes = {"domain_name": str_attr(domain)} | {attr: to_attribute(value) for attr, value in attrs.items()}
        return self.create(node, {"function_name": str_attr(name)}, attributes)

    def literal(self, literal: Any, dtype: DType | None) -> Value:
        if isinstance(literal, Size):
            return self.scalar(literal, dtype)
        if isinstance(literal, list | tuple) and any(isinstance(item, Size | Value) for item in literal):
            return self.vector(literal, dtype or INT64)
        if isinstance(literal, float) and dtype and dtype.is_integer and not literal.is_integer():
            raise Refusal(f"combines {dtype} with the number {literal}")
        return self.constant(literal, dtype)

    def cast(self, x: Value, dtype: DType) -> Value:
        """`x` itself if it has that type."""
        return x if x.dtype is dtype else self.Cast(x, to=dtype)

    def scalar(self, item: Any, dtype: DType | None = None) -> Value:
        """A 0-d tensor, from a number, a size, or a value of one element."""
        if isinstance(item, Size):
            item = self.vector([item])
        if not isinstance(item, Value):
            return self.constant(item, dtype)
        return self.cast(self.reshape(item, []), dtype or item.dtype)

    def vector(self, items: Iterable[Any] | Value, dtype: DType = INT64) -> Value:
        """A 1-d tensor: the numbers, sizes and flattened values one after another."""
        rest, parts = [items] if isinstance(items, Value) else list(items), []
        while rest:
            item, count = rest[0], 1
            if isinstance(item, Value):
                part = item if item.dims and len(item.dims) == 1 else self.Reshape(item, [-1])
            elif isinstance(item, Size):
                part, count = self._read_sizes(rest)
            else:
                count = next((i for i, other in enumerate(rest) if isinstance(other, Size | Value)), len(rest))
                part = self.constant(rest[:count], dtype)
            parts.append(self.cast(part, dtype))
            del rest[:count]
        return self.concat(parts, 0) if parts else self.constant([], dtype)

    def _read_sizes(self, items: Sequence[Any]) -> tuple[Value, int]:
        """A vector of the first item and of those after it that the same Shape op gives, and their count."""
        if source := self.source_of(items[0]):
            value, start = source
            count = 1
            while count < len(items) and value.shape[start + count : start + count + 1] == (items[count],):
                count += 1
            return self.Shape(value, start=start, end=None if start + count == value.rank else start + count), count
        terms = []
        for atoms, factor in sorted(items[0].terms.items(), reverse=True):
            factors = [self._read_atom(atom) for atom in atoms]
            if factor != 1 or not atoms:
                factors.append(self.constant([factor]))
            terms.append(functools.reduce(self.Mul, factors))
        total = functools.reduce(self.Add, terms)
        total._elements = (items[0],)
        return total, 1

    def _read_atom(self, atom: Atom) -> Value:
        size = Size({(atom,): 1})
        if self.source_of(size):
            return self.vector([size])
        if atom.quotient_of is None:
            raise Refusal("needs a size that can't be computed where it stands")
        return self.Div(*(self.vector([part]) for part in atom.quotient_of))

    def items(self, vector: Value | Sequence[Value]) -> list[Dim | Value]:
        """The items of an integer vector or tuple of scalars: ints and sizes where known, else int64 vectors of one."""
        if not isinstance(vector, Value):
            return [item for part in vector for item in self.items(part)]
        if (ints := vector.ints) is not None:
            return list(ints)
        flat = self.vector(vector)
        if not isinstance(count := flat.shape[0], int):
            raise Refusal("takes a list of sizes or axes whose length is known only at run time")
        known = flat.elements or [None] * count
        return [self.slice(flat, 0, i, i + 1) if item is None else item for i, item in enumerate(known)]

    def reshape(self, x: Value, shape: Sequence[Dim | Value]) -> Value:
        """Reshapes with a constant operand where it can. 0 is a size like any other; one item may be -1."""
        dims = [dim for dim in shape if not isinstance(dim, Value)]
        if len(dims) < len(shape):
            return self.Reshape(x, self.vector(shape), allowzero=-1 not in dims)
        if -1 in dims and x.dims is not None:
            missing = exact_quotient(x.size, product(dim for dim in dims if dim != -1))
            dims = [dim if dim != -1 or missing is None else missing for dim in dims]
        if x.dims == tuple(dims):
            return x
        target = constant_target(x, dims)
        reshaped = self.Reshape(x, target or self.vector(dims), allowzero=target is None and -1 not in dims)
        return reshaped.assume([None if dim == -1 else dim for dim in dims])

    def unsqueeze(self, x: Value, *axes: int) -> Value:
        """The axes count in the result. Without any, `x` itself."""
        return self.Unsqueeze(x, list(axes)) if axes else x

    def squeeze(self, x: Value, *axes: int) -> Value:
        """Drops these axes. Without any, `x` itself."""
        return self.Squeeze(x, list(axes)) if axes else x

    def transpose(self, x: Value, perm: Iterable[int]) -> Value:
        """`x` itself if no axis moves."""
        perm = list(perm)
        return x if perm == sorted(perm) else self.Transpose(x, perm=perm)

    def move_axis(self, x: Value, source: int, destination: int) -> Value:
        """Moves one axis, and keeps the order of the others."""
        perm = [axis for axis in range(x.rank) if axis != x.axis(source)]
        perm.insert(x.axis(destination), x.axis(source))
        return self.transpose(x, perm)

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        """A single part comes back as it is."""
        return parts[0] if len(parts) == 1 else self.Concat(*parts, axis=axis)

    def stack(self, parts: Sequence[Value], axis: int) -> Value:
        """Joins the parts along a new axis."""
        return self.concat([self.unsqueeze(part, axis) for part in parts], axis)

    def slice(self, x: Value, axis: int, start: Dim | Value, end: Dim | Value = END, step: int = 1) -> Value:
        """`x[start:end:step]` along one axis."""
        return self.Slice(x, self.vector([start]), self.vector([end]), [axis], None if step == 1 else [step])

    def split(self, x: Value, axis: int, sizes: Sequence[Dim | Value]) -> list[Value]:
        """Parts of these sizes along one axis."""
        if x.tensor is not None and all(isinstance(size, int) for size in sizes):  # Slices of a constant fold.
            ends = np.cumsum(np.array(sizes)).tolist()
            return [self.slice(x, axis, start, end) for start, end in zip([0, *ends], ends)]
        return self.emit("Split", x, self.vector(sizes), axis=axis, outputs=len(sizes)) if len(sizes) > 1 else [x]

    def full(self, shape: Sequence[Dim | Value] | Value, fill: Any, dtype: DType) -> Value:
        """`fill` is a number, a size, or a value of one element."""
        fill = self.scalar(fill, dtype)
        if fill.const is None:
            return self.Expand(fill, self.vector(shape))
        return self.ConstantOfShape(self.vector(shape), value=Dense(dtype, (1,), fill.const.reshape(1)))

    def arange(self, end: Dim | Value, dtype: DType = INT64) -> Value:
        """0, 1, ... up to but without `end`."""
        return self.cast(self.Range(0, self.scalar(end, INT64), 1), dtype)


def constant_target(x: Value, dims: Sequence[Dim]) -> list[int] | None:
    """Spells `dims` for a Reshape of `x` with 0 (as before) and -1 (the rest), if that is right for any size."""
    before = x.dims or ()
    target = [
        dim if isinstance(dim, int) and dim else 0 if before[axis : axis + 1] == (dim,) else -1
        for axis, dim in enumerate(dims)
    ]
    # ONNX can't work out the -1 of an empty tensor from sizes that multiply to zero.
    others = [dim for dim, spelled in zip(dims, target) if spelled != -1]
    if -1 in dims:  # There is no size to put in its place, so only those that are likely to be zero are avoided.
        may_be_empty = any(dim == 0 or (isinstance(dim, Size) and dim.depends_on_data) for dim in others)
    else:
        may_be_empty = not all(map(x.builder.is_positive, others))
    return None if target.count(-1) > 1 or (-1 in target and may_be_empty) else target
