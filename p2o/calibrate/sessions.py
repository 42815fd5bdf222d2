"""Runs copies of a module, changed to return other values, on ONNX Runtime."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from p2o.calibrate.samples import Samples
from p2o.dialects import functions
from p2o.dialects.core.dtypes import Array
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.legalize.driver import LegalizeOnnx
from p2o.support.diagnostics import P2OError, collected_warnings

Progress = Callable[[int, int], None]
"""Called with how much is done, and how much there is."""
Start = Callable[[ModuleOp, int], "Session"]
"""Makes a session of a module, with so many threads."""


def return_instead(function: FuncOp, values: Sequence[SSAValue]) -> None:
    functions.terminator(function.body.block).operands = values
    ports = [functions.Port(f"measured_{index}") for index in range(len(values))]
    functions.set_ports(function, functions.inputs(function), ports)
    functions.update_type(function)


class Session:
    """It legalizes the module, in place. With 0 threads it uses every core."""

    def __init__(self, context: Context, legalize: LegalizeOnnx, module: ModuleOp, threads: int) -> None:
        import onnxruntime

        with collected_warnings():  # The conversion itself gives them again.
            legalize.apply(context, module)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # A large model's weights stay mapped.
        path = Path(self._folder.name, "model.onnx")
        self.size = write_onnx(module, path).size
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no narrower base class.
            raise P2OError(f"calibration runs the model on ONNX Runtime, which can't load it: {error}") from None

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        del self._session
        self._folder.cleanup()

    def run(self, samples: Samples, progress: Progress = lambda done, total: None) -> Iterator[list[Array]]:
        for done, (path, feed) in enumerate(samples.items()):
            progress(done, len(samples))
            try:
                yield self._session.run(None, feed)
            except Exception as error:
                raise P2OError(
                    f"the model can't run on this sample; replace or remove it: {error}", file=path
                ) from None
