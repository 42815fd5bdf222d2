"""The kinds of model that a builder loads, and how each gets to an engine."""

from __future__ import annotations

import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from shutil import rmtree
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.dialects.core.dtypes import BY_CODE
from p2o.dialects.functions import Port
from p2o.dialects.paddle import PaddleOp
from p2o.formats.files.discovery import SavedModel, find_model
from p2o.formats.mlir.reader import read_mlir
from p2o.formats.model import ModelReader
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.analysis import dataflow
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.runtime import signatures
from p2o.runtime.engines import Engine, Session
from p2o.runtime.originals import paddle_session
from p2o.runtime.sessions import ONLY_AS_SAVED, open_session
from p2o.runtime.tensors import Spec
from p2o.support.diagnostics import P2OError, StrPath, reporting_on
from p2o.support.output_files import output_file

if TYPE_CHECKING:
    import onnx

INTERFACE_OPTIONS = frozenset(
    ["input_shapes", "outputs", "strip_nms", "rename", "fp16_io", "state_io", "preprocess", "postprocess"]
)
"""The options that change what a model takes or returns."""


class Model(ABC):
    """One entry point."""

    path: StrPath
    files: Sequence[StrPath]
    """What it is read from."""
    inputs: list[Spec]
    outputs: list[Spec]
    intermediates: Mapping[str, Spec]
    index_limits: Mapping[str, int] = {}

    @abstractmethod
    def session(self, engine: Engine, reserved: Sequence[str]) -> Session: ...

    @abstractmethod
    def save(self, output: StrPath) -> None: ...


class OnnxModel(Model):
    def __init__(self, file: Path, source: StrPath | None = None) -> None:
        import onnx
        from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]

        self.file, self.path = file.absolute(), source or file
        self.files = [self.path]
        try:
            model = onnx.load(file, "protobuf", load_external_data=False)
        except OSError as error:
            raise P2OError(f"can't be read: {error.strerror}", file=file) from None
        except DecodeError:
            model = onnx.ModelProto()
        if not model.graph.output:
            raise P2OError("this is not a whole ONNX model; copy or convert it again", file=file)
        graph = model.graph
        weights = {tensor.name for tensor in graph.initializer}
        self.name: str = graph.name or functions.DEFAULT_ENTRY_POINT
        self.inputs = [_declared(port) for port in graph.input if port.name not in weights]
        self.outputs = [_declared(port) for port in graph.output]
        self.intermediates = {name: Spec(name) for node in graph.node for name in node.output if name}

    def session(self, engine: Engine, reserved: Sequence[str]) -> Session:
        return open_session(engine, self.file, reserved)

    def save(self, output: StrPath) -> None:
        import onnx

        with output_file(output) as file:
            onnx.save(onnx.load(self.file, "protobuf"), file, "protobuf")


def _declared(port: onnx.ValueInfoProto) -> Spec:
    if port.type.WhichOneof("value") not in ("tensor_type", None):
        raise P2OError(f"'{port.name}' is a sequence, a map or an optional, and a runtime handles only tensors")
    tensor = port.type.tensor_type
    shape = (
        d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else d.dim_param or None for d in tensor.shape.dim
    )
    dtype = BY_CODE.get(tensor.elem_type)
    return Spec(port.name, dtype.numpy if dtype else None, tuple(shape) if tensor.HasField("shape") else None)


