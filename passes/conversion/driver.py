"""Full conversion: one walk that dispatches on each op's name, and reports every op that it can't convert."""

from __future__ import annotations

import functools
import os
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, TupleType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.core.attributes import str_attr
from p2o.dialects.core.locations import NODE_NAME, describe_all, named, origin
from p2o.dialects.core.ssa import name_of, operands_of, set_name
from p2o.dialects.core.types import type_info
from p2o.dialects.onnx import ConstantOp, NoValueOp, OnnxOp, ReturnOp
from p2o.dialects.onnx.inference.facts import UnknownRank
from p2o.dialects.paddle import PaddleOp
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.conversion.registry import COMPLEX_LOWERINGS, Complex, Lowering, load_lowerings
from p2o.passes.prepare.driver import PreparePaddle
from p2o.passes.rewriting.dead_code import erase_dead_ops
from p2o.passes.rewriting.inference import bind_inputs
from p2o.passes.targets import target_of
from p2o.support.diagnostics import P2OError, Refusal

_NO_LOWERING = "has no lowering to ONNX; replace it in the model, or add one with --plugin"
_MISFIT = (
    "has operands or attributes that don't fit together; check them against Paddle's definition of the op "
    "(P2O_TRACEBACK=1 shows where)"
)
_COMPLEX_PORT = "is complex, which ONNX runtimes can't take or return; use its real and imaginary parts"


class ConvertPaddleToOnnx(ModulePass):
    """Lowers every paddle op to onnx ops, or lists all that it can't."""

    name = "convert-paddle-to-onnx"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        PreparePaddle().apply(ctx, op)
        if failures := convert_module(op):
            raise P2OError(*describe_all(failures.items()))


def convert_module(module: ModuleOp) -> dict[Operation, str]:
    """Converts each function of a prepared module that it can. Returns the ops that stood in the way, and why."""
    failures: dict[Operation, str] = {}
    for function in functions.functions(module):
        if any(isinstance(op, PaddleOp) for op in function.walk()):
            failures |= _convert_function(function)
    return failures


def _convert_function(function: FuncOp) -> dict[Operation, str]:
    """Ranks that can vary at run time are first left open, which is exact. If a later op needs one, they are pinned."""
    converter = _Converter(function)
    failures = converter.run()
    if converter.onnx.open_ranks and converter.missed_a_rank:
        converter = _Converter(function)
        converter.onnx.pins_ranks = True
        failures = converter.run()
    return failures


def find_lowering(name: str) -> Lowering | None:
    """A custom op may have the name of one of Paddle's and another meaning, so only a plugin's lowering serves it."""
    lowerings, name = load_lowerings(), name.removesuffix("_")
    if name in lowerings or not name.startswith("custom_op."):
        return lowerings.get(name)
    namesake = lowerings.get(name.removeprefix("custom_op."))
    return None if namesake is None or namesake.is_built_in else namesake


