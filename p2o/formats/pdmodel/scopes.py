"""Legacy programs assign to named variables. A scope says which SSA value each name has at present."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.ir import Block, SSAValue

from p2o.formats.pdmodel.program import Variable


class Scope:
    """One run through a block. What it assigns to an outer variable stays here, for the op around it to pass on."""

    def __init__(self, variables: Mapping[str, Variable], parent: Scope | None = None, body: Block | None = None):
        self.variables = variables
        self.parent = parent
        self.body = Block() if body is None else body
        """Where its ops go."""
        self.depth: int = parent.depth + 1 if parent else 0
        self.values: dict[str, SSAValue | None] = {}
        """None where a variable has lost its value."""

    def value(self, name: str) -> SSAValue | None:
        scope: Scope | None = self
        while scope and name not in scope.values:
            scope = scope.parent
        return scope.values[name] if scope else None

    def declaration(self, name: str) -> Variable | None:
        scope: Scope | None = self
        while scope and name not in scope.variables:
            scope = scope.parent
        return scope.variables[name] if scope else None

    def outer_assignments(self) -> dict[str, SSAValue | None]:
        return {name: value for name, value in self.values.items() if not is_local(self.variables, name)}


def is_local(variables: Mapping[str, Variable], name: str) -> bool:
    """A persistable variable is global, wherever it is declared."""
    return name in variables and not variables[name].persistable
