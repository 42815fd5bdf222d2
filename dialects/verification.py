"""Verifies a module, and reports each fault at its op."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.utils.exceptions import VerifyException

from p2o.dialects import functions, onnx, paddle
from p2o.dialects.core.constraints import with_suggestion
from p2o.dialects.core.locations import describe, describe_all, origin
from p2o.dialects.core.ssa import operands_of
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx.ops import return_mismatch
from p2o.dialects.paddle.schema import LoweredAttributes
from p2o.support.diagnostics import Diagnostic, P2OError

_RENAME = "rename one, or import each model with an --entry-point of its own"
_AT_THE_TOP = (onnx.EntryPointOp, onnx.MetadataOp)


class _Fault(VerifyException):
    """A fault that involves another op, to which a note points."""

    def __init__(self, complaint: str, other: Operation, note: str) -> None:
        super().__init__(complaint)
        self.note = origin(other).diagnostic(note)._replace(severity="note")


def verify(module: ModuleOp) -> None:
    """The quick checks, which importers run: the module's structure, and each op against its schema."""
    defined: dict[str, FuncOp] = {}
    faults = list(_misplaced(module, defined))
    faults += [fault for block in module.body.blocks for fault in _faults(block, set(), defined)]
    if faults:
        raise P2OError(*_diagnostics(faults))


def verify_strictly(module: ModuleOp, lowered: LoweredAttributes | None = None) -> None:
    """Also checks shapes, axes, element types and the values of attributes.

    With `lowered`, it finds misspelt paddle ops and attributes too. Without it, they could be custom ones.
    """
    from p2o.dialects.onnx.inference.walk import onnx_faults  # A plain conversion doesn't load these.
    from p2o.dialects.paddle.walk import paddle_faults

    verify(module)
    faults: list[tuple[Operation, VerifyException]] = []
    for function in functions.functions(module):
        if found := onnx_faults(function) | paddle_faults(function, lowered):
            faults += [(op, VerifyException(found[op])) for op in function.walk() if op in found]
    if faults:
        raise P2OError(*_diagnostics(faults))


def _diagnostics(faults: list[tuple[Operation, VerifyException]]) -> Iterator[Diagnostic]:
    """Text gets an error for each line. A model's file has no lines, so its like faults are counted instead."""
    placeless = []
    for op, fault in faults:
        complaint = " ".join(str(fault).split())
        if origin(op).place is None:
            placeless.append((op, complaint))
            continue
        yield describe(op, complaint)
        if isinstance(fault, _Fault) and fault.note.line:
            yield fault.note
    yield from describe_all(placeless)


def _misplaced(module: ModuleOp, defined: dict[str, FuncOp]) -> Iterator[tuple[Operation, VerifyException]]:
    """Fills `defined`."""
    for op in module.ops:
        if isinstance(op, FuncOp):
            if (first := defined.setdefault(op.sym_name.data, op)) is not op:
                yield (
                    op,
                    _Fault(
                        f"defines @{op.sym_name.data} a second time; {_RENAME}", first, "the first definition is here"
                    ),
                )
        elif isinstance(op, paddle.PaddleOp | onnx.OnnxOp | CallOp) and not isinstance(op, _AT_THE_TOP):
            yield op, VerifyException("must be inside a function")


def _faults(
    block: Block, visible: set[SSAValue], defined: dict[str, FuncOp]
) -> Iterator[tuple[Operation, VerifyException]]:
    visible.update(block.args)
    for op in block.ops:
        try:
            if not visible.issuperset(operands_of(op)):
                raise _used_too_early(next(value for value in op.operands if value not in visible))
            if isinstance(op, paddle.PaddleOp | onnx.OnnxOp):
                op.verify_()
            else:
                _verify_foreign(op, defined)
        except VerifyException as error:
            yield op, error
        else:
            for region in op.regions:
                for inner in region.blocks:
                    yield from _faults(inner, visible, defined)
        visible.update(op.results)
    if block.parent_op():
        visible.difference_update(block.args, *(op.results for op in block.ops))


def _used_too_early(value: SSAValue) -> VerifyException:
    complaint = "uses a value that is not defined before it"
    return (
        _Fault(complaint, value.op, "it is defined here") if isinstance(value, OpResult) else VerifyException(complaint)
    )


def _verify_foreign(op: Operation, defined: dict[str, FuncOp]) -> None:
    if isinstance(op, FuncOp | ModuleOp) and not isinstance(op.parent_op(), ModuleOp):
        raise VerifyException("must be at the top of the module")
    if isinstance(op, CallOp) and isinstance(op.properties.get("callee"), SymbolRefAttr):
        _verify_call(op, defined)  # Before xDSL does, which gives no notes and no suggestions.
    if isinstance(op, IRDLOperation):
        op.get_irdl_definition().verify(op)
    if isinstance(op, FuncOp):
        _verify_function(op)
    elif isinstance(op, ReturnOp):
        _verify_return(op)


def _verify_function(function: FuncOp) -> None:
    if function.is_declaration:
        return
    last = function.body.blocks[0].last_op
    if len(function.body.blocks) != 1 or last is None or last.name not in ("func.return", "onnx.Return"):
        raise VerifyException("needs one block that ends in func.return or onnx.Return")
    if function.function_type.inputs.data != function.body.block.arg_types:
        raise VerifyException("has other arguments than its type declares")
    for type in (*function.function_type.inputs, *function.function_type.outputs):
        if type_info(type) is None:
            raise VerifyException(f"takes or returns {type}, which is not a tensor or a list of tensors")


def _verify_return(op: ReturnOp) -> None:
    function = op.parent_op()
    if not isinstance(function, FuncOp) or op.next_op:
        raise VerifyException("must end a function")
    if function.function_type.outputs.data != op.operand_types:
        raise _Fault(return_mismatch(op, function), function, "the function is declared here")


def _verify_call(call: CallOp, defined: dict[str, FuncOp]) -> None:
    name = functions.callee_of(call)
    if (callee := defined.get(name)) is None:
        complaint = f"calls @{name}, which is not a function of this module"
        raise VerifyException(with_suggestion(complaint, f"@{name}", [f"@{known}" for known in defined]))
    signature = callee.function_type
    if (call.operand_types, call.result_types) != (signature.inputs.data, signature.outputs.data):
        raise _Fault(f"doesn't fit @{name}, whose type is {signature}", callee, "the function is declared here")
