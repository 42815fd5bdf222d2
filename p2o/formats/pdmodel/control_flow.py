"""Loops and branches. A legacy block assigns to outer variables by name; here those become arguments and results."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue, SSAValues

from p2o.dialects.core.dtypes import BOOL
from p2o.dialects.core.ssa import set_type
from p2o.dialects.core.types import make_type, type_info
from p2o.dialects.functions import terminator
from p2o.dialects.paddle import PaddleOp
from p2o.formats.pdmodel.emitter import Emitter, constant_of, dtype_of
from p2o.formats.pdmodel.program import Op, Program
from p2o.formats.pdmodel.scopes import Scope, is_local
from p2o.formats.pdmodel.source import Results, Source, translates
from p2o.formats.pdmodel.weights import assigned_slots
from p2o.support.diagnostics import Refusal


@dataclass
class Branches:
    merged: set[Op] = field(default_factory=set)
    """The ops that were imported along with the `conditional_block` before them."""
    latest: dict[Block, Operation] = field(default_factory=dict)
    """The last `paddle.if` of each block."""


def _enter(op: Source, block: int, body: Block | None = None) -> Scope:
    return Scope(op.importer.program.blocks[block].variables, op.scope, body)


def _outer_names(program: Program, block: int) -> list[str]:
    """The variables of outer blocks that a block may assign to."""
    names: list[str] = []
    for op in program.blocks[block].ops:
        names += (name for inner in op.sub_blocks for name in _outer_names(program, inner))
        names += (name for slot in assigned_slots(op).values() for name in slot)
    return [name for name in dict.fromkeys(names) if not is_local(program.blocks[block].variables, name)]


def _real(op: Source, value: SSAValue | None) -> SSAValue | None:
    return None if value in op.importer.placeholders else value


def _is_filler(value: SSAValue | None, last: SSAValue) -> bool:
    """Exporters start a variable that only a loop sets from a scalar zero, whatever shape it gets."""
    is_scalar_zero = value is not None and constant_of(value) == 0 and value.type == make_type(dtype_of(value), ())
    return is_scalar_zero and bool((info := type_info(last.type)) and info.dims)


def _joined_type(op: Source, name: str, values: Iterable[SSAValue | None]) -> Attribute:
    """The shape that a variable declares, with the element type that it is really given."""
    declared = op.importer.declared_type(op.scope, name)
    info = type_info(declared)
    given = next((value for value in values if value is not None), None)
    return declared if given is None or info is None else make_type(dtype_of(given), info.dims, info.containers)


def _end(op: Source, scope: Scope, values: Sequence[SSAValue | None]) -> None:
    Emitter(scope.body, op.location).create("yield", values, [])


def _assign_all(op: Source, names: Iterable[str], values: Iterable[SSAValue]) -> Results:
    """The op's own list of outputs is no guide: it has temporaries too, and can lack what inner blocks assign."""
    op.outputs = {}
    for name, value in zip(names, values, strict=True):
        op.importer.assign(op, name, value)
    return {}


@translates("while")
def while_(op: Source) -> Results:
    op.ignore("X")
    importer, block, condition = op.importer, op.attr("sub_block"), op.input("Condition")
    names = [name for name in _outer_names(importer.program, block) if name not in importer.weights.changed]
    initial = [_real(op, op.scope.value(name)) for name in names]
    scope = _enter(op, block, Block(arg_types=[_joined_type(op, *pair) for pair in zip(names, zip(initial))]))
    scope.values.update(zip(names, scope.body.args))
    importer.import_block(block, scope)

    carried: dict[str, tuple[SSAValue | None, SSAValue]] = {}
    for name, first, argument in list(zip(names, initial, scope.body.args)):
        if (last := _real(op, scope.values[name])) is not None:
            first = None if not argument.first_use and _is_filler(first, last) else first
            carried[name] = first, last
            set_type(argument, _joined_type(op, name, [first, last]))
        elif argument.first_use:
            raise Refusal(f"carries the variable '{name}', which has no value that p2o computes")
        else:
            scope.body.erase_arg(argument)
    again = importer.value(Source(importer, scope, op.op), op.op.inputs["Condition"][0])
    _end(op, scope, [again, *(last for _, last in carried.values())])
    operands = [condition, *(first for first, _ in carried.values())]
    return _assign_all(op, carried, op.create("while", operands, scope.body.arg_types, regions=[scope.body]).results)


@translates("conditional_block", "conditional_block_infer")
def conditional_block(op: Source) -> Results:
    """It has no else. Paddle writes that as a `logical_not` and a second block, which become part of the same op."""
    op.ignore("Input")
    if not op.attr("is_scalar_condition", False):
        raise Refusal("runs on the rows that a mask selects (IfElse); export the model with paddle.static.nn.cond")
    importer, condition = op.importer, op.input("Cond")
    scopes = [_enter(op, op.attr("sub_block")), Scope({}, op.scope)]
    importer.import_block(op.attr("sub_block"), scopes[0])
    if otherwise := _else_of(op, scopes[0]):
        negation, block = otherwise
        importer.branches.merged.update(otherwise)
        importer.import_op(negation, op.scope)
        importer.import_block(block.attrs["sub_block"], scope := _enter(op, block.attrs["sub_block"]))
        scopes[1] = scope

    assignments = [scope.outer_assignments() for scope in scopes]
    sides = {
        name: [_real(op, assigned[name] if name in assigned else op.scope.value(name)) for assigned in assignments]
        for name in assignments[0] | assignments[1]
    }
    for name in [name for name, values in sides.items() if values == [None, None]]:
        del sides[name]
        op.scope.values[name] = None
    for index, scope in enumerate(scopes):
        _end(op, scope, [values[index] for values in sides.values()])
    types = [_joined_type(op, name, values) for name, values in sides.items()]
    branch = importer.branches.latest[op.body] = op.create("if", [condition], types, regions=[s.body for s in scopes])
    return _assign_all(op, sides, branch.results)


