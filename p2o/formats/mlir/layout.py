"""Where things stand in text: weights beside their uses, and long metadata at the end."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, OpResult

from p2o.dialects import functions
from p2o.dialects.core.attributes import str_attr
from p2o.dialects.core.locations import describe
from p2o.dialects.onnx import ConstantOp, MetadataOp
from p2o.dialects.weights import Dense
from p2o.support.diagnostics import P2OError

_LONGEST_METADATA_IN_PLACE = 200


def in_reading_order(block: Block) -> list[Operation]:
    """In a function that has weights, each constant comes just before the first op that uses it."""
    if not isinstance(block.parent_op(), FuncOp) or not any(map(_is_weight, block.ops)):
        return list(block.ops)
    waiting = {op for op in block.ops if _is_constant(op) and op.results[0].first_use}
    ordered = []
    for op in [op for op in block.ops if op not in waiting]:
        for operand in (operand for user in op.walk() for operand in user.operands):
            if isinstance(operand, OpResult) and operand.op in waiting:
                waiting.remove(operand.op)
                ordered.append(operand.op)
        ordered.append(op)
    return ordered


def _is_constant(op: Operation) -> bool:
    return op.name in ("onnx.Constant", "paddle.parameter")


def _is_weight(op: Operation) -> bool:
    if isinstance(op, ConstantOp):
        return "onnx.name" in op.attributes or not isinstance(op.tensor, Dense)
    return op.name == "paddle.parameter"


def has_long_metadata(op: Operation) -> bool:
    entries = functions.metadata_of(op).items()
    if not all(isinstance(value, StringAttr) for _, value in entries):
        return False
    return sum(len(key) + len(str(getattr(value, "data", ""))) for key, value in entries) > _LONGEST_METADATA_IN_PLACE


def metadata_ops(module: ModuleOp) -> Iterator[MetadataOp]:
    """An op for each entry of long metadata. That of one entry point among several names its function."""
    for owner in (module, *functions.functions(module)):
        if has_long_metadata(owner):
            function = {"func": owner.sym_name} if isinstance(owner, FuncOp) else {}
            for key, value in functions.metadata_of(owner).items():
                yield MetadataOp.create(properties={**function, "key": str_attr(key), "value": value})


def absorb_metadata(module: ModuleOp) -> None:
    """Undoes `metadata_ops`."""
    owners: dict[object, Operation] = {function.sym_name: function for function in functions.functions(module)}
    owners[None] = module
    gathered: dict[Operation, dict[str, StringAttr]] = {}
    for op in [op for op in module.ops if isinstance(op, MetadataOp)]:
        key, value, owner = op.properties.get("key"), op.properties.get("value"), owners.get(op.properties.get("func"))
        if not isinstance(key, StringAttr) or not isinstance(value, StringAttr) or owner is None or op.results:
            raise P2OError(describe(op, "needs strings for 'key' and 'value', and a function's name for any 'func'"))
        gathered.setdefault(owner, {})[key.data] = value
        module.body.block.erase_op(op)
    for owner, entries in gathered.items():
        owner.attributes[functions.METADATA] = DictionaryAttr({**functions.metadata_of(owner), **entries})
