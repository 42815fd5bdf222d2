"""What each Paddle op takes and gives: the generated table, and the ops that Paddle defines by hand."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Attribute

from p2o.dialects.core import attributes
from p2o.dialects.core.dtypes import BY_NAME, BY_NUMPY, DType
from p2o.dialects.core.schema_table import read_table
from p2o.dialects.weights import Dense, is_elided, tensor_attr, to_tensor
from p2o.support.suggestions import nearest

LoweredAttributes = Callable[[str], Collection[str] | None]
"""Gives the attributes that an op's lowering knows, or None if it has no lowering."""

_GENERATED = read_table(Path(__file__).with_name("ops.tsv"))


def _row(
    operands: str, results: str, mutates: str = "", regions: int = 0, tuples: str = "", **attrs: list[Any]
) -> dict[str, Any]:
    names = {"operands": operands.split(), "results": results.split(), "mutates": mutates.split()}
    return {**names, "regions": regions, "tuples": tuples.split(), "attributes": attrs}


_BY_HAND = {
    "none": _row("", "out"),
    "parameter": _row("", "out", name=["str"], value=["tensor"]),
    "combine": _row("items*", "out"),
    "tuple_split": _row("tuple", "items*"),
    "tuple_slice": _row("tuple", "out", index=["int"]),
    "yield": _row("values*", ""),
    "if": _row("cond", "results*", regions=2),
    "while": _row("cond carried*", "results*", regions=1),
    "pylayer": _row("inputs*", "results*", regions=1, backward_function_id=["int", -1]),
    "assert": _row("cond data?", "", summarize=["int", -1]),
    "select_input": _row("mask inputs*", "out"),
    "select_output": _row("mask x", "outs*"),
    "share_var": _row("inputs*", ""),
    "add_n_": _row("inputs", "out", tuples="l t"),
    "add_n_array": _row("inputs", "out"),
    "array_length": _row("x", "out"),
    "array_pop": _row("array", "array_out out", "array", index=["int"]),
    "array_read": _row("array i", "out"),
    "array_to_tensor": _row("x", "out out_index", axis=["int"], use_stack=["bool"]),
    "array_write_": _row("array x i", "out", "array"),
    "assign_array": _row("x", "out"),
    "assign_array_": _row("x", "out", "x"),
    "assign_out_": _row("x output", "out", "output"),
    "create_array": _row("", "out", dtype=["dtype", None]),
    "create_array_like": _row("input", "out", val=["f32"]),
    "expand": _row("x shape", "out", tuples="t? t"),
    "fused_gemm_epilogue": _row(
        "x y bias", "out reserve_space", trans_x=["bool", False], trans_y=["bool", False], activation=["str", "none"]
    ),
    "increment": _row("x", "out", tuples="t t", value=["f32", 1.0]),
    "increment_": _row("x", "out", "x", tuples="t t", value=["f32", 1.0]),
    "memcpy_d2h_multi_io": _row("x", "out", dst_place_type=["int"]),
    "shape_broadcast": _row("x y", "out"),
    "slice_array": _row("input starts ends", "out"),
    "slice_array_dense": _row("input starts", "out"),
}


class Kind(NamedTuple):
    """One kind of attribute: how it is written, and which Python values it may hold."""

    description: str
    make: Callable[[Any], Attribute]
    accepts: Callable[[Any], bool]


def _instances(*classes: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, classes)


_NUMBER = _instances(int, float)
KINDS = {
    "bool": Kind("a boolean", attributes.bool_attr, lambda value: isinstance(value, int) and value in (0, 1)),
    "int": Kind("an integer", attributes.i64_attr, _instances(int)),
    "f32": Kind("a number", attributes.f32_attr, _NUMBER),
    "f64": Kind("a number", attributes.f64_attr, _NUMBER),
    "scalar": Kind("a number", attributes.to_attribute, _NUMBER),
    "str": Kind("a string", attributes.str_attr, _instances(str)),
    "dtype": Kind("an element type", attributes.dtype_attr, _instances(DType, type(None))),
    "tensor": Kind("a tensor", attributes.to_attribute, _instances(Attribute)),
}


def _list_of(item: Kind) -> Kind:
    make = attributes.ints_attr if item is KINDS["int"] else attributes.array_of(item.make)
    description = f"a list in which each item is {item.description}"
    return Kind(description, make, lambda value: isinstance(value, tuple) and all(map(item.accepts, value)))


KINDS |= {f"{name}s": _list_of(kind) for name, kind in KINDS.items()}


def _scalars_attr(values: tuple[float, ...]) -> Attribute:
    """A literal tensor can have many thousands of values, too many for an attribute each."""
    if len(values) <= 100:
        return attributes.to_attribute(values)
    array = np.array(values)
    return tensor_attr(Dense(BY_NUMPY[array.dtype], array.shape, array))


def _holds_scalars(value: Any) -> bool:
    if isinstance(value, Attribute):
        return isinstance(tensor := to_tensor(value), Dense) or is_elided(tensor)
    return isinstance(value, tuple) and {int, float, bool, tuple}.issuperset(map(type, value))  # A pair is complex.


KINDS["scalars"] = Kind("a list of numbers", _scalars_attr, _holds_scalars)


class Schema:
    def __init__(self, row: dict[str, Any]) -> None:
        self.operands: tuple[str, ...] = tuple(name.rstrip("?*") for name in row["operands"])
        self.required_operands = tuple(i for i, name in enumerate(row["operands"]) if name[-1] not in "?*")
        self.variadic_operands = any(name.endswith("*") for name in row["operands"])
        self.results: tuple[str, ...] = tuple(name.rstrip("*") for name in row["results"])
        self.variadic_results = any(name.endswith("*") for name in row["results"])
        self.regions: int = row.get("regions", 0)
        self.mutates: tuple[str, ...] = tuple(row.get("mutates", ()))
        """The operands that Paddle's API takes by mutable reference."""
        self.floating: bool = row.get("floating", False)
        """Whether Paddle has kernels only for a first operand that is not an integer."""
        self.tuples: tuple[str, ...] = tuple(row.get("tuples", ()))
        """For the operands and for the results, a letter each: `t` is a tensor, `l` a tuple of them, `?` either."""
        self.attributes = {name: KINDS[kind] for name, (kind, *_) in row["attributes"].items()}
        self.defaults = {
            name: KINDS[kind].make(BY_NAME.get(default[0]) if kind == "dtype" else default[0])
            for name, (kind, *default) in row["attributes"].items()
            if default
        }


def op_names() -> list[str]:
    return sorted({*_GENERATED, *_BY_HAND})


@cache
def misspelt_op(name: str) -> str | None:
    """The op that a name without a schema is a slip away from: in letter case, or by one letter or a swap of two."""

    def deletions(word: str) -> set[str]:
        return {word, *(word[:index] + word[index + 1 :] for index in range(len(word)))}

    slips = deletions(name.lower())
    close = [known for known in op_names() if not slips.isdisjoint(deletions(known))]
    return next(iter(nearest(name, close)), None)


@cache
def schema(name: str) -> Schema | None:
    """None for a custom op."""
    if name in _BY_HAND:
        return Schema(_BY_HAND[name])
    return Schema(json.loads(_GENERATED[name])) if name in _GENERATED else None
