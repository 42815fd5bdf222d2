"""Passes that are a pair of plain functions: a pattern, and what replaces it. docs/plugins.md has the rules."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from p2o.passes.conversion.paddle_builder import PaddleBuilder
from p2o.passes.prepare.driver import PreparePaddle
from p2o.passes.rewriting.extensions import DialectName, Place, add_pass
from p2o.passes.rewriting.patterns.dialects import Dialect, OnnxBuilder
from p2o.passes.rewriting.patterns.replacing import Rewrite

__all__ = ["PaddleBuilder", "register_pattern"]

_DIALECTS: dict[str, type[Dialect]] = {"paddle": PaddleBuilder, "onnx": OnnxBuilder}
_F = TypeVar("_F", bound=Callable[[], Any])


def register_pattern(dialect: DialectName, *, in_pipeline: bool = True) -> Callable[[_F], _F]:
    """Makes a pass of a function that returns `pattern, replace`, `pattern, replace, condition`, or a list of such.

    `pattern(builder, values..., *, attributes...)` returns the values to replace, and `replace` gets the same
    parameters and returns as many. `condition` gets them without the builder. The function's name, with dashes, is the
    pass's flag. Unless `in_pipeline` is false, every conversion runs it.
    """
    if dialect not in _DIALECTS:
        raise ValueError("name the dialect, as in @register_pattern('paddle') or @register_pattern('onnx')")

    def register(function: _F) -> _F:
        flag, made = function.__name__.strip("_").replace("_", "-"), function()
        groups = [made] if _is_group(made) else made
        if not (isinstance(groups, list | tuple) and groups and all(map(_is_group, groups))):
            raise TypeError(f"{function.__name__} must return `pattern, replace` or `pattern, replace, condition`")
        rewrites = [Rewrite(flag, _DIALECTS[dialect], *group) for group in groups]

        class PatternPass(ModulePass):
            __doc__ = function.__doc__ or f"A rewrite on the {dialect} dialect."
            name = flag

            def apply(self, ctx: Context, op: ModuleOp) -> None:
                if dialect == "paddle":
                    PreparePaddle().apply(ctx, op)
                for rewrite in rewrites:
                    rewrite.apply(op)

        add_pass(PatternPass, dialect if in_pipeline else None, Place.of(function))
        return function

    return register


def _is_group(functions: Any) -> bool:
    return isinstance(functions, list | tuple) and len(functions) in (2, 3) and all(map(callable, functions))
