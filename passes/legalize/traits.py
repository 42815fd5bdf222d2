"""Describes how an op is used, in the words that the targets' tables of faults are written in.

A Softmax might have the traits `float32`, `rank=3`, `axis=inner` and `dynamic`. A fault is a set of traits: the op
fails on that runtime wherever it has them all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from p2o.dialects.core.dtypes import INT32, INT64
from p2o.dialects.onnx import StandardOp
from p2o.dialects.onnx.inference.shapes import REDUCTIONS
from p2o.passes.builder import Node, Value
from p2o.passes.legalize.magnitudes import is_small, may_be_negative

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
_MOST_OPS_OF_A_SIZE = 64
_TERMINATORS = ("func.return", "onnx.Return", "onnx.Yield")

_Describer = Callable[[Node], Iterable[str]]
_SPECIFIC: dict[str, list[_Describer]] = {}


def traits_of(node: Node) -> set[str]:
    describers: list[_Describer] = [_types, _shapes, _operands, _attributes, _axes]
    if all(value.dims is not None for value in computed(node)):
        describers += _SPECIFIC.get(node.name, ())
    return {trait for describe in describers for trait in describe(node)}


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


def is_single_sample(value: Value) -> bool:
    """Whether it starts with a batch axis of 1."""
    return value.rank > 1 and value.shape[0] == 1


def _flags(**conditions: object) -> Iterator[str]:
    return (name for name, holds in conditions.items() if holds)


def _types(node: Node) -> Iterator[str]:
    yield data_of(node).dtype.name
    yield from _flags(sequence=any(value.containers for value in computed(node)))
    if node.name in ("Cast", "CastLike"):
        source, result = node[0].dtype, node.output.dtype
        yield f"to={result.name}"
        is_narrower = result.bits < source.bits or result.is_unsigned != source.is_unsigned
        yield from _flags(drops_high_word=source is INT64 and result is INT32 and not is_small(node[0]))
        yield from _flags(wraps=source.is_integer and result.is_integer and result.bits <= 16 and is_narrower)


def _shapes(node: Node) -> Iterator[str]:
    values, data = computed(node), data_of(node)
    if any(value.dims is None for value in values):
        yield from ("rank=unknown", "dynamic")
        return
    if node.op.regions:  # Its operands and results have nothing in common.
        yield from _flags(dynamic=any(value.static_shape is None for value in values))
        return
    yield f"rank={min(node.output.rank if node.name in BROADCASTING else data.rank, _HIGHEST_RANK)}"
    yield from _flags(
        dynamic=any(value.static_shape is None for value in values),
        empty=any(0 in value.shape for value in (data, *values)),
        scalar_result=node.output.rank == 0,
        vector_result=node.output.rank == 1,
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
    yield from _flags(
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
            yield from _flags(**{f"{name}=other": node.op.properties.get(name) != form.defaults.get(name)})
        elif form.kinds[name] == "string" and name not in _NOT_MODES:
            yield f"{name}={value}"
        elif form.kinds[name] == "int" and name not in _NOT_MODES:
            yield f"{name}={int(value > 0)}"


def _axes(node: Node) -> Iterator[str]:
    data, axes = data_of(node), axes_of(node)
    yield from _flags(negative_axis=min(axes, default=0) < 0, several_axes=len(axes) > 1)
    if data.dims and node.output.dims is not None:
        rank = node.output.rank if node.name in ("OneHot", "Unsqueeze") else data.rank
        for axis in axes:
            yield "axis=" + {0: "first", 1: "second", rank - 1: "last"}.get(axis % rank, "inner")
            yield from _flags(along_batch=axis % rank == 0)


def _describes(*names: str) -> Callable[[_Describer], _Describer]:
    def register(describe: _Describer) -> _Describer:
        for name in names:
            _SPECIFIC.setdefault(name, []).append(describe)
        return describe

    return register


@_describes(*BROADCASTING)
def _broadcasting(node: Node) -> Iterator[str]:
    result = node.output
    smaller = [value for value in node.operands if value.dims != result.dims]
    spread = [value for value in smaller if value.size != 1]
    yield from _flags(
        one_number=len(spread) < len(smaller),
        first_number=node[0] in smaller and node[0].size == 1,
        broadcast=spread,
        first_broadcast=node[0] in spread,
        all_broadcast=len(spread) == len(node.operands),
        lower_rank=any(value.rank < result.rank for value in spread),
    )


@_describes("Add")
def _residual(node: Node) -> Iterator[str]:
    """OpenCV fuses a sum into the convolution before it, even if one of the two terms is then broadcast."""
    a, b = node.operands
    is_residual = a.tensor is None and b.tensor is None and (a.made_by("Conv") or b.made_by("Conv"))
    yield from _flags(uneven_residual=is_residual and [n == 1 for n in a.shape] != [n == 1 for n in b.shape])


@_describes(*INDEXING)
def _indices(node: Node) -> Iterator[str]:
    indices = node[1]
    yield "indices=" + {0: "scalar", 1: "vector"}.get(indices.rank, "matrix")
    yield from _flags(int32_indices=indices.dtype is INT32, negative_indices=may_be_negative(indices))
    if node.name in ("GatherElements", "ScatterElements"):
        others = [axis for axis in range(indices.rank) if axis != node[0].axis(node.attrs["axis"])]
        yield from _flags(partial=any(indices.shape[axis] != node[0].shape[axis] for axis in others))
    if node.name == "ScatterElements":
        count, size = (value.shape[node.attrs["axis"]] for value in (indices, node[0]))
        is_fewer = count == size or (isinstance(count, int) and isinstance(size, int) and count < size)
        yield from _flags(outnumbering=not is_fewer)


@_describes(*WINDOWED)
def _window(node: Node) -> Iterator[str]:
    pads, groups = node.attrs.get("pads", ()), node.attrs.get("group", 1)
    yield from _flags(
        strided=max(node.attrs.get("strides", [1])) > 1,
        implicit_strides="strides" not in node.attrs,
        dilated=max(node.attrs.get("dilations", [1])) > 1,
        padded=any(pads),
        uneven_pads=pads[: len(pads) // 2] != pads[len(pads) // 2 :],
        output_padding=any(node.attrs.get("output_padding", ())),
        grouped=groups > 1,
        depthwise=groups > 1 and node[0].shape[1] == groups,
    )


@_describes("Slice")
def _slice(node: Node) -> Iterator[str]:
    steps = (1,) if node.optional(4) is None else node[4].ints or (1,)
    from_end = may_be_negative(node[1]) or may_be_negative(node[2])
    yield from _flags(backwards=min(steps) < 0, strided=max(map(abs, steps)) > 1, from_end=from_end)


@_describes("Pad")
def _pad(node: Node) -> Iterator[str]:
    if pads := node[1].ints:
        rank = len(pads) // 2
        yield from _flags(crops=min(pads) < 0, along_batch=pads[0] or pads[rank], channels=any(pads[1::rank]))


@_describes("Resize")
def _resize(node: Node) -> Iterator[str]:
    old, new, scales = node[0].shape, node.output.shape, node.optional(2)
    factors: list[float | None] = [
        1 if a == b else b / a if isinstance(a, int) and isinstance(b, int) and a else None for a, b in zip(old, new)
    ]
    if scales is not None and scales.const is not None and scales.size == len(old):
        factors = scales.const.tolist()
    yield from _flags(
        shrinks=any(factor is None or factor < 1 for factor in factors),
        fractional=any(factor is None or factor % 1 for factor in factors),
        to_one=any(size == 1 and factor != 1 for size, factor in zip(new, factors)),
        idle_rounding=node.attrs["mode"] != "nearest" and node.attrs["nearest_mode"] != "floor",
        channels=any(factor not in (1, None) for factor in factors[:2]),
    )


@_describes("OneHot")
def _classes(node: Node) -> Iterator[str]:
    yield from _flags(negative_indices=may_be_negative(node[0]))


@_describes("TopK")
def _sorting(node: Node) -> Iterator[str]:
    """A stable sort counts on equal items keeping their order."""
    size = node[0].shape[node.attrs["axis"]]
    yield from _flags(sorts_all=node[1].elements == (size,))


@_describes("PRelu")
def _slopes(node: Node) -> Iterator[str]:
    x, slope = node.operands
    is_by_channel = slope.rank == x.rank - 1 and slope.size == slope.shape[0]
    yield "slopes=" + ("one" if slope.size == 1 else "channels" if is_by_channel else "other")


@_describes("Pow")
def _power(node: Node) -> Iterator[str]:
    """A negative base gives a number only if the exponent is whole."""
    yield from _flags(whole_exponent=node[1].item is None or node[1].item % 1 == 0)


@_describes("NonMaxSuppression")
def _suppression(node: Node) -> Iterator[str]:
    """Two boxes whose overlap equals the threshold must both stay."""
    least = node.optional(4)
    yield "meets_threshold"
    yield from _flags(negative_scores=least is None or least.item is None or least.item < 0)


@_describes("Reshape")
def _reshape(node: Node) -> Iterator[str]:
    yield from _flags(copies_size=0 in (node[1].ints or ()))


@_describes("Transpose")
def _transpose(node: Node) -> Iterator[str]:
    yield from _flags(along_batch=node.attrs.get("perm", [1])[0] != 0)


@_describes("Expand", "Tile")
def _repeating(node: Node) -> Iterator[str]:
    yield from _flags(adds_axes=node.output.rank > node[0].rank)


@_describes("MatMul")
def _product(node: Node) -> Iterator[str]:
    a, b = (value.shape for value in node.operands)
    yield f"second_rank={min(len(b), 3)}"
    yield from _flags(broadcast=len(b) > 2 and a[:-2] != b[:-2])


@_describes("Div", "MatMul")
def _measured_operand(node: Node) -> Iterator[str]:
    """MNN's converter works out what follows from a batch's size alone, for a batch of 1, and takes it for a weight."""
    yield from _flags(from_batch=node[1].tensor is None and node[1].dtype.is_float and _is_from_one_size(node[1]))


def _is_from_one_size(value: Value) -> bool:
    """Whether its values come only from constants, and the shapes of tensors that have one dynamic axis."""
    pending, has_size = [value], False
    for _ in range(_MOST_OPS_OF_A_SIZE):
        if not pending:
            break
        if (node := pending.pop().producer) is None or node.op.regions:
            return False
        if node.name not in ("Shape", "Size"):
            sources = node.operands[:1] if node.name in ("Expand", "Reshape", "Tile") else node.operands
            pending += [operand for operand in sources if operand.tensor is None]
        elif not (has_size := sum(not isinstance(size, int) for size in node[0].dims or ()) == 1):
            return False
    return has_size and not pending


@_describes("Shape")
def _shape(node: Node) -> Iterator[str]:
    yield from _flags(partial=node.attrs["start"] or "end" in node.attrs)


@_describes("QuantizeLinear", "DequantizeLinear")
def _quantization(node: Node) -> Iterator[str]:
    yield f"to={node.output.dtype.name}"
    yield from _flags(per_channel=node[1].size != 1)


@_describes("GRU", "LSTM", "RNN")
def _recurrence(node: Node) -> Iterator[str]:
    yield from _flags(omits_state=node.count < (3 if node.name == "LSTM" else 2))
    yield from _flags(relu="Relu" in node.attrs.get("activations", ()), several_sequences=node[0].shape[1] != 1)


@_describes("RoiAlign")
def _regions(node: Node) -> Iterator[str]:
    yield from _flags(several_images=node[0].shape[0] != 1)


@_describes("If")
def _branches(node: Node) -> Iterator[str]:
    yield from _flags(nested=_nests(node))


@_describes("Loop")
def _loop(node: Node) -> Iterator[str]:
    body = node.op.regions[0].block
    carried = body.args[2:]
    yield from _flags(
        nested=_nests(node),
        returned=any(use.operation.name in _TERMINATORS for result in node.op.results for use in result.uses),
        shares_start=carried,
        carries_nothing=not carried,
        uses_counter=body.args[0].first_use,
        scans=len(node.outputs) > len(carried),
        changes_shape=any(
            start is not None and start.type != argument.type for start, argument in zip(node.inputs[2:], carried)
        ),
    )


def _nests(node: Node) -> bool:
    return any(op.regions for region in node.op.regions for op in region.block.ops)
