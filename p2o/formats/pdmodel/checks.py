"""Checks that a legacy program is an inference program, and that its blocks form a tree."""

from __future__ import annotations

import re

from p2o.formats.limits import DEEPEST_NESTING
from p2o.formats.pdmodel.program import Program
from p2o.support.diagnostics import P2OError

_TRAINING_OP = re.compile(
    r"\w+_grad|(merged_|lars_|decayed_|dgc_)?(adadelta|adagrad|adam|adamax|adamw|ftrl|lamb|momentum|rmsprop|sgd)"
)
_HOW_TO_EXPORT = "export it with paddle.jit.save or save_inference_model"


def check_program(program: Program) -> None:
    if found := sorted(filter(_TRAINING_OP.fullmatch, {op.type for op in program.ops()})):
        raise P2OError(f"this is a training program: it has the op {found[0]}; {_HOW_TO_EXPORT}")
    if not any(op.type in ("fetch", "fetch_v2") for op in program.blocks[0].ops):
        raise P2OError(f"the program has no outputs, as after paddle.static.save; {_HOW_TO_EXPORT}")
    _check_nesting(program, 0, set(range(1, len(program.blocks))), 0)


def _check_nesting(program: Program, block: int, unused: set[int], depth: int) -> None:
    if depth > DEEPEST_NESTING:
        raise P2OError(f"the program's loops and branches are nested deeper than the limit of {DEEPEST_NESTING}")
    for op in program.blocks[block].ops:
        for inner in op.sub_blocks:
            if type(inner) is not int or inner not in unused:
                problem = f"the op '{op.type:.60}' runs a block that is missing or belongs to another op"
                raise P2OError(f"{problem}; the file is damaged, so export it again")
            unused.remove(inner)
            _check_nesting(program, inner, unused, depth + 1)
