"""Takes a module that was read from text the last steps to a model that ONNX's checker accepts."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.dialects.core.attributes import str_attr
from p2o.dialects.core.locations import describe
from p2o.dialects.core.types import type_info
from p2o.dialects.modules import isolate
from p2o.dialects.onnx.inference.walk import infer_ranks
from p2o.dialects.weights import is_elided, to_tensor
from p2o.dialects.weights.references import ELIDED, WAS_ELIDED
from p2o.formats.onnx.writer.encoding import EncodedModel
from p2o.formats.onnx.writer.values import tensor_chunks
from p2o.passes.legalize.driver import LegalizeOnnx, OpsetTooLow, legalize_for_export
from p2o.passes.structure.calls import InlineCalls
from p2o.passes.structure.onnx_mlir_ops import ExpandOnnxMlirOps
from p2o.support.diagnostics import P2OError, warn


def prepare_for_export(module: ModuleOp, entry_point: str | None) -> None:
    """Leaves the module with that entry point alone, legalized."""
    context = make_context()
    isolate(module, entry_point)
    function, states_opset = functions.entry_function(module), functions.opset_of(module) is not None
    _refuse_elided(module)
    InlineCalls().apply(context, module)
    ExpandOnnxMlirOps().apply(context, module)
    is_imported = functions.VERBATIM in module.attributes
    if not is_imported:
        infer_ranks(function)
    try:
        legalize_for_export(context, module)
    except OpsetTooLow as error:
        if states_opset:
            raise
        LegalizeOnnx(error.lowest_opset).apply(context, module)
    if not functions.returned(function):
        raise P2OError(describe(function, "returns nothing, and a model needs an output"))
    complaints = [] if is_imported else [describe(function, complaint) for complaint in _unranked_ports(function)]
    if complaints and not states_opset:
        raise P2OError(*complaints)
    for complaint in complaints:  # A converted model's output can have a rank that varies, and runtimes take that.
        warn(complaint)
    if not states_opset:
        _ask_onnx(module)


def _ask_onnx(module: ModuleOp) -> None:
    """Text that no pass has legalized may be anyone's, and ONNX's own inference knows a few rules that ours doesn't."""
    from onnx import shape_inference

    pieces, _ = EncodedModel(module).pieces("unread.data")
    small = (piece if isinstance(piece, bytes) else b"".join(map(bytes, tensor_chunks(piece))) for piece in pieces)
    try:
        shape_inference.infer_shapes(b"".join(small), check_type=True, strict_mode=True)
    except (shape_inference.InferenceError, ValueError) as error:
        raise P2OError(f"ONNX finds the model invalid: {' '.join(str(error).split())}") from None


def _refuse_elided(module: ModuleOp) -> None:
    for op in module.walk():
        for name, attribute in (op.properties | op.attributes).items():
            if _holds_elided(attribute):
                raise P2OError(describe(op, f"has a '{name}' that {WAS_ELIDED}"))


def _holds_elided(attribute: Attribute) -> bool:
    if isinstance(attribute, DictionaryAttr):
        return any(map(_holds_elided, attribute.data.values()))
    if isinstance(attribute, ArrayAttr):
        return any(map(_holds_elided, attribute.data))
    return attribute == str_attr(ELIDED) or is_elided(to_tensor(attribute))


def _unranked_ports(function: FuncOp) -> Iterator[str]:
    for kind, ports, values in (
        ("input", functions.inputs(function), function.args),
        ("output", functions.outputs(function), functions.returned(function)),
    ):
        for port, value in zip(ports, values):
            if (info := type_info(value.type)) and info.dims is None and not info.containers:
                advice = f"declare one, as in tensor<?x?x{info.dtype.mlir}>"
                yield f"has the {kind} '{port.name}' of unknown rank, which ONNX's checker rejects; {advice}"