class IrModel(Model):
    """A function that is converted when an engine needs it. Its intermediate values are its paddle ops' results."""

    def __init__(
        self,
        path: StrPath,
        module: ModuleOp,
        name: str,
        pipeline: PaddleToOnnxPipeline,
        saved: SavedModel | None = None,
    ) -> None:
        self.path, self._module, self._name, self._pipeline, self._saved = path, module, name, pipeline, saved
        self.files = saved.sources if saved else [path]
        self._function = functions.entry_function(module, name)
        self._values = dataflow.value_names(self._function)
        self.inputs, self.outputs = signatures.input_specs(self._function), signatures.output_specs(self._function)
        self.intermediates = {n: signatures.spec_of(n, v.type)._replace(shape=None) for n, v in self._values.items()}
        self.index_limits = signatures.index_limits(self._function)
        self._files: dict[tuple[str, ...], Path] = {}

    @cached_property
    def _folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="p2o-"))
        weakref.finalize(self, rmtree, folder, ignore_errors=True)
        return folder

    def onnx_file(self, reserved: Sequence[str] = ()) -> Path:
        if (key := tuple(reserved)) not in self._files:
            file = self._folder / f"{len(self._files)}.onnx"
            self.save(file, reserved)
            self._files[key] = file
        return self._files[key]

    def session(self, engine: Engine, reserved: Sequence[str]) -> Session:
        if engine.name != "paddle":
            return open_session(engine, self.onnx_file(reserved))
        if self._saved is None:
            raise ValueError(ONLY_AS_SAVED)
        return paddle_session(self._saved, engine, reserved)

    def save(self, output: StrPath, reserved: Sequence[str] = ()) -> None:
        module = self._alone(reserved)
        if functions.opset_of(module) is None or self._pipeline.given():
            with reporting_on(self.path):
                self._pipeline.apply(make_context(), module)
        write_onnx(module, output)

    def _alone(self, reserved: Sequence[str]) -> ModuleOp:
        """A module with this entry point only, which returns the reserved values too."""
        function, extras = self._function, [(Port(name), self._values[name]) for name in reserved]
        outputs = [*zip(functions.outputs(function), functions.returned(function)), *extras]
        ops = list(function.body.block.ops)[:-1]
        snapshots = {value for _, value in extras}
        module = dataflow.cut_out(ops, dataflow.arguments_of(function), outputs, snapshots=snapshots, name=self._name)
        module.attributes.update(self._module.attributes)
        bodies = (other for other in functions.functions(self._module) if functions.DOMAIN in other.attributes)
        module.body.block.add_ops(body.clone() for body in bodies)
        return module


def load_models(
    model: StrPath, params: StrPath | None, entry_point: str | None, pipeline: PaddleToOnnxPipeline
) -> dict[str, Model]:
    """By entry point. `entry_point` picks one of an .mlir file's, and names that of any other model."""
    path = Path(model)
    suffix = "" if path.is_dir() else path.suffix.lower()
    with reporting_on(model):
        if suffix == ".onnx":
            loaded = OnnxModel(path)
            return {entry_point or loaded.name: _converted(loaded, pipeline) if pipeline.given() else loaded}
        keeps_interface = INTERFACE_OPTIONS.isdisjoint(pipeline.given())
        if suffix != ".mlir" and model != "-":
            saved, name = find_model(model, params), functions.DEFAULT_ENTRY_POINT
            source = IrModel(saved.program.name, ModelReader(saved).module(), name, pipeline, saved)
            return {entry_point or name: source if keeps_interface else _ExportedModel(source)}
        module = read_mlir(model)
        names = [entry_point] if entry_point else functions.entry_points(module) or [functions.DEFAULT_ENTRY_POINT]
        is_paddle = keeps_interface and any(isinstance(op, PaddleOp) for op in module.walk())
        sources = {name: IrModel(model, module, name, pipeline) for name in names}
        return {name: source if is_paddle else _ExportedModel(source) for name, source in sources.items()}


class _ExportedModel(OnnxModel):
    """A model that is converted at once. Its values have the names that the ONNX file gives them."""

    def __init__(self, source: IrModel) -> None:
        super().__init__(source.onnx_file(), source.path)
        self.files, self._source = source.files, source  # The file lasts as long as the source does.


def _converted(model: OnnxModel, pipeline: PaddleToOnnxPipeline) -> Model:
    from p2o.formats.onnx.reader import import_onnx

    return _ExportedModel(IrModel(model.path, import_onnx(model.path).module, functions.DEFAULT_ENTRY_POINT, pipeline))
