"""A file of tensor bytes that the IR refers to, and the checks that it is still the same file."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterator
from io import FileIO
from pathlib import Path

import numpy as np

from p2o.dialects.core.dtypes import Array
from p2o.support.diagnostics import P2OError

_CHUNK = 1 << 20


def _digest(path: Path) -> str:
    import hashlib

    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


class WeightFile:
    """Hashing is put off until text is written or text's reference is read, so a plain conversion never pays."""

    def __init__(self, path: Path, expected_digest: str | None = None) -> None:
        self.path = path.absolute()
        self._digest = expected_digest
        self._checked = expected_digest is None
        self._stamp = _stamp(path.stat()) if self._checked else None
        self._handle: FileIO | None = None

    @classmethod
    def find(cls, written: str, digest: str, folder: Path) -> WeightFile:
        """The file that text in `folder` calls `written`. If both have moved, the end of that path still fits."""
        path = Path(written)
        candidates = [folder / path, *(folder.joinpath(*path.parts[start:]) for start in range(1, len(path.parts)))]
        found = list({os.path.realpath(c): c for c in candidates if os.path.isfile(c)}.values())
        if len(found) > 1:
            found = [candidate for candidate in found if _digest(candidate) == digest] or found
        return cls((found or candidates)[0], digest)

    @property
    def digest(self) -> str:
        if self._digest is None:
            self._digest = _digest(self.path)
        return self._digest

    def _open(self) -> FileIO:
        if self._handle is None:
            if not os.path.isfile(self.path):
                raise self._error("is missing; keep it beside the .mlir file, or import the model again")
            try:
                if not self._checked and _digest(self.path) != self._digest:
                    raise self._changed()
                handle = FileIO(self.path)
            except OSError as error:
                raise self._error(f"can't be read: {error.strerror}") from None
            weakref.finalize(self, handle.close)
            self._handle, self._stamp = handle, self._stamp or _stamp(os.fstat(handle.fileno()))
        if _stamp(os.fstat(self._handle.fileno())) != self._stamp:
            raise self._changed()
        return self._handle

    def _error(self, complaint: str) -> P2OError:
        return P2OError(f"this weight file {complaint}", file=self.path)

    def _changed(self) -> P2OError:
        return self._error("has changed since the model was imported; import the model again")

    def read(self, offset: int, size: int) -> Array:
        handle = self._open()
        assert self._stamp is not None
        if offset + size > self._stamp[0]:
            raise self._error(f"ends before the tensor at offset {offset} does; import the model again")
        data = np.empty(size, np.uint8)
        handle.seek(offset)
        done = 0
        while done < size:
            if not (count := handle.readinto(data[done:].data)):
                raise self._changed()
            done += count
        return data

    def chunks(self, offset: int, size: int) -> Iterator[Array]:
        for start in range(0, size, _CHUNK):
            yield self.read(offset + start, min(_CHUNK, size - start))
