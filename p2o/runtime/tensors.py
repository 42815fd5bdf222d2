"""The tensors that a runtime reads and writes."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from p2o.dialects.core.dtypes import Array
from p2o.support.diagnostics import P2OError

Shape = tuple[int | str | None, ...]
"""A dynamic axis is its name, or None if it has none."""

Layout = Literal["NCHW", "NHWC"]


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


class DeviceArray(NamedTuple):
    """Data that an engine holds where it computes."""

    handle: Any
    """The engine's own object."""
    device: Device
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    address: int
    download: Callable[[], Array]


Upload = Callable[[Array], DeviceArray]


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
        """A new array of the declared dtype. Floats may be rounded, but no value may be lost."""
        try:
            source = np.asarray(values)
            dtype = source.dtype if self.dtype is None else self.dtype
            with np.errstate(all="ignore"):
                array = (source.real if dtype.kind != "c" else source).astype(dtype, order="C")
        except (TypeError, ValueError, OverflowError) as error:
            raise TensorError(f"'{self.name}' expects {self}, and its values can't be converted: {error}") from None
        if not self.admits(array.shape):
            raise TensorError(f"'{self.name}' expects {self}, not {format_type(source.dtype, source.shape)}")
        if not _keeps_values(array, source):
            raise TensorError(f"'{self.name}' expects {self}, which can't hold these {source.dtype} values")
        return array


def _keeps_values(array: Array, source: Array) -> bool:
    if array.dtype == source.dtype:
        return True
    if array.dtype.kind in "iub":
        return np.array_equal(array, source)
    if source.dtype.kind == "c" and array.dtype.kind != "c" and source.imag.any():
        return False
    is_numeric = source.dtype.kind in "iufc" and array.dtype.kind in "fc"
    return not (is_numeric and (np.isfinite(source) & ~np.isfinite(array)).any())


class Tensor:
    """An input, an output or a reserved intermediate value of one runtime."""

    def __init__(self, spec: Spec, is_input: bool = False, upload: Upload | None = None) -> None:
        self.spec = spec
        self.layout: Layout = "NCHW"
        """The order in which the model has the axes of a picture. ONNX doesn't record it, so set it if it is NHWC."""
        self._is_input, self._upload = is_input, upload
        self._buffer: Array | DeviceArray | None = None
        self._is_bound = self._stays_on_device = False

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
    def stays_on_device(self) -> bool:
        return self._stays_on_device

    @property
    def device(self) -> Device:
        """Where the data is."""
        return self._buffer.device if isinstance(self._buffer, DeviceArray) else HOST

    @property
    def data(self) -> Array | DeviceArray:
        """The data, wherever it is."""
        if self._buffer is None:
            if self._is_input:
                raise TensorError(f"the input '{self.name}' has no data; it expects {self.spec}")
            raise TensorError(f"'{self.name}' has no data until the model has run")
        return self._buffer

    @property
    def buffer(self) -> Array:
        """The data in host memory, in C order and without a copy."""
        if isinstance(data := self.data, DeviceArray):
            raise TensorError(f"'{self.name}' stays on its device; read it with to_numpy()")
        return data

    @property
    def address(self) -> int:
        """In the memory of `device`."""
        return data.address if isinstance(data := self.data, DeviceArray) else data.ctypes.data

    def copy_from(self, values: ArrayLike, layout: Layout | None = None) -> None:
        """Copies `values`, which are in `layout`, into a buffer of the tensor's own, and converts them to its dtype."""
        array = self.spec.convert(self._reordered(np.asarray(values), layout, self.layout) if layout else values)
        self._buffer = self._upload(array) if self._upload and self._stays_on_device else array
        self._is_bound = False

    def to_numpy(self, dtype: DTypeLike | None = None, layout: Layout | None = None) -> Array:
        """A copy of the data, in host memory."""
        array = data.download() if isinstance(data := self.data, DeviceArray) else data
        return np.array(self._reordered(array, self.layout, layout) if layout else array, dtype, order="C")

    def _reordered(self, array: Array, source: Layout, target: Layout) -> Array:
        for layout in (layout for layout in (source, target) if layout not in get_args(Layout)):
            raise TensorError(f"there is no layout {layout!r}; use NCHW or NHWC")
        if array.ndim != len(source):
            raise TensorError(f"'{self.name}' is {format_type(array.dtype, array.shape)}, and a layout needs four axes")
        return array.transpose([source.index(axis) for axis in target])

    def keep_on_device(self) -> None:
        """From now on the engine holds the data: an input is uploaded once, and a result isn't downloaded."""
        if self._upload is None:
            raise TensorError(f"'{self.name}' can't stay on the device; only onnxruntime in this process does that")
        self._stays_on_device = True
        if isinstance(self._buffer, np.ndarray):
            self.copy_from(self._buffer)

    def share(self, other: Tensor) -> None:
        """Takes the data that `other` has now, without a copy. So one run's result can be the next run's input."""
        data = other.data
        if isinstance(data, DeviceArray) and self._upload is None:
            raise TensorError(f"the engine of '{self.name}' can't read what is on a device; copy to_numpy() instead")
        self._check_type(data)
        self._buffer, self._is_bound = data, False

    def _check_type(self, data: Array | DeviceArray) -> None:
        if (self.spec.dtype is not None and data.dtype != self.spec.dtype) or not self.spec.admits(data.shape):
            raise TensorError(f"'{self.name}' expects {self.spec}, not {format_type(data.dtype, data.shape)}")

    def resize(self, shape: Sequence[int]) -> None:
        """Gives the tensor a new buffer of zeros, to be filled in place."""
        self.copy_from(np.zeros(shape, self.dtype))

    def bind(self, array: Array) -> None:
        """From now on, runs read this input from `array`, or write this result into it."""
        if not isinstance(array, np.ndarray) or not array.flags.c_contiguous:
            raise TensorError(f"'{self.name}' can only be bound to a NumPy array that is contiguous in C order")
        self._check_type(array)
        if not (self._is_input or array.flags.writeable):
            raise TensorError(f"'{self.name}' is written to, so it can't be bound to a read-only array")
        self._buffer, self._is_bound, self._stays_on_device = array, True, False

    def bind_address(self, address: int, shape: Sequence[int]) -> None:
        """Binds memory that the caller owns and keeps alive."""
        if not address or self.dtype is None:
            raise TensorError(f"binding '{self.name}' to memory takes an address and a declared dtype")
        memory = (ctypes.c_byte * (math.prod(shape) * self.dtype.itemsize)).from_address(address)
        self.bind(np.frombuffer(memoryview(memory), self.dtype).reshape(shape))

    def unbind(self) -> None:
        """Drops the buffer, also one on the device."""
        self._buffer, self._is_bound, self._stays_on_device = None, False, False

    def _receive(self, result: Array | DeviceArray) -> None:
        if not self._is_bound or isinstance(result, DeviceArray):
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
