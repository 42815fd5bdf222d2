"""One legacy op while it is translated. Whatever a translation doesn't ask for is left over, and a reason to refuse."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from xdsl.ir import Attribute, Operation, SSAValue

from p2o.dialects.core.dtypes import BY_NAME
from p2o.dialects.core.locations import layer_location
from p2o.dialects.core.types import NONE, make_type
from p2o.dialects.paddle.schema import Schema, schema
from p2o.formats.pdmodel import table
from p2o.formats.pdmodel.emitter import Emitter, Operand, dtype_of, tuple_type
from p2o.formats.pdmodel.hints import is_hint
from p2o.formats.pdmodel.program import Op, Reference, Variable
from p2o.formats.pdmodel.scopes import Scope
from p2o.formats.pdmodel.weights import assigned_slots
from p2o.support.diagnostics import Refusal

if TYPE_CHECKING:
    from p2o.formats.pdmodel.reader import Importer

Results = dict[str, Any]
"""By output slot: a value, or a list of them."""
Translation = Callable[["Source"], SSAValue | Results]
F = TypeVar("F", bound=Translation)

TRANSLATIONS: dict[str, Translation] = {}
_MAIN_OUTPUTS = ("Out", "Y", "Output", "Hidden")
"""The variable in one of these slots serves as the op's location, since legacy files have no layer paths."""


def translates(*types: str) -> Callable[[F], F]:
    """Registers the function for legacy ops that the table isn't enough for. It returns `Results`, or just `Out`."""

    def register(function: F) -> F:
        TRANSLATIONS.update(dict.fromkeys(types, function))
        return function

    return register


