"""Shrinks a model that fails to convert, or to match Paddle, to a few ops."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from numpy.typing import ArrayLike
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from p2o.comparison import compare
from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.dialects.core.locations import UNKNOWN
from p2o.dialects.weights import Dense, Stored, tensor_attr, to_tensor
from p2o.dialects.weights.evaluation import load
from p2o.formats.mlir.reader import read_mlir
from p2o.formats.mlir.writer import to_text
from p2o.passes.analysis.dataflow import Dataflow, free_values, is_constant, is_plain, reads, shown_results
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.runtime.inputs import DEFAULT_SEED, Feed, save_arrays
from p2o.runtime.paddle_program import PaddleProgram
from p2o.support.diagnostics import P2OError, StrPath, collected_warnings, printable, reporting_on
from p2o.support.output_files import output_file, refuse_to_overwrite
from p2o.verify.conversion import Check, require_engines
from p2o.verify.divergence import Divergence
from p2o.verify.probe import Values, excerpt

_FEW = 5

Ops = Sequence[Operation]


class Reduction(NamedTuple):
    module: ModuleOp
    """Its weights are inline."""
    symptom: str
    ops_before: int
    inputs: Feed | None = None
    expected: Feed | None = None
    """Paddle's outputs. A model that fails to convert needs neither these nor inputs."""

    @property
    def ops(self) -> int:
        return _count(functions.entry_function(self.module))


def reduce_model(
    model: StrPath,
    output: StrPath,
    pipeline: PaddleToOnnxPipeline,
    inputs: Mapping[str, ArrayLike] = {},
    seed: int = DEFAULT_SEED,
) -> tuple[Reduction, list[Path]]:
    """Writes the smallest part that fails as the model does. Returns it, and the files that were written."""
    pipeline.passes()  # It checks the options.
    program = None if Path(model).suffix == ".mlir" else PaddleProgram.load(model)
    files = [Path(output), *(Path(output).with_suffix(f".{part}.npz") for part in ("inputs", "expected"))]
    for file in files:
        refuse_to_overwrite(file, program.files if program else [model])
    with reporting_on(program.path if program else model):
        function = program.function if program else functions.entry_function(read_mlir(model))
        reduction = _reduce_refusal(function, pipeline) or _reduce_mismatch(program, pipeline, inputs, seed)
    for file, arrays in zip(files[1:], (reduction.inputs, reduction.expected)):
        if arrays is not None:
            save_arrays(file, arrays)
    comments = printable("\n".join([reduction.symptom, *_how_to_reproduce(reduction, files, pipeline)])).splitlines()
    with output_file(output) as stream:
        stream.write("".join([*(f"// {line}\n" for line in comments), to_text(reduction.module)]).encode())
    return reduction, files[:1] if reduction.inputs is None else files


def _how_to_reproduce(reduction: Reduction, files: Sequence[Path], pipeline: PaddleToOnnxPipeline) -> list[str]:
    text, inputs, expected = (file.name for file in files)
    options = str(pipeline.spec()).removeprefix(pipeline.name).strip("{}")
    commands = [["p2o-opt", text, f"--{pipeline.name}{'=' * bool(options)}{options}", "-o", "got.mlir"]]
    if reduction.inputs is not None:
        commands.append(["p2o-run", "got.mlir", "--inputs", inputs, "--save-outputs", "got.npz"])
    goal = "To reproduce:" if reduction.inputs is None else f"To reproduce, compare got.npz with {expected}:"
    return [goal, *(f"$ {shlex.join(command)}" for command in commands)]


def _count(function: FuncOp) -> int:
    return sum(1 for _ in function.body.walk()) - 1


def _refusals(ops: Ops, pipeline: PaddleToOnnxPipeline) -> list[str]:
    """Why `ops` don't convert, without saying where or how often."""
    module, _ = excerpt(ops, _open_ends(ops), None)
    for op in module.walk():
        op.location = UNKNOWN
    try:
        with collected_warnings():
            pipeline.apply(make_context(), module)
    except P2OError as error:
        return [re.sub(r" \(\d+ times\)", "", diagnostic.message) for diagnostic in error.diagnostics]
    return []


def _open_ends(ops: Ops) -> list[SSAValue]:
    """The tensors that `ops` make and don't use, so that none of the ops is dead."""
    used = {value for op in ops for value in reads(op)}
    ends = [value for op in ops for value in shown_results(op) if value not in used]
    return ends or [result for result in ops[-1].results if result.first_use]


