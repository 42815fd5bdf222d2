"""A model of one op: its inputs, the traits that the op has there, and what ONNX Runtime makes of it."""

from __future__ import annotations

import copy
import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException
from xdsl.ir import Block

from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.dialects.core.dtypes import BY_NUMPY
from p2o.dialects.core.types import make_type
from p2o.dialects.onnx import ReturnOp
from p2o.dialects.onnx.schema import DEFAULT_OPSET, schema_at
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.builder import Builder, Node, Value
from p2o.passes.deploy.axis_names import NameAxes
from p2o.passes.legalize.driver import LegalizeOnnx
from p2o.passes.legalize.ports import anchored
from p2o.passes.legalize.traits import traits_of
from p2o.passes.legalize.traits.general import BROADCASTING, INDEXING
from p2o.passes.targets import DEFAULT_TARGET
from p2o.passes.targets.profile import runnable_types

OTHER_TYPES = ("float64", "float16", "int64", "int32", "int16", "int8", "uint8", "bool")
WEIGHING_LAST_AXIS = ("GRU", "Gemm", "LSTM", "LayerNormalization", "MatMul", "RNN")
CONTEXT = make_context()

Form = Literal["static", "dynamic", "selected", "anchored"]
"""How the inputs reach the op: with fixed or dynamic sizes; through a selection of rows, which leaves none in a
second run; or through the pool from which pnnx learns the batch axis."""


class Constant(NamedTuple):
    array: np.ndarray


def fixed(array: Any) -> Constant:
    return Constant(np.asarray(array))


class Built(NamedTuple):
    op: str
    description: str
    form: Form
    traits: frozenset[str]
    model: bytes
    feeds: list[dict[str, np.ndarray]]
    expected: list[list[np.ndarray]]


class _KeepingBuilder(Builder):
    """It doesn't fold the op that is probed."""

    kept: str

    def fold(self, node: Node) -> Value | None:
        return None if node.name == self.kept else super().fold(node)