def _else_of(op: Source, then: Scope) -> tuple[Op, Op] | None:
    first = op.op
    following = op.importer.program.blocks[first.block].ops[first.index + 1 : first.index + 3]
    if [other.type for other in following] != ["logical_not", first.type]:
        return None
    negation, second = following
    touched = then.outer_assignments().keys() & {*negation.read, *negation.written}
    is_negated = negation.read == first.inputs["Cond"] and negation.written == second.inputs.get("Cond")
    return (negation, second) if is_negated and second.attrs.get("is_scalar_condition") and not touched else None


@translates("select_input")
def select_input(op: Source) -> Results:
    """`X[Mask]`. After a branch on the same condition, it becomes one more result of that."""
    op.ignore("X")
    mask, name = op.input("Mask"), op.outputs["Out"][0]
    choices = [_real(op, op.importer.value(op, choice)) for choice in op.op.inputs["X"]]
    if len(real := [choice for choice in choices if choice is not None]) <= 1:
        return {"Out": real}
    branch = op.importer.branches.latest.get(op.body)
    if branch and len(choices) == 2 and (is_same := _follows(mask, branch.operands[0])) is not None:
        sides = reversed(real) if is_same else real
        if all(_make_visible(choice, branch) for choice in real):
            return {"Out": _add_result(op, branch, name, list(sides))}
    inputs = [real[0] if choice is None else choice for choice in choices]
    return {"Out": op.create("select_input", [mask, *inputs], [_joined_type(op, name, real)]).results[0]}


def _made_from(value: SSAValue, name: str) -> SSAValue | None:
    return value.owner.operands[0] if isinstance(value.owner, PaddleOp) and value.owner.short_name == name else None


def _follows(mask: SSAValue, condition: SSAValue) -> bool | None:
    """True if the mask is 1 when the condition holds, False if it is 0 then, and None if they are unrelated."""
    truth = _made_from(mask, "cast")
    if truth is None or dtype_of(truth) is not BOOL:
        return None
    if truth is condition:
        return True
    return False if _made_from(condition, "logical_not") is truth else None


def _make_visible(value: SSAValue, branch: Operation) -> bool:
    """Whether the branch can yield a value. A constant that is made after it is moved in front."""
    later = branch.next_op
    while later is not None and later is not value.owner:
        later = later.next_op
    if later is None:
        return True
    if later.operands or later.regions or branch.parent is None:
        return False
    branch.parent.insert_op_before(branch.parent.detach_op(later), branch)
    return True


def _add_result(op: Source, branch: Operation, name: str, sides: Sequence[SSAValue]) -> SSAValue:
    for region, value in zip(branch.regions, sides):
        end = terminator(region.block)
        inner = end.operands[value.index] if isinstance(value, OpResult) and value.op is branch else value
        end.operands = [*end.operands, inner]
    result = OpResult(_joined_type(op, name, sides), branch, len(branch.results))
    branch.results = SSAValues((*branch.results, result))
    return result


@translates("select_output")
def select_output(op: Source) -> Results:
    op.ignore("Mask")
    return {"Out": [op.input("X")] * len(op.outputs["Out"])}


@translates("pylayer")
def pylayer(op: Source) -> Results:
    """A layer with a gradient of its own. Its forward block is inlined."""
    op.ignore("Input", "blocks")
    (block,) = op.op.sub_blocks
    op.importer.import_block(block, scope := _enter(op, block, op.body))
    op.scope.values.update(scope.outer_assignments())
    return _assign_all(op, [], [])


@translates("recurrent")
def recurrent(op: Source) -> Results:
    """A cell that runs along the first axis. Inside it, an input's or output's name means one step of that."""
    op.ignore("parameters", "is_train", "has_states")
    importer, block = op.importer, op.attr("sub_block")
    sequences, initial = op.inputs("inputs"), op.inputs("initial_states")
    names = [*op.op.inputs["inputs"], *op.attr("ex_states", ())]
    scope = _enter(op, block, Block(arg_types=[make_type(dtype_of(x), None) for x in (*sequences, *initial)]))
    scope.values.update(zip(names, scope.body.args, strict=True))
    importer.import_block(block, scope)
    given = [*op.attr("states", ()), *op.outputs["outputs"]]
    if others := scope.outer_assignments().keys() - {*names, *given}:
        raise Refusal(f"assigns to the outer variable '{min(others)}' in its cell")
    inside = Source(importer, scope, op.op)
    yielded = [inside.variable(name) for name in given]
    _end(op, scope, yielded)
    types = [make_type(dtype_of(value), None) for value in yielded[len(initial) :]]
    attrs = {"reverse": op.attr("reverse", False), "sequences": len(sequences)}
    return {"outputs": list(op.create("legacy.recurrent", [*sequences, *initial], types, attrs, [scope.body]).results)}
