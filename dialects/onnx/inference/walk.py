"""Infers the type of every value in a function, and notes each op whose types contradict what ONNX defines."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.core.dtypes import BOOL, INT64
from p2o.dialects.core.ssa import operands_of, set_type
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx.attribute_values import check_attribute_values
from p2o.dialects.onnx.inference import infer, shapes_of
from p2o.dialects.onnx.inference.facts import AnyNode, Facts
from p2o.dialects.onnx.inference.ranks import require_ranks
from p2o.dialects.onnx.inference.requirements import check_requirements
from p2o.dialects.onnx.inference.scan import scan_results, scanned_inputs
from p2o.dialects.onnx.inference.shapes import common, replaced
from p2o.dialects.onnx.inference.sizes import differ
from p2o.dialects.onnx.inference.views import newest_view
from p2o.dialects.onnx.ops import ConstantOp, SchemaOp
from p2o.dialects.onnx.schema import Schema
from p2o.dialects.weights import Dense
from p2o.support.diagnostics import Refusal


def onnx_faults(function: FuncOp) -> dict[Operation, str]:
    """The function's ops must already fit their schemas."""
    return _Walk(function).faults


def infer_ranks(function: FuncOp) -> None:
    """Gives unranked values the types that inference finds for them, also inside loops and branches."""
    facts = _Walk(function).facts
    for value, declared in zip(functions.returned(function), function.function_type.outputs):
        if facts[value].dims is None:
            facts[value] = _declared(declared)
    for value, known in facts.items():
        if known.dims is not None and not known.containers and _declared(value.type).dims is None:
            set_type(value, known.type)
    functions.update_type(function)


def _declared(type: Attribute) -> Facts:
    info = type_info(type)
    assert info is not None
    return Facts(*info)


def _merged(inferred: Facts, declared: Facts) -> Facts:
    """What both say, with the declared element type. Where they disagree, the declared type holds."""
    if inferred.dims is None or not _shapes_agree(inferred, declared):
        return declared
    dims = [own if isinstance(own, int) else dim for dim, own in zip(inferred.dims, declared.dims or inferred.dims)]
    merged = Facts(declared.dtype, dims, declared.containers)
    merged._elements = inferred._elements
    return merged


def _shapes_agree(a: Facts, b: Facts) -> bool:
    return a.dims is None or b.dims is None or (a.rank == b.rank and not any(map(differ, a.dims, b.dims)))


def _kind(value: Facts) -> object:
    """An optional may stand where its contents do."""
    return value.dtype, [container for container in value.containers if container != "optional"]


def _require_passable(value: Facts, place: Facts, what: str) -> None:
    """Exporters mix up a scalar and a vector of one item here, and runtimes let them."""
    is_single = {value.dims, place.dims} == {(), (1,)}
    if _kind(value) != _kind(place) or not (value.containers or is_single or _shapes_agree(value, place)):
        raise Refusal(f"needs {place.type} for {what}, not {value.type}")


def _keeps_its_rank(first: Facts, declared: Facts, later: Facts) -> bool:
    """Whether it was right to give a loop's argument the rank of its first value."""
    return first.dims is None or declared.dims is not None or (later.dims is not None and later.rank == first.rank)


def _without_sizes(value: Facts) -> Facts:
    return Facts(value.dtype, value.dims and [None] * value.rank, value.containers)


class _EmptyList(Facts):
    @property
    def is_empty_list(self) -> bool:
        return True


