"""Reads ONNX's tensors: inline, sparse, or in a file of the model's folder."""

from __future__ import annotations

import math
import os
from pathlib import Path, PureWindowsPath

import numpy as np
from onnx import SparseTensorProto, TensorProto, numpy_helper

from p2o.dialects.core.dtypes import STRING, DType
from p2o.dialects.weights import Dense, Stored, Tensor, byte_size
from p2o.dialects.weights.evaluation import load
from p2o.dialects.weights.file import WeightFile
from p2o.formats.files.parts import Part
from p2o.formats.limits import HIGHEST_RANK, MOST_INLINE_ELEMENTS
from p2o.formats.onnx.reader.file import LARGEST_LOADED, THIS_FILE
from p2o.formats.onnx.reader.types import element_type
from p2o.support.diagnostics import P2OError


def _error(name: str, complaint: str) -> P2OError:
    return P2OError(f"the tensor '{name}' {complaint}" if name else f"a tensor {complaint}")


def _shape(proto: TensorProto | SparseTensorProto, name: str) -> tuple[int, ...]:
    shape = tuple(proto.dims)
    if len(shape) > HIGHEST_RANK or min(shape, default=0) < 0 or math.prod(filter(None, shape)) >> 56:
        raise _error(name, f"has the impossible shape {list(shape)}; export the model again")
    return shape


class TensorReader:
    def __init__(self, model: Part) -> None:
        self._model = model
        self.files: dict[Path, WeightFile] = {}

    def read(self, proto: TensorProto) -> Tensor:
        dtype, shape = element_type(proto.data_type), _shape(proto, proto.name)
        if proto.data_location == TensorProto.EXTERNAL:
            return self._stored(proto, dtype, shape)
        try:
            if dtype is STRING:  # NumPy's own strings would lose their trailing zeros.
                return Dense(dtype, shape, np.array([s.decode() for s in proto.string_data], object).reshape(shape))
            array = np.ascontiguousarray(numpy_helper.to_array(proto))
            return Dense(dtype, shape, dtype.decode(array.tobytes()).reshape(shape))
        except UnicodeDecodeError:
            raise _error(proto.name, "has a string that is not UTF-8, as ONNX requires") from None
        except ValueError:
            raise _error(proto.name, f"lacks the data for its shape {list(shape)}; export the model again") from None

    def load_if_small(self, proto: TensorProto) -> None:
        if proto.data_location == TensorProto.EXTERNAL:
            stored = self.read(proto)
            if isinstance(stored, Stored) and byte_size(stored) <= LARGEST_LOADED:
                proto.raw_data = stored.file.read(stored.offset, byte_size(stored)).tobytes()
                proto.data_location = TensorProto.DEFAULT

    def to_dense(self, proto: SparseTensorProto) -> TensorProto:
        name = proto.values.name
        shape, values = _shape(proto, name), self.read(proto.values)
        if math.prod(shape) > MOST_INLINE_ELEMENTS:
            raise _error(name, f"is sparse with more than {MOST_INLINE_ELEMENTS} elements; store it as a dense one")
        array = np.full(shape, "" if values.dtype is STRING else 0, values.dtype.numpy)
        try:
            if math.prod(values.shape):
                indices = load(self.read(proto.indices))
                coordinates = np.unravel_index(indices, shape) if indices.ndim == 1 else tuple(indices.T)
                np.put(array, np.ravel_multi_index(coordinates, shape), load(values).reshape(len(indices)))
        except (TypeError, ValueError):
            raise _error(name, "is sparse, and its indices don't fit its values or shape") from None
        if values.dtype is STRING:
            return numpy_helper.from_array(array, name)
        return TensorProto(
            name=name, dims=shape, data_type=values.dtype.code, raw_data=values.dtype.pack(array).tobytes()
        )

    def _stored(self, proto: TensorProto, dtype: DType, shape: tuple[int, ...]) -> Stored:
        entries = {entry.key: entry.value for entry in proto.external_data}
        path = self._locate(entries.get("location", ""), proto.name)
        try:
            offset, length = int(entries.get("offset") or 0), int(entries.get("length") or 0)
        except ValueError:
            raise _error(proto.name, "has an offset or length that is not a number") from None
        if path not in self.files:
            self.files[path] = WeightFile(path)
        stored = Stored(dtype, shape, self.files[path], offset)
        size = byte_size(stored)
        if dtype is STRING or length not in (0, size):
            raise _error(proto.name, f"has {length} bytes, which don't fit {dtype} and the shape {list(shape)}")
        if not 0 <= offset <= path.stat().st_size - size:
            raise _error(proto.name, f"lies beyond the end of {path.name}; copy that file again")
        return stored

    def _locate(self, location: str, name: str) -> Path:
        if self._model.is_temporary:
            raise _error(name, "is in an external file, which can't be found from a pipe; give the model's path")
        if location == THIS_FILE:
            return self._model.path
        folder, spelled = self._model.path.parent, PureWindowsPath(location)  # It knows both kinds of separator.
        path = folder / location
        is_plain = not (spelled.anchor or ".." in spelled.parts or "\0" in location)
        if not is_plain or not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
            advice = "copy the data into that folder, and refer to it by a plain relative path"
            raise _error(name, f"has its data at '{location}', which may lead out of the model's folder; {advice}")
        if not os.path.isfile(path):
            raise _error(name, f"has its data in '{location}', which is missing; copy it beside the model")
        return path