class Probe:
    """Arrays among the operands are the model's inputs.

    varies  whether to try it in other types and with other sizes too
    build   a function of the builder and the operands that makes the op, and what follows it
    again   the inputs of a second run
    later   those of further runs
    only    the one form in which to try it
    unfounded  traits that the compiler must suspect, and that these inputs don't have
    also    traits that only the ops around it show
    """

    def __init__(
        self,
        op: str,
        *operands: Any,
        varies: bool = True,
        build: Callable[..., Sequence[Value]] | None = None,
        again: Sequence[np.ndarray] = (),
        later: Sequence[Sequence[np.ndarray]] = (),
        only: Form | None = None,
        unfounded: Sequence[str] = (),
        also: Sequence[str] = (),
        **attrs: Any,
    ) -> None:
        self.op, self.attrs, self.varies, self.custom, self.again = op, attrs, varies, build, again
        self.operands = [np.asarray(x) if isinstance(x, np.generic) else x for x in operands]
        self.later = [again, *later] if again else later
        self.only, self.unfounded, self.also = only, set(unfounded), set(also)
        indices = operands[1] if op in INDEXING else operands[0] if op == "OneHot" else None
        if isinstance(indices, np.ndarray) and indices.min() >= 0:
            self.unfounded.add("negative_indices")
        if op == "Slice" and not build and min(np.min(operands[1]), np.min(operands[2])) >= 0:
            self.unfounded.add("from_end")

    def __repr__(self) -> str:
        def shown(x: Any) -> str:
            if isinstance(x, Constant):
                return f"constant {shown(x.array)}"
            return f"{x.dtype}{list(x.shape)}" if isinstance(x, np.ndarray) else repr(x)

        return (
            f"{self.op}({', '.join(map(shown, self.operands))}) {self.custom.__name__ if self.custom else self.attrs}"
        )

    @property
    def inputs(self) -> list[np.ndarray]:
        return [x for x in self.operands if isinstance(x, np.ndarray)]

    def in_other_types(self) -> Iterator[Probe]:
        variable = schema_at(self.op, DEFAULT_OPSET).input(1 if self.op == "Where" else 0).variable
        if any(x.dtype == "float32" for x in self.inputs):
            for name in OTHER_TYPES:
                if name in runnable_types(DEFAULT_TARGET, self.op, DEFAULT_OPSET)[variable]:
                    other = copy.copy(self)
                    other.operands = [_retyped(x, name) for x in self.operands]
                    yield other

    def can_be(self, form: Form) -> bool:
        if form == "anchored":
            return all(2 <= x.ndim <= 5 and len(x) == 1 and x.dtype == "float32" for x in self.inputs)
        return form == "static" or (self.varies and self._is_data(self.inputs[0]))

    def _is_data(self, x: np.ndarray) -> bool:
        """Whether its sizes vary with those of the first input, as a list of sizes or indices doesn't."""
        is_list = x.ndim == 1 and x.dtype == "int64" and self.op not in BROADCASTING
        return x.ndim > 0 and x.shape == self.inputs[0].shape and not is_list

    def built(self, form: Form) -> Built:
        feeds = [self.inputs, *(self.later or [self.inputs])]  # A second run shows what the first left behind.
        if form == "selected":
            feeds = [[*self.inputs, np.full(len(self.inputs[0]), sign, "float32")] for sign in (1, -1)]
        onnx, values = self._begin(feeds[0], form)
        given = iter(values)
        operands = [
            next(given) if isinstance(x, np.ndarray) else onnx.constant(x.array) if isinstance(x, Constant) else x
            for x in self.operands
        ]
        results = self.custom(onnx, *operands) if self.custom else onnx.emit(self.op, *operands, **self.attrs)
        probed = next(op for op in reversed(list(onnx.entry.ops)) if op.name == f"onnx.{self.op}")
        onnx.entry.add_op(ReturnOp.create(operands=list(map(onnx.ssa, results))))
        traits = traits_of(onnx.values[probed.results[0]].producer) - self.unfounded | self.also
        model = _exported(onnx, len(results))
        named = [{f"x{index}": np.array(x, order="C") for index, x in enumerate(feed)} for feed in feeds]
        expected = _reference(model, named)
        traits |= {"selected"} if form == "selected" else set()
        return Built(self.op, f"{self} {form}", form, frozenset(traits), model, named[: len(expected)], expected)

    def _begin(self, arrays: Sequence[np.ndarray], form: Form) -> tuple[Builder, list[Value]]:
        """A builder, and the values that stand for the inputs."""
        values = [Value(BY_NUMPY[x.dtype], x.shape) for x in arrays]
        data = [index for index, x in enumerate(self.inputs) if self._is_data(x)]
        if form == "dynamic":  # The channels stay fixed, as in a real model, and so do the axes that broadcast.
            first = arrays[0]
            is_fixed = [
                (axis == 1 and first.ndim > 2) or (axis > 0 and size == 1) for axis, size in enumerate(first.shape)
            ]
            is_fixed[-1] |= self.op in WEIGHING_LAST_AXIS
            if self.again:
                is_fixed = [size == other for size, other in zip(first.shape, self.again[0].shape)]
            dims = Value(values[0].dtype, [size if keep else None for size, keep in zip(first.shape, is_fixed)]).dims
            for index in data:
                values[index].dims = dims
        onnx = _KeepingBuilder(Block(arg_types=[make_type(*value.info) for value in values]))
        onnx.kept = self.op
        for value, argument in zip(values, onnx.entry.args):
            onnx.remember_sizes(onnx.bind(value, argument))
        if form == "selected":
            rows = onnx.Reshape(onnx.NonZero(values.pop() > 0), [-1])
            values = [onnx.Gather(value, rows) if index in data else value for index, value in enumerate(values)]
        return onnx, [anchored(onnx, value) for value in values] if form == "anchored" else values


def _retyped(x: Any, name: str) -> Any:
    if isinstance(x, Constant):
        return fixed(_retyped(x.array, name))
    if not isinstance(x, np.ndarray) or x.dtype != "float32":
        return x
    if "float" in name:
        return np.asarray(x.astype(name) * 31 / 30, name)  # Now it has all the digits of its type.
    return np.asarray(x > 0 if name == "bool" else abs(x) if name == "uint8" else x).astype(name)


def _exported(onnx: Builder, output_count: int) -> bytes:
    inputs = [functions.Port(f"x{index}") for index in range(len(onnx.entry.args))]
    outputs = [functions.Port(f"y{index}") for index in range(output_count)]
    module = functions.make_module("main", onnx.entry, inputs, outputs)
    for step in (NameAxes(), LegalizeOnnx()):
        step.apply(CONTEXT, module)
    write_onnx(module, stream := io.BytesIO())
    return stream.getvalue()


def _reference(model: bytes, feeds: Sequence[dict[str, np.ndarray]]) -> list[list[np.ndarray]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
    try:
        return [session.run(None, feed) for feed in feeds]
    except (Fail, InvalidArgument, RuntimeException):  # Some ops are not defined on an empty tensor.
        return [session.run(None, feeds[0])]
