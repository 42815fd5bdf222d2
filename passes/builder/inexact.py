"""Results that can't be made to equal Paddle's. They are refused, unless the user has allowed them."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from p2o.dialects.core.locations import describe
from p2o.support.diagnostics import Refusal, warn

ALLOW_INEXACT = "p2o.allow_inexact"
"""The module attribute that turns refusals of inexact results into warnings, and leaves out guards."""


class AllowInexact(ModulePass):
    """Lets the passes after it convert what may differ from Paddle, with a warning and without guards."""

    name = "allow-inexact"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        op.attributes[ALLOW_INEXACT] = UnitAttr()


def allows_inexact(op: Operation) -> bool:
    root = op.get_toplevel_object()
    return isinstance(root, ModuleOp) and ALLOW_INEXACT in root.attributes


def admit_inexact(op: Operation, complaint: str, within: Operation | None = None) -> None:
    """Raises `Refusal`, or only warns if the module allows inexact results. `within` is for an op that has left it."""
    if not allows_inexact(within or op):
        raise Refusal(f"{complaint}, or pass --allow-inexact to convert it as it is")
    warn(describe(op, complaint))
