"""Finds the ops of a function that the target lacks or gets wrong, and spells them another way or refuses them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from p2o.dialects.core.dtypes import BY_NAME, INT32, INT64
from p2o.dialects.core.locations import origin
from p2o.dialects.core.types import type_info
from p2o.passes.builder import Builder, Node
from p2o.passes.builder.inexact import allows_inexact
from p2o.passes.legalize.element_types import find_promotion, promote
from p2o.passes.legalize.registry import DECOMPOSITIONS, WORKAROUNDS, decompose
from p2o.passes.legalize.traits import traits_of
from p2o.passes.legalize.traits.by_op import selection_traits
from p2o.passes.legalize.traits.general import data_of
from p2o.passes.legalize.wide_integers import wide_integers
from p2o.passes.legalize.winograd import has_long_chain, suits_winograd
from p2o.passes.rewriting.rewriter import Replacement
from p2o.passes.targets import Target
from p2o.passes.targets.fault_table import Fault, FaultTable
from p2o.support.diagnostics import Refusal

_SELECTING = ("Compress", "NonMaxSuppression", "NonZero", "Unique")
_SUSPICIONS = {
    *("drops_high_word", "from_end", "long", "meets_threshold", "negative_indices", "outnumbering"),
    *("selected", "shares_start", "ties", "uses_counter", "wraps"),
}
"""Traits that say what an op's operands may hold. After a workaround they don't, though that can't be seen."""
_NARROWED = {
    "float64": "needs float64, which {target} computes in float32; cast to float32 in the model",
    "long": "may need more of an int32 than the 24 bits that {target} keeps; cast to float32 in the model",
    "large": "may need more of an int64 than the 32 bits that {target} keeps; cast to int32 in the model",
}

_Step = tuple[str, Fault]
"""An op, and the fault for which it was replaced."""


class FaultFinder:
    def __init__(self, target: Target, table: FaultTable, function: FuncOp) -> None:
        self.target, self.table = target, table
        self._wide = wide_integers(function, INT64, bits=31)
        self._long = wide_integers(function, INT32, bits=24)
        """The int32 values, and those computed from them, that a float32 may not hold."""
        minds_chains = any("winograd_chain" in fault for fault in table.of("Conv"))
        self._is_deep = minds_chains and not allows_inexact(function) and has_long_chain(function)
        infos = [type_info(argument.type) for argument in function.args]
        self._has_fixed_inputs = all(info and info.dims is not None and None not in info.dims for info in infos)
        self._selected: set[object] = set()
        """The results whose sizes depend on the data, and so may be 0."""
        self._steps: dict[Operation, frozenset[_Step]] = {}
        """What each op was made for, so that two decompositions can't undo each other for ever."""

    def inherit(self, old: Operation, new: Sequence[Operation]) -> None:
        if steps := self._steps.get(old):
            self._steps.update(dict.fromkeys(new, steps))
            self._steps.update((inner, steps) for op in new for inner in op.walk() if not inner.regions)

    def note(self, node: Node) -> None:
        """Passes on to an op's results what is known of its operands."""
        if any(value.ssa in self._long for value in node.operands):
            self._long.update(value.ssa for value in node.outputs if value.ssa and value.dtype in (INT32, INT64))
        if self._has_fixed_inputs or node.name in _SELECTING or self._is_selected(node):
            self._selected.update(value.ssa for value in node.outputs if value.static_shape is None)

    def faulty_types(self, node: Node) -> set[str]:
        """The element types in which the op would have a fault that names the type."""
        others = self._traits(node) - {data_of(node).dtype.name}
        faults = self.table.of(node.name)
        return {name for name in BY_NAME if any(name in fault and fault - {name} <= others for fault in faults)}

    def replacement(self, onnx: Builder, node: Node, opset: int) -> Replacement:
        """In order: a workaround, an exact promotion, a decomposition. None if the op has no fault."""
        traits, known = self._traits(node), self.table.of(node.name)
        for trait in _NARROWED.keys() & traits:
            if self.target.fails_on(trait):
                onnx.inexact(_NARROWED[trait].format(target=self.target.name))
                traits.remove(trait)
        if not (faults := [fault for fault in known if fault <= traits]):
            return None
        # A fault without a workaround decides, unless the op only handles lists that can be done away with.
        fault = min(faults, key=lambda fault: ("sequence" not in fault, bool(_workarounds(node, fault))))
        steps = self._steps.get(node.op, frozenset())
        if (node.name, fault) not in steps:
            self._steps[node.op] = steps | {(node.name, fault)}
            if (mended := self._mended(onnx, node, fault, opset)) is not None:
                return mended
        raise Refusal(self._complaint(node, fault))

    def _mended(self, onnx: Builder, node: Node, fault: Fault, opset: int) -> Replacement:
        for trait in _workarounds(node, fault):
            with suppress(Refusal):
                if (respelled := WORKAROUNDS[node.name, trait](onnx, node)) is not None:
                    return respelled
        if data_of(node).dtype.name in fault:
            promotion = find_promotion(self.target, node, opset, self.faulty_types(node))
            if promotion and promotion.carriers and not promotion.lossy:
                return promote(onnx, node, promotion)
        if node.name in DECOMPOSITIONS:
            with suppress(Refusal):
                return decompose(onnx, node)
        return None

    def _is_selected(self, node: Node) -> bool:
        return any(value.ssa in self._selected for value in node.operands)

    def _traits(self, node: Node) -> set[str]:
        traits = traits_of(node)
        if self._is_selected(node):
            traits |= {"selected", *selection_traits(node, [v for v in node.operands if v.ssa in self._selected])}
        if data_of(node).dtype.is_integer and any(value.ssa in self._long for value in node.operands):
            traits.add("long")
        if any(value.ssa in self._wide for value in (*node.operands, *node.outputs)):
            traits.add("large")
        if self._is_deep and suits_winograd(node.op):
            traits.add("winograd_chain")
        cleared = {trait for name, fault in self._steps.get(node.op, ()) if name == node.name for trait in fault}
        return traits - (cleared & _SUSPICIONS)

    def _complaint(self, node: Node, fault: Fault) -> str:
        kind = f"{node.name} ({', '.join(sorted(fault))})" if fault else node.name
        if "nms" in origin(node.op).op_name:
            advice = "cut before it with --strip-nms"
        elif not self._has_fixed_inputs and (node.name in ("Shape", "Size") or any(map(_is_about_sizes, fault))):
            advice = "fix the inputs' sizes with --input-shape"
        else:
            advice = "cut before it with --outputs, or choose another --target"
        return f"needs {kind}, which {self.target.name} lacks or gets wrong; {advice}"


def _is_about_sizes(trait: str) -> bool:
    return trait == "dynamic" or trait.endswith("=computed")


def _workarounds(node: Node, fault: Fault) -> list[str]:
    return sorted(trait for trait in fault if (node.name, trait) in WORKAROUNDS)
