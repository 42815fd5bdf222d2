"""A saved Paddle model: its IR, and how Paddle itself runs it, in a child process."""

from __future__ import annotations

import functools
import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.dtypes import Array
from p2o.formats.files.discovery import SavedModel, find_model
from p2o.formats.files.kinds import Kind, kind_of
from p2o.formats.files.parts import scratch_folder
from p2o.formats.model import ModelReader
from p2o.formats.pdiparams import write_weights
from p2o.formats.pir.encoding import Json
from p2o.formats.pir.reader import Importer
from p2o.passes.analysis.dataflow import changed_by, is_plain
from p2o.runtime.engines import Engine
from p2o.runtime.pir_editing import PirEditor
from p2o.runtime.tensors import Device
from p2o.support.diagnostics import StrPath, reporting_on
from p2o.support.worker import Worker


class _Runnable(NamedTuple):
    program: bytes
    params: str
    modified: int
    """When the weights were, because predictors are cached."""


class PaddleProgram:
    """Its module is the program as saved, so each value of it is one that Paddle can be asked for."""

    def __init__(self, reader: ModelReader, document: Json) -> None:
        self.path, self.document, self._reader = reader.saved.program.name, document, reader
        importer = Importer(reader.find_weights)
        with reporting_on(self.path):
            self.module = importer.run(document, functions.DEFAULT_ENTRY_POINT)
        self.function = functions.entry_function(self.module)
        self._weights = reader.weights
        self._numbers = {value: number for number, value in reversed(importer.values.items())}

    @classmethod
    def load(cls, model: StrPath | SavedModel, params: StrPath | None = None) -> PaddleProgram:
        reader = ModelReader(model if isinstance(model, SavedModel) else find_model(model, params))
        return cls(reader, reader.document)

    @property
    def files(self) -> list[Path]:
        return self._reader.saved.sources

    @functools.cached_property
    def _params(self) -> str:
        """One file that holds these weights and no others, which is all that Paddle can load."""
        if not self._weights:
            return ""
        saved = self._reader.saved
        if saved.params and saved.params.is_whole_file and kind_of(saved.program) is Kind.JSON:
            return str(saved.params.path.absolute())
        write_weights(self._weights, path := scratch_folder() / "inference.pdiparams")
        return str(path)

    def entering(self, op: Operation, region: int) -> PaddleProgram | None:
        """The model up to `op`, then one pass through a region of it. It returns what that pass yields or stores."""
        block = op.regions[region].block
        stored = (value for inner in block.ops if not inner.regions and changed_by(inner) for value in inner.operands)
        values = dict.fromkeys((*functions.terminator(block).operands, *stored))
        outputs = [self._numbers[v] for v in values if is_plain(v) and v.owner.parent is block]
        if not outputs:
            return None
        position = [other for other in self.function.body.block.ops if other.regions].index(op)
        return PaddleProgram(self._reader, PirEditor(self.document).entering(position, region, outputs))

    def runnable(self, values: Sequence[SSAValue], fed: Mapping[SSAValue, tuple[str, str]]) -> _Runnable:
        numbers, editor = self._numbers, PirEditor(self.document)
        outputs, inner = ([numbers[value] for value in group] for group in (functions.returned(self.function), values))
        document = editor.returning(outputs, inner, {numbers[value]: fed[value] for value in fed})
        text = json.dumps(document).replace('"VD": "NaN"', '"VD": "NAN"')  # Paddle can't read its own spelling.
        return _Runnable(text.encode(), self._params, Path(self._params).stat().st_mtime_ns if self._params else 0)


class PaddleSession:
    """Returns the model's outputs, then `values`. Each of `given` is used in place of what its op computes."""

    def __init__(
        self,
        engine: Engine,
        program: PaddleProgram,
        worker: Worker,
        values: Sequence[SSAValue] = (),
        given: Mapping[SSAValue, Array] = {},
    ) -> None:
        fed = {value: (f"p2o_given_{index}", array.dtype.name) for index, (value, array) in enumerate(given.items())}
        self._given = {fed[value][0]: array for value, array in given.items()}
        self._engine, self._worker, self._runnable = engine, worker, program.runnable(values, fed)
        self.devices: Sequence[Device] = [engine.context]

    def prepare(self) -> None:
        self._worker.call(_prepare, self._engine, self._runnable)

    def run(self, feed: Mapping[str, Array], bound: Mapping[str, Array] = {}) -> list[Array]:
        return self._worker.call(_predict, self._engine, self._runnable, {**feed, **self._given})


@functools.lru_cache(maxsize=1)
def _predictor(engine: Engine, runnable: _Runnable) -> Any:
    import paddle

    with tempfile.TemporaryDirectory(prefix="p2o-") as folder:
        program = Path(folder, "inference.json")
        program.write_bytes(runnable.program)
        config = paddle.inference.Config(str(program), runnable.params)
        if engine.context.type == "cpu":
            config.disable_gpu()
        elif engine.context.type in ("gpu", "cuda") and paddle.device.is_compiled_with_cuda():
            config.enable_use_gpu(100, engine.context.index)
        else:
            raise ValueError(f"this build of Paddle has no device '{engine.device}'")
        if engine.optimization != "all":
            config.disable_onednn()
        config.switch_ir_optim(engine.optimization in ("basic", "all"))
        config.delete_pass("common_subexpression_elimination_pass")  # Of two equal outputs, it would lose one.
        if engine.threads:
            config.set_cpu_math_library_num_threads(engine.threads)
        config.disable_glog_info()
        return paddle.inference.create_predictor(config)


def _prepare(engine: Engine, runnable: _Runnable) -> None:
    _predictor(engine, runnable)


def _predict(engine: Engine, runnable: _Runnable, feed: Mapping[str, Array]) -> list[Array]:
    predictor = _predictor(engine, runnable)
    for name in predictor.get_input_names():
        if name in feed:  # A weight can be listed as an input.
            predictor.get_input_handle(name).copy_from_cpu(feed[name])
    predictor.run()
    return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]
