"""A file of tensor bytes that the IR refers to, and the checks that it is still the same file."""

from __future__ import annotations

import os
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
    """Hashing is put off until text is written or text's reference is read, so a plain conversion never pays.

    Each read opens the file anew, so threads share no position, and nothing stays locked on Windows.
    """

    def __init__(self, path: Path, expected_digest: str | None = None) -> None:
        self.path = path.absolute()
        self.was_relative = not path.is_absolute()
        self._digest = expected_digest
        self._stamp = _stamp(path.stat()) if expected_digest is None else None
        """The size and time of the file, once it is known to be the right one."""

    @classmethod
    def find(cls, written: str, digest: str, folder: Path) -> WeightFile:
        """The file that text in `folder` calls `written`. If both have moved, the end of that path still fits."""
        path = Path(written)
        candidates = [folder / path, *(folder.joinpath(*path.parts[start:]) for start in range(1, len(path.parts)))]
        candidates.append(path)  # Text on standard output names the file from the working folder.
        found = list({os.path.realpath(c): c for c in candidates if os.path.isfile(c)}.values())
        if len(found) > 1:
            found = [candidate for candidate in found if _digest(candidate) == digest] or found
        return cls((found or candidates)[0], digest)

    @property
    def digest(self) -> str:
        if self._digest is None:
            self._digest = _digest(self.path)
        return self._digest

    def _open(self, offset: int, size: int) -> FileIO:
        if not os.path.isfile(self.path):
            raise self._error("is missing; keep it beside the .mlir file, or import the model again")
        try:
            if self._stamp is None:
                stamp = _stamp(self.path.stat())
                if _digest(self.path) != self._digest:
                    raise self._changed()
                self._stamp = stamp
            if offset + size > self._stamp[0]:
                raise self._error(f"ends before the tensor at offset {offset} does; import the model again")
            handle = FileIO(self.path)
        except OSError as error:
            raise self._error(f"can't be read: {error.strerror}") from None
        handle.seek(offset)
        return handle

    def _error(self, complaint: str) -> P2OError:
        return P2OError(f"this weight file {complaint}", file=self.path)

    def _changed(self) -> P2OError:
        return self._error("has changed since the model was imported; import the model again")

    def read(self, offset: int, size: int) -> Array:
        with self._open(offset, size) as handle:
            data, done = np.empty(size, np.uint8), 0
            while done < size and (count := handle.readinto(data[done:].data)):
                done += count
            if done < size or _stamp(os.fstat(handle.fileno())) != self._stamp:
                raise self._changed()
        return data

    def chunks(self, offset: int, size: int) -> Iterator[Array]:
        for start in range(0, size, _CHUNK):
            yield self.read(offset + start, min(_CHUNK, size - start))
