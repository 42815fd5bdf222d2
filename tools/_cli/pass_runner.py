"""Runs passes, verifies after each, and shows on standard error what each one did."""

from __future__ import annotations

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.verification import verify_strictly
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.support.diagnostics import P2OError, printable


class Dumps(NamedTuple):
    """When to print the module."""

    before: Collection[str]
    after: Collection[str]
    only_after_a_change: bool
    after_a_failure: bool


def all_steps(passes: Sequence[ModulePass]) -> Iterator[ModulePass]:
    """With those inside the pipeline."""
    for step in passes:
        yield step
        if isinstance(step, PaddleToOnnxPipeline):
            yield from step.passes()


@dataclass
class PassRunner:
    to_text: Callable[[ModuleOp], str]
    dumps: Dumps
    counts_ops: bool
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def run(self, passes: Sequence[ModulePass], context: Context, module: ModuleOp) -> None:
        """The pipeline's passes are run and shown one by one."""
        for step in passes:
            if step.name in self.dumps.before:
                _dump(f"Before {step.name}", self.to_text(module))
            is_watched = step.name in self.dumps.after
            earlier = self.to_text(module) if is_watched and self.dumps.only_after_a_change else None
            if isinstance(step, PaddleToOnnxPipeline):
                self.run(step.passes(), context, module)
            else:
                self._apply(step, context, module)
            if is_watched and (text := self.to_text(module)) != earlier:
                _dump(f"After {step.name}", text)

    def report_times(self) -> None:
        total = sum(self.seconds.values())
        print("===- Pass execution times -===", file=sys.stderr)
        for name, seconds in [*self.seconds.items(), ("total", total)]:
            print(f"{seconds:9.4f} s {seconds / (total or 1):7.1%}  {name}", file=sys.stderr)

    def _apply(self, step: ModulePass, context: Context, module: ModuleOp) -> None:
        before = _count_ops(module) if self.counts_ops else None
        start = time.perf_counter()
        try:
            step.apply(context, module)
            self.seconds[step.name] += time.perf_counter() - start
            verify_strictly(module)
        except P2OError:
            if self.dumps.after_a_failure:
                _dump(f"After {step.name} Failed", self.to_text(module))
            raise
        if before is not None:
            after = _count_ops(module)
            changed = sorted(name for name in before | after if before[name] != after[name])
            lines = [f"{step.name}: {before.total()} -> {after.total()} ops"]
            lines += [f"{after[name] - before[name]:+7}  {name}" for name in changed]
            print(printable("\n".join(lines)), file=sys.stderr)


def _dump(title: str, text: str) -> None:
    print(f"// -----// IR Dump {title} //----- //\n{text}", file=sys.stderr)


def _count_ops(module: ModuleOp) -> Counter[str]:
    """Those in functions, but for the ones that end a block."""
    return Counter(op.name for function in functions.functions(module) for op in function.body.walk() if op.next_op)
