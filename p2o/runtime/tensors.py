"""The tensors that a runtime reads and writes."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from p2o.dialects.core.dtypes import Array
from p2o.support.diagnostics import P2OError

Shape = tuple[int | str | None, ...]
"""A dynamic axis is its name, or None if it has none."""


class TensorError(P2OError, ValueError):
    """A tensor does not exist, has no data yet, or can't take the data that it was given."""


def format_type(dtype: object, shape: Iterable[int | str | None] | None) -> str:
    sizes = "..." if shape is None else ",".join("?" if size is None else str(size) for size in shape)
    return f"{dtype}[{sizes}]"


@dataclass(frozen=True)
class Device:
    type: str
    index: int = 0


HOST = Device("cpu")


class Spec(NamedTuple):
    """What a model declares about a tensor. The dtype or the shape may be unknown."""

    name: str
    dtype: np.dtype[Any] | None = None
    shape: Shape | None = None

    def __str__(self) -> str:
        return format_type("?" if self.dtype is None else self.dtype, self.shape)

    def admits(self, shape: tuple[int, ...]) -> bool:
        if self.shape is None:
            return True
        sizes_fit = all(size == declared for size, declared in zip(shape, self.shape) if isinstance(declared, int))
        return len(shape) == len(self.shape) and sizes_fit

    def convert(self, values: ArrayLike) -> Array:
        """A new array of the declared dtype. Floats may be rounded, but integers must keep their values."""
        try:
            source = np.asarray(values)
            with np.errstate(all="ignore"):
                array = source.astype(source.dtype if self.dtype is None else self.dtype, order="C")
        except (TypeError, ValueError, OverflowError) as error:
            raise TensorError(f"'{self.name}' expects {self}, and its values can't be converted: {error}") from None
        if not self.admits(array.shape):
            raise TensorError(f"'{self.name}' expects {self}, not {format_type(source.dtype, source.shape)}")
        if array.dtype.kind in "iub" and not np.array_equal(array, source):
            raise TensorError(f"'{self.name}' expects {self}, which can't hold these {source.dtype} values")
        return array


class Tensor:
    """An input, an output or a reserved intermediate value of one runtime. Its buffer is in host memory."""

    device = HOST

    def __init__(self, spec: Spec, is_input: bool = False) -> None:
        self.spec = spec
        self._is_input = is_input
        self._buffer: Array | None = None
        self._is_bound = False

    def __repr__(self) -> str:
        return f"Tensor({self.name!r}, {Spec(self.name, self.dtype, self.shape)})"

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def shape(self) -> Shape | None:
        """That of its data, or the declared one while it has none."""
        return self.spec.shape if self._buffer is None else self._buffer.shape

    @property
    def dtype(self) -> np.dtype[Any] | None:
        return self.spec.dtype if self._buffer is None else self._buffer.dtype

    @property
    def is_scalar(self) -> bool:
        return self.shape == ()

    @property
    def is_bound(self) -> bool:
        return self._is_bound

    @property
    def buffer(self) -> Array:
        """The data, in C order and without a copy."""
        if self._buffer is None:
            if self._is_input:
                raise TensorError(f"the input '{self.name}' has no data; it expects {self.spec}")
            raise TensorError(f"'{self.name}' has no data until the model has run")
        return self._buffer

    @property
    def address(self) -> int:
        return self.buffer.ctypes.data

    def copy_from(self, values: ArrayLike) -> None:
        """Copies `values` into a buffer of the tensor's own, and converts them to its dtype."""
        self._buffer, self._is_bound = self.spec.convert(values), False

    def to_numpy(self, dtype: DTypeLike | None = None) -> Array:
        """A copy of the data."""
        return np.array(self.buffer, dtype)

    def resize(self, shape: Sequence[int]) -> None:
        """Gives the tensor a new buffer of zeros, to be filled in place."""
        self.copy_from(np.zeros(shape, self.dtype))

    def bind(self, array: Array) -> None:
        """From now on, runs read this input from `array`, or write this result into it."""
        if not isinstance(array, np.ndarray) or not array.flags.c_contiguous:
            raise TensorError(f"'{self.name}' can only be bound to a NumPy array that is contiguous in C order")
        if (self.spec.dtype is not None and array.dtype != self.spec.dtype) or not self.spec.admits(array.shape):
            raise TensorError(f"'{self.name}' expects {self.spec}, not {format_type(array.dtype, array.shape)}")
        if not (self._is_input or array.flags.writeable):
            raise TensorError(f"'{self.name}' is written to, so it can't be bound to a read-only array")
        self._buffer, self._is_bound = array, True

    def bind_address(self, address: int, shape: Sequence[int]) -> None:
        """Binds memory that the caller owns and keeps alive."""
        if not address or self.dtype is None:
            raise TensorError(f"binding '{self.name}' to memory takes an address and a declared dtype")
        memory = (ctypes.c_byte * (math.prod(shape) * self.dtype.itemsize)).from_address(address)
        self.bind(np.frombuffer(memoryview(memory), self.dtype).reshape(shape))

    def unbind(self) -> None:
        """Drops the buffer."""
        self._buffer, self._is_bound = None, False

    def _receive(self, result: Array) -> None:
        if not self._is_bound:
            self._buffer = result
        elif (result.dtype, result.shape) != (self.dtype, self.shape):
            bound, made = format_type(self.dtype, self.shape), format_type(result.dtype, result.shape)
            raise TensorError(f"'{self.name}' is bound to a buffer of {bound}, but the result is {made}")
        elif result is not self.buffer:
            np.copyto(self.buffer, result)


class Tensors(Sequence[Tensor]):
    """Tensors by index and by name."""

    def __init__(self, kind: str, tensors: Iterable[Tensor]) -> None:
        self._kind, self._tensors = kind, list(tensors)

    def __repr__(self) -> str:
        return repr(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __contains__(self, item: object) -> bool:
        return item in self.names or item in self._tensors

    @property
    def names(self) -> list[str]:
        return [tensor.name for tensor in self._tensors]

    @overload
    def __getitem__(self, key: int | str) -> Tensor: ...
    @overload
    def __getitem__(self, key: slice) -> Sequence[Tensor]: ...
    def __getitem__(self, key: int | str | slice) -> Tensor | Sequence[Tensor]:
        if not isinstance(key, str):
            return self._tensors[key]
        if key not in self.names:
            raise TensorError(f"there is no {self._kind} '{key}'; there is: {', '.join(self.names) or 'none'}")
        return self._tensors[self.names.index(key)]
