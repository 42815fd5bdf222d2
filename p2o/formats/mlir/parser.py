"""Parses the ops of MLIR text: remembers where each stands, and reports a wrong name or use where it is."""

from __future__ import annotations

import bisect
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, NameLoc, UnknownLoc
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.parser import UnresolvedOperand
from xdsl.utils.lexer import Span

from p2o.dialects import onnx
from p2o.dialects.core.attributes import str_attr
from p2o.dialects.core.constraints import with_suggestion
from p2o.dialects.core.locations import named
from p2o.dialects.core.ssa import set_name
from p2o.formats.limits import DEEPEST_NESTING, MOST_OPS
from p2o.formats.mlir.literals import LiteralParser
from p2o.support.diagnostics import Diagnostic, P2OError

_ENCLOSING_OPS = 3  # A module, a function, and the op itself.
_OTHER_OPS = ("builtin.module", "func.call", "func.func", "func.return")


class Lines:
    """Turns positions in a text into diagnostics."""

    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def place(self, position: int) -> tuple[int, int]:
        line = bisect.bisect_right(self._starts, position)
        return line, position - self._starts[line - 1] + 1

    def diagnostic(self, message: str, position: int, severity: str = "error") -> Diagnostic:
        return Diagnostic(message, self._name, *self.place(position), severity)


class OpParser(LiteralParser):
    def __init__(self, context: Context, text: str, name: str, lines: Lines) -> None:
        self._lines = lines
        self._depth = self._op_count = 0
        self._definitions: dict[str, int] = {}
        """Where each name of this function was last defined, whether or not it is still in scope."""
        self._early_uses: dict[str, int] = {}
        """Where each name was first used without having been defined."""
        super().__init__(context, text, name)

    def _fail(self, message: str, position: int, note: str = "", other: int | None = None) -> NoReturn:
        notes = [] if other is None else [self._lines.diagnostic(note, other, "note")]
        raise P2OError(self._lines.diagnostic(message, position), *notes)

    def parse_operation(self) -> Operation:
        line, column = self._lines.place(self.pos)
        self._depth += 1
        self._op_count += 1
        if self._depth > DEEPEST_NESTING + _ENCLOSING_OPS:
            self.raise_error(f"loops and branches are nested deeper than the limit of {DEEPEST_NESTING}")
        if self._op_count > MOST_OPS:
            self.raise_error(f"there are more ops than the limit of {MOST_OPS}")
        op = super().parse_operation()
        self._depth -= 1
        if isinstance(op, FuncOp) or not self._depth:
            self._refuse_undefined_values()
        place = FileLineColLoc(str_attr(self.lexer.input.name), IntAttr(line), IntAttr(column))
        if isinstance(op.location, UnknownLoc):
            op.location = place
        elif isinstance(op.location, NameLoc) and not isinstance(op.location.location, NameLoc | FileLineColLoc):
            op.location = named(op.location.desc.data, place)
        return op

    def _get_op_by_name(self, name: str) -> type[Operation]:
        if found := self.ctx.get_optional_op(name, dialect_stack=self._parser_state.dialect_stack):
            return found
        if name.startswith("onnx."):
            known = [f"onnx.{short_name}" for short_name in onnx.op_names()]
            complaint = with_suggestion(f"{name} is not an op of ONNX", name, known)
        elif name.partition(".")[0] in ("builtin", "func") or "." not in name:
            complaint = with_suggestion(f"there is no op {name}", name, _OTHER_OPS)
        else:
            dialect, known = name.partition(".")[0], ["onnx", "paddle", "func"]
            complaint = with_suggestion(f"the dialect of {name} is not registered", dialect, known)
            complaint += "" if complaint.endswith("?") else "; p2o-opt takes it with --allow-unregistered-dialect"
        self._fail(complaint, self.lexer.input.content.rfind(name, 0, self.pos))

    def _register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Span) -> None:
        if name in self.ssa_values:
            self._fail(
                f"%{name} is already defined", span.start, "it is first defined here", self._definitions.get(name)
            )
        for use in self.forward_ssa_references.get(name, {}).values():
            if all(use.type != value.type for value in values):
                complaint = f"%{name} is used as {use.type} before it is defined"
                self._fail(complaint, self._early_uses[name], "it is defined here", span.start)
        super()._register_ssa_definition(name, values, span)
        self._definitions[name] = span.start
        if len(values) == 1 and SSAValue.is_valid_name(name):  # xDSL would cut `conv.w_0` to `conv.w`.
            set_name(values[0], name)

    def resolve_operand(self, operand: UnresolvedOperand, type: Any) -> Any:
        name, position = operand.operand_name, operand.span.start
        values = self.ssa_values.get(name)
        if values is None:
            self._early_uses.setdefault(name, position)
            earlier = self.forward_ssa_references.get(name, {}).get(operand.index)
            if earlier is not None and earlier.type != type:
                complaint = f"%{name} is used as {type}, but before as {earlier.type}"
                self._fail(complaint, position, "the earlier use is here", self._early_uses[name])
        elif operand.index >= len(values):
            complaint = f"%{name} has {len(values)} results, and so no #{operand.index}"
            self._fail(complaint, position, "it is defined here", self._definitions.get(name))
        elif values[operand.index].type != type:
            complaint = f"%{name} is used as {type}, but has the type {values[operand.index].type}"
            self._fail(complaint, position, "it is defined here", self._definitions.get(name))
        return super().resolve_operand(operand, type)

    def _refuse_undefined_values(self) -> None:
        for name in self.forward_ssa_references:
            if name in self._definitions:
                note = "it is defined here, in a region that has ended"
                self._fail(f"%{name} is not defined here", self._early_uses[name], note, self._definitions[name])
            known = [f"%{known}" for known in self._definitions]
            self._fail(with_suggestion(f"%{name} is not defined", f"%{name}", known), self._early_uses[name])
        self._definitions.clear()
        self._early_uses.clear()
