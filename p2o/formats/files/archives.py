"""Reads a tar archive as a folder, without extracting it."""

from __future__ import annotations

import importlib
import lzma
import posixpath
import tarfile
import zlib

from p2o.formats.files.kinds import COMPRESSIONS
from p2o.formats.files.parts import Folder, Part, spool
from p2o.formats.limits import FREE_EXPANSION, MOST_EXPANSION

_DAMAGED = "the archive is truncated or damaged; download it again"
_MOST_MEMBERS = 100_000


class _ArchiveFolder(Folder):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.members: dict[str, Part] = {}
        self.inner: dict[str, _ArchiveFolder] = {}

    def get(self, name: str) -> Part | None:
        return self.members.get(name)

    def files(self) -> list[str]:
        return sorted(name for name in self.members if not name.startswith("."))

    def folders(self) -> list[Folder]:
        return [folder for _, folder in sorted(self.inner.items())]


def open_archive(archive: Part) -> Folder:
    """The archive's top folder. The others, however deep, are directly within it."""
    root = _ArchiveFolder(archive.name)
    try:
        plain = _decompressed(archive)
        with tarfile.open(plain.path, "r:") as tar:
            for count, member in enumerate(tar):
                if count > _MOST_MEMBERS or not 0 <= member.size <= plain.size - member.offset_data:
                    raise archive.error(_DAMAGED)
                if member.isreg() and not member.issparse():
                    parent, name = posixpath.split(posixpath.normpath(member.name))
                    folder = root.inner.setdefault(parent, _ArchiveFolder(f"{root.name}/{parent}")) if parent else root
                    place = {"name": f"{folder.name}/{name}", "offset": member.offset_data, "size": member.size}
                    folder.members[name] = plain._replace(**place)  # type: ignore[arg-type]
    except (tarfile.TarError, EOFError, MemoryError, OverflowError, ValueError, zlib.error, lzma.LZMAError):
        raise archive.error(_DAMAGED) from None
    except OSError as error:  # The decompressors raise it without a number.
        raise archive.error(f"can't be unpacked: {error.strerror}" if error.errno else _DAMAGED) from None
    return root


def _decompressed(archive: Part) -> Part:
    head = archive.read(8)
    for magic, module in COMPRESSIONS.items():
        if head.startswith(magic):
            with importlib.import_module(module).open(archive.path) as stream:
                return spool(stream, archive.name, FREE_EXPANSION + MOST_EXPANSION * archive.size)
    return archive
