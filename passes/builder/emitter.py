"""The core of the builder: puts ONNX ops into a block, with operands coerced, results inferred and constants folded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from p2o.dialects import onnx
from p2o.dialects.core.attributes import str_attr, to_python
from p2o.dialects.core.dtypes import BOOL, BY_NAME, BY_NUMPY, FLOAT32, INT32, INT64, DType
from p2o.dialects.core.locations import NODE_NAME, UNKNOWN
from p2o.dialects.core.types import NONE, make_type
from p2o.dialects.onnx.inference import infer
from p2o.dialects.onnx.inference.sizes import Dim, Size, as_atom, never_negative
from p2o.dialects.onnx.schema import Schema, schema
from p2o.dialects.weights import Dense, Tensor, byte_size, identity, tensor_attr
from p2o.passes.builder.folding import ConstantFolder
from p2o.passes.builder.value import Node, Value
from p2o.passes.targets import DEFAULT_TARGET, Target
from p2o.support.diagnostics import Refusal

if TYPE_CHECKING:
    from p2o.passes.builder.builder import Builder

WEIGHT_NAME = "onnx.name"
_LARGEST_POOLED = 256


class Emitter:
    def __init__(self, entry: Block, target: Target = DEFAULT_TARGET) -> None:
        self.target = target
        """The runtime that the ops are built for."""
        self.entry = entry
        self.block = entry
        self.before: Operation | None = None
        """New ops go before this op, or else at the end of `block`."""
        self.location: LocationAttr = UNKNOWN
        self.node_name: Attribute | None = None
        self.values: dict[SSAValue, Value] = {}
        self.folder = ConstantFolder()
        self.pool: dict[object, Value] = {}
        self._last_constant: Operation | None = None
        self._none: Operation | None = None
        self._sources: dict[Size, list[tuple[Value, int]]] = {}
        self._source_log: list[Size] = []
        self._convolved: dict[Size, int] = {}
        """For each spatial size of a convolution's result, where in the log that first showed."""

    def emit(
        self,
        name: str,
        /,
        *operands: Any,
        outputs: int = 1,
        like: Sequence[Value] | None = None,
        regions: Sequence[Region] = (),
        **attrs: Any,
    ) -> list[Value]:
        """Builds `onnx.<name>` and returns its results. `like` gives their types in place of inference."""
        form = schema(name)
        if form is None:
            raise AttributeError(f"ONNX has no op {name!r}")
        inputs = self._coerce(form, operands)
        if narrow := _unsupported_types(form, inputs):
            return self._emit_widened(name, form, inputs, narrow, outputs, attrs)
        given = {attr: form.make(attr, value) for attr, value in attrs.items() if value is not None}
        properties = form.defaults | given
        node = Node(name, inputs, {attr: to_python(value) for attr, value in properties.items()}, outputs)
        results = infer(node, form, Value) if like is None else [Value(v.dtype, v.dims, v.containers) for v in like]
        if results is None:
            raise TypeError(f"the result types of {name} can't be inferred; pass like=")
        node.outputs = results
        if not regions and (folded := self.fold(node)) is not None:
            return [folded]
        slots = sum(not formal.variadic for formal in form.inputs)
        return self.create(node, properties, regions=regions, slots=slots)

    def create(
        self,
        node: Node,
        properties: Mapping[str, Attribute],
        attributes: Mapping[str, Attribute] = {},
        regions: Sequence[Region] = (),
        slots: int = 0,
    ) -> list[Value]:
        """Inserts the op that `node` describes, as it is."""
        op_class = onnx.op_class(node.name)
        assert op_class is not None
        node.op = op_class.create(
            operands=[self.ssa(value) for value in (*node.inputs, *[None] * (slots - len(node.inputs)))],
            result_types=[value.type for value in node.outputs],
            properties=properties,
            attributes={**attributes, NODE_NAME: self.node_name} if self.node_name else attributes,
            location=self.location,
            regions=regions,
        )
        self.insert(node.op)
        for value, result in zip(node.outputs, node.op.results):
            value.producer = node
            self.bind(value, result)
            self.remember_sizes(value)
        return list(node.outputs)

    def insert(self, op: Operation) -> None:
        if self.before is None:
            self.block.add_op(op)
        else:
            self.block.insert_op_before(op, self.before)

    def bind(self, value: Value, ssa: SSAValue) -> Value:
        value.builder, value.ssa = cast("Builder", self), ssa
        self.values[ssa] = value
        return value

    def fold(self, node: Node) -> Value | None:
        if (tensor := self.folder.fold(node)) is None:
            return None
        weights = [(byte_size(v.tensor), v.name) for v in node.operands if v.tensor and v.name]
        return self.from_tensor(tensor, max(weights)[1] if weights else None)

    # Constants

    def from_tensor(self, tensor: Tensor, name: str | None = None) -> Value:
        """A constant. It gets an op, at the top of the function, when an op first uses it."""
        pooled = name is None and isinstance(tensor, Dense) and tensor.array.size <= _LARGEST_POOLED
        if pooled and (key := identity(tensor)) in self.pool:
            return self.pool[key]
        value = Value(tensor.dtype, tensor.shape)
        value.builder, value.tensor, value.name = cast("Builder", self), tensor, name
        if pooled:
            self.pool[key] = value
        return value

    def constant(self, literal: Any, dtype: DType | None = None) -> Value:
        """From a number, a nested list or an array. Python's floats become float32 unless `dtype` is given."""
        array = np.asarray(literal)
        if dtype is None and isinstance(literal, np.ndarray | np.generic):
            dtype = BY_NUMPY[array.dtype]
        elif dtype is None:
            dtype = {"b": BOOL, "f": FLOAT32 if array.size else INT64}.get(array.dtype.kind, INT64)
        return self.from_tensor(Dense(dtype, array.shape, dtype.cast(array)))

    def literal(self, literal: Any, dtype: DType | None) -> Value:
        """An operand that is not a Value, in the type of the operands that it must match."""
        return self.constant(literal, dtype)

    def ssa(self, value: Value | None) -> SSAValue:
        if value is None:
            if self._none is None or self._none.parent is None:
                self._none = self._hoist(onnx.NoValueOp.create(result_types=[NONE], location=UNKNOWN))
            return self._none.results[0]
        if value.tensor is not None and not value.is_alive:
            constant = onnx.ConstantOp.create(
                result_types=[make_type(value.dtype, value.tensor.shape)],
                properties={"value": tensor_attr(value.tensor)},
                attributes={WEIGHT_NAME: str_attr(value.name)} if value.name else {},
                location=UNKNOWN,
            )
            self.bind(value, self._hoist(constant).results[0])
        assert value.ssa is not None
        return value.ssa

    def _hoist(self, op: Operation) -> Operation:
        if self._last_constant is not None and self._last_constant.parent is not None:
            self.entry.insert_op_after(op, self._last_constant)
        elif self.entry.first_op is not None:
            self.entry.insert_op_before(op, self.entry.first_op)
        else:
            self.entry.add_op(op)
        self._last_constant = op
        return op

    # Operands

    def _coerce(self, form: Schema, operands: Sequence[Any]) -> list[Value | None]:
        inputs = list(operands)
        while inputs and inputs[-1] is None:
            inputs.pop()
        if len(inputs) > len(form.inputs) and not (form.inputs and form.inputs[-1].variadic):
            raise TypeError(f"{form.name} takes at most {len(form.inputs)} operands")
        bound: dict[str, DType] = {}
        for index, value in enumerate(inputs):
            formal = form.input(index)
            is_typed = isinstance(value, Value) and not formal.mixed
            if is_typed and bound.setdefault(formal.variable, value.dtype) is not value.dtype:
                raise Refusal(f"mixes {bound[formal.variable]} and {value.dtype}, which ONNX's {form.name} can't")
        for index, value in enumerate(inputs):
            if value is not None and not isinstance(value, Value):
                variable = form.input(index).variable
                only = BY_NAME.get(next(iter(form.types[variable]))) if len(form.types[variable]) == 1 else None
                inputs[index] = self.literal(value, bound.get(variable) or only)
                if not form.input(index).mixed:
                    bound[variable] = inputs[index].dtype
        return inputs

    def _emit_widened(
        self, name: str, form: Schema, inputs: list[Value | None], narrow: dict[str, DType], outputs: int, attrs: Any
    ) -> list[Value]:
        """ONNX defines many ops for int32 and float32, but not for the narrower types that those hold exactly."""
        wide: dict[str, DType] = {}
        for variable, dtype in narrow.items():
            candidates = (FLOAT32,) if dtype.is_float else (INT32, INT64)
            exact = [c for c in candidates if c.bits > dtype.bits and c.name in form.types[variable]]
            if not exact or not dtype.is_computable or form.name == "Cast":
                raise Refusal(f"is on {dtype}, for which ONNX has no {form.name}")
            wide[variable] = exact[0]

        def converted(value: Value | None, to: DType | None) -> Any:
            return value if value is None or to is None else self.emit("Cast", value, to=to)[0]

        widened = [converted(value, wide.get(form.input(i).variable)) for i, value in enumerate(inputs)]
        results = self.emit(name, *widened, outputs=outputs, **attrs)
        return [converted(value, narrow.get(form.output(i).variable)) for i, value in enumerate(results)]

    # Where a size can be read at run time

    def remember_sizes(self, value: Value) -> None:
        if not value.containers:
            for axis, dim in enumerate(value.dims or ()):
                if isinstance(dim, Size):
                    if axis >= 2 and value.made_by("Conv"):
                        self._convolved.setdefault(dim, len(self._source_log))
                    self._sources.setdefault(dim, []).append((value, axis))
                    self._source_log.append(dim)

    def source_of(self, size: Size) -> tuple[Value, int] | None:
        """A value in scope that has an axis of this size: an input, or else the latest in the outermost block.

        The earliest is often a convolution, which a second user would keep runtimes from fusing with its activation.
        """
        sources = self._sources.get(size, ())
        first = next((source for source in sources if source[0].is_alive), None)
        if first is None or first[0].producer is None:
            return first
        for value, axis in reversed(sources):
            is_beside = value.producer and value.producer.op.parent is first[0].producer.op.parent
            is_needed = value.is_used and not value.is_only_measured
            if is_beside and (is_needed or self.before is None):  # At a block's end, users may follow.
                return value, axis
        return first

    def is_positive(self, size: Dim) -> bool:
        """Whether a size is proved not to be zero. Runtimes stop at a convolution whose result has no pixels."""
        if isinstance(size, int):
            return size > 0
        if size in self._convolved:
            return True
        if as_atom(size) or not never_negative(size):
            return False
        return any(all(self.is_positive(Size({(atom,): 1})) for atom in atoms) for atoms in size.terms)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Values made inside don't serve as sources of sizes afterwards. The insertion point is restored."""
        mark, place = len(self._source_log), (self.block, self.before)
        try:
            yield
        finally:
            self.block, self.before = place
            while len(self._source_log) > mark:
                size = self._source_log.pop()
                self._sources[size].pop()
                if self._convolved.get(size) == len(self._source_log):
                    del self._convolved[size]


def _unsupported_types(form: Schema, inputs: Sequence[Value | None]) -> dict[str, DType]:
    unsupported = {}
    for index, value in enumerate(inputs):
        if value is not None:
            variable = form.input(index).variable
            if ":".join((*value.containers, value.dtype.name)) not in form.types[variable]:
                if value.containers:
                    raise Refusal(f"is on a list of {value.dtype} tensors, for which ONNX has no {form.name}")
                unsupported[variable] = value.dtype
    return unsupported
