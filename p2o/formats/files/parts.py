"""The files of a model, whether they lie in a folder or in an archive, or come through a pipe."""

from __future__ import annotations

import atexit
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple

from p2o.formats.limits import MOST_PIPED_BYTES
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
    origin: StrPath | None = None
    """What a temporary file was copied from: an archive, or `-` for standard input."""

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
        if sys.stdin is None:
            raise P2OError("standard input is closed; give a file's name", file=STDIN)
        return spool(sys.stdin.buffer, STDIN)._replace(origin="-")
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        if os.path.islink(path):
            advice = "copy the model again, with the files that its links lead to (cp -rL)"
            raise P2OError(f"this is a link to {os.readlink(path)}, which is missing; {advice}", file=path) from None
        return None
    except OSError as error:
        raise P2OError(f"can't be read: {error.strerror}", file=path) from None
    if stat.S_ISFIFO(status.st_mode):
        with open(path, "rb") as pipe:
            return spool(pipe, os.fspath(path))
    return None if stat.S_ISDIR(status.st_mode) else Part(os.fspath(path), Path(path), 0, status.st_size)


_scratch: ContextVar[list[Path]] = ContextVar("scratch")
_lasting: list[Path] = []


@contextmanager
def temporary_files() -> Iterator[None]:
    """Removes, at its end, the scratch folders that were made within it."""
    folders: list[Path] = []
    token = _scratch.set(folders)
    try:
        yield
    finally:
        _scratch.reset(token)
        _remove(folders)


def scratch_folder() -> Path:
    """A new folder. Outside `temporary_files` it lasts as long as the process, since the IR refers to weight files."""
    import tempfile

    folder = Path(tempfile.mkdtemp(prefix="p2o-"))
    _scratch.get(_lasting).append(folder)
    return folder


def _remove(folders: list[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


atexit.register(_remove, _lasting)


def spool(stream: IO[bytes], name: str, most_bytes: int = MOST_PIPED_BYTES) -> Part:
    path, advice = scratch_folder() / "spooled", "put the model's own files in a folder, and give that"
    with path.open("xb") as file:
        while chunk := stream.read(1 << 20):
            file.write(chunk)
            if file.tell() > most_bytes:
                raise P2OError(f"this unpacks to more than {most_bytes >> 20} MiB, the limit; {advice}", file=name)
        return Part(name, path, 0, file.tell(), is_temporary=True)


def is_inner_name(name: str) -> bool:
    """Whether it names a file in a folder, or in one below that, on any system."""
    return not re.search(r"[\\\0]|^\w:", name) and not {"", ".", ".."} & set(name.split("/"))


def _is_file(path: str) -> bool:
    """A dangling link counts, so that it gets an error of its own."""
    return os.path.isfile(path) or (os.path.islink(path) and not os.path.exists(path))


class Folder:
    """A folder on disk. It is listed only when a search needs that."""

    def __init__(self, path: StrPath) -> None:
        self.name = os.fspath(path)

    def get(self, name: str) -> Part | None:
        """`name` may come from a model, so it can't lead out of the folder."""
        path = os.path.join(self.name, name)
        return file_part(path) if is_inner_name(name) and _is_file(path) else None

    @cached_property
    def _entries(self) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self.name or ".") as entries:
                return sorted((entry for entry in entries if not entry.name.startswith(".")), key=lambda e: e.name)
        except OSError:
            return []

    def files(self) -> list[str]:
        return [entry.name for entry in self._entries if _is_file(entry.path)]

    def folders(self) -> list[Folder]:
        """Those in which to look for a model when this one has none."""
        return [Folder(os.path.join(self.name, entry.name)) for entry in self._entries if os.path.isdir(entry)]
