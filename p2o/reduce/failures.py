"""Reduces a model that makes passes fail, or that a script finds interesting."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.dialects.core.locations import NODE_NAME, UNKNOWN
from p2o.dialects.verification import verify
from p2o.formats.mlir.writer import to_text
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.analysis.dataflow import Dataflow, reads, shown_results
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.rewriting.patterns.notes import without_explanations
from p2o.reduce.shrinking import Ops, Reduction, shrink_anywhere
from p2o.reduce.weights import NEEDS_REAL_WEIGHTS, inlined, seed_weights
from p2o.runtime.reference import Point
from p2o.support.diagnostics import P2OError, collected_warnings
from p2o.verify.bench import echo_module
from p2o.verify.probe import excerpt, with_opset_of
from p2o.verify.subject import Part

Symptoms = Callable[[ModuleOp], list[str]]
"""How a module fails, if it does. The module is the callee's to change."""


@dataclass(frozen=True)
class PassList(PaddleToOnnxPipeline):
    """Runs the user's passes, and then whatever is still needed to make a file that runs."""

    first: tuple[ModulePass, ...] = ()

    def passes(self) -> list[ModulePass]:
        return [*self.first, *super().passes()]


def errors_of(passes: Sequence[ModulePass]) -> Symptoms:
    """Without places and counts, which change as the model shrinks."""

    def errors(module: ModuleOp) -> list[str]:
        for op in module.walk():
            op.location = UNKNOWN
            op.attributes.pop(NODE_NAME, None)
        try:
            with collected_warnings(), without_explanations():
                for step in passes:
                    step.apply(make_context(), module)
                verify(module)
        except P2OError as error:
            return [re.sub(r" \(\d+ times\)", "", diagnostic.message) for diagnostic in error.diagnostics]
        except Exception as error:  # A pass that crashes is worth a report too.
            return [re.sub(r"%\w+|0x\w+", "...", f"internal fault ({type(error).__name__}: {error})")]
        return []

    return errors


@dataclass(frozen=True)
class Tester:
    """A command that gets a candidate's file as its last argument, and answers by its exit status."""

    command: Sequence[str]
    suffix: str
    timeout: float

    def __call__(self, module: ModuleOp) -> list[str]:
        with tempfile.TemporaryDirectory(prefix="p2o-") as folder:
            file = Path(folder, f"candidate{self.suffix}")
            try:
                if self.suffix == ".onnx":
                    write_onnx(module, file)
                else:
                    file.write_text(to_text(module), "utf-8")
            except P2OError:
                return []
            return [self._verdict(file)]

    def check(self, module: ModuleOp) -> None:
        """Raises unless the script tells the model from one that does nothing."""
        verdict = self(module.clone())
        if verdict == self(with_opset_of(module, echo_module())):
            advice = "it must answer otherwise when the fault is there, as by exiting with 1"
            raise P2OError(f"{verdict[0]} on this model, and on an empty one too; {advice}")

    def _verdict(self, file: Path) -> str:
        quiet = subprocess.DEVNULL
        try:
            process = subprocess.Popen(
                [*self.command, file], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
            )
        except OSError as error:
            advice = "give the path of an executable script, such as ./test.sh"
            raise P2OError(f"can't be run: {error.strerror}; {advice}", file=self.command[0]) from None
        with process:
            try:
                return f"the tester exits with status {process.wait(self.timeout)}"
            except subprocess.TimeoutExpired:
                return f"the tester does not finish within {self.timeout:g} seconds"
            finally:
                with suppress(OSError):  # What the script started ends with it.
                    os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()


def reduce_failure(
    module: ModuleOp, function: FuncOp, symptoms: Symptoms, rng: np.random.Generator | None
) -> Reduction | None:
    """None if it doesn't fail. Without `rng`, the real weights are kept."""

    def cut(ops: Ops) -> ModuleOp:
        return with_opset_of(module, excerpt([Part.of(ops, _open_ends(ops))])[0])

    ops: Ops = Dataflow(function.body.block).needed(functions.returned(function))
    if not (ops and (found := symptoms(cut(ops)))):
        return None
    small = inlined(cut(shrink_anywhere(ops, lambda part: found[0] in symptoms(cut(part)))))
    if rng and found[0] not in symptoms(seed_weights(small, rng).clone()):
        raise P2OError(NEEDS_REAL_WEIGHTS)
    return Reduction(small, found[0])


def _open_ends(ops: Ops) -> list[Point]:
    """The tensors that `ops` make and don't use, so that none of the ops is dead."""
    used = {value for op in ops for value in reads(op)}
    ends = [Point(op, value) for op in ops for value in shown_results(op) if value not in used]
    return ends or [Point.of(result) for result in ops[-1].results if result.first_use]
