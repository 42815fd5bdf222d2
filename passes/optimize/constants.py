"""Folds constants and shape arithmetic."""

from __future__ import annotations

from p2o.passes.builder import Builder, Node, Size, Value
from p2o.passes.rewriting.rule_set import RuleSet

RULES = RuleSet()


@RULES.on()
def fold(onnx: Builder, node: Node) -> Value | None:
    return None if node.op.regions else onnx.fold(node)


@RULES.on("Split")
def fold_split(onnx: Builder, node: Node) -> list[Value] | None:
    if node[0].tensor is None or any(part.static_shape is None for part in node.outputs):
        return None
    axis = node.attrs["axis"]
    parts = onnx.split(node[0], axis, [part.shape[axis] for part in node.outputs])
    return parts if all(part.tensor is not None for part in parts) else None


@RULES.on("Shape")
def read_sizes_early(onnx: Builder, node: Node) -> Value | None:
    """Reading a size from an input, or outside a loop, lets reads merge and what was only measured go."""
    sizes = node.output.elements
    if sizes is None or None in sizes:
        return None
    first = next((index for index, size in enumerate(sizes) if isinstance(size, Size)), None)
    if first is None or not isinstance(size := sizes[first], Size) or not (source := onnx.source_of(size)):
        return None
    value, start = source[0], source[1] - first
    end = start + len(sizes)
    if value is node[0] or start < 0 or value.shape[start:end] != sizes:
        return None
    return onnx.Shape(value, start=start, end=None if end == value.rank else end)


def cost_of(value: Value) -> int:
    """How many ops compute a vector of sizes."""
    seen, pending = set[Node](), [value]
    while pending:
        node = pending.pop().producer
        if node and node not in seen and node.outputs[0].elements is not None and len(seen) < 64:
            seen.add(node)
            pending += node.operands
    return len(seen)


@RULES.on("Cast", "Concat", "Gather", "Reshape", "Slice", "Unsqueeze")
def recompute_sizes(onnx: Builder, node: Node) -> Value | None:
    """Builds a vector of sizes afresh, where that takes fewer ops than the model's own detours."""
    old = node.output
    if old.elements is None or None in old.elements or old.rank != 1 or (cost := cost_of(old)) <= 1:
        return None
    new = onnx.vector(old.elements, old.dtype)
    return new if cost_of(new) < cost else None
