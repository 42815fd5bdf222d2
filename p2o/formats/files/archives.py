"""Reads a tar or zip archive as a folder. No name in it becomes a path on disk."""

from __future__ import annotations

import io
import lzma
import posixpath
import shutil
import tarfile
import zipfile
import zlib
from typing import IO, cast

from p2o.formats.files.parts import Folder, Part, is_inner_name, scratch_folder, spool
from p2o.formats.limits import FREE_EXPANSION, MOST_ARCHIVE_MEMBERS, MOST_EXPANSION

_DAMAGED = "the archive is truncated or damaged; download it again"
_MOST_LINKS_IN_A_ROW = 8
_FAULTS = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OverflowError, ValueError)


class _ArchiveFolder(Folder):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.members: dict[str, Part] = {}
        self.inner: dict[str, _ArchiveFolder] = {}

    def add(self, path: str, part: Part) -> None:
        folder, (*parents, name) = self, [step for step in path.split("/") if step not in ("", ".", "..")] or ["."]
        for parent in parents:
            folder = folder.inner.setdefault(parent, _ArchiveFolder(f"{folder.name}/{parent}"))
        folder.members[name] = part._replace(name=f"{folder.name}/{name}")

    def get(self, name: str) -> Part | None:
        folder, (*parents, last) = self, name.split("/")
        for parent in parents:
            folder = folder.inner.get(parent) or _ArchiveFolder(parent)
        return folder.members.get(last) if is_inner_name(name) else None

    def files(self) -> list[str]:
        return sorted(name for name in self.members if not name.startswith("."))

    def folders(self) -> list[Folder]:
        return [folder for name, folder in sorted(self.inner.items()) if not name.startswith(".")]


def open_archive(archive: Part) -> Folder:
    try:
        members = _zip_members(archive) if archive.read(2) == b"PK" else _tar_members(archive)
    except (*_FAULTS, MemoryError):
        raise archive.error(_DAMAGED) from None
    except OSError as error:  # The decompressors raise it without a number.
        raise archive.error(f"can't be unpacked: {error.strerror}" if error.errno else _DAMAGED) from None
    top = _ArchiveFolder(archive.name)
    for path, part in members.items():
        if len(path) <= 4096:  # No system has longer paths, and each folder repeats the names above it.
            top.add(path, part._replace(origin=archive.origin or archive.path))
    return top


def _largest_unpacked(archive: Part) -> int:
    return FREE_EXPANSION + MOST_EXPANSION * archive.size


def _check_count(archive: Part, count: int) -> None:
    if count > MOST_ARCHIVE_MEMBERS:
        raise archive.error(f"the archive has more than {MOST_ARCHIVE_MEMBERS:,} members; unpack it yourself")


def _tar_members(archive: Part) -> dict[str, Part]:
    plain, members, links = _decompressed(archive), {}, {}
    with tarfile.open(plain.path, "r:") as tar:
        for count, member in enumerate(tar, 1):
            _check_count(archive, count)
            if not 0 <= member.size <= plain.size - member.offset_data:
                raise archive.error(_DAMAGED)
            path = posixpath.normpath(member.name)
            if member.isreg() and not member.issparse():
                members[path] = plain._replace(offset=member.offset_data, size=member.size)
            elif member.issym():
                links[path] = posixpath.normpath(posixpath.join(posixpath.dirname(path), member.linkname))
            elif member.islnk():
                links[path] = posixpath.normpath(member.linkname)
    for _ in range(_MOST_LINKS_IN_A_ROW):  # A link is followed only to another member.
        members |= {path: members[target] for path, target in links.items() if target in members}
    return members


def _decompressed(archive: Part) -> Part:
    with tarfile.open(archive.path) as tar:
        if isinstance(tar.fileobj, io.BufferedReader):
            return archive
        stream = cast(IO[bytes], tar.fileobj)
        stream.seek(0)
        return spool(stream, archive.name, _largest_unpacked(archive))


def _zip_members(archive: Part) -> dict[str, Part]:
    """They are unpacked one after another into a single temporary file."""
    members, path = {}, scratch_folder() / "unpacked"
    with zipfile.ZipFile(archive.path) as zipped, path.open("xb") as file:
        listed = [member for member in zipped.infolist() if not member.is_dir()]
        _check_count(archive, len(listed))
        if sum(member.file_size for member in listed) > (most := _largest_unpacked(archive)):
            raise archive.error(f"this unpacks to more than {most >> 20} MiB, the limit; unpack it yourself")
        file.write(b"\0")  # An offset of 0 would mean a whole file.
        for member in listed:
            start = file.tell()
            try:
                with zipped.open(member) as stream:
                    shutil.copyfileobj(stream, file)
            except RuntimeError:
                raise archive.error("the archive is encrypted, or of a rare kind; unpack it yourself") from None
            name = member.filename.replace("\\", "/")
            members[name] = Part(name, path, start, file.tell() - start, is_temporary=True)
    return members
