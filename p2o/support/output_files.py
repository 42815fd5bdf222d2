"""Output files that appear whole or not at all."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from p2o.support.diagnostics import P2OError, StrPath

_PADDLE_SUFFIXES = (".pdiparams", ".pdmodel", ".pdparams")


def refuse_to_overwrite(output: StrPath, inputs: Iterable[StrPath | None]) -> None:
    """As an output `-` is standard output, and as an input it is standard input. Either may be a file."""
    written = _regular_file(1 if output == "-" else output)
    if written is None:
        return
    for path in filter(None, inputs):
        read = _regular_file(0 if os.fspath(path) == "-" else path)
        if read and os.path.samestat(written, read):
            raise P2OError("the output would overwrite an input; choose another name", file=output)


def _regular_file(file: StrPath | int) -> os.stat_result | None:
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def check_output(output: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
    """Finds out before any long work, as far as that can be, whether `output` may be written."""
    refuse_to_overwrite(output, inputs)
    if output == "-":
        if sys.stdout is None:
            raise P2OError("standard output is closed; give a file's name with -o")
        return
    if os.fspath(output).endswith(_PADDLE_SUFFIXES) and os.path.isfile(output):
        raise P2OError("the output would overwrite a Paddle file; check the order of the arguments", file=output)
    if not os.path.basename(output) or os.path.isdir(output):
        raise P2OError("the output must be a file, not a folder; add a file's name", file=os.fspath(output) or "''")
    path = Path(os.path.realpath(output))
    nearest = next(filter(os.path.exists, (output, *path.parents)))
    if nearest is not output and not os.path.isdir(nearest):
        raise P2OError(f"can't be written: {nearest} is not a folder", file=output)
    if not os.access(nearest, os.W_OK):
        raise P2OError(f"can't be written: {'it' if nearest is output else nearest} is read-only", file=output)


def is_standard_output(output: StrPath) -> bool:
    try:
        return output == "-" or os.path.samestat(os.stat(output), os.fstat(1))
    except OSError:
        return False


def is_stream(output: StrPath) -> bool:
    """Whether it is a pipe or a device, which is written to but can't be replaced."""
    return output == "-" or (os.path.exists(output) and not os.path.isfile(output))


def temporary_name(path: Path) -> Path:
    return path.with_name(f".{path.name[:50].strip('.')}.{os.urandom(4).hex()}.tmp")


@contextmanager
def output_file(output: StrPath) -> Iterator[BinaryIO]:
    """Writes to a temporary name and renames at the end. `-` is standard output."""
    check_output(output)
    if output == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    path = Path(os.path.realpath(output))
    temporary = temporary_name(path)
    try:
        if is_stream(output):
            with open(output, "wb") as file:
                yield file
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb") as file:
            with suppress(OSError):  # A file that was private stays so.
                temporary.chmod(path.stat().st_mode & 0o777)
            yield file
        os.replace(temporary, path)
    except OSError as error:
        raise P2OError(f"can't be written: {error.strerror}", file=output) from None
    finally:
        with suppress(OSError):
            temporary.unlink()
