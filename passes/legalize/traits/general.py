"""The traits that any op has: its types, shapes, operands, attributes and axes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from p2o.dialects.core.dtypes import INT32, INT64
from p2o.dialects.onnx import StandardOp
from p2o.dialects.onnx.inference.shapes import REDUCTIONS
from p2o.passes.builder import Node, Value
from p2o.passes.legalize.magnitudes import is_small

BROADCASTING = frozenset(
    """Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Or Pow Sub Sum Where
    Xor""".split()  # noqa: SIM905
)
ELEMENTWISE = frozenset(
    """Abs Acos Acosh Asin Asinh Atan Atanh Cast Ceil Celu Clip Cos Cosh Elu Erf Exp Floor HardSigmoid HardSwish IsInf
    IsNaN LeakyRelu Log Neg Not Reciprocal Relu Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh
    ThresholdedRelu""".split()  # noqa: SIM905
)
WITH_AXIS = frozenset(
    """ArgMax ArgMin Compress Concat Flatten Gather GatherElements LayerNormalization LogSoftmax OneHot ScatterElements
    Softmax Split TopK""".split()  # noqa: SIM905
)
WINDOWED = ("AveragePool", "Conv", "ConvTranspose", "MaxPool")
AXES_OPERAND = {**dict.fromkeys([*REDUCTIONS, "CumSum", "Squeeze", "Unsqueeze"], 1), "Slice": 3}
INDEXING = ("Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND")
_TYPED_BY_RESULT = ("ConstantOfShape", "If", "Loop", "OneHot", "SequenceEmpty", "Where")
_NOT_MODES = ("axis", "blocksize", "group", "hidden_size", "num_outputs", "offset_group", "output_height",
              "output_width", "size", "equation", "dtype", "start", "end", "sample_size")  # fmt: skip
"""Attributes that are sizes or places, where the others choose between kinds of behaviour."""
_HIGHEST_RANK = 6

Describer = Callable[[Node], Iterable[str]]
BY_OP: dict[str, list[Describer]] = {}


def describes(*names: str) -> Callable[[Describer], Describer]:
    """Registers a function that yields traits of these ops. It runs only where all ranks are known."""

    def register(describe: Describer) -> Describer:
        for name in names:
            BY_OP.setdefault(name, []).append(describe)
        return describe

    return register


def general_traits(node: Node) -> set[str]:
    return {trait for describe in (_types, _shapes, _operands, _attributes, _axes) for trait in describe(node)}


def data_of(node: Node) -> Value:
    """The tensor whose type and rank count as the op's."""
    return node.output if node.name in _TYPED_BY_RESULT or not node.operands else node.operands[0]


def axes_of(node: Node) -> tuple[int, ...]:
    """The axes that the op names, if they are known."""
    if "axis" in node.attrs:
        return (node.attrs["axis"],)
    axes = node.optional(AXES_OPERAND[node.name]) if node.name in AXES_OPERAND else None
    return () if axes is None else axes.ints or ()


def computed(node: Node) -> list[Value]:
    """The operands and results that are not constants."""
    return [value for value in (*node.operands, *node.outputs) if value.tensor is None and value.ssa is not None]


def is_pointwise(node: Node) -> bool:
    """Whether a convolution's or pool's kernel has one item."""
    return set(node.attrs.get("kernel_shape", ())) == {1}


def is_single_sample(value: Value) -> bool:
    """Whether it starts with a batch axis of 1."""
    return value.rank > 1 and value.shape[0] == 1


def flags(**conditions: object) -> Iterator[str]:
    return (name for name, holds in conditions.items() if holds)


def _types(node: Node) -> Iterator[str]:
    yield data_of(node).dtype.name
    yield from flags(sequence=any(value.containers for value in computed(node)))
    if node.name in ("Cast", "CastLike"):
        source, result = node[0].dtype, node.output.dtype
        yield f"to={result.name}"
        is_narrower = result.bits < source.bits or result.is_unsigned != source.is_unsigned
        yield from flags(drops_high_word=source is INT64 and result is INT32 and not is_small(node[0]))
        yield from flags(wraps=source.is_integer and result.is_integer and result.bits <= 16 and is_narrower)


def _shapes(node: Node) -> Iterator[str]:
    values, data = computed(node), data_of(node)
    if any(value.dims is None for value in values):
        yield from ("rank=unknown", "dynamic")
        return
    if node.op.regions:  # Its operands and results have nothing in common.
        yield from flags(dynamic=any(value.static_shape is None for value in values))
        return
    yield f"rank={min(node.output.rank if node.name in BROADCASTING else data.rank, _HIGHEST_RANK)}"
    yield from flags(
        dynamic=any(value.static_shape is None for value in values),
        empty=any(0 in value.shape for value in (data, *values)),
        scalar_result=node.output.rank == 0,
        vector_result=node.output.rank == 1,
        low_rank=node.name != "Reshape" and any(value.rank < 2 for value in values),
        high_rank=any(value.rank > 5 for value in values),
        beyond_rank_6=any(value.rank > _HIGHEST_RANK for value in values),
        unbatched=not all(map(is_single_sample, values)),
    )


def _operands(node: Node) -> Iterator[str]:
    assert isinstance(node.op, StandardOp)
    form = node.op.schema
    for index in range(max(len(node.inputs), len(form.inputs))):
        value, formal = node.optional(index), form.input(index)
        if not formal.mixed:
            yield f"{formal.name}={'absent' if value is None else 'computed' if value.tensor is None else 'constant'}"
    yield from flags(
        several_results=sum(value.ssa is not None for value in node.outputs) > 1,
        infinite=any(_is_infinite(value) for value in node.operands),
    )


def _is_infinite(value: Value) -> bool:
    is_short = value.tensor is not None and value.dtype.is_float and int(value.size) <= 16
    return is_short and value.const is not None and not np.isfinite(value.const).all()


def _attributes(node: Node) -> Iterator[str]:
    assert isinstance(node.op, StandardOp)
    form = node.op.schema
    for name, value in node.attrs.items():
        if name == "nearest_mode" and node.attrs["mode"] != "nearest":
            continue
        if form.kinds[name] == "float":
            yield from flags(**{f"{name}=other": node.op.properties.get(name) != form.defaults.get(name)})
        elif form.kinds[name] == "string" and name not in _NOT_MODES:
            yield f"{name}={value}"
        elif form.kinds[name] == "int" and name not in _NOT_MODES:
            yield f"{name}={int(value > 0)}"


def _axes(node: Node) -> Iterator[str]:
    data, axes = data_of(node), axes_of(node)
    yield from flags(negative_axis=min(axes, default=0) < 0, several_axes=len(axes) > 1)
    if data.dims and node.output.dims is not None:
        rank = node.output.rank if node.name in ("OneHot", "Unsqueeze") else data.rank
        for axis in axes:
            yield "axis=" + {0: "first", 1: "second", rank - 1: "last"}.get(axis % rank, "inner")
            yield from flags(along_batch=axis % rank == 0)
