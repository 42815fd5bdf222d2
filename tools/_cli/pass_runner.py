"""Runs passes, and shows on standard error what each one did."""

from __future__ import annotations

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.verification import verify
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.support.diagnostics import printable


@dataclass
class PassRunner:
    to_text: Callable[[ModuleOp], str]
    print_before: Collection[str]
    print_after: Collection[str]
    counts_ops: bool
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def run(self, passes: Sequence[ModulePass], context: Context, module: ModuleOp) -> None:
        """The pipeline's passes are run and shown one by one."""
        for step in passes:
            self._dump("Before", step, self.print_before, module)
            if isinstance(step, PaddleToOnnxPipeline):
                self.run(step.passes(), context, module)
            else:
                self._apply(step, context, module)
            self._dump("After", step, self.print_after, module)

    def report_times(self) -> None:
        total = sum(self.seconds.values())
        print("===- Pass execution times -===", file=sys.stderr)
        for name, seconds in [*self.seconds.items(), ("total", total)]:
            print(f"{seconds:9.4f} s {seconds / (total or 1):7.1%}  {name}", file=sys.stderr)

    def _apply(self, step: ModulePass, context: Context, module: ModuleOp) -> None:
        before = _count_ops(module) if self.counts_ops else None
        start = time.perf_counter()
        step.apply(context, module)
        self.seconds[step.name] += time.perf_counter() - start
        verify(module)
        if before is not None:
            after = _count_ops(module)
            changed = sorted(name for name in before | after if before[name] != after[name])
            lines = [f"{after[name] - before[name]:+7}  {name}" for name in changed]
            print(
                printable("\n".join([f"{step.name}: {before.total()} -> {after.total()} ops", *lines])), file=sys.stderr
            )

    def _dump(self, when: str, step: ModulePass, wanted: Collection[str], module: ModuleOp) -> None:
        if step.name in wanted:
            print(f"// -----// IR Dump {when} {step.name} //----- //\n{self.to_text(module)}", file=sys.stderr)


def _count_ops(module: ModuleOp) -> Counter[str]:
    """Those in functions, but for the ones that end a block."""
    return Counter(op.name for function in functions.functions(module) for op in function.body.walk() if op.next_op)
