"""All that `p2o` runs between import and export."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from p2o.passes.builder.inexact import AllowInexact
from p2o.passes.conversion.driver import ConvertPaddleToOnnx
from p2o.passes.deploy.axis_names import NameAxes
from p2o.passes.deploy.cuts import CutOutputs, StripNms
from p2o.passes.deploy.input_shapes import SetInputShapes
from p2o.passes.deploy.labels import RenamePorts, SetMetadata
from p2o.passes.deploy.processing import Postprocess, Preprocess
from p2o.passes.legalize.driver import LegalizeOnnx
from p2o.passes.legalize.upgrade import UpgradeOnnx
from p2o.passes.optimize.driver import OptimizeOnnx, ReadSizesEarly
from p2o.passes.options import Options
from p2o.passes.precision.dequantize import DequantizeOnLoad
from p2o.passes.precision.subnormals import FlushSubnormals
from p2o.passes.prepare.driver import PreparePaddle
from p2o.passes.prepare.state import StateIo
from p2o.passes.rewriting.extensions import passes_on
from p2o.passes.structure.calls import InlineCalls
from p2o.passes.structure.onnx_mlir_ops import ExpandOnnxMlirOps
from p2o.passes.targets import SetTarget


@dataclass(frozen=True)
class PaddleToOnnxPipeline(Options, ModulePass):
    """All that p2o runs between import and export."""

    name = "paddle-to-onnx-pipeline"

    def passes(self) -> list[ModulePass]:
        """Raises `UsageError` if an option is wrong whatever the model."""
        legalize = LegalizeOnnx(self.opset, self.avoid_ops)
        passes = [InlineCalls(), ExpandOnnxMlirOps(), *self.settings(), *self.cuts()]
        if on_paddle := passes_on("paddle"):
            passes += [PreparePaddle(), *on_paddle]
        passes += [ConvertPaddleToOnnx(), UpgradeOnnx(), *passes_on("onnx"), *self._processing()]
        if self.optimize:
            passes.append(OptimizeOnnx(self.opset, self.optimize, self.is_narrowed, self.avoid_ops))
        passes += self._precision()
        if self.outputs:  # Only now do the values have the names that an ONNX file shows.
            passes += [legalize, CutOutputs(self.outputs, float32=self.fp16 and not self.fp16_io)]
            passes += [ReadSizesEarly()] if self.optimize else []
        if self.rename:
            passes.append(RenamePorts(self.rename))
        if self.metadata:
            passes.append(SetMetadata(self.metadata))
        return [*passes, NameAxes(), legalize]

    def settings(self) -> list[ModulePass]:
        """The passes that say what the module is compiled for, and what its inputs are."""
        passes: list[ModulePass] = [SetTarget(self.target)] if self.target else []
        if self.allow_inexact:
            passes.append(AllowInexact())
        if self.state_io:
            passes.append(StateIo())
        if self.input_shapes:
            passes.append(SetInputShapes(self.input_shapes))
        return passes

    def cuts(self) -> list[ModulePass]:
        """The passes that change the outputs before conversion, so that what they cut off need not convert."""
        cuts: list[ModulePass] = [StripNms()] if self.strip_nms else []
        return [*cuts, CutOutputs(self.outputs, if_found=True)] if self.outputs else cuts

    def _processing(self) -> list[ModulePass]:
        passes: list[ModulePass] = [Preprocess()] if self.preprocess else []
        return [*passes, Postprocess()] if self.postprocess else passes

    def _precision(self) -> list[ModulePass]:
        """Those that few conversions need are imported late."""
        passes: list[ModulePass] = [FlushSubnormals()] if self.flush_subnormals else []
        passes.append(DequantizeOnLoad())
        if self.fp16:
            from p2o.passes.precision.fp16 import ConvertToFp16

            ranges = str(self.fp16_samples or "")
            passes.append(ConvertToFp16(self.fp16_keep, self.fp16_io, ranges, check_names=not self.is_part))
        if self.int8:
            from p2o.passes.precision.int8 import QuantizeInt8

            passes.append(QuantizeInt8(str(self.int8)))
        if self.quantize_weights:
            from p2o.passes.precision.weights import QuantizeWeights

            passes.append(QuantizeWeights(int(self.quantize_weights.removeprefix("int")), self.opset, self.int8_keep))
        return passes

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for step in self.passes():
            step.apply(ctx, op)