class _Walk:
    def __init__(self, function: FuncOp) -> None:
        self.facts: dict[SSAValue, Facts] = {}
        self.faults: dict[Operation, str] = {}
        self._from_sizes: set[SSAValue] = set()
        """Values that are computed from the sizes of tensors."""
        self._is_model = function.res_attrs is not None  # Importers name the outputs.
        module = function.parent_op()
        is_imported = module is not None and functions.VERBATIM in module.attributes
        self._unchecked = set(functions.returned(function) if is_imported else ())
        """An ONNX file's outputs often have stale shapes, which runtimes accept."""
        self._block(function.body.block)

    def _block(self, block: Block, arguments: Sequence[Facts] = ()) -> list[Facts]:
        """Returns what the block yields."""
        self._declare(block.args)
        for argument, given in zip(block.args, arguments):
            self.facts[argument] = _merged(given, self.facts[argument])
        for op in block.ops:
            self._declare(op.results)
            if op.name in ("onnx.Shape", "onnx.Size", "onnx.Dim") or not self._from_sizes.isdisjoint(operands_of(op)):
                self._from_sizes.update(op.results)
            try:
                self._op(op)
            except Refusal as refusal:
                self.faults[op] = str(refusal)
        yielded = block.last_op.operands if block.last_op else ()
        return [self.facts[value] for value in yielded if value in self.facts]

    def _declare(self, values: Sequence[SSAValue]) -> None:
        self.facts.update((value, Facts(*info)) for value in values if (info := type_info(value.type)))

    def _op(self, op: Operation) -> None:
        if isinstance(op, ConstantOp):
            known = self.facts[op.results[0]] = Facts(op.tensor.dtype, op.tensor.shape)
            known.tensor = op.tensor if isinstance(op.tensor, Dense) else None  # The verifier reads no weight file.
            return
        if isinstance(op, SchemaOp):
            check_attribute_values(op.schema, op.attrs())
            view = newest_view(op, [self.facts.get(operand) for operand in operands_of(op)])
            if view is not None and op.schema.name != "SequenceMap":
                self._check(op, *view)
                return
        for region in op.regions:
            for block in region.blocks:
                self._block(block)

    def _check(self, op: SchemaOp, node: AnyNode, newest: Schema) -> None:
        check_requirements(node, newest)
        if node.name == "Gemm" and not self._is_model:  # Only opset 29 has others, and no runtime loads that.
            require_ranks("2 2", node.inputs, ("A", "B"))
        for result, inferred in zip(op.results, self._infer(node, op.schema)):
            if result in self.facts:
                self._compare(result, inferred, node)
                self.facts[result] = _merged(inferred, self.facts[result])
        if node.name == "SequenceEmpty":
            self.facts[op.results[0]] = _EmptyList(*self.facts[op.results[0]].info)

    def _infer(self, node: AnyNode, form: Schema) -> Sequence[Facts]:
        if control_flow := {"If": self._if, "Loop": self._loop, "Scan": self._scan}.get(node.name):
            return control_flow(node)
        if (results := infer(node, form, Facts)) is not None:
            return results
        declared = [self.facts.get(result) for result in node.op.results]
        return [Facts(own.dtype if own else BOOL, dims) for own, dims in zip(declared, shapes_of(node))]

    def _compare(self, result: SSAValue, inferred: Facts, node: AnyNode) -> None:
        declared = self.facts[result]
        if node.name in ("If", "Loop", "Scan") or result in self._unchecked:
            return
        if node.attrs.get("ceil_mode"):  # Before opset 22, ONNX's own inference counted one window too many.
            inferred = _without_sizes(inferred)
        if inferred.dtype is not declared.dtype or not (declared.containers or _shapes_agree(inferred, declared)):
            shown = Facts(inferred.dtype, inferred.dims, declared.containers)
            raise Refusal(f"gives {shown.type}, but its result is {result.type}")

    def _results(self, op: Operation) -> list[Facts]:
        return [self.facts[result] for result in op.results]

    def _if(self, node: AnyNode) -> Sequence[Facts]:
        """A test of sizes often guards a branch that can't run on these sizes, so nothing is asked of its branches."""
        is_guarded, faults = node.op.operands[0] in self._from_sizes or node[0].tensor is not None, self.faults
        if is_guarded:
            self.faults = {}
        branches = [self._block(region.block) for region in node.op.regions]
        self.faults = faults
        for name, yielded in zip(("then", "else"), branches):
            for index, (value, result) in enumerate(zip(yielded, self._results(node.op))):
                value = Facts(value.dtype, None, value.containers) if is_guarded else value
                _require_passable(value, result, f"value {index} of what its {name} branch yields")
        return [Facts(a.dtype, common([a.dims, b.dims])) for a, b in zip(*branches)]

    def _loop(self, node: AnyNode) -> Sequence[Facts]:
        """What is carried is taken to keep its rank. If a trip shows otherwise, only the declared types are left."""
        body, initial, results = node.op.regions[0].block, node.inputs[2:], self._results(node.op)
        state = [_without_sizes(value) for value in initial if value is not None]
        if len(results) < len(state):
            raise Refusal(f"carries {len(state)} values, but has {len(results)} results")
        counter, going, *arguments = (_declared(argument.type) for argument in body.args)
        condition, *yielded = self._block(body, [Facts(INT64, ()), Facts(BOOL, ()), *state])
        _require_passable(Facts(counter.dtype, None), Facts(INT64, ()), "the first argument of its body")
        _require_passable(Facts(going.dtype, None), Facts(BOOL, ()), "the second argument of its body")
        _require_passable(condition, Facts(BOOL, ()), "the condition that its body yields first")
        for index, (first, argument, later) in enumerate(zip(state, arguments, yielded)):
            _require_passable(Facts(first.dtype, None, first.containers), argument, f"its carried value {index}")
            _require_passable(later, argument, f"the carried value {index} that its body yields")
        for index, (later, result) in enumerate(zip(yielded, results)):
            _require_passable(Facts(result.dtype, None, result.containers), later, f"its result {index}")
        if not all(map(_keeps_its_rank, state, arguments, yielded)):
            for op in node.op.walk():
                self._declare([*op.results, *(argument for region in op.regions for argument in region.block.args)])
            return ()
        stacked = [Facts(x.dtype, None if x.dims is None else [None, *x.dims]) for x in yielded[len(state) :]]
        return [*(Facts(a.dtype, common([a.dims, b.dims])) for a, b in zip(state, yielded)), *stacked]

    def _scan(self, node: AnyNode) -> Sequence[Facts]:
        body, count = node.op.regions[0].block, len(node.inputs) - node.attrs["num_scan_inputs"]
        if count < 0 or len(node.op.results) < count:
            raise Refusal(f"has too few operands or results for {node.attrs['num_scan_inputs']} scanned inputs")
        slices = [Facts(x.dtype, x.dims and replaced(x.dims, axis)) for x, axis in scanned_inputs(node)]
        arguments = [*node.operands[:count], *slices]
        for index, (value, argument) in enumerate(zip(arguments, body.args)):
            _require_passable(value, _declared(argument.type), f"what it passes as argument {index} of its body")
        yielded = self._block(body, arguments)
        for index, (first, later) in enumerate(zip(arguments[:count], yielded)):
            _require_passable(later, first, f"the state {index} that its body yields")
        results = scan_results(node, yielded)
        for index, (value, result) in enumerate(zip(results, self._results(node.op))):
            _require_passable(result, value, f"its result {index}")
        return results
