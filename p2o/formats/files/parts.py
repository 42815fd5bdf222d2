"""The files of a model, whether they lie in a folder or in an archive, or come through a pipe."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple

from p2o.support.diagnostics import P2OError, StrPath

STDIN = "<stdin>"


class Part(NamedTuple):
    """The bytes of one file. A member of an archive is read in place, so no name in an archive becomes a path."""

    name: str
    """What messages call it."""
    path: Path
    offset: int
    size: int
    is_temporary: bool = False

    @property
    def is_whole_file(self) -> bool:
        return self.offset == 0

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        try:
            with self.path.open("rb", buffering=512) as file:
                file.seek(self.offset)
                yield file
        except OSError as error:
            raise self.error(f"can't be read: {error.strerror}") from None

    def read(self, count: int | None = None, start: int = 0) -> bytes:
        with self.open() as file:
            file.seek(start, os.SEEK_CUR)
            return file.read(self.size - start if count is None else min(count, self.size - start))

    def error(self, message: str) -> P2OError:
        return P2OError(message, file=self.name)


def file_part(path: StrPath) -> Part | None:
    """None if there is no such file. `-` and other pipes are copied, because readers seek."""
    if path == "-":
        return spool(sys.stdin.buffer, STDIN)
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    except OSError as error:
        raise P2OError(f"can't be read: {error.strerror}", file=path) from None
    if stat.S_ISFIFO(status.st_mode):
        with open(path, "rb") as pipe:
            return spool(pipe, os.fspath(path))
    return None if stat.S_ISDIR(status.st_mode) else Part(os.fspath(path), Path(path), 0, status.st_size)


@cache
def _scratch() -> Path:
    import atexit
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="p2o-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def scratch_folder() -> Path:
    """A new folder that lasts as long as the process, because the IR refers to weights by their files."""
    folder = _scratch() / os.urandom(8).hex()
    folder.mkdir(parents=True)
    return folder


def spool(stream: IO[bytes], name: str, most_bytes: int = sys.maxsize) -> Part:
    path = scratch_folder() / "spooled"
    with path.open("xb") as file:
        while chunk := stream.read(1 << 20):
            file.write(chunk)
            if file.tell() > most_bytes:
                raise P2OError(f"this unpacks to more than {most_bytes >> 20} MiB; unpack it yourself", file=name)
        return Part(name, path, 0, file.tell(), is_temporary=True)


class Folder:
    """A folder on disk. It is listed only when a search needs that."""

    def __init__(self, path: StrPath) -> None:
        self.name = os.fspath(path)

    def get(self, name: str) -> Part | None:
        """`name` may come from a model, so it can't lead out of the folder."""
        path = os.path.join(self.name, name)
        return file_part(path) if os.path.basename(name) == name and os.path.isfile(path) else None

    @cached_property
    def _entries(self) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self.name or ".") as entries:
                return sorted((entry for entry in entries if not entry.name.startswith(".")), key=lambda e: e.name)
        except OSError:
            return []

    def files(self) -> list[str]:
        return [entry.name for entry in self._entries if os.path.isfile(entry)]

    def folders(self) -> list[Folder]:
        """Those in which to look for a model when this one has none."""
        return [Folder(os.path.join(self.name, entry.name)) for entry in self._entries if os.path.isdir(entry)]