class Source(Emitter):
    def __init__(self, importer: Importer, scope: Scope, op: Op) -> None:
        self.outputs = assigned_slots(op)
        names = [self.outputs[slot][0] for slot in (*_MAIN_OUTPUTS, *self.outputs) if slot in self.outputs]
        super().__init__(scope.body, layer_location(names[0] if names else ""), importer.program.release)
        self.importer, self.scope, self.op = importer, scope, op
        self.type = op.type
        self.read: dict[str, SSAValue] = {}
        """The value that each variable had when the op read it."""
        self.assigned: dict[str, SSAValue] = {}
        self.changed_since = ""
        """What later releases compute differently, if the translation follows the file's own."""
        self._inputs = {slot: names for slot, names in op.inputs.items() if names}
        self._attrs = dict(op.attrs)
        self._used: set[str] = set()

    def create(self, *args: Any, **kwargs: Any) -> Operation:
        made = super().create(*args, **kwargs)
        self.changed_since = self.changed_since or " and ".join(made.attributes).replace("_", " ")
        return made

    def has(self, name: str) -> bool:
        """Whether the op has this attribute, or something in this input slot."""
        return name in self._inputs or name in self._attrs

    def inputs(self, slot: str) -> list[SSAValue]:
        self._used.add(slot)
        return [self.variable(name) for name in self._inputs.get(slot, ())]

    def optional(self, slot: str) -> SSAValue | None:
        return self.input(slot) if slot in self._inputs else None

    def input(self, slot: str) -> SSAValue:
        if len(values := self.inputs(slot)) != 1:
            raise Refusal(f"needs one variable in its input '{slot}', and has {len(values)}")
        return values[0]

    def variable(self, name: str) -> SSAValue:
        if (value := self.importer.value(self, name)) is None:
            raise Refusal(f"reads the variable '{name}', which has no value that p2o computes")
        self.read[name] = value
        return value

    def attr(self, name: str, default: Any = ...) -> Any:
        self._used.add(name)
        value = self._attrs.get(name, default)
        if value is ...:
            raise Refusal(f"lacks the attribute '{name}'")
        if isinstance(value, Reference):
            raise Refusal(f"gets its '{name}' at run time, but ONNX needs a constant; export it with a fixed one")
        return value

    def first(self, *places: str, default: Any = None) -> Operand:
        """An operand from the first of these that the op has: `Slot`, `Slot*` for a list, or `@attribute`."""
        names = [place.strip("@*") for place in places]
        self._used.update(names)
        for place, name in zip(places, names):
            if not place.startswith("@") and name in self._inputs:
                return self.inputs(name) if place.endswith("*") else self.input(name)
            if place.startswith("@") and name in self._attrs:
                return self._computed(self._attrs[name])
        return default

    def _computed(self, value: Any) -> Operand:
        if not isinstance(value, Reference):
            return float(value) if isinstance(value, str) else value
        values = [self.variable(name) for name in value.names]
        return values if value.is_list else values[0]

    def ignore(self, *names: str) -> None:
        """Says that these attributes or inputs have no effect on the result."""
        self._used.update(names)

    def rename(self, **newer: str) -> None:
        """Gives attributes and slots the names that later releases have for them."""
        holders: tuple[dict[str, Any], ...] = (self._inputs, self.outputs, self._attrs)
        for holder in holders:
            holder.update({newer[name]: holder.pop(name) for name in newer if name in holder})

    def declared(self, slot: str) -> Variable:
        """The first variable of an input or output."""
        return self.importer.declaration(self.scope, (self._inputs.get(slot) or self.outputs[slot])[0])

    @property
    def reads_lod(self) -> bool:
        return self.op in self.importer.boundaries.readers

    def only_item(self, slot: str) -> SSAValue:
        """An input whose batch must have one item. The model stops if it has more."""
        return self.emit("legacy.only_item", self.input(slot))

    def makes_sequences(self, slot: str) -> SSAValue:
        """An input of which each item becomes a sequence. There may be only one, if a later op reads boundaries."""
        return self.only_item(slot) if self.is_followed_by_lod_reader else self.input(slot)

    @property
    def is_followed_by_lod_reader(self) -> bool:
        return self.importer.boundaries.are_read_after(self.op)

    def leftovers(self) -> Iterator[str]:
        for slot in self._inputs.keys() - self._used:
            yield f"has the input '{slot}', whose meaning p2o doesn't know"
        for name, value in self._attrs.items():
            if name not in self._used and not is_hint(name, value):
                yield f"has the attribute '{name}', whose meaning p2o doesn't know"

    def by_table(self, type: str | None = None, target: str | None = None, /, **given: Any) -> Results:
        """Builds the paddle op that the table has for this op or for `type`, or else `target`, which has like names.

        `given` replaces operands and attributes, by their names in the paddle op.
        """
        row = table.row(type or self.type)
        assert row is not None
        form = schema(target or row.op)
        assert form is not None
        operands = [given[name] if name in given else self._operand(row, name) for name in form.operands]
        for index in form.required_operands:
            if operands[index] is None:
                raise Refusal(f"lacks its '{form.operands[index]}'")
        slots = [row.results.get(name, "") for name in form.results]
        op = self.create(target or row.op, operands, [*map(self._type, slots)], self._attributes(row, form, given))
        self.ignore(*(place.strip("@*") for name in given for place in row.operands.get(name, ())))
        return {
            slot.rstrip("*"): self.unpack(result) if slot.endswith("*") else result
            for slot, result in zip(slots, op.results)
            if result.type is not NONE
        }

    def as_legacy(self, inputs: str, outputs: str = "Out", /, **defaults: Any) -> Results:
        """Builds `paddle.legacy.TYPE`, for an op that PIR lacks.

        An input with `?` is optional. An output has the first input's element type, unless it reads like `Out:int64`.
        The attributes are those in `defaults`, where `...` marks one that is required.
        """
        operands = [self.optional(slot[:-1]) if slot.endswith("?") else self.input(slot) for slot in inputs.split()]
        slots = dict(slot.partition(":")[::2] for slot in outputs.split())
        first = dtype_of(self.operand(operands[0]))
        types = [make_type(BY_NAME[dtype] if dtype else first, None) for dtype in slots.values()]
        attrs = {name: self.attr(name, default) for name, default in defaults.items()}
        return dict(zip(slots, self.create(f"legacy.{self.type}", operands, types, attrs).results))

    def _operand(self, row: table.Row, name: str) -> Operand:
        places = row.operands.get(name, [])
        return self.first(*places, default=self._computed(row.defaults.get(places[-1][1:])) if places else None)

    def _attributes(self, row: table.Row, form: Schema, given: Mapping[str, Any]) -> dict[str, Any]:
        attrs = {}
        for name in form.attributes:
            legacy = row.attributes.get(name, name)
            if name in given:
                attrs[name] = given[name]
                self.ignore(legacy)
            elif legacy in self._attrs or legacy in row.defaults or name not in form.defaults:
                value = self.attr(legacy, row.defaults.get(legacy, ...))
                attrs[name] = "NCHW" if value == "AnyLayout" else value
        return attrs

    def _type(self, slot: str) -> Attribute:
        types = [self.importer.result_type(self, name) for name in self.outputs.get(slot.rstrip("*"), ())]
        if not types:
            return NONE
        return tuple_type(types) if slot.endswith("*") else types[0]
