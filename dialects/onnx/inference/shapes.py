"""The table of shape rules, and those of elementwise ops and reductions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from p2o.dialects.onnx.inference.facts import AnyNode, Facts
from p2o.dialects.onnx.inference.sizes import Dim, Size, broadcast_size, differ, spelled
from p2o.support.diagnostics import Refusal

Dims = tuple[Dim | None, ...]
Rule = Callable[[AnyNode], Dims | list[Dims | None] | None]
"""Gives the shape of the one result, or a list with the shape of each. None is unknown."""

SHAPE_RULES: dict[str, Rule] = {}

UNARY = frozenset(
    """Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Cast Ceil Celu Cos Cosh Elu Erf Exp Expm1 Floor Gelu HardSigmoid
    HardSwish Identity IsInf IsNaN LeakyRelu Log Log1p Mish Neg Not Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin
    Sinh Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu""".split()  # noqa: SIM905
)
BROADCASTING = frozenset(
    """Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min
    Mod Mul Or Pow Sub Sum Where Xor""".split()  # noqa: SIM905
)
REDUCTIONS = frozenset(
    f"Reduce{name}" for name in ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")
)


def shape_of(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        SHAPE_RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


def best(dims: Sequence[Dim]) -> Dim:
    """Of sizes that must be equal, the most telling."""
    return next((dim for dim in dims if isinstance(dim, int)), dims[0])


def common(shapes: Iterable[Sequence[Dim] | None]) -> Dims | None:
    """What holds for each of several shapes."""
    first, *others = shapes
    if first is None or any(other is None or len(other) != len(first) for other in others):
        return None
    return tuple(dim if all(other and other[i] == dim for other in others) else None for i, dim in enumerate(first))


def _broadcast_dim(a: Dim, b: Dim) -> Dim:
    if a == b or b == 1:
        return a
    if a == 1:
        return b
    if isinstance(a, Size) and isinstance(b, Size):
        return broadcast_size(a, b)
    if isinstance(a, int) and isinstance(b, int):
        raise Refusal(f"has operands whose sizes {a} and {b} don't broadcast")
    return best((a, b))


def broadcast(*shapes: Sequence[Dim]) -> tuple[Dim, ...]:
    result = tuple(shapes[0])
    for shape in shapes[1:]:
        if shape and shape != result:
            extra = len(shape) - len(result)
            result = tuple(map(_broadcast_dim, (1,) * extra + result, (1,) * -extra + tuple(shape)))
    return result


def transposed(dims: Sequence[Dim]) -> tuple[Dim, ...]:
    """With the last two axes swapped, if there are two."""
    return *dims[:-2], *reversed(dims[-2:])


def matrix_product(a: Sequence[Dim], b: Sequence[Dim]) -> tuple[Dim, ...]:
    """The shape of NumPy's `a @ b`."""
    if not a or not b or differ(a[-1], b[-2 if len(b) > 1 else 0]):
        raise Refusal(f"can't multiply matrices of shapes {spelled(a)} and {spelled(b)}")
    return *broadcast(a[:-2], b[:-2]), *a[-2:-1], *(b[-1:] if len(b) > 1 else ())


def joined(shapes: Sequence[Sequence[Dim]], axis: int) -> Dims:
    """The shape of a concatenation. Runtimes don't compare the sizes of an empty tensor, so neither does this."""
    axis = position(axis, len(shapes[0]))
    for shape in shapes:
        if len(shape) != len(shapes[0]):
            raise Refusal(f"can't join tensors of ranks {len(shapes[0])} and {len(shape)}")
    filled = [shape for shape in shapes if 0 not in shape]
    for index, column in enumerate(zip(*filled)):
        if index != axis and len({dim for dim in column if isinstance(dim, int)}) > 1:
            shown = " and ".join(dict.fromkeys(map(spelled, filled)))
            raise Refusal(f"can't join tensors of shapes {shown} along axis {axis}")
    return replaced([best(column) for column in zip(*shapes)], axis, sum(shape[axis] for shape in shapes))


def position(axis: int, rank: int) -> int:
    """`axis` counted from the front."""
    if not -rank <= axis < rank:
        raise Refusal(f"has the axis {axis}, which a tensor of rank {rank} lacks")
    return axis % rank


def distinct_axes(axes: Iterable[int], rank: int) -> list[int]:
    """The axes counted from the front."""
    positions = [position(axis, rank) for axis in axes]
    if len(set(positions)) < len(positions):
        raise Refusal(f"has an axis twice in {positions}")
    return positions


def require_stretchable(dims: Sequence[Dim], target: Sequence[Dim]) -> None:
    """Broadcasting in one direction."""
    if len(dims) > len(target) or any(differ(a, 1) and differ(a, b) for a, b in zip(dims[::-1], target[::-1])):
        raise Refusal(f"has an operand of shape {spelled(dims)}, which doesn't broadcast to {spelled(target)}")


def replaced(dims: Sequence[Dim | None], axis: int, *new: Dim | None) -> Dims:
    axis = position(axis, len(dims))
    return (*dims[:axis], *new, *dims[axis + 1 :])


def length(vector: Facts) -> int | None:
    return vector.shape[0] if vector.rank == 1 and isinstance(vector.shape[0], int) else None


@shape_of(*UNARY, "Bernoulli", "CastLike", "Clip", "CumProd", "CumSum", "DequantizeLinear", "EyeLike", "Hardmax")
@shape_of("GroupNormalization", "InstanceNormalization", "LRN", "LogSoftmax", "LpNormalization", "PRelu")
@shape_of("QuantizeLinear", "RMSNormalization", "RandomNormalLike", "RandomUniformLike", "ReverseSequence")
@shape_of("RotaryEmbedding", "ScatterElements", "ScatterND", "Softmax", "Trilu")
def _like_first(node: AnyNode) -> Dims:
    return node[0].shape


@shape_of("BatchNormalization")
def _batch_normalization(node: AnyNode) -> list[Dims | None]:
    statistics = node[1].dims if len(node.inputs) > 1 else None
    return [node[0].shape, *[statistics] * 4]


@shape_of("LayerNormalization", "RMSLayerNormalization")
def _layer_normalization(node: AnyNode) -> list[Dims | None]:
    x = node[0]
    statistics = _reduced(x, range(x.axis(node.attrs["axis"]), x.rank), keep=True) if node.count > 1 else None
    return [x.shape, statistics, statistics]


@shape_of("Dropout")
def _dropout(node: AnyNode) -> list[Dims | None]:
    return [node[0].shape] * 2


@shape_of(*BROADCASTING)
def _broadcast(node: AnyNode) -> Dims:
    return broadcast(*[value.shape for value in node.operands])


def _reduced(x: Facts, axes: Iterable[int], keep: bool) -> Dims:
    gone = {x.axis(axis) for axis in axes}
    return tuple(1 if axis in gone else dim for axis, dim in enumerate(x.shape) if keep or axis not in gone)


@shape_of(*REDUCTIONS)
def _reduce(node: AnyNode) -> Dims | None:
    x, keep = node[0], node.attrs["keepdims"]
    axes = () if node.optional(1) is None else node[1].ints
    if axes is None:
        count = 0 if keep else length(node[1])
        return None if count is None else (None,) * (x.rank - count)
    return x.shape if not axes and node.attrs["noop_with_empty_axes"] else _reduced(x, axes or range(x.rank), keep)


@shape_of("ArgMax", "ArgMin")
def _arg_extreme(node: AnyNode) -> Dims:
    return _reduced(node[0], [node.attrs["axis"]], node.attrs["keepdims"])
