"""ONNX ops in NumPy: for folding constants, and for computing derived weights when they are written."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from p2o.dialects.core.dtypes import UINT8, Array, DType
from p2o.dialects.weights import Dense, Derived, DerivedAttr, Stored, Tensor, blocks, byte_size, to_tensor
from p2o.support.diagnostics import P2OError

Shape = tuple[int, ...]

FILLS = frozenset(["ConstantOfShape", "Expand", "Tile", "Range"])
"""Ops whose result can be far larger than their operands."""
RELABELINGS = frozenset(["Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"])
"""Ops that leave the bytes as they are."""
_ELEMENTWISE = frozenset(["Abs", "Add", "Cast", "Clip", "Div", "Less", "Mul", "Neg", "Round", "Sub", "Where"])
BLOCK_PARTS = ("BlockLevels", "BlockScales", "BlockZeroPoints")
"""Not ONNX ops: the fields of `blocks.quantize` of a matrix, with its `axis`, `size`, `bits` and `centred`."""
_SLAB_ELEMENTS = 1 << 16
"""Few enough to stay in a processor's cache."""


def _divide(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return a / b
    if not b.all():
        raise ValueError("integer division by zero")
    return (a - np.fmod(a, b)) // b


def _slice(x: Array, starts: Array, ends: Array, axes: Array | None = None, steps: Array | None = None) -> Array:
    index = [slice(None)] * x.ndim
    for i, (start, end) in enumerate(zip(starts.tolist(), ends.tolist())):
        axis = i if axes is None else int(axes[i])
        kept = slice_range(x.shape[axis], start, end, 1 if steps is None else int(steps[i]))
        index[axis] = slice(kept.start, None if kept.stop < 0 else kept.stop, kept.step) if kept else slice(0)
    return x[tuple(index)]


def slice_range(size: int, start: int, end: int, step: int) -> range:
    """The indices that ONNX's Slice keeps."""
    start, end = (bound + size if bound < 0 else bound for bound in (start, end))
    if step > 0 or size == 0:
        return range(min(max(start, 0), size), min(max(end, 0), size), step)
    return range(min(max(start, 0), size - 1), min(max(end, -1), size - 1), step)


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(x: Array, axes: Array | None = None, *, keepdims: int, noop_with_empty_axes: int) -> Any:
        if axes is None or not axes.size:
            return x if noop_with_empty_axes else function(x, keepdims=bool(keepdims))
        return function(x, axis=tuple(axes.tolist()), keepdims=bool(keepdims))

    return reduce


def _cumsum(x: Array, axis: Array, *, exclusive: int, reverse: int) -> Array:
    if exclusive or reverse:
        raise ValueError("not folded")
    return np.cumsum(x, axis.item())


def _pad(x: Array, pads: Array, value: Array | None = None, axes: Array | None = None, *, mode: str) -> Array:
    if mode != "constant" or axes is not None:
        raise ValueError("not folded")
    return np.pad(x, pads.reshape(2, -1).T, constant_values=0 if value is None else value.item())


def _clip(x: Array, low: Array | None = None, high: Array | None = None) -> Any:
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _fill(shape: Array, value: Any = None) -> Array:
    tensor = None if value is None else to_tensor(value)
    return np.full(shape.tolist(), 0 if tensor is None else load(tensor).reshape(()))


def _trilu(x: Array, k: Array | None = None, *, upper: int) -> Array:
    return (np.triu if upper else np.tril)(x, 0 if k is None else k.item())


_EVALUATORS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys([*RELABELINGS, "Cast"], lambda x, *_, **__: x),
    "Abs": np.abs,
    "Add": np.add,
    "And": np.logical_and,
    "Ceil": np.ceil,
    "Clip": _clip,
    "Concat": lambda *xs, axis: np.concatenate(xs, axis),
    "ConstantOfShape": _fill,
    "Cos": np.cos,
    "CumSum": _cumsum,
    "Div": _divide,
    "Equal": np.equal,
    "Exp": np.exp,
    "Expand": lambda x, shape: np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape.tolist()))),
    "Floor": np.floor,
    "Gather": lambda x, indices, axis: np.take(x, indices, axis),
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "IsNaN": np.isnan,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Log": np.log,
    "MatMul": np.matmul,
    "Max": lambda *xs: functools.reduce(np.maximum, xs),
    "Min": lambda *xs: functools.reduce(np.minimum, xs),
    "Mod": lambda a, b, fmod: np.fmod(a, b) if fmod else np.mod(a, b),
    "Mul": np.multiply,
    "Neg": np.negative,
    "Not": np.logical_not,
    "Or": np.logical_or,
    "PackNibbles": blocks.pack_nibbles,  # Not an ONNX op.
    "Pad": _pad,
    "Pow": np.power,
    "Range": lambda start, end, step, **_: start + np.arange(np.ceil((end - start) / step), dtype=start.dtype) * step,
    "Reciprocal": np.reciprocal,
    "ReduceMax": _reduction(np.max),
    "ReduceMean": _reduction(np.mean),
    "ReduceMin": _reduction(np.min),
    "ReduceProd": _reduction(np.prod),
    "ReduceSum": _reduction(np.sum),
    "Relu": lambda x: np.maximum(x, 0),
    "Round": np.rint,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Sign": np.sign,
    "Sin": np.sin,
    "Slice": _slice,
    "Sqrt": np.sqrt,
    "Sub": np.subtract,
    "Tanh": np.tanh,
    "Tile": np.tile,
    "Transpose": lambda x, perm=None: np.transpose(x, perm),
    "Trilu": _trilu,
    "Where": np.where,
    "Xor": np.logical_xor,
}


