"""mlir-opt's names for passes. They are not in the catalog, because xdsl-opt has passes of its own by these names."""

from __future__ import annotations

from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from p2o.passes.catalog import builtin_passes


class Alias(ModulePass):
    stands_for: ClassVar[tuple[str, ...]]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for name in self.stands_for:
            builtin_passes()[name]().apply(ctx, op)


class Canonicalize(Alias):
    """Folds constants, and removes ops that do nothing or that nothing uses."""

    name, stands_for = "canonicalize", ("prepare-paddle", "fold-constants", "simplify-onnx", "remove-dead-ops")


class Cse(Alias):
    """Merges ops and constants that are the same."""

    name = "cse"
    stands_for = ("merge-common-paddle-ops", "merge-duplicate-weights", "merge-common-ops")


class Inline(Alias):
    """Inlines calls."""

    name, stands_for = "inline", ("inline-calls",)


class SymbolDce(Alias):
    """Removes private functions that nothing needs."""

    name, stands_for = "symbol-dce", ("remove-dead-functions",)


ALIASES: dict[str, type[Alias]] = {alias.name: alias for alias in (Canonicalize, Cse, Inline, SymbolDce)}
