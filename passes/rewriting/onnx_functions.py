"""Ops of a user's own domain whose bodies are exported with them, as ONNX functions."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Region

from p2o.dialects import functions
from p2o.dialects.core.attributes import str_attr, to_attribute
from p2o.dialects.core.types import make_type
from p2o.dialects.onnx import ReturnOp
from p2o.passes.builder import Builder, Value
from p2o.passes.rewriting.dead_code import erase_dead_ops
from p2o.passes.rewriting.inference import bind_inputs

Body = Callable[..., Any]


def onnx_function(domain: str, name: str | None = None) -> Callable[[Body], Body]:
    """Makes `body(onnx, operands..., *, attributes...)` an op of `domain`, by default under its own name.

    Calling it builds one node, and gives the model the body, so that a runtime without a kernel can run it.
    """
    if not isinstance(domain, str) or domain in ("", "ai.onnx"):
        raise ValueError("an op needs a domain of its own, as in @onnx_function('com.example')")

    def decorate(body: Body) -> Body:
        @functools.wraps(body)
        def call(onnx: Builder, *operands: Any, **attrs: Any) -> Value | tuple[Value, ...]:
            def build(builder: Builder, *arguments: Value) -> Sequence[Value]:
                made = body(builder, *arguments, **attrs)
                return [made] if isinstance(made, Value) else list(made)

            values = [item if isinstance(item, Value) else onnx.literal(item, None) for item in operands]
            trial, like = onnx.region(values, functools.partial(build, onnx))  # Only for the results' sizes.
            trial.drop_all_references()
            function = _trace(onnx, values, build)
            function.attributes[functions.DOMAIN] = str_attr(domain)
            if attrs:
                function.attributes[functions.ATTRIBUTES] = to_attribute(sorted(attrs))
            own_name = _define(onnx, name or body.__name__, function)
            results = onnx.custom(domain, own_name, *values, like=like, **attrs)
            return results[0] if len(results) == 1 else tuple(results)

        return call

    return decorate


def _trace(caller: Builder, operands: Sequence[Value], build: Callable[..., Sequence[Value]]) -> FuncOp:
    """The body knows ranks but no sizes, so that calls with other sizes can share it."""
    types = [make_type(v.dtype, v.dims and (None,) * len(v.dims), v.containers) for v in operands]
    function = FuncOp("body", (types, []), Region(block := Block(arg_types=types)))
    onnx = Builder(block)
    onnx.source, onnx.location = caller.source, caller.location
    results = build(onnx, *bind_inputs(onnx, function, block.args))
    block.add_op(ReturnOp.create(operands=[onnx.ssa(value) for value in results]))
    erase_dead_ops(function)
    functions.update_type(function)
    return function


def _define(caller: Builder, name: str, function: FuncOp) -> str:
    """Adds the function to the module unless an equal one is there. One that differs gets a number."""
    module = caller.source.get_toplevel_object()
    if not isinstance(module, ModuleOp):  # The op is being lowered only to learn its types.
        return name
    taken = {other.sym_name.data: other for other in functions.functions(module)}
    for number in itertools.count():
        function.sym_name = str_attr(f"{name}_{number}" if number else name)
        if (other := taken.get(function.sym_name.data)) is None:
            module.body.block.add_op(function)
        if other is None or other.is_structurally_equivalent(function):
            break
    return function.sym_name.data