class _Converter:
    """Builds a new body beside the old one, so that a failure leaves the function as it was."""

    def __init__(self, function: FuncOp) -> None:
        self.function = function
        self.onnx = Builder(
            Block(arg_types=[value.type for value in _declared(function.body.block.arg_types)]), target_of(function)
        )
        self.converted: dict[SSAValue, Any] = {}
        self.stand_ins: set[SSAValue] = set()
        self.failures: dict[Operation, str] = {}
        self.missed_a_rank = False

    def run(self) -> dict[Operation, str]:
        old, new = self.function.body.block, self.onnx.entry
        for before, after in zip(old.args, new.args):
            after.name_hint = before.name_hint
        inputs = bind_inputs(self.onnx, self.function, new.args)
        outputs = self.convert_block(old, *inputs)
        for kind, ports, values in (
            ("input", functions.inputs(self.function), inputs),
            ("output", functions.outputs(self.function), outputs),
        ):
            for port, value in zip(ports, values):
                if isinstance(value, Complex) or (isinstance(value, Value) and value.dtype.is_complex):
                    self.failures[self.function] = f"has the {kind} '{port.name}' that {_COMPLEX_PORT}"
        if not self.failures:
            outputs = self.onnx.guarded(outputs)
            for value, result in zip(outputs, functions.returned(self.function)):
                _adopt_rank(value, result)  # ONNX's checker wants one for each output.
            new.add_op(ReturnOp.create(operands=[self.onnx.ssa(value) for value in outputs]))
            self.function.detach_region(0)
            self.function.add_region(Region(new))
            erase_dead_ops(self.function)
            functions.update_type(self.function)
        return self.failures

    def convert_block(self, block: Block, *arguments: Any) -> list[Any]:
        """Returns what the block yields."""
        self.converted.update(zip(block.args, arguments, strict=True))
        onnx, last = self.onnx, functions.terminator(block)
        outer = getattr(onnx, "source", self.function), onnx.location, onnx.node_name
        for op in block.ops:
            if op is not last:
                self._convert(op)
        onnx.source, onnx.location, onnx.node_name = outer
        return [self.converted[operand] for operand in last.operands]

    def _convert(self, op: Operation) -> None:
        operands = [self.converted[operand] for operand in operands_of(op)]
        if self.stand_ins:  # A loop's body is converted again with looser shapes, and only the last time counts.
            self.failures.pop(op, None)
            self.stand_ins.difference_update(op.results)
        try:
            if isinstance(op, PaddleOp):
                self._bind(op, self._lower(op, operands))
            elif isinstance(op, OnnxOp):
                self._bind(op, self._copy(op, operands))
            else:
                raise Refusal("is neither a paddle op nor an onnx op")
        except Refusal as refusal:
            self.missed_a_rank |= isinstance(refusal, UnknownRank)
            self._give_up(op, str(refusal))
        except (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError):
            if os.environ.get("P2O_TRACEBACK"):
                raise
            self._give_up(op, _MISFIT)

    def _lower(self, op: PaddleOp, operands: list[Any]) -> Any:
        lowering = find_lowering(op.short_name)
        if lowering is None:
            raise Refusal(_NO_LOWERING)
        if op.short_name not in _PASS_COMPLEX_THROUGH and any(map(_is_complex, (*operands_of(op), *op.results))):
            complex_form = COMPLEX_LOWERINGS.get(op.short_name.removesuffix("_"))
            if complex_form is None:
                raise Refusal("is not converted for complex tensors; work on the real and imaginary parts")
            lowering = lowering._replace(function=complex_form.function)
        keywords = lowering.keywords_for(op)
        if "regions" in lowering.keywords:
            keywords["regions"] = [functools.partial(self.convert_block, region.block) for region in op.regions]
        onnx, layer = self.onnx, origin(op).layer
        onnx.source, onnx.location = op, named(op.name, op.location)
        onnx.node_name = (layer and str_attr(f"{layer}/{op.short_name.removesuffix('_')}")) or None
        return lowering.function(onnx, *operands, **keywords)

    def _copy(self, op: OnnxOp, operands: list[Any]) -> Any:
        onnx = self.onnx
        if isinstance(op, NoValueOp):
            return None
        if isinstance(op, ConstantOp):
            return onnx.from_tensor(op.tensor)
        onnx.source, onnx.location, onnx.node_name = op, op.location, op.attributes.get(NODE_NAME)
        regions = [
            onnx.region(_declared(region.block.arg_types), functools.partial(self.convert_block, region.block))[0]
            for region in op.regions
        ]
        node = Node(op.short_name, operands, op.attrs())
        node.outputs = _declared(op.result_types)
        return tuple(onnx.create(node, op.properties, op.attributes, regions))

    def _bind(self, op: Operation, made: Any) -> None:
        values = made if isinstance(made, tuple) else (made,)
        for index, result in enumerate(op.results):
            value = self.converted[result] = values[index] if index < len(values) else None
            if isinstance(value, Value):
                self._adopt(op, result, value)
            elif value is None and result.first_use and type_info(result.type):
                names = op.schema.results if isinstance(op, PaddleOp) and op.schema else ()
                raise Refusal(f"is converted without its result '{names[index] if names else index}', which is used")

    def _adopt(self, op: Operation, result: SSAValue, value: Value) -> None:
        if value.tensor is not None:
            value.shared = value.shared or result.has_more_than_one_use()
        elif value.dims is None and not op.regions and op not in self.onnx.open_ranks:
            # A declared size can be false, but a declared rank is sound if the operands' ranks are.
            operands = [self.converted[operand] for operand in op.operands]
            if all(operand.dims is not None for operand in operands if isinstance(operand, Value)):
                _adopt_rank(value, result)
        if value.ssa is not None and name_of(value.ssa) is None:
            set_name(value.ssa, name_of(result))

    def _give_up(self, op: Operation, reason: str) -> None:
        """Goes on with stand-ins for the results. A complaint that they may have caused is left out."""
        if reason == _NO_LOWERING or self.stand_ins.isdisjoint(op.operands):
            self.failures[op] = reason
        for inner in op.walk():
            if isinstance(inner, PaddleOp) and inner.short_name != "yield" and not find_lowering(inner.short_name):
                self.failures[inner] = _NO_LOWERING
        self.stand_ins.update(op.results)
        self.converted.update((result, self._stand_in(result.type)) for result in op.results)

    def _stand_in(self, type: Attribute) -> Any:
        if isinstance(type, TupleType):
            return [self._stand_in(item) for item in type.types]
        like = _declared([type])
        return self.onnx.custom("p2o", "Unconverted", like=like)[0] if like else None


def _adopt_rank(value: Value, declared: SSAValue) -> None:
    info = type_info(declared.type)
    if value.dims is None and not value.containers and info and info.dims is not None:
        value.assume([None] * len(info.dims))


_PASS_COMPLEX_THROUGH = frozenset(["combine", "tuple_split", "tuple_slice"])


def _is_complex(value: SSAValue) -> bool:
    if info := type_info(value.type):
        return info.dtype.is_complex
    types = value.type.types if isinstance(value.type, TupleType) else ()
    return any((info := type_info(type)) and info.dtype.is_complex for type in types)


def _declared(types: Any) -> list[Value]:
    infos = filter(None, map(type_info, types))
    return [Value(i.dtype, i.dims, tuple("seq" if c == "array" else c for c in i.containers)) for i in infos]
