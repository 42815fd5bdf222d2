"""Spares a large concatenation that only 1x1 convolutions read."""

from __future__ import annotations

from p2o.passes.builder import Builder, Node, Value
from p2o.passes.optimize.arithmetic._convolutions import CHANNEL_BLOCK, read_convolution
from p2o.passes.rewriting.rule_set import RuleSet, follows_convolution, only_use_of

RULES = RuleSet()

_FEWEST_VALUES = 1 << 22
"""In one image's concatenation. A smaller one stays in the processor's cache, where it costs little."""


@RULES.on("Conv", when="blocked_layout", unless_narrowed=True, late=True)
def convolve_parts(onnx: Builder, node: Node) -> Value | None:
    """Conv1x1(Concat(a, b)) -> Conv1x1(a) + Conv1x1(b)

    The runtime adds each part's result in place, if it knows the sizes and holds the parts in its blocked layout.
    The parts must be seen to have one batch size and one plane, since Add would broadcast where Concat fails.
    """
    stack = only_use_of(node[0], "Concat")
    layer = read_convolution(node) if stack else None
    if not stack or layer is None or not layer.is_centred(1) or layer.x.axis(stack.attrs["axis"]) != 1:
        return None
    if not all(isinstance(size, int) for part in stack.operands for size in part.shape[1:]):
        return None
    if len({(part.shape[0], *part.shape[2:]) for part in stack.operands}) > 1:
        return None
    is_blocked = all(part.shape[1] % CHANNEL_BLOCK == 0 and follows_convolution(part) for part in stack.operands)
    if not is_blocked or layer.inputs * layer.x.shape[2] * layer.x.shape[3] < _FEWEST_VALUES:
        return None
    first, *weights = onnx.split(layer.weight, 1, [part.shape[1] for part in stack.operands])
    total = onnx.Conv(stack[0], first, layer.bias)
    for part, weight in zip(stack.operands[1:], weights):
        total = onnx.Conv(part, weight) + total
    return total