def can_evaluate(op: str) -> bool:
    return op in _EVALUATORS


def evaluate(
    op: str, operands: Sequence[Array | None], attrs: Mapping[str, Any], dtype: DType, shape: Shape
) -> Array | None:
    """None if the op is not defined on these operands, or is left to the runtime."""
    try:
        with np.errstate(all="ignore"):
            return dtype.cast(_EVALUATORS[op](*operands, **attrs)).reshape(shape)
    except (ValueError, IndexError, TypeError, OverflowError, AttributeError):
        return None


def load(tensor: Tensor) -> Array:
    """Reads or computes a tensor."""
    if isinstance(tensor, Dense):
        return tensor.array
    if isinstance(tensor, Stored):
        return tensor.dtype.decode(tensor.file.read(tensor.offset, byte_size(tensor))).reshape(tensor.shape)
    if tensor.op in BLOCK_PARTS:
        return _block_part(tensor)
    operands = [None if operand is None else load(operand) for operand in tensor.operands]
    return _compute(tensor, operands, tensor.shape)


def _compute(tensor: Derived, operands: Sequence[Array | None], shape: Shape) -> Array:
    array = None
    if can_evaluate(tensor.op) and tensor.op not in FILLS:
        array = evaluate(tensor.op, operands, tensor.attrs, tensor.dtype, shape)
    if array is None:
        raise _not_computable(tensor)
    return array


def _not_computable(tensor: Derived) -> P2OError:
    return P2OError(f"a derived weight of shape {list(tensor.shape)} can't be computed by {tensor.op!r}")


def _block_part(tensor: Derived) -> Array:
    try:
        with np.errstate(all="ignore"):
            parts = _quantized(DerivedAttr(tensor._replace(dtype=UINT8, shape=(), op="")))
        return tensor.dtype.cast(parts[BLOCK_PARTS.index(tensor.op)]).reshape(tensor.shape)
    except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError):
        raise _not_computable(tensor) from None


@functools.lru_cache(maxsize=1)
def _quantized(recipe: DerivedAttr) -> blocks.Blocks:
    """The parts of one matrix are written one after another, so remembering the last saves searching again."""
    [matrix], attrs = recipe.data.operands, recipe.data.attrs
    assert matrix is not None
    return blocks.quantize(slabs(matrix, attrs["size"] if attrs["axis"] == 0 else 1), matrix.shape, **attrs)


def slabs(tensor: Tensor, multiple_of: int = 1) -> Iterator[Array]:
    """The tensor in consecutive runs of rows, so that a stored or elementwise one is never in memory whole."""
    if not tensor.shape or 0 in tensor.shape:
        return iter([load(tensor)])
    rows = _SLAB_ELEMENTS // math.prod(tensor.shape[1:])
    return _slabs(tensor, max(rows // multiple_of, 1) * multiple_of)


def _slabs(tensor: Tensor, rows: int) -> Iterator[Array]:
    count, *rest = tensor.shape
    spans = [(start, min(rows, count - start)) for start in range(0, count, rows)]
    if isinstance(tensor, Stored):
        row_size = byte_size(tensor) // count
        for start, length in spans:
            data = tensor.file.read(tensor.offset + start * row_size, length * row_size)
            yield tensor.dtype.decode(data).reshape(length, *rest)
    elif isinstance(tensor, Derived) and len(spans) > 1 and _is_elementwise(tensor):
        streams = [_broadcast_slabs(operand, tensor.shape, rows) for operand in tensor.operands]
        for (_, length), *operands in zip(spans, *streams):
            yield _compute(tensor, operands, (length, *rest))
    else:
        array = load(tensor)
        yield from (array[start : start + length] for start, length in spans)


def _is_elementwise(tensor: Derived) -> bool:
    """A derived tensor that was reshaped keeps its op, but its rows are no longer those of its operands."""
    shapes = [(1,) * (len(tensor.shape) - len(o.shape)) + o.shape for o in tensor.operands if o is not None]
    return tensor.op in _ELEMENTWISE and tuple(map(max, itertools.zip_longest(*shapes, fillvalue=0))) == tensor.shape


def _broadcast_slabs(operand: Tensor | None, shape: Shape, rows: int) -> Iterator[Array | None]:
    if operand is not None and len(operand.shape) == len(shape) and operand.shape[0] == shape[0]:
        return _slabs(operand, rows)
    return itertools.repeat(None if operand is None else load(operand))