def _reduce_refusal(function: FuncOp, pipeline: PaddleToOnnxPipeline) -> Reduction | None:
    ops: Ops = Dataflow(function.body.block).needed(functions.returned(function))
    refusals = _refusals(ops, pipeline) if ops else []
    if not refusals:
        return None

    def fails(part: Ops) -> bool:
        return refusals[0] in _refusals(part, pipeline)

    bodies: list[Ops] = [ops]
    while body := next((body for body in bodies if body and fails(_completed(body))), None):
        ops = _shrink(_shortest_prefix(body, fails), fails)
        bodies = [list(region.block.ops)[:-1] for op in ops for region in op.regions]
    return Reduction(_inlined(excerpt(ops, _open_ends(ops), None)[0]), refusals[0], _count(function))


def _reduce_mismatch(
    program: PaddleProgram | None, pipeline: PaddleToOnnxPipeline, inputs: Mapping[str, ArrayLike], seed: int
) -> Reduction:
    if program is None:
        raise P2OError("it converts, and Paddle can't run an .mlir file to compare with; give the Paddle model")
    require_engines("reducing a model that converts")
    outcomes = (trial.outcome for trial in Check(program, pipeline).trials(inputs, seed))
    outcome = next((outcome for outcome in outcomes if outcome.is_faulty), None)
    if outcome is None:
        raise P2OError("it converts and matches Paddle, so there is nothing to reduce; try others with --input")
    if outcome.divergence is None:
        raise P2OError(outcome.error or f"its outputs differ from Paddle's, but {outcome.unexplained}")
    return _reduce_divergence(outcome.divergence, _count(program.function))


def _reduce_divergence(found: Divergence, ops_before: int) -> Reduction:
    probe, results = found.probe, shown_results(found.op)
    known: Values = {}

    def learn(ops: Ops) -> None:
        if missing := [value for value in (*free_values(ops), *results) if value not in known]:
            known.update({**probe.in_paddle(missing)[1], **probe.given})

    def fails(ops: Ops) -> bool:
        learn(ops)
        ours = probe.alone(ops, results, known)
        return isinstance(ours, P2OError) or not all(
            compare(ours[r], known[r], found.tolerance).passed for r in results
        )

    cone = probe.flow.needed(results, cut=probe.given.__contains__)
    ops = _shrink(cone[: cone.index(found.op) + 1], fails)
    learn(ops)
    module, inputs = excerpt(ops, results, known)
    ports = functions.outputs(functions.entry_function(module))
    expected = {port.name: known[result] for port, result in zip(ports, results)}
    return Reduction(_inlined(module), f"{found.op.name}, {found.difference}", ops_before, inputs, expected)


def _completed(ops: Ops) -> Ops:
    """With the ops that make their constants, and whatever else can't be an input."""
    top = ops[0]
    while not isinstance(parent := top.parent_op(), FuncOp | None):
        top = parent
    order = {op: index for index, op in enumerate((parent or top).walk())}
    flow, kept = Dataflow(ops[-1].parent_block() or top.regions[0].block), set(ops)
    while True:
        fixed = [value for value in free_values(list(kept)) if is_constant(value) or not flow.can_cut(value)]
        makers = {value.owner for value in fixed if isinstance(value.owner, Operation)}
        writers = (op for op in flow.needed(fixed, lambda _: True) if order[op] < order[ops[-1]])
        if not (more := {*makers, *writers} - kept):
            return sorted(kept, key=order.__getitem__)
        kept |= more


def _shortest_prefix(ops: Ops, fails: Callable[[Ops], bool]) -> Ops:
    passing, failing = 0, len(ops)
    while failing - passing > 1:
        middle = (passing + failing) // 2
        passing, failing = (passing, middle) if fails(_completed(ops[:middle])) else (middle, failing)
    return ops[:failing]


def _shrink(ops: Ops, fails: Callable[[Ops], bool]) -> Ops:
    """Keeps the last of `ops`, and as few as it can of those before it."""
    count = 1
    while not fails(kept := _completed(ops[-count:])) and count < len(ops):
        count *= 2
    step = len(kept) // 2
    while step:
        for chunk in [set(kept[start : min(start + step, len(kept) - 1)]) for start in range(0, len(kept) - 1, step)]:
            fewer = _completed([op for op in kept if op not in chunk])
            if len(fewer) < len(kept) and fails(fewer):
                kept = fewer
        step //= 2
    for constant in [op for op in kept[:-1] if op.results and is_constant(op.results[0]) and is_plain(op.results[0])]:
        if len(kept) > _FEW and fails(fewer := [op for op in kept if op is not constant]):
            kept = fewer
    return kept


def _inlined(module: ModuleOp) -> ModuleOp:
    for op in module.walk():
        for name, attribute in op.properties.items():
            if isinstance(tensor := to_tensor(attribute), Stored):
                op.properties[name] = tensor_attr(Dense(tensor.dtype, tensor.shape, load(tensor)))
    return module
