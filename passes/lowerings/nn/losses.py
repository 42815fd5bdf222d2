"""Loss functions."""

from __future__ import annotations

from p2o.dialects.core.dtypes import FLOAT32, INT64
from p2o.passes.builder import Builder, Dim, Value
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import flat
from p2o.passes.lowerings._checks import is_index, is_probability
from p2o.passes.lowerings.math.reductions import mean_all, reduce
from p2o.passes.lowerings.nn.activations import log_softmax

# What Paddle takes for the logarithm of zero.
_CROSS_ENTROPY_FLOOR = -1e20
_BINARY_CROSS_ENTROPY_FLOOR = -100


def _reduced(onnx: Builder, loss: Value, reduction: str) -> Value:
    if reduction == "none":
        return loss
    if reduction == "mean":
        return mean_all(onnx, loss)
    total = reduce(onnx, "Sum", loss)
    return total / loss.shape[0] if reduction == "batchmean" and loss.rank else total


def _classes(onnx: Builder, label: Value, count: Dim, ignore_index: int) -> tuple[Value, Value]:
    """The labels as valid indices, and which of them are ignored."""
    label = onnx.cast(label, INT64)
    is_ignored = onnx.Equal(label, ignore_index)
    is_class = is_index(onnx, label, count)
    onnx.guard(is_class is True or is_ignored | is_class, "got a label that is no class")
    return onnx.Where(is_ignored, 0, label), is_ignored


@lowers("cross_entropy_with_softmax", ignores=["numeric_stable_mode"])
def cross_entropy(
    onnx: Builder, x: Value, label: Value, *, soft_label: bool, use_softmax: bool, ignore_index: int, axis: int
) -> tuple[Value, Value]:
    axis = x.axis(axis)
    logs = log_softmax(onnx, x, axis=axis) if use_softmax else onnx.Max(onnx.Log(x), _CROSS_ENTROPY_FLOOR)
    if soft_label:
        loss = -onnx.ReduceSum(logs * label, [axis])
    else:
        classes, is_ignored = _classes(onnx, label, x.shape[axis], ignore_index)
        loss = onnx.Where(is_ignored, 0, -onnx.GatherElements(logs, classes, axis=axis))
    return onnx.Exp(logs) if use_softmax else x, loss


@lowers("nll_loss")
def nll_loss(
    onnx: Builder, x: Value, label: Value, weight: Value | None, *, ignore_index: int, reduction: str
) -> Value | tuple[Value, Value]:
    classes, is_ignored = _classes(onnx, label, x.shape[1], ignore_index)
    weights = onnx.Where(is_ignored, 0, onnx.constant(1, x.dtype) if weight is None else onnx.Gather(weight, classes))
    picked = onnx.squeeze(onnx.GatherElements(x, onnx.unsqueeze(classes, 1), axis=1), 1)
    losses = onnx.Where(is_ignored, 0, -picked * weights)
    if reduction == "none":
        return losses
    total, total_weight = reduce(onnx, "Sum", losses), reduce(onnx, "Sum", weights)
    if reduction == "mean":
        total /= onnx.Where(onnx.Equal(total_weight, 0), 1, total_weight)
    return total, total_weight


@lowers("bce_loss")
def bce_loss(onnx: Builder, x: Value, label: Value) -> Value:
    onnx.guard(is_probability(x), "got a probability outside [0, 1]")
    log_yes, log_no = (onnx.Max(onnx.Log(chance), _BINARY_CROSS_ENTROPY_FLOOR) for chance in (x, 1 - x))
    return (label - 1) * log_no - label * log_yes


@lowers("sigmoid_cross_entropy_with_logits")
def sigmoid_cross_entropy(
    onnx: Builder,
    x: Value,
    label: Value,
    pos_weight: Value | None,
    *,
    normalize: bool,
    ignore_index: int,
    weighs_linear_part: bool = True,
) -> Value:
    if pos_weight is None:
        surprise = onnx.Softplus(-x)
    elif weighs_linear_part:
        surprise = onnx.Softplus(-x) * pos_weight
    else:
        surprise = onnx.Relu(-x) + onnx.Softplus(-onnx.Abs(x)) * pos_weight
    is_ignored = onnx.Equal(label, ignore_index)
    loss = onnx.Where(is_ignored, 0, (1 - label) * x + surprise)
    return loss / onnx.Max(reduce(onnx, "Sum", onnx.cast(~is_ignored, x.dtype)), 1) if normalize else loss


@lowers("log_loss")
def log_loss(onnx: Builder, x: Value, label: Value, *, epsilon: float) -> Value:
    return (label - 1) * onnx.Log(1 - x + epsilon) - label * onnx.Log(x + epsilon)


@lowers("kldiv_loss")
def kldiv_loss(onnx: Builder, x: Value, label: Value, *, reduction: str, log_target: bool) -> Value:
    loss = onnx.Exp(label) * (label - x) if log_target else onnx.Where(label <= 0, 0, label * (onnx.Log(label) - x))
    return _reduced(onnx, loss, reduction)


@lowers("huber_loss")
def huber_loss(onnx: Builder, x: Value, label: Value, *, delta: float) -> tuple[Value, Value]:
    residual = label - x
    bounded = onnx.Clip(residual, -delta, delta)
    return bounded * (residual - bounded * 0.5), residual


@lowers("hinge_loss")
def hinge_loss(onnx: Builder, logits: Value, labels: Value) -> Value:
    return onnx.Relu(1 - logits * (labels * 2 - 1))


@lowers("identity_loss")
def identity_loss(onnx: Builder, x: Value, *, reduction: int) -> Value:
    return _reduced(onnx, x, ("sum", "mean", "none")[reduction])


@lowers("label_smooth")
def label_smooth(onnx: Builder, label: Value, prior: Value | None, *, epsilon: float) -> Value:
    """Paddle works out both factors in float32."""
    floor = epsilon / onnx.scalar(label.shape[-1], FLOAT32) if prior is None else flat(onnx, prior) * epsilon
    return label * FLOAT32.cast(1 - epsilon) + onnx.cast(floor, label.dtype)
