"""All that a plugin imports from p2o. docs/plugins.md shows how to write one."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from xdsl.dialects.builtin import TupleType
from xdsl.passes import ModulePass

from p2o.dialects.core import dtypes
from p2o.passes.builder import Builder, Size, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion import registry
from p2o.passes.conversion.registry import Complex, constant_ints, declared, is_used
from p2o.passes.plugin_loader import load_plugin
from p2o.passes.rewriting.extensions import DialectName, Place, add_pass, fenced
from p2o.passes.rewriting.onnx_functions import onnx_function
from p2o.passes.targets.catalog import register_target
from p2o.rewrite import PaddleBuilder, register_pattern
from p2o.support.diagnostics import Refusal

__all__ = [
    "Builder",
    "Complex",
    "ModulePass",
    "PaddleBuilder",
    "Refusal",
    "Size",
    "Trip",
    "Value",
    "constant_ints",
    "declared",
    "dtypes",
    "is_used",
    "load_plugin",
    "lowers",
    "onnx_function",
    "register_pass",
    "register_pattern",
    "register_target",
]

_F = TypeVar("_F", bound=Callable[..., Any])
_P = TypeVar("_P", bound=type[ModulePass])


def lowers(*names: str, ignores: Iterable[str] = (), limits: str = "", complex: bool = False) -> Callable[[_F], _F]:
    """Registers `function(onnx, operands..., *, attributes...)` for these Paddle ops, in place of any that p2o has.

    Every attribute must be a keyword parameter or be in `ignores`. Raise `Refusal` for what can't be converted.
    """
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError("name the Paddle ops, as in @lowers('my_op')")

    def register(function: _F) -> _F:
        @functools.wraps(function)
        def lower(onnx: Builder, *operands: Any, **attrs: Any) -> Any:
            types, made = onnx.source.result_types, function(onnx, *operands, **attrs)
            if isinstance(made, list) and not (types and isinstance(types[0], TupleType)):
                made = tuple(made)  # What `emit` and `custom` return.
            for value in made if isinstance(made, tuple) else (made,):
                if not isinstance(value, Value | Complex | list | None):
                    raise TypeError(f"a lowering returns values, not {type(value).__name__}")
            return made

        registry.load_lowerings()  # Now, or they would later replace this one.
        bare = (name.removeprefix("paddle.") for name in names)
        registry.lowers(*bare, ignores=ignores, limits=limits, complex=complex)(fenced(lower))
        return function

    return register


def register_pass(dialect: DialectName | None = None) -> Callable[[_P], _P]:
    """Gives an xDSL `ModulePass` a flag in `p2o-opt`. With a dialect, every conversion runs it at that stage."""
    if isinstance(dialect, type):
        raise TypeError("call the decorator, as in @register_pass('onnx') or @register_pass()")

    def register(pass_class: _P) -> _P:
        if not (isinstance(pass_class, type) and issubclass(pass_class, ModulePass) and hasattr(pass_class, "name")):
            raise TypeError("a pass is a subclass of xdsl.passes.ModulePass that has a `name`")
        if "__dataclass_fields__" not in vars(pass_class):  # xDSL takes a pass's options from its fields.
            dataclasses.dataclass(frozen=True)(pass_class)
        add_pass(pass_class, dialect, Place.of(pass_class.apply))
        return pass_class

    return register
