"""The traits that only some ops have, and that show in the op itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from p2o.dialects.core.dtypes import INT32
from p2o.dialects.onnx.inference.sizes import product
from p2o.passes.builder import Node, Value
from p2o.passes.legalize.magnitudes import may_be_negative
from p2o.passes.legalize.traits.general import BROADCASTING, INDEXING, WINDOWED, describes, flags, is_pointwise

USUAL_ACTIVATIONS = {"GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"], "RNN": ["Tanh"]}


@describes(*BROADCASTING)
def _broadcasting(node: Node) -> Iterator[str]:
    result = node.output
    smaller = [value for value in node.operands if value.dims != result.dims]
    spread = [value for value in smaller if value.size != 1]
    yield from flags(
        one_number=len(spread) < len(smaller),
        first_number=node[0] in smaller and node[0].size == 1,
        broadcast=spread,
        first_broadcast=node[0] in spread,
        all_broadcast=len(spread) == len(node.operands),
        lower_rank=any(value.rank < result.rank for value in spread),
        ranked_number=any(value.tensor is not None and value.rank > 1 and value.size == 1 for value in smaller),
    )


@describes(*INDEXING)
def _indices(node: Node) -> Iterator[str]:
    indices = node[1]
    yield "indices=" + {0: "scalar", 1: "vector"}.get(indices.rank, "matrix")
    yield from flags(int32_indices=indices.dtype is INT32, negative_indices=may_be_negative(indices))
    if node.name in ("GatherElements", "ScatterElements"):
        others = [axis for axis in range(indices.rank) if axis != node[0].axis(node.attrs["axis"])]
        yield from flags(partial=any(indices.shape[axis] != node[0].shape[axis] for axis in others))
    if node.name == "ScatterElements":
        count, size = (value.shape[node.attrs["axis"]] for value in (indices, node[0]))
        is_fewer = count == size or (isinstance(count, int) and isinstance(size, int) and count < size)
        yield from flags(outnumbering=not is_fewer)


@describes(*WINDOWED)
def _window(node: Node) -> Iterator[str]:
    pads, groups = node.attrs.get("pads", ()), node.attrs.get("group", 1)
    yield from flags(
        strided=max(node.attrs.get("strides", [1])) > 1,
        implicit_strides="strides" not in node.attrs,
        dilated=max(node.attrs.get("dilations", [1])) > 1,
        padded=any(pads),
        padded_point=any(pads) and is_pointwise(node),
        uneven_pads=pads[: len(pads) // 2] != pads[len(pads) // 2 :],
        output_padding=any(node.attrs.get("output_padding", ())),
        grouped=groups > 1,
        depthwise=groups > 1 and node[0].shape[1] == groups,
    )


@describes("Slice")
def _slice(node: Node) -> Iterator[str]:
    steps = (1,) if node.optional(4) is None else node[4].ints or (1,)
    from_end = may_be_negative(node[1]) or may_be_negative(node[2])
    yield from flags(backwards=min(steps) < 0, strided=max(map(abs, steps)) > 1, from_end=from_end)


@describes("Pad")
def _pad(node: Node) -> Iterator[str]:
    if pads := node[1].ints:
        rank = len(pads) // 2
        yield from flags(crops=min(pads) < 0, along_batch=pads[0] or pads[rank], channels=any(pads[1::rank]))


@describes("Resize")
def _resize(node: Node) -> Iterator[str]:
    old, new, scales = node[0].shape, node.output.shape, node.optional(2)
    factors: list[float | None] = [
        1 if a == b else b / a if isinstance(a, int) and isinstance(b, int) and a else None for a, b in zip(old, new)
    ]
    if scales is not None and scales.const is not None and scales.size == len(old):
        factors = scales.const.tolist()
    yield from flags(
        shrinks=any(factor is None or factor < 1 for factor in factors),
        fractional=any(factor is None or factor % 1 for factor in factors),
        to_one=any(size == 1 and factor != 1 for size, factor in zip(new, factors)),
        idle_rounding=node.attrs["mode"] != "nearest" and node.attrs["nearest_mode"] != "floor",
        channels=any(factor not in (1, None) for factor in factors[:2]),
    )


@describes("OneHot")
def _classes(node: Node) -> Iterator[str]:
    yield from flags(negative_indices=may_be_negative(node[0]))


@describes("TopK")
def _sorting(node: Node) -> Iterator[str]:
    """The lowerings count on equal items keeping their order."""
    yield "ties"


@describes("LayerNormalization")
def _normalization(node: Node) -> Iterator[str]:
    size = product(node[0].shape[node.attrs["axis"] :])
    yield from flags(shared_scale=any(value.size != size for value in node.operands[1:]))


@describes("PRelu")
def _slopes(node: Node) -> Iterator[str]:
    x, slope = node.operands
    is_by_channel = slope.rank == x.rank - 1 and slope.size == slope.shape[0]
    yield "slopes=" + ("one" if slope.size == 1 else "channels" if is_by_channel else "other")


@describes("Pow")
def _power(node: Node) -> Iterator[str]:
    """A negative base gives a number only if the exponent is whole."""
    yield from flags(whole_exponent=node[1].item is None or node[1].item % 1 == 0)


@describes("NonMaxSuppression")
def _suppression(node: Node) -> Iterator[str]:
    """Two boxes whose overlap equals the threshold must both stay."""
    least = node.optional(4)
    yield "meets_threshold"
    yield from flags(negative_scores=least is None or least.item is None or least.item < 0)


@describes("Reshape")
def _reshape(node: Node) -> Iterator[str]:
    yield from flags(copies_size=0 in (node[1].ints or ()))


@describes("Transpose")
def _transpose(node: Node) -> Iterator[str]:
    yield from flags(along_batch=node.attrs.get("perm", [1])[0] != 0)


@describes("Expand", "Tile")
def _repeating(node: Node) -> Iterator[str]:
    yield from flags(adds_axes=node.output.rank > node[0].rank)


@describes("MatMul")
def _product(node: Node) -> Iterator[str]:
    a, b = (value.shape for value in node.operands)
    yield f"second_rank={min(len(b), 3)}"
    yield from flags(broadcast=len(b) > 2 and a[:-2] != b[:-2], one_weight=node[1].size == 1 and len(b) <= 2)


@describes("Shape")
def _shape(node: Node) -> Iterator[str]:
    yield from flags(partial=node.attrs["start"] or "end" in node.attrs)


@describes("QuantizeLinear", "DequantizeLinear")
def _quantization(node: Node) -> Iterator[str]:
    yield f"to={node.output.dtype.name}"
    yield from flags(per_channel=node[1].size != 1)


@describes("GRU", "LSTM", "RNN")
def _recurrence(node: Node) -> Iterator[str]:
    yield from flags(omits_state=node.count < (3 if node.name == "LSTM" else 2))
    activations, usual = list(node.attrs.get("activations", ())), USUAL_ACTIVATIONS[node.name]
    yield from flags(other_activations=activations != usual * (len(activations) // len(usual)))
    yield from flags(several_sequences=node[0].shape[1] != 1)


@describes("RoiAlign")
def _regions(node: Node) -> Iterator[str]:
    yield from flags(several_images=node[0].shape[0] != 1)


def selection_traits(node: Node, selected: Sequence[Value]) -> Iterator[str]:
    """For an op with operands whose sizes depend on the data. tract can't equate such a size with any other."""
    if node.name == "Concat" and node.output.dims is not None:
        axis = node.output.axis(node.attrs["axis"])
        sizes = [size for value in selected for size in (*value.shape[:axis], *value.shape[axis + 1 :])]
        yield from flags(equates_sizes=not all(isinstance(size, int) for size in sizes))
    if node.name in ("Concat", "Reshape", *BROADCASTING):
        yield from flags(equates_sizes=node.output.static_shape is not None)
