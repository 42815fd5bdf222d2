"""Constants, random tensors and copies."""

from __future__ import annotations

import math
from typing import Any

from xdsl.ir import SSAValue

from p2o.dialects.core.dtypes import BOOL, FLOAT32, FLOAT64, INT64, DType
from p2o.dialects.core.types import make_type
from p2o.formats.pdmodel.emitter import decode_dtype, dtype_of, is_array
from p2o.formats.pdmodel.source import Results, Source, translates
from p2o.support.diagnostics import Refusal

VALUE_LISTS = ("values", *(f"{name}_values" for name in ("bool", "int32", "int64", "fp16", "fp32", "fp64")))
_NO_VALUE = 1.77113e27
"""What Paddle's tracer puts in a variable that Python code hasn't assigned yet."""


def _dtype(op: Source) -> DType:
    return decode_dtype(op.attr("dtype", -1)) or FLOAT32


def _fill_value(op: Source, dtype: DType) -> Any:
    """`value` is a float32, so the exact number is spelled out beside it. Paddle 2 reads that as a double."""
    value, text = op.attr("value", 0.0), op.attr("str_value", "")
    if dtype.is_integer and op.release < (2, 0) and text.removeprefix("-").isdecimal():
        return int(text)
    return float(text) if text and not isinstance(value, tuple) else value


def _noting_placeholder(op: Source, constant: SSAValue, values: tuple[Any, ...]) -> SSAValue:
    if len(values) == 1 and isinstance(values[0], float) and math.isclose(values[0], _NO_VALUE, rel_tol=1e-6):
        op.importer.placeholders.add(constant)
    return constant


def _literal(op: Source, values: tuple[Any, ...]) -> SSAValue:
    shape, dtype = op.attr("shape"), _dtype(op)
    if len(values) != math.prod(shape):
        raise Refusal(f"has {len(values)} values for the shape {list(shape)}")
    attrs = {"shape": shape, "dtype": dtype, "values": values}
    return _noting_placeholder(op, op.create("assign_value", [], [make_type(dtype, shape)], attrs).results[0], values)


@translates("fill_constant")
def fill_constant(op: Source) -> SSAValue:
    dtype, shape = _dtype(op), op.first("ShapeTensor", "ShapeTensorList*", "@shape", default=())
    value, tensor = _fill_value(op, dtype), op.optional("ValueTensor")
    if isinstance(value, tuple):
        parts = (op.constant(part, FLOAT64 if dtype.bits > 64 else FLOAT32) for part in value)
        tensor = op.emit("complex", *parts, gives=dtype)
    if tensor is None and isinstance(shape, tuple):
        return _noting_placeholder(op, op.constant(value, dtype, shape), (value,))
    return op.emit("full_with_tensor", tensor or op.constant(value, dtype), shape, dtype=dtype)


@translates("assign_value")
def assign_value(op: Source) -> SSAValue:
    return _literal(op, max((op.attr(name, ()) for name in VALUE_LISTS), key=len))


@translates("fill")
def fill(op: Source) -> SSAValue | Results:
    return op.by_table() if op.has("X") else _literal(op, op.attr("value"))


@translates("fill_zeros_like", "fill_zeros_like2")
def fill_zeros_like(op: Source) -> SSAValue:
    op.ignore("dtype")
    return op.emit("full_like", op.input("X"), 0)


def _shape_with_batch(op: Source) -> list[Any]:
    """`shape`, with one size taken from the input. For sequences, that is their number and not that of the rows."""
    x, axis, sizes = op.input("Input"), op.attr("input_dim_idx", 0), list(op.attr("shape"))
    sizes[op.attr("output_dim_idx", 0)] = 1 if op.reads_lod else op.size(x, axis)
    return sizes


@translates("fill_constant_batch_size_like")
def fill_batch_size_like(op: Source) -> SSAValue:
    dtype = _dtype(op)
    return op.emit("full_with_tensor", op.constant(_fill_value(op, dtype), dtype), _shape_with_batch(op), dtype=dtype)


@translates("uniform_random", "uniform_random_batch_size_like")
def uniform(op: Source) -> Results:
    op.ignore("diag_step", "diag_val")
    if op.attr("diag_num", 0):
        raise Refusal("sets a diagonal, as initialisers of weights do; export the model after initialising it")
    return op.by_table("uniform_random", **({"shape": _shape_with_batch(op)} if op.has("Input") else {}))


@translates("gaussian_random_batch_size_like")
def gaussian_batch_size_like(op: Source) -> Results:
    return op.by_table("gaussian_random", shape=_shape_with_batch(op))


@translates("randint", "randperm")
def random_integers(op: Source) -> Results:
    if op.attr("seed", 0):
        raise Refusal("has a fixed seed, whose numbers ONNX can't repeat; export the model without one")
    return op.by_table()


@translates("sampling_id")
def sampling_id(op: Source) -> SSAValue:
    """The first class at which the running sum of a row passes a uniform number, or else the last class."""
    x = op.input("X")
    bounds = op.attr("min", 0.0), op.attr("max", 1.0)
    draws = op.emit("uniform", [op.size(x, 0), 1], *bounds, dtype=dtype_of(x), seed=op.attr("seed", 0))
    sums = op.slice(op.emit("cumsum", x, 1), 1, 0, -1)
    return op.emit("sum", op.emit("less_equal", sums, draws, gives=BOOL), (1,), dtype=INT64)


@translates("range")
def arange(op: Source) -> SSAValue:
    start = op.input("Start")
    return op.emit("arange", start, op.input("End"), op.input("Step"), dtype=dtype_of(start))


@translates("linspace")
def linspace(op: Source) -> Results:
    return op.by_table() if op.has("dtype") else op.by_table(dtype=dtype_of(op.input("Start")))


@translates("assign", "rnn_memory_helper", "memcpy", "memcpy_h2d", "memcpy_d2h", "share_data")
def assign(op: Source) -> Results:
    """Values never change, so a copy of a tensor is the same value. Arrays are written in place."""
    op.ignore("X", "dtype", "dst_place_type")
    if not op.has("X") or (x := op.importer.value(op, name := op.op.inputs["X"][0])) is None:
        return {}
    op.read[name] = x
    return {"Out": op.create("assign_array", [x], [x.type]).results[0] if is_array(x) else x}
