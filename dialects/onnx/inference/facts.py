"""What is known about a tensor while compiling, and the view of an op in those terms."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from xdsl.ir import Attribute, Operation

from p2o.dialects.core.dtypes import INT32, INT64, Array, DType
from p2o.dialects.core.types import TypeInfo, make_type
from p2o.dialects.onnx.inference.sizes import Dim, Size, product, unknown
from p2o.dialects.weights import Dense, Tensor, is_elided
from p2o.dialects.weights.evaluation import load
from p2o.support.diagnostics import Refusal

MOST_TRACKED_ELEMENTS = 16
_MOST_INSPECTED_ELEMENTS = 1 << 16

Elements = tuple[Dim | None, ...]


class UnknownRank(Refusal):
    def __init__(self) -> None:
        super().__init__("needs the rank of an operand, which varies at run time")


class Facts:
    """The type of a tensor or of a list of tensors, with symbolic sizes, and its contents where they are known."""

    tensor: Tensor | None = None
    """The contents, if it is a constant."""
    _elements: Elements | None = None
    _const: Array | None = None

    def __init__(self, dtype: DType, dims: Sequence[Dim | None] | None, containers: tuple[str, ...] = ()) -> None:
        self.dtype = dtype
        self.dims: tuple[Dim, ...] | None = (
            None if dims is None else tuple([unknown() if d is None else d for d in dims])
        )
        """The shape, or None if even the rank is unknown. For a list, the shape that its items have in common."""
        self.containers = containers

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.dtype}, {self.dims})"

    @property
    def shape(self) -> tuple[Dim, ...]:
        if self.dims is None:
            raise UnknownRank
        return self.dims

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Dim:
        return product(self.shape)

    @property
    def static_shape(self) -> tuple[int, ...] | None:
        sizes = tuple([dim for dim in self.dims or () if isinstance(dim, int)])
        return sizes if self.dims is not None and len(sizes) == len(self.dims) and not self.containers else None

    def axis(self, axis: int) -> int:
        """`axis` counted from the front. A 0-d tensor has the axis 0, as in Paddle."""
        rank = max(self.rank, 1)
        if not -rank <= axis < rank:
            raise Refusal(f"has the axis {axis}, which a tensor of rank {self.rank} lacks")
        return axis % rank

    @property
    def info(self) -> TypeInfo:
        dims = None if self.dims is None else tuple([dim if isinstance(dim, int) else None for dim in self.dims])
        return TypeInfo(self.dtype, dims, self.containers)

    @property
    def type(self) -> Attribute:
        return make_type(*self.info)

    @property
    def const(self) -> Array | None:
        """The contents of a constant that is small or already in memory. Large weights stay on disk."""
        tensor = self.tensor
        if self._const is None and tensor is not None and tensor.dtype.is_computable:
            if isinstance(tensor, Dense):
                self._const = tensor.array
            elif math.prod(tensor.shape) <= _MOST_INSPECTED_ELEMENTS and not is_elided(tensor):
                self._const = load(tensor)
        return self._const

    @property
    def item(self) -> Any:
        """The Python number in a constant of one element, else None."""
        return self.const.item() if self.tensor and self.size == 1 and self.const is not None else None

    @property
    def ints(self) -> tuple[int, ...] | None:
        """The flattened contents of a constant, as ints, else None."""
        if self.dims == (0,):
            return ()
        return None if self.const is None else tuple(map(int, self.const.reshape(-1).tolist()))

    @property
    def elements(self) -> Elements | None:
        """For a scalar or short vector of int32 or int64: each item as an int, a Size, or None if it is unknown."""
        if self._elements is None and (self.dtype is INT64 or self.dtype is INT32):
            shape = self.static_shape
            if shape is not None and len(shape) <= 1 and (count := math.prod(shape)) <= MOST_TRACKED_ELEMENTS:
                self._elements = self.ints or (None,) * count
        return self._elements

    def is_size_of_an_axis(self, size: Size) -> bool:
        """Whether a tensor near this one is known to have an axis of this size, which then can't be negative."""
        return False

    @property
    def is_empty_list(self) -> bool:
        return False


V = TypeVar("V", bound=Facts, covariant=True)


class Node(Generic[V]):
    """An ONNX op. `node[i]` is a required operand, `node.optional(i)` one that may be absent."""

    op: Operation

    def __init__(self, name: str, inputs: Sequence[V | None], attrs: dict[str, Any], count: int = 1) -> None:
        self.name = name
        self.inputs = inputs
        self.attrs = attrs
        """With the schema's defaults. Lists are tuples."""
        self.count = count
        self.outputs: Sequence[V] = []
        """Up to the last result that is present."""

    def __getitem__(self, index: int) -> V:
        value = self.inputs[index]
        assert value is not None
        return value

    def optional(self, index: int) -> V | None:
        return self.inputs[index] if index < len(self.inputs) else None

    @property
    def operands(self) -> list[V]:
        """The inputs that are present."""
        return [value for value in self.inputs if value is not None]

    @property
    def output(self) -> V:
        return self.outputs[0]


AnyNode = Node[Facts]
