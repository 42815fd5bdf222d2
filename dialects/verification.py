"""Verifies a module, and reports each fault at its op."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from p2o.dialects.core.locations import describe, describe_all
from p2o.dialects.core.ssa import operands_of
from p2o.dialects.core.types import type_info
from p2o.support.diagnostics import P2OError


def verify(module: ModuleOp) -> None:
    names: set[str] = set()
    for function in module.ops:
        if isinstance(function, FuncOp):
            if function.sym_name.data in names:
                raise P2OError(describe(function, f"defines @{function.sym_name.data} a second time"))
            names.add(function.sym_name.data)
    if faults := [fault for block in module.body.blocks for fault in _faults(block, set())]:
        raise P2OError(*describe_all(faults))


def _faults(block: Block, visible: set[SSAValue]) -> Iterator[tuple[Operation, str]]:
    visible.update(block.args)
    for op in block.ops:
        try:
            if not visible.issuperset(operands_of(op)):
                raise VerifyException("uses a value that is not defined before it")
            op.verify_()
            if isinstance(op, FuncOp):
                _verify_function(op)
        except VerifyException as error:
            yield op, " ".join(str(error).split())
        else:
            for region in op.regions:
                for inner in region.blocks:
                    yield from _faults(inner, visible)
        visible.update(op.results)
    if block.parent_op():
        visible.difference_update(block.args, *(op.results for op in block.ops))


def _verify_function(function: FuncOp) -> None:
    if function.is_declaration:
        return
    last = function.body.blocks[0].last_op
    if len(function.body.blocks) != 1 or last is None or last.name not in ("func.return", "onnx.Return"):
        raise VerifyException("needs one block that ends in func.return or onnx.Return")
    for type in (*function.function_type.inputs, *function.function_type.outputs):
        if type_info(type) is None:
            raise VerifyException(f"takes or returns {type}, which is not a tensor or a list of tensors")
