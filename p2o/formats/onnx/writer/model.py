"""Writes an ONNX file, and its external data, so that the output is one whole model at every moment."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from xdsl.dialects.builtin import ModuleOp

from p2o.dialects.weights import Derived, Stored, Tensor
from p2o.formats.onnx.writer.destination import (
    check_can_have_data,
    check_destination,
    free_data_file,
    locked,
    own_data_files,
    uses,
)
from p2o.formats.onnx.writer.encoding import EncodedModel, Piece, size_of
from p2o.formats.onnx.writer.values import tensor_chunks
from p2o.support.diagnostics import P2OError, StrPath
from p2o.support.output_files import is_stream, output_file, temporary_name

LARGEST_MODEL = (1 << 31) - 1

Progress = Callable[[int, int], None]
"""Called with the bytes written so far, and the total."""


class Written(NamedTuple):
    nodes: int
    size: int
    """In bytes, external data included."""
    data_file: Path | None


class Draft:
    """A whole model under hidden names beside its output, where it can be checked before it replaces anything."""

    def __init__(self, model: EncodedModel, output: Path, has_data: bool, suffix: str) -> None:
        self._model, self._output = model, output
        self._temporaries: list[Path] = []
        self.path = self._temporary(suffix)
        self._data = self._temporary() if has_data else None

    def write(self, progress: Progress | None) -> None:
        pieces, data = self._model.pieces(self._data.name if self._data else None)
        counter = _Counter(size_of(pieces) + size_of(data), progress)
        self._write(self.path, pieces, counter)
        if self._data:
            self._write(self._data, data, counter)

    def publish(self, output: StrPath) -> Written:
        """Gives the draft the name `output`, which is in the folder that it was drafted for."""
        check_destination(output, _weight_files(self._model))
        final = Path(os.path.realpath(output))
        if self._data is None:
            size = self.path.stat().st_size
            os.replace(self.path, final)
            return Written(self._model.nodes, size, None)
        with locked(final.parent):
            data = self._publish_pair(self._data, final)
            size = final.stat().st_size + data.stat().st_size
        return Written(self._model.nodes, size, Path(output).with_name(data.name))

    def discard(self) -> None:
        for path in self._temporaries:
            with suppress(OSError):
                path.unlink()

    def _publish_pair(self, data: Path, final: Path) -> Path:
        """The data goes first, under a name that no model uses, so renaming the model switches both at once.

        That frees the name of the old model's data. The new model takes it over by switching again, to a copy.
        """
        sources = set(map(os.path.realpath, _weight_files(self._model)))
        old = [path for path in own_data_files(final) if os.path.realpath(path) not in sources]
        free = free_data_file(final)
        contents = {free: data}
        if old:
            self._write(copy := self._temporary(), [])
            contents[old[0]] = shutil.copyfile(data, copy)
        models = {name: self._temporary() for name in contents}
        for name, model in models.items():
            self._write(model, self._model.pieces(name.name)[0])
        try:
            for name in contents:
                os.replace(contents[name], name)
                os.replace(models[name], final)
        finally:
            if not uses(final, free):
                free.unlink(missing_ok=True)
        return old[0] if old else free

    def _temporary(self, suffix: str = "") -> Path:
        self._temporaries.append(path := Path(f"{temporary_name(self._output)}{suffix}"))
        return path

    def _write(self, path: Path, pieces: Sequence[Piece], counter: _Counter | None = None) -> None:
        with path.open("xb") as file:
            with suppress(OSError):  # A model that was private stays so, and so does its data.
                path.chmod(self._output.stat().st_mode & 0o777)
            _stream(pieces, file, counter)


@contextmanager
def drafted(
    module: ModuleOp,
    output: StrPath,
    *,
    entry_point: str | None = None,
    external_data: bool = False,
    progress: Progress | None = None,
    suffix: str = "",
) -> Iterator[Draft]:
    """Weights go to a data file on request, or if the model would pass 2 GiB. A draft not published is removed.

    `suffix` ends the draft's name, for runtimes that tell a format by that.
    """
    model = EncodedModel(module, entry_point)
    check_destination(output, _weight_files(model))
    has_data = _needs_data(model, external_data)
    if has_data:
        check_can_have_data(output)
    final = Path(os.path.realpath(output))
    draft = Draft(model, final, has_data, suffix)
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        draft.write(progress)
        yield draft
    except BrokenPipeError:
        raise
    except OSError as error:
        raise P2OError(f"can't be written: {error.strerror}", file=output) from None
    finally:
        draft.discard()


def write_onnx(
    module: ModuleOp,
    output: StrPath | BinaryIO,
    *,
    entry_point: str | None = None,
    external_data: bool = False,
    progress: Progress | None = None,
) -> Written:
    """Writes a legalized module to a file, a pipe or a stream."""
    if not isinstance(output, str | os.PathLike):
        model = EncodedModel(module, entry_point)
        if _needs_data(model, external_data):
            raise P2OError("the weights need an external data file, so the output must be a file; give its name")
        pieces, _ = model.pieces()
        _stream(pieces, output, _Counter(size_of(pieces), progress))
        return Written(model.nodes, size_of(pieces), None)
    if is_stream(output):
        with output_file(output) as stream:
            return write_onnx(module, stream, entry_point=entry_point, external_data=external_data, progress=progress)
    with drafted(module, output, entry_point=entry_point, external_data=external_data, progress=progress) as draft:
        return draft.publish(output)


class _Counter:
    def __init__(self, total: int, progress: Progress | None) -> None:
        self._done, self._total, self._progress = 0, total, progress

    def add(self, count: int) -> None:
        self._done += count
        if self._progress:
            self._progress(self._done, self._total)


def _needs_data(model: EncodedModel, on_request: bool) -> bool:
    """Small tensors stay in the model, so a model that has no others has no data file."""
    return (on_request or size_of(model.pieces()[0]) > LARGEST_MODEL) and bool(model.pieces("data")[1])


def _stream(pieces: Sequence[Piece], file: BinaryIO, counter: _Counter | None) -> None:
    for piece in pieces:
        for chunk in [piece] if isinstance(piece, bytes) else (array.data for array in tensor_chunks(piece)):
            file.write(chunk)
            if counter:
                counter.add(len(chunk))
    file.flush()


def _weight_files(model: EncodedModel) -> set[Path]:
    files, pending = set(), list[Tensor | None](model.initializers.values())
    while pending:
        tensor = pending.pop()
        if isinstance(tensor, Stored):
            files.add(tensor.file.path)
        elif isinstance(tensor, Derived):
            pending += tensor.operands
    return files
