"""Mistakes that a lowering could have. Each wraps the right lowering, and refuses where it doesn't apply."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from p2o.passes.builder import Builder, Value
from p2o.passes.conversion.registry import Lowering
from p2o.support.diagnostics import Refusal

Function = Callable[..., Any]

_PLUMBING = {"parameter", "none", "combine", "tuple_split", "tuple_slice", "yield", "full_int_array", "create_array"}
_RANDOM = {"bernoulli", "gaussian", "multinomial", "uniform"}


def _on_result(right: Function, change: Callable[[Builder, Value], Value]) -> Function:
    def wrong(onnx: Builder, *operands: Any, **attributes: Any) -> Any:
        made = right(onnx, *operands, **attributes)
        results = list(made) if isinstance(made, tuple | list) else [made]
        if not results or not isinstance(results[0], Value) or results[0].containers:
            raise Refusal("has no tensor to change")
        results[0] = change(onnx, results[0])
        return type(made)(results) if isinstance(made, tuple | list) else results[0]

    return wrong


def _slightly_off(onnx: Builder, x: Value) -> Value:
    if x.dtype.name == "bool":
        return ~x
    return x * 1.01 if x.dtype.is_float else x + 1


def _reversed(onnx: Builder, x: Value) -> Value:
    if not x.rank:
        raise Refusal("has no axis to reverse")
    return onnx.Slice(x, [-1], [-(1 << 62)], [x.rank - 1], [-1])


def _clipped(onnx: Builder, x: Value) -> Value:
    """Wrong only for some values."""
    if not x.dtype.is_float:
        raise Refusal("gives no floats")
    return onnx.Min(x, 0.9)


def _swapped(right: Function) -> Function:
    def wrong(onnx: Builder, first: Any, *others: Any, **attributes: Any) -> Any:
        if isinstance(first, list):
            return right(onnx, first[::-1], *others, **attributes)
        return right(onnx, others[0], first, *others[1:], **attributes)

    return wrong


def _forgetful(right: Function) -> Function:
    """It zeroes the first of a list, such as a cache."""

    def wrong(onnx: Builder, tensors: Any, *others: Any, **attributes: Any) -> Any:
        if not (isinstance(tensors, list) and tensors[0].dtype.is_float):
            return right(onnx, tensors, *others, **attributes)
        return right(onnx, [tensors[0] * 0, *tensors[1:]], *others, **attributes)

    return wrong


def _misread(right: Function, name: str) -> Function:
    def wrong(onnx: Builder, *operands: Any, **attributes: Any) -> Any:
        value = attributes.get(name)
        if not isinstance(value, int | float):
            raise Refusal("has no such number")
        other = not value if isinstance(value, bool) else value - 1 if isinstance(value, int) else value * 1.5 + 0.01
        return right(onnx, *operands, **attributes | {name: other})

    return wrong


def _other_distributions(op: str, right: Function) -> Iterator[tuple[str, Function]]:
    """A random op isn't wrong just because its numbers change, so each of these changes the distribution."""
    if op == "multinomial":
        yield "greedy", lambda onnx, x, *_, **__: onnx.ArgMax(x, axis=1, keepdims=1)
        yield "uniform", lambda onnx, x, *rest, **given: right(onnx, x * 0 + 1, *rest, **given)
        yield "squared", lambda onnx, x, *rest, **given: right(onnx, x * x, *rest, **given)
    elif op == "bernoulli":
        yield "inverted", lambda onnx, x: right(onnx, 1 - x)
        yield "rounded", lambda onnx, x: onnx.Round(x)
    else:
        yield "stretched", _on_result(right, lambda onnx, x: x * 1.1)
        yield "shifted", _on_result(right, lambda onnx, x: x + 0.1)
        yield "one number", _on_result(right, lambda onnx, x: x * 0 + x[0, 0])


def faults_of(op: str, lowering: Lowering) -> Iterator[tuple[str, Function]]:
    right = lowering.function
    if op in _RANDOM:
        yield from _other_distributions(op, right)
    elif op not in _PLUMBING:
        yield "slightly off", _on_result(right, _slightly_off)
        yield "reversed", _on_result(right, _reversed)
        yield "clipped", _on_result(right, _clipped)
        yield "operands swapped", _swapped(right)
        yield "first item zeroed", _forgetful(right)
        yield from ((f"{name} misread", _misread(right, name)) for name in sorted(lowering.keywords))
