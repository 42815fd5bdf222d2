"""Imports a legacy program into the paddle dialect."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from itertools import zip_longest

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import ReturnOp
from xdsl.ir import Attribute, OpResult, SSAValue

from p2o.dialects.core.dtypes import FLOAT32
from p2o.dialects.core.locations import UNKNOWN, named
from p2o.dialects.core.ssa import name_of, set_name, set_type
from p2o.dialects.core.types import TypeInfo, make_type, type_info
from p2o.dialects.functions import Port, make_module
from p2o.dialects.verification import verify
from p2o.dialects.weights import Stored, tensor_attr
from p2o.formats.pdmodel import table
from p2o.formats.pdmodel.checks import check_program
from p2o.formats.pdmodel.control_flow import Branches
from p2o.formats.pdmodel.emitter import Emitter, dtype_of
from p2o.formats.pdmodel.lod import Boundaries
from p2o.formats.pdmodel.program import Op, Program, Variable, VariableKind
from p2o.formats.pdmodel.ranks import keep_old_ranks
from p2o.formats.pdmodel.scopes import Scope
from p2o.formats.pdmodel.source import TRANSLATIONS, Results, Source
from p2o.formats.pdmodel.translations.custom import custom_op
from p2o.formats.pdmodel.weights import Weights
from p2o.support.diagnostics import P2OError, Refusal
from p2o.support.lazy import import_package

_PORTS = ("feed", "fetch", "fetch_v2", "data")
_NOT_IN_A_NAME = re.compile(r"^(?![A-Za-z_])|[^A-Za-z0-9_.]")
_FIRST_WITH_RANK_ZERO = (2, 5)


class Importer:
    def __init__(self, program: Program) -> None:
        check_program(program)
        import_package("p2o.formats.pdmodel.translations")
        self.program = program
        self.weights = Weights(program)
        self.sources: list[Source] = []
        """Each legacy op, with the paddle ops that it became."""
        self.placeholders: set[SSAValue] = set()
        """Constants that only stand for a variable that has no value yet."""
        self.branches = Branches()
        self._variables = program.variables()
        self.boundaries = Boundaries(program, self._variables)
        self._items = {op.written[0]: op for op in program.ops() if op.type == "write_to_array" and op.written}
        self._top = Scope(program.blocks[0].variables)
        self._stored: Mapping[str, Stored] = {}
        self.parameters: dict[str, SSAValue] = {}
        self._current: Op | None = None

    def run(self, find_weights: Callable[[Mapping[str, TypeInfo]], Mapping[str, Stored]], entry_point: str) -> ModuleOp:
        self._stored = find_weights(self.weights.declared())
        try:
            inputs = [self._import_input(op) for op in self.ports("feed")]
            self.import_block(0, self._top)
            outputs = [self._import_output(op) for op in self.ports("fetch", "fetch_v2")]
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            where = f"the op '{self._current.type:.60}'" if self._current else "the program"
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise P2OError(f"{where} is malformed ({cause!s:.200}); the file is damaged, so export it again") from None
        self._top.body.add_op(ReturnOp(*(value for _, value in outputs)))
        module = make_module(entry_point, self._top.body, inputs, [port for port, _ in outputs])
        verify(module)
        return module

    def ports(self, *types: str) -> list[Op]:
        return sorted((op for op in self.program.blocks[0].ops if op.type in types), key=lambda op: op.attrs["col"])

    def _import_input(self, feed: Op) -> Port:
        self._current = feed
        (name,) = feed.written
        if name in self._top.values:
            raise P2OError(f"the program has two inputs named '{name}'; give each its own name")
        variable = self._top.variables[name]
        dims = variable.dims
        if len(dims) == 4 and dims[0] is None and dims[1] in (1, 3):
            # Paddle's predictor never checked sizes, so OCR models declare [-1, 3, 32, 100] and are run at others.
            dims = (*dims[:2], None, None)
        containers = ("array",) if variable.kind == VariableKind.ARRAY else ()
        argument = self._top.body.insert_arg(make_type(variable.dtype, dims, containers), len(self._top.body.args))
        set_name(argument, _NOT_IN_A_NAME.sub("_", name))
        self._top.values[name] = argument
        return Port(name, doc=self.boundaries.note_on(variable))

    def _import_output(self, fetch: Op) -> tuple[Port, SSAValue]:
        self._current = fetch
        (name,) = fetch.read
        if (value := self.value(Source(self, self._top, fetch), name)) is None:
            raise P2OError(f"nothing that p2o converts computes the output '{name}'; export the model without it")
        return Port(name), value

    def import_block(self, index: int, scope: Scope) -> None:
        for variable in scope.variables.values():
            if variable.kind == VariableKind.ARRAY and variable.name not in scope.values:
                type = self.declared_type(scope, variable.name)
                made = Emitter(scope.body, UNKNOWN).create("create_array", [], [type], {"dtype": None})
                scope.values[variable.name] = made.results[0]
        for op in self.program.blocks[index].ops:
            if op.type not in _PORTS and op not in self.branches.merged:
                self.import_op(op, scope)

    def import_op(self, op: Op, scope: Scope) -> None:
        self._current = op
        source = Source(self, scope, op)
        self.sources.append(source)
        translate = TRANSLATIONS.get(op.type) or (Source.by_table if table.row(op.type) else custom_op)
        try:
            made = translate(source)
            if problem := min(source.leftovers(), default=None):
                raise Refusal(problem)
        except Refusal as refusal:
            made = self._refused(source, str(refusal))
        results = keep_old_ranks(source, made if isinstance(made, dict) else {"Out": made})
        for slot, names in source.outputs.items():
            values = results.get(slot, [])
            for name, value in zip_longest(names, (values if isinstance(values, list) else [values])[: len(names)]):
                self.assign(source, name, value)

    def _refused(self, source: Source, reason: str) -> Results:
        """An op that conversion refuses, so that one run can list them all, and none that no output needs."""
        source.outputs = {slot: names for slot, names in source.op.outputs.items() if names}
        source.location = named(f"paddle.legacy.{source.type}", source.location)
        operands = [value for name in source.op.read if (value := source.scope.value(name)) is not None]
        types = [self.declared_type(source.scope, name) for name in source.op.written]
        results = iter(source.create("legacy.refused", operands, types, {"reason": reason}).results)
        return {slot: [next(results) for _ in names] for slot, names in source.outputs.items()}

    def value(self, source: Source, name: str) -> SSAValue | None:
        if name in self.weights.changed:  # A copy, since names are assigned by sharing values.
            parameter = self._parameter(name)
            return source.create("assign", [parameter], [parameter.type]).results[0]
        value = source.scope.value(name)
        return self._parameter(name) if value is None and name in self._stored else value

    def assign(self, source: Source, name: str, value: SSAValue | None) -> None:
        if value is not None and isinstance(value, OpResult) and name_of(value) is None:
            set_name(value, _NOT_IN_A_NAME.sub("_", name))
            if (info := type_info(value.type)) and info.dims is None and not value.op.regions:
                self._declare(source, name, value)
        if value is not None:
            source.assigned[name] = value
        if name in self.weights.changed and value is not None:
            parameter = self._parameter(name)
            source.create("assign_out_", [value, parameter], [parameter.type])
        else:
            source.scope.values[name] = value

    def _declare(self, source: Source, name: str, value: OpResult) -> None:
        """Gives a result that a translation made the shape of its variable. The translation knew the element type."""
        declared, made = type_info(self.declared_type(source.scope, name)), type_info(value.type)
        if declared and made and declared.containers == made.containers:
            set_type(value, make_type(made.dtype, declared.dims, made.containers))

    def _parameter(self, name: str) -> SSAValue:
        if name not in self.parameters:
            stored = self._stored[name]
            type, attrs = make_type(stored.dtype, stored.shape), {"name": name, "value": tensor_attr(stored)}
            self.parameters[name] = Emitter(self._top.body, UNKNOWN).create("parameter", [], [type], attrs).results[0]
        return self.parameters[name]

    def declaration(self, scope: Scope, name: str) -> Variable:
        return scope.declaration(name) or self._variables.get(name) or Variable(name, VariableKind.TENSOR, FLOAT32, ())

    def declared_type(self, scope: Scope, name: str) -> Attribute:
        variable = self.declaration(scope, name)
        containers = ("array",) if variable.kind == VariableKind.ARRAY else ()
        if containers and name in self._items:  # Its own declaration is often empty.
            variable = self.declaration(scope, self._items[name].inputs["X"][0])
        is_shaped = variable.dims or self.program.release >= _FIRST_WITH_RANK_ZERO
        return make_type(variable.dtype, variable.dims if is_shaped else None, containers)

    def result_type(self, source: Source, name: str) -> Attribute:
        """The declared type. If it repeats an operand's element type that was false, it gets the true one too."""
        type = self.declared_type(source.scope, name)
        for read, value in source.read.items():
            info, claimed = type_info(type), self.declaration(source.scope, read).dtype
            if info and info.dtype is claimed and read not in self._stored and "dtype" not in source.op.attrs:
                return make_type(dtype_of(value), info.dims, info.containers)
        return type
