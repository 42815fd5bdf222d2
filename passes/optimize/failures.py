"""Proves that an op runs on any operands of the types that it has.

Only such an op may run where the model would not have run it, or vanish without a trace of the check that it makes.
An op that isn't listed here may fail.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from p2o.dialects.onnx.inference.movement import slice_steps
from p2o.dialects.onnx.inference.shapes import BROADCASTING, UNARY
from p2o.dialects.onnx.inference.sizes import Dim, Size, never_negative
from p2o.passes.builder import Node, Value
from p2o.support.diagnostics import Refusal


def cannot_fail(node: Node) -> bool:
    proof = _PROOFS.get(node.name)
    if node.name == "Slice" and node.output.static_shape is None and not node.output.builder.target.is_onnx_runtime:
        return False  # It may be empty, and other runtimes fail on many empty tensors.
    try:
        return proof is not None and not any(value.containers for value in node.operands) and proof(node)
    except Refusal:  # A rank is unknown.
        return False


def is_size(item: Dim | None, near: Value) -> bool:
    """Whether an item of an integer vector is known not to be negative."""
    return item is not None and (never_negative(item) or (isinstance(item, Size) and near.is_size_of_an_axis(item)))


def has_known_target(reshape: Node) -> bool:
    """Whether each size that a Reshape asks for is known. Otherwise its inferred shape is only what would fit."""
    items = reshape[1].elements
    return items is not None and all(isinstance(item, int) or is_size(item, reshape[1]) for item in items)


def sizes_that_must_not_be_zero(reshape: Node) -> list[Dim]:
    """ONNX can't work out a -1 from other sizes that multiply to zero."""
    items = reshape[1].elements or ()
    others = [dim for item, dim in zip(items, reshape.output.shape) if item != -1] if -1 in items else []
    return [dim for dim in others if not reshape.output.builder.is_positive(dim)]


def surely_broadcast(*shapes: Sequence[Dim]) -> bool:
    columns = ({shape[-axis] for shape in shapes if len(shape) >= axis} for axis in range(1, max(map(len, shapes)) + 1))
    return all(len(column - {1}) <= 1 for column in columns)


def _always(node: Node) -> bool:
    return True


def _unary(node: Node) -> bool:
    return node[0].dtype.is_computable  # A string may not hold a number.


def _broadcasting(node: Node) -> bool:
    if node.name in ("Div", "Mod") and node[0].dtype.is_integer:
        divisor = node[1].const
        if divisor is None or (divisor <= 0).any():  # The least integer over -1 overflows.
            return False
    return surely_broadcast(*(value.shape for value in node.operands))


def _clip(node: Node) -> bool:
    return all(bound.dims == () for bound in node.operands[1:])


def _matmul(node: Node) -> bool:
    a, b = node[0].shape, node[1].shape
    return min(len(a), len(b)) >= 2 and a[-1] == b[-2] and surely_broadcast(a[:-2], b[:-2])


def _gemm(node: Node) -> bool:
    fits = node[0].shape[0 if node.attrs["transA"] else 1] == node[1].shape[1 if node.attrs["transB"] else 0]
    bias = () if node.optional(2) is None else node[2].shape
    return fits and all(size in (1, dim) for size, dim in zip(reversed(bias), reversed(node.output.shape)))


def _reshape(node: Node) -> bool:
    if not has_known_target(node) or node[0].size != node.output.size or sizes_that_must_not_be_zero(node):
        return False
    # Without `allowzero`, a size that turns out to be 0 stands for the operand's size on that axis.
    computed = [(axis, item) for axis, item in enumerate(node[1].elements or ()) if isinstance(item, Size)]
    return node.attrs["allowzero"] or all(node[0].shape[axis : axis + 1] == (item,) for axis, item in computed)


def _has_fixed_axes(node: Node) -> bool:
    return node[0].dims is not None and (node.optional(1) is None or node[1].ints is not None)


def _squeeze(node: Node) -> bool:
    axes = () if node.optional(1) is None else node[1].ints
    return axes is not None and all(node[0].shape[axis] == 1 for axis in axes)


def _gather(node: Node) -> bool:
    size, indices = node[0].shape[node.attrs["axis"]], node[1].ints
    return isinstance(size, int) and indices is not None and all(-size <= index < size for index in indices)


def _slice(node: Node) -> bool:
    cuts = slice_steps(node)
    return cuts is not None and all(isinstance(step, int) and step != 0 for *_, step in cuts)


def _concat(node: Node) -> bool:
    axis = node[0].axis(node.attrs["axis"])
    return len({part.shape[:axis] + part.shape[axis + 1 :] for part in node.operands}) == 1


def _split(node: Node) -> bool:
    sizes = None if node.optional(1) is None else node[1].ints
    return sizes is not None and sum(sizes) == node[0].shape[node.attrs["axis"]]


def _known_sizes(vector: Value) -> list[Dim] | None:
    items = vector.elements
    sizes = [item for item in items or () if item is not None and is_size(item, vector)]
    return sizes if items is not None and len(sizes) == len(items) else None


def _expand(node: Node) -> bool:
    sizes = _known_sizes(node[1])
    return sizes is not None and surely_broadcast(node[0].shape, sizes)


def _range(node: Node) -> bool:
    """A bound that comes from the data could ask for any amount of memory."""
    return bool(node[2].item) and all(bound.tensor is not None or _known_sizes(bound) for bound in node.operands[:2])


_PROOFS: dict[str, Callable[[Node], bool]] = {
    **dict.fromkeys(UNARY, _unary),
    **dict.fromkeys(BROADCASTING, _broadcasting),
    **dict.fromkeys(["Shape", "Size"], _always),
    **dict.fromkeys(["Flatten", "Transpose"], lambda node: node[0].dims is not None),
    **dict.fromkeys(["ReduceMean", "ReduceProd", "ReduceSum", "Unsqueeze"], _has_fixed_axes),
    "Clip": _clip,
    "Concat": _concat,
    "ConstantOfShape": lambda node: _known_sizes(node[0]) is not None,
    "Expand": _expand,
    "Gather": _gather,
    "Gemm": _gemm,
    "MatMul": _matmul,
    "Range": _range,
    "Reshape": _reshape,
    "Slice": _slice,
    "Split": _split,
    "Squeeze": _squeeze,
    "Tile": lambda node: _known_sizes(node[1]) is not None,
}
