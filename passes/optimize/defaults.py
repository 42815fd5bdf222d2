"""Makes constants of the inputs that have defaults."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.weights import to_tensor
from p2o.passes.builder import Builder


class FreezeDefaults(ModulePass):
    """Turns the inputs of an imported ONNX model that are also initializers into weights, so that they can fold."""

    name = "freeze-defaults"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions.functions(op):
            body, kept = function.body.block, []
            onnx = Builder(body)
            for argument, port in zip(body.args, functions.inputs(function)):
                if port.default is not None and (tensor := to_tensor(port.default)):
                    argument.replace_all_uses_with(onnx.ssa(onnx.from_tensor(tensor, port.name)))
                    body.erase_arg(argument)
                else:
                    kept.append(port)
            functions.set_ports(function, kept, functions.outputs(function))
            functions.update_type(function)
