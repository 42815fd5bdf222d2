"""Cuts a model short: at named values, or before a detector's non-maximum suppression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.dtypes import FLOAT16, FLOAT32
from p2o.dialects.core.types import is_none, type_info
from p2o.dialects.functions import Port, entry_functions
from p2o.dialects.naming import Names, UniqueNames
from p2o.dialects.paddle import PaddleOp
from p2o.passes.analysis.aliases import Aliases, packed_items, writes
from p2o.passes.analysis.dataflow import Dataflow, assignment, reads, value_names
from p2o.passes.builder import Builder, Value
from p2o.passes.rewriting.dead_code import erase
from p2o.support.diagnostics import P2OError, UsageError
from p2o.support.suggestions import require_known

_SUPPRESSIONS = ("paddle.multiclass_nms3", "paddle.matrix_nms")
_SUPPRESSION_OPERANDS = ("boxes", "scores", "rois_num")


@dataclass(frozen=True)
class CutOutputs(ModulePass):
    """Makes the named values the outputs, and drops what they don't need: names="a","b"."""

    name = "cut-outputs"

    names: tuple[str, ...] = ()
    if_found: bool = False
    """Leaves a function that lacks one of the names as it is."""
    float32: bool = False
    """Returns an inner float16 value as float32."""

    def __post_init__(self) -> None:
        if not self.names or "" in self.names or len(set(self.names)) < len(self.names):
            raise UsageError("--outputs takes a list of different names, as in A,B")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in entry_functions(op):
            outputs = {port.name: (port, value) for port, value in _outputs(function)}
            inner = _inner_values(function)
            if self.if_found and not (outputs.keys() | inner.keys()).issuperset(self.names):
                continue
            require_known(self.names, outputs | inner, "--outputs", "value")
            chosen = [outputs.get(name) or (Port(name), self._as_output(function, inner[name])) for name in self.names]
            _return_only(function, chosen)

    def _as_output(self, function: FuncOp, value: SSAValue) -> SSAValue:
        if isinstance(value.owner, PaddleOp):  # Later paddle ops may change a value in place.
            return _copy(value, before=value.owner.next_op)
        if self.float32 and (info := type_info(value.type)) and info.dtype is FLOAT16 and not info.containers:
            onnx = Builder(function.body.block)
            onnx.before = functions.terminator(function.body.block)
            return onnx.ssa(onnx.cast(onnx.bind(Value(*info), value), FLOAT32))
        return value


class StripNms(ModulePass):
    """Returns the boxes and scores that a detector passes to its NMS, in place of what follows from that."""

    name = "strip-nms"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in entry_functions(op):
            _strip_nms(function)


def _strip_nms(function: FuncOp) -> None:
    flow = Dataflow(function.body.block)

    def precede_nms(*values: SSAValue) -> bool:
        return not any(inner.name in _SUPPRESSIONS for op in flow.needed(values) for inner in op.walk())

    used = flow.needed(functions.returned(function))
    first = [nms for nms in used if nms.name in _SUPPRESSIONS and precede_nms(*nms.operands)]
    if not first:
        raise P2OError(
            "--strip-nms: the model has no multiclass_nms3 or matrix_nms outside loops and branches; "
            "to cut it elsewhere, use --outputs"
        )
    kept, unique = [(port, value) for port, value in _outputs(function) if precede_nms(value)], UniqueNames()
    for port in (*functions.inputs(function), *(port for port, _ in kept)):
        unique.claim(port.name)
    candidates = [
        (Port(unique.claim(name)), _copy(value, before=nms))
        for nms in first
        for name, value in zip(_SUPPRESSION_OPERANDS, nms.operands)
        if not is_none(value.type)
    ]
    _return_only(function, [*candidates, *kept])


def _outputs(function: FuncOp) -> list[tuple[Port, SSAValue]]:
    return list(zip(functions.outputs(function), functions.returned(function)))


def _inner_values(function: FuncOp) -> dict[str, SSAValue]:
    """By the names that `p2o-run --list-tensors` prints, which for onnx ops are those of the ONNX file."""
    body = function.body.block
    if any(isinstance(op, PaddleOp) for op in body.ops):
        return value_names(function)
    names = Names(function).values
    return {names[result]: result for op in body.ops for result in op.results if names.get(result)}


def _copy(value: SSAValue, before: Operation | None) -> SSAValue:
    assert before is not None and before.parent is not None
    before.parent.insert_op_before(copy := assignment(value), before)
    return copy.results[0]


def _return_only(function: FuncOp, outputs: Sequence[tuple[Port, SSAValue]]) -> None:
    body, inputs = function.body.block, list(zip(functions.inputs(function), function.args))
    had_uses = {argument for argument in body.args if argument.first_use}
    functions.terminator(body).operands = [value for _, value in outputs]
    _erase_unneeded(body)
    for argument in had_uses:
        if not argument.first_use:
            body.erase_arg(argument)
    ports = [port for port, argument in inputs if argument in body.args]
    functions.set_ports(function, ports, [port for port, _ in outputs])
    functions.update_type(function)


def _erase_unneeded(body: Block) -> None:
    """Custom ops go too. An op without users stays if it changes in place what is read later."""
    storage, read = Aliases(body).storage, set[SSAValue]()
    for op in reversed(body.ops):
        changes = any(storage(write.target) in read for inner in op.walk() for write in writes(inner))
        if op is body.last_op or changes or any(result.first_use for result in op.results):
            read.update(storage(item) for value in reads(op) for item in (value, *packed_items(value)))
        else:
            erase(op)
