"""What ONNX ops require of their operands, beyond what their shape rules need to find a result.

Only the verifier asks. The builder doesn't, which keeps conversion fast.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from p2o.dialects.core.dtypes import INT32
from p2o.dialects.onnx.inference import shapes_of
from p2o.dialects.onnx.inference.facts import AnyNode, Facts, UnknownRank
from p2o.dialects.onnx.inference.movement import slice_steps
from p2o.dialects.onnx.inference.ranks import check_ranks
from p2o.dialects.onnx.inference.shapes import (
    REDUCTIONS,
    broadcast,
    distinct_axes,
    length,
    position,
    require_stretchable,
)
from p2o.dialects.onnx.inference.sizes import Dim, differ, spelled
from p2o.dialects.onnx.schema import Schema
from p2o.dialects.weights import to_tensor
from p2o.support.diagnostics import Refusal

Requirement = Callable[[AnyNode], None]
_REQUIREMENTS: dict[str, list[Requirement]] = {}

_CONVOLUTIONS = ("Conv", "ConvInteger", "ConvTranspose", "DeformConv", "QLinearConv")
_POOLS = ("AveragePool", "LpPool", "MaxPool", "MaxUnpool")


def check_requirements(node: AnyNode, schema: Schema) -> None:
    """Raises `Refusal` for the first that is known to be broken."""
    check_ranks(node, schema)
    for requirement in _REQUIREMENTS.get(node.name, ()):
        with suppress(UnknownRank):
            requirement(node)


def _of(*names: str) -> Callable[[Requirement], Requirement]:
    def register(requirement: Requirement) -> Requirement:
        for name in names:
            _REQUIREMENTS.setdefault(name, []).append(requirement)
        return requirement

    return register


def _require_shape(value: Facts | None, what: str, wanted: Sequence[Dim | None]) -> None:
    if value is None or value.dims is None:
        return
    if value.rank != len(wanted) or any(map(differ, value.dims, wanted)):
        raise Refusal(f"needs the shape {spelled(wanted)} for its {what}, not {spelled(value.dims)}")


def _require_divisible(size: Dim, divisor: int, what: str) -> None:
    if isinstance(size, int) and size % divisor:
        raise Refusal(f"needs {what} that {divisor} divides, not {size}")


def _require_in_bounds(data: Facts, axis: int, indices: Sequence[int] | None) -> None:
    """A constant is exempt: an index beyond one is how a guard stops a model."""
    size = data.shape[position(axis, data.rank)]
    if indices and isinstance(size, int) and data.tensor is None:
        for index in (min(indices), max(indices)):
            if not -size <= index < size:
                raise Refusal(f"has the index {index}, but axis {axis} has size {size}")


# Axes


@_of("ArgMax", "ArgMin", "Compress", "GatherElements", "Hardmax", "LogCumSumExp", "LogSoftmax", "LpNormalization")
@_of("ScatterElements", "Softmax", "SplitToSequence", "TopK", "Unique")
@_of("LayerNormalization", "RMSLayerNormalization", "RMSNormalization")
def _axis_attribute(node: AnyNode) -> None:
    if "axis" in node.attrs:
        position(node.attrs["axis"], node[0].rank)


@_of("CumProd", "CumSum")
def _axis_operand(node: AnyNode) -> None:
    distinct_axes(node[1].ints or (), node[0].rank)


@_of("Flatten")
def _axis_to_cut_at(node: AnyNode) -> None:
    if node.attrs["axis"] != node[0].rank:
        position(node.attrs["axis"], node[0].rank)


@_of(*REDUCTIONS, "Squeeze")
def _axes_operand(node: AnyNode) -> None:
    if node.optional(1) is not None:
        for axis in node[1].ints or ():
            position(axis, node[0].rank)


@_of("Squeeze")
def _squeezed_sizes(node: AnyNode) -> None:
    axes = None if node.optional(1) is None else node[1].ints
    for axis in axes or ():
        if differ(node[0].shape[axis], 1):
            raise Refusal(f"can't squeeze axis {axis}, whose size is {node[0].shape[axis]} and not 1")


@_of("Unsqueeze")
def _new_axes(node: AnyNode) -> None:
    if axes := node[1].ints:
        distinct_axes(axes, node[0].rank + len(axes))


@_of("Transpose")
def _permutation(node: AnyNode) -> None:
    perm = node.attrs.get("perm", ())
    if sorted(perm) != list(range(len(perm))):
        raise Refusal(f"needs a permutation of the axes for 'perm', not {list(perm)}")


# Moving elements


@_of("Reshape")
def _one_free_size(node: AnyNode) -> None:
    target = node[1].elements or ()
    if target.count(-1) > 1:
        raise Refusal(f"has -1 more than once in the shape {spelled(target)}; only one size can be inferred")
    if node.attrs["allowzero"] and -1 in target and 0 in target:
        raise Refusal(f"has both 0 and -1 in the shape {spelled(target)}, which 'allowzero' makes ambiguous")
    if not node.attrs["allowzero"] and 0 in target[node[0].rank :]:
        raise Refusal(f"has a 0 in the shape {spelled(target)}, for an axis that its input lacks")


@_of("Expand", "Tile")
def _no_negative_sizes(node: AnyNode) -> None:
    if min(node[1].ints or (0,)) < 0:
        raise Refusal(f"needs sizes that are not negative, not {spelled(node[1].ints or ())}")


@_of("Tile")
def _repeats(node: AnyNode) -> None:
    _require_shape(node[1], "repeats", [node[0].rank])


@_of("Pad")
def _pads(node: AnyNode) -> None:
    if node.optional(3) is None:
        _require_shape(node[1], "pads", [2 * node[0].rank])
    elif (axes := node[3].ints) is not None:
        _require_shape(node[1], "pads", [2 * len(distinct_axes(axes, node[0].rank))])


@_of("Slice")
def _slice(node: AnyNode) -> None:
    count = length(node[1])
    for index, what in ((2, "ends"), (3, "axes"), (4, "steps")):
        _require_shape(node.optional(index), what, [count])
    cuts = slice_steps(node) or ()
    distinct_axes([axis for axis, *_ in cuts], node[0].rank)
    if any(step == 0 for *_, step in cuts):
        raise Refusal("has a step of 0")


@_of("Split")
def _count_of_parts(node: AnyNode) -> None:
    if node.attrs.get("num_outputs", node.count) != node.count:
        raise Refusal(f"has {node.count} results, but 'num_outputs' is {node.attrs['num_outputs']}")
    _require_shape(node.optional(1), "split", [node.count])


@_of("Split", "SplitToSequence")
def _sizes_of_parts(node: AnyNode) -> None:
    if node.optional(1) is None or not (sizes := node[1].ints):
        return
    if min(sizes) < 0 or (sizes == (0,) and node[1].rank == 0):
        raise Refusal(f"can't make parts of the sizes {list(sizes)}")
    whole = node[0].shape[position(node.attrs["axis"], node[0].rank)]
    if node[1].rank and differ(sum(sizes), whole):
        raise Refusal(f"has parts of the sizes {list(sizes)}, which don't add up to {whole}")


@_of("GatherElements", "ScatterElements")
def _indices_like_data(node: AnyNode) -> None:
    _require_shape(node.optional(2), "updates", node[1].shape)
    if node[0].rank != node[1].rank:
        raise Refusal(f"needs indices of rank {node[0].rank}, as its data has, not {node[1].rank}")


@_of("Gather", "GatherElements", "ScatterElements")
def _indices_in_bounds(node: AnyNode) -> None:
    _require_in_bounds(node[0], node.attrs["axis"], node[1].ints)


@_of("GatherND", "ScatterND")
def _coordinates(node: AnyNode) -> None:
    data, (*lead, depth), batch = node[0], node[1].shape, node.attrs.get("batch_dims", 0)
    if batch >= min(data.rank, node[1].rank):
        raise Refusal(f"needs 'batch_dims' below the ranks of its operands, not {batch}")
    if any(map(differ, lead[:batch], data.shape)):
        raise Refusal(
            f"has operands of shapes {spelled(data.shape)} and {spelled(node[1].shape)}, whose batches differ"
        )
    if not isinstance(depth, int):
        return
    if depth > data.rank - batch:
        raise Refusal(f"has indices with {depth} coordinates, for {data.rank - batch} axes")
    _require_shape(node.optional(2), "updates", [*lead, *data.shape[depth:]])
    for axis in range(depth):
        _require_in_bounds(data, batch + axis, (node[1].ints or ())[axis::depth])


@_of("TopK")
def _k(node: AnyNode) -> None:
    k, size = node[1].item, node[0].shape[node.attrs["axis"]]
    if k is not None and (k < 0 or (isinstance(size, int) and k > size)):
        raise Refusal(f"can't take the top {k} along axis {node.attrs['axis']} of {spelled(node[0].shape)}")


@_of("Range")
def _delta(node: AnyNode) -> None:
    if node[2].item == 0:
        raise Refusal("has a delta of 0")


@_of("OneHot")
def _off_and_on(node: AnyNode) -> None:
    _require_shape(node[2], "values", [2])


@_of("ConstantOfShape")
def _fill_value(node: AnyNode) -> None:
    tensor = to_tensor(node.attrs["value"]) if "value" in node.attrs else None
    if tensor and math.prod(tensor.shape) != 1:
        raise Refusal("needs one element for 'value'")


# Layers


@_of(*_CONVOLUTIONS, *_POOLS)
def _window_attributes(node: AnyNode) -> None:
    count = len(node.attrs.get("kernel_shape", ())) if node[0].dims is None else node[0].rank - 2
    wanted = dict.fromkeys(["kernel_shape", "strides", "dilations", "output_padding"], count) | {"pads": 2 * count}
    for name, items in wanted.items():
        if count and name in node.attrs and len(node.attrs[name]) != items:
            raise Refusal(f"needs {items} items in '{name}' for {count} spatial axes, not {len(node.attrs[name])}")


@_of(*_CONVOLUTIONS)
def _filter(node: AnyNode) -> None:
    filter, group = node[3 if node.name == "QLinearConv" else 1], node.attrs["group"]
    if node[0].dims is not None and node[0].rank != filter.rank:
        raise Refusal(f"has an input of rank {node[0].rank} and a filter of rank {filter.rank}")
    if "kernel_shape" in node.attrs:
        _require_shape(filter, "filter", [None, None, *node.attrs["kernel_shape"]])
    _require_divisible(filter.shape[0], group, "a filter with a first size")
    channels = filter.shape[1] * group if node.name == "ConvTranspose" else filter.shape[0]
    if slot := {"Conv": 2, "ConvTranspose": 2, "DeformConv": 3, "QLinearConv": 8}.get(node.name):
        _require_shape(node.optional(slot), "bias", [channels])


@_of("BatchNormalization", "GroupNormalization", "InstanceNormalization")
def _an_item_for_each_channel(node: AnyNode) -> None:
    channels = node[0].shape[1] if node[0].rank > 1 else 1
    for value, what in zip(node.inputs[1:], ("scale", "bias", "mean", "variance")):
        _require_shape(value, what, [channels])
    _require_divisible(channels, node.attrs.get("num_groups", 1), "a number of channels")


@_of("LayerNormalization", "PRelu", "RMSLayerNormalization", "RMSNormalization")
def _stretch_to_the_input(node: AnyNode) -> None:
    for value in node.operands[1:]:
        require_stretchable(value.shape, node[0].shape)


@_of("Gemm")
def _addend(node: AnyNode) -> None:
    if node.optional(2) is not None and (result := shapes_of(node)[0]) is not None:
        require_stretchable(node[2].shape, [dim for dim in result if dim is not None])


@_of("MatMulInteger")
def _zero_points(node: AnyNode) -> None:
    """Each is one number, or one for each row of the first matrix or each column of the second."""
    for matrix, zero, shared in ((node[0], node.optional(2), -1), (node[1], node.optional(3), -2)):
        if zero is not None and matrix.rank > 1 and differ(zero.size, 1):
            wanted = list(matrix.shape)
            wanted[shared] = 1
            _require_shape(zero, "zero point", [matrix.shape[-3 - shared]] if zero.rank == 1 else wanted)


@_of("DequantizeLinear", "QuantizeLinear")
def _scales(node: AnyNode) -> None:
    x, scale, zero = node[0], node[1], node.optional(2)
    if zero is not None and zero.dtype is INT32 and any(zero.ints or ()):
        raise Refusal("needs a zero point of 0 for int32")
    if not differ(scale.size, 1) and scale.rank <= 1:
        return
    _require_shape(zero, "zero point", scale.shape)
    size = x.shape[position(node.attrs["axis"], x.rank)]
    _require_shape(scale, "scale", [None] * x.rank if node.attrs["block_size"] else [size])


@_of("DepthToSpace")
def _depth(node: AnyNode) -> None:
    _require_divisible(node[0].shape[1], node.attrs["blocksize"] ** 2, "a number of channels")


@_of("SpaceToDepth")
def _space(node: AnyNode) -> None:
    for size in node[0].shape[2:]:
        _require_divisible(size, node.attrs["blocksize"], "a height and width")


@_of("GridSample")
def _grid(node: AnyNode) -> None:
    count = node[0].rank - 2
    _require_shape(node[1], "grid", [node[0].shape[0], *[None] * count, count])


@_of("Resize")
def _scales_or_sizes(node: AnyNode) -> None:
    given = [value for value in node.inputs[2:] if value is not None and value.dims != (0,)]
    if not given or sum(value.static_shape is not None for value in given) > 1:
        raise Refusal("needs either 'scales' or 'sizes', and not both")
    axes = distinct_axes(node.attrs.get("axes", range(node[0].rank)), node[0].rank)
    for value in given:
        _require_shape(value, "scales or sizes", [len(axes)])
        if value.const is not None and (value.const < 0).any():
            raise Refusal(f"can't resize by {value.const.tolist()}")


@_of("GRU", "LSTM", "RNN")
def _recurrent_weights(node: AnyNode) -> None:
    directions = 2 if node.attrs["direction"] == "bidirectional" else 1
    hidden = node.attrs.get("hidden_size") or node[2].shape[2]
    rows = {"RNN": 1, "GRU": 3, "LSTM": 4}[node.name] * hidden
    _require_shape(node[2], "weight R", [directions, rows, hidden])
    _require_shape(node.optional(3), "bias", [directions, 2 * rows])
    _require_shape(node[1], "weight W", [directions, rows, node[0].shape[2]])


@_of("NonMaxSuppression")
def _boxes_and_scores(node: AnyNode) -> None:
    _require_shape(node[0], "boxes", [None, None, 4])
    _require_shape(node[1], "scores", [node[0].shape[0], None, node[0].shape[1]])


@_of("Det")
def _square(node: AnyNode) -> None:
    if differ(*node[0].shape[-2:]):
        raise Refusal(f"needs square matrices, not {spelled(node[0].shape)}")


@_of("Einsum")
def _equation(node: AnyNode) -> None:
    inputs, _, output = node.attrs["equation"].replace(" ", "").partition("->")
    terms = inputs.split(",")
    if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term) for term in (*terms, output)):
        raise Refusal(f"has the equation '{node.attrs['equation']}', which is not letters, commas, ... and ->")
    if len(terms) != len(node.inputs):
        raise Refusal(f"has {len(node.inputs)} operands, but its equation has {len(terms)}")
    letters = output.replace(".", "")
    if len(set(letters)) < len(letters) or not set(letters) <= set(inputs):
        raise Refusal(f"needs distinct letters of its operands after ->, not '{output}'")
    for term, value in zip(terms, node.operands):
        named = len(term.replace(".", ""))
        if value.rank < named or (value.rank > named and "." not in term):
            raise Refusal(f"has the term '{term}' for an operand of rank {value.rank}")


@_of("Max", "Mean", "Min", "Sum", "Where")
def _ranked_operands_broadcast(node: AnyNode) -> None:
    """The shape rule gives up when one operand's rank is unknown."""
    broadcast((), *[value.dims for value in node.operands if value.dims is not None])


@_of("OneHotEncoder")
def _categories(node: AnyNode) -> None:
    needed = "cats_strings" if node[0].dtype.name == "string" else "cats_int64s"
    if needed not in node.attrs:
        raise Refusal(f"needs the attribute '{needed}' for an input of {node[0].dtype}")


@_of("Dim")
def _measured_axis(node: AnyNode) -> None:
    if node[0].dims is None or not 0 <= node.attrs["axis"] < node[0].rank:
        raise Refusal(f"needs an operand of known rank that has the axis {node.attrs['axis']}, counted from the front")


@_of("UpsampleAndPad")
def _trailing_axes(node: AnyNode) -> None:
    strides, pads = node.attrs.get("strides"), node.attrs.get("pads")
    count = len(pads or ()) // 2 if strides is None else len(strides)
    if pads is not None and len(pads) != 2 * count:
        raise Refusal(f"needs {2 * count} items in 'pads' for {count} axes, not {len(pads)}")
    if count > node[0].rank:
        raise Refusal(f"has attributes for {count} axes, but an operand of rank {node[0].rank}")
