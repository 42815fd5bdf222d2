"""Where a model and its external data may go, without the loss of any other file."""

from __future__ import annotations

import glob
import itertools
import mmap
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from p2o.formats.files.kinds import Kind, kind_of
from p2o.formats.files.parts import file_part
from p2o.formats.onnx.writer.encoding import reference_to
from p2o.support.diagnostics import P2OError, StrPath
from p2o.support.output_files import check_output, is_stream


def check_destination(output: StrPath, sources: Iterable[StrPath | None] = ()) -> None:
    """A model replaces only a file that is no source, and that is empty, is named .onnx, or holds ONNX."""
    check_output(output, sources)
    if is_stream(output) or not os.path.exists(output) or os.path.realpath(output).lower().endswith(".onnx"):
        return
    if (old := file_part(output)) and old.size and kind_of(old) is not Kind.ONNX:
        advice = "give the output with -o NAME.onnx, or remove this file first"
        raise P2OError(f"the output would overwrite a file that is not an ONNX model; {advice}", file=output)


def check_can_have_data(output: StrPath) -> None:
    """A runtime looks for external data by a UTF-8 name, in the folder of the path that it is given."""
    path = Path(os.path.realpath(output))
    if path.parent != Path(os.path.realpath(os.path.dirname(output))):
        cause = f"it is a link to another folder, where a runtime won't look for that; write to {path} itself"
    elif re.search(r"[\ud800-\udfff\\]|\.\.|\.$", path.name):
        cause = "a runtime refuses a name for it that isn't UTF-8, or has `..` or `\\`; choose another name"
    else:
        return
    raise P2OError(f"the weights need an external data file, but {cause}", file=output)


def own_data_files(model: Path) -> list[Path]:
    """The data files, of the names that p2o gives, that this model uses and no copy of it beside it does."""
    named = model.parent.glob(f"{glob.escape(model.name)}*.data")
    used = [data for data in named if uses(model, data)]
    if not used:
        return []
    copies = [other for other in model.parent.iterdir() if _may_be_copy(other, model)]
    return [data for data in used if not any(uses(copy, data) for copy in copies)]


def free_data_file(model: Path) -> Path:
    """`MODEL.data`, or else the first of `MODEL.1.data`, `MODEL.2.data` and so on that doesn't exist."""
    suffixes = itertools.chain([".data"], (f".{number}.data" for number in itertools.count(1)))
    return next(path for suffix in suffixes if not os.path.lexists(path := Path(f"{model}{suffix}")))


def _may_be_copy(other: Path, model: Path) -> bool:
    return (
        other != model and other.is_file() and not other.is_symlink() and other.stat().st_size == model.stat().st_size
    )


def uses(model: Path, data: Path) -> bool:
    with (
        suppress(OSError, ValueError),
        model.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents,
    ):
        return contents.find(reference_to(data.name)) >= 0
    return False


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes conversions into one folder take turns at renaming. Windows has no lock on a folder."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Nor have some network file systems.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
