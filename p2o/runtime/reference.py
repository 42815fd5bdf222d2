"""The original model, as the thing that a conversion is compared with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult, SSAValue

from p2o.dialects.core.dtypes import Array

History = list[Array]
"""An array for each time that an op ran: none in a branch that wasn't taken, and one for each trip in a loop."""


class Point(NamedTuple):
    """A result of `op` as `op` leaves it, or any other value as it is just before `op` runs.

    A value alone would be ambiguous, since ops change tensors in place.
    """

    op: Operation
    value: SSAValue

    @classmethod
    def of(cls, result: OpResult) -> Point:
        return cls(result.op, result)

    @property
    def is_result(self) -> bool:
        return self.value.owner is self.op


class Run(NamedTuple):
    outputs: list[Array]
    seen: dict[Point, History]


class Reference(Protocol):
    """Runs the original file, never a translation of it. It does so in a worker, so a failure is a `WorkerError`."""

    name: str
    """What reports call it, such as `Paddle`."""
    path: str
    """What errors call the file."""
    module: ModuleOp
    """The file as imported. Points and values are those of this module."""

    @property
    def files(self) -> Sequence[Path]:
        """All that it is read from."""

    def can_show(self, point: Point) -> bool:
        """Whether the original has this value. If it is a result, it can then be substituted too."""

    def run(
        self,
        feed: Mapping[str, Array],
        watched: Sequence[Point] = (),
        given: Mapping[SSAValue, History] = {},
        *,
        resume: bool = False,
    ) -> Run:
        """Later ops get the arrays in `given` in place of an op's own results, for as long as those last.

        Watching such a result still shows what its op computed. A run starts from the saved weights, or with `resume`
        from what the last run left in them.
        """

    def run_alone(
        self, ops: Sequence[Operation], operands: Mapping[SSAValue, Array], results: Sequence[SSAValue], times: int = 1
    ) -> list[History] | None:
        """Each of `results` over `times` runs of just these ops. None if the original can't be cut there."""

    def doubt(self, op: Operation) -> str | None:
        """Why the installed library is no judge of this op, if it is known to differ from the one that saved it."""
