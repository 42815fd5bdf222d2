"""Turns the weights that a model writes, and Paddle keeps from run to run, into inputs and outputs."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from p2o.dialects import functions
from p2o.dialects.functions import Port
from p2o.dialects.paddle import PaddleOp
from p2o.dialects.weights import to_tensor
from p2o.dialects.weights.evaluation import load
from p2o.passes.analysis.aliases import Aliases, writes


class StateIo(ModulePass):
    """Adds an input NAME and an output NAME_next for each buffer that the model writes."""

    name = "state-io"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions.functions(op):
            _pass_state_through(function)


def written_weights(body: Block) -> list[PaddleOp]:
    """The `paddle.parameter` ops whose tensors the body changes in place, in the order of their first writes."""
    if not any(map(writes, body.walk())):
        return []
    aliases = Aliases(body)
    owners = dict.fromkeys(aliases.storage(write.target).owner for write in aliases.writes)
    return [owner for owner in owners if isinstance(owner, PaddleOp) and owner.short_name == "parameter"]


def _pass_state_through(function: FuncOp) -> None:
    """Each argument is returned as it is. Making mutation explicit then points that read at the last write."""
    body, inputs, outputs = function.body.block, functions.inputs(function), functions.outputs(function)
    last = functions.terminator(body)
    for weight in written_weights(body):
        name, saved = weight.attrs()["name"], weight.properties["value"]
        tensor = to_tensor(saved)
        assert tensor is not None
        # Callers start from zeros. Any other start is kept in the file, as the input's default.
        inputs.append(Port(name, default=saved if load(tensor).any() else None))
        outputs.append(Port(f"{name}_next"))
        argument = body.insert_arg(weight.results[0].type, len(body.args))
        Rewriter.replace_op(weight, [], [argument])
        last.operands = [*last.operands, argument]
    functions.set_ports(function, inputs, outputs)
    functions.update_type(function)
