"""Guards stop a model at run time, where Paddle would stop or where ONNX can't follow it.

ONNX has no assertion, so a guard is an index out of range, in a node whose name gives the reason:

    verdict = Gather([0.0], Cast(Not(ok), int64)) / Cast(ok, float32)

The verdict is 0, or NaN on a runtime that doesn't check indices. All verdicts are subtracted from every output, which
keeps optimisers from dropping them. A branch or loop passes its own out as one more result.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Block, Operation

from p2o.dialects.core.attributes import str_attr
from p2o.dialects.core.dtypes import BOOL, FLOAT32, INT32, INT64
from p2o.dialects.core.locations import NODE_NAME, describe
from p2o.passes.builder.emitter import Emitter
from p2o.passes.builder.inexact import admit_inexact, allows_inexact
from p2o.passes.builder.value import Value
from p2o.passes.targets import Target
from p2o.support.diagnostics import Refusal, warn

if TYPE_CHECKING:
    from p2o.passes.builder.builder import Builder

GUARD_PREFIX = "guard: "
"""How the name of a guard's Gather starts."""


def is_guard(op: Operation) -> bool:
    """Whether it is the Gather that fails when a guard's condition doesn't hold."""
    name = op.attributes.get(NODE_NAME)
    return op.name == "onnx.Gather" and isinstance(name, StringAttr) and name.data.startswith(GUARD_PREFIX)


class GuardBuilder(Emitter):
    source: Operation
    """The op that is being lowered or rewritten."""

    def __init__(self, entry: Block, target: Target) -> None:
        super().__init__(entry, target)
        self._verdict: Value | None = None
        """The sum of the current block's verdicts that no result depends on yet."""

    def inexact(self, complaint: str) -> None:
        """Refuses a result that may differ from Paddle's, or warns under --allow-inexact.

        The complaint follows the op's name and place, and ends with advice: "rounds to float32; cast it first".
        """
        admit_inexact(self.source, complaint)

    def guard(self, ok: Value | bool, complaint: str) -> None:
        """Stops the model unless every element of `ok` is true. The complaint is like "got a singular matrix".

        A condition that is known to hold costs nothing, and one that is known to fail is refused.
        """
        onnx = cast("Builder", self)
        ok = onnx.constant(ok) if isinstance(ok, bool) else ok
        if ok.const is not None and ok.const.all():
            return
        if allows_inexact(self.source):
            warn(describe(self.source, f"has no guard, so the model goes on even if it {complaint}"))
            return
        if ok.const is not None:
            raise Refusal(f"{complaint}, whatever the model's inputs are")
        if ok.static_shape in ((), (1,)):
            ok = onnx.reshape(ok, [])
        else:
            ok = onnx.Equal(onnx.ReduceSum(onnx.cast(~ok, INT32), keepdims=False), 0)
        index = onnx.cast(~ok, INT64)
        with self._naming(str_attr(GUARD_PREFIX + describe(self.source, complaint).message)):
            zero = onnx.Gather([0.0], index)
        self._add_verdict(zero / onnx.cast(ok, FLOAT32))

    def guarded(self, results: Sequence[Value]) -> list[Value]:
        """The same values, which now depend on the guards so far. Conversion does this to a model's outputs."""
        onnx, verdict = cast("Builder", self), self._take_verdict()
        if verdict is None:
            return list(results)

        def tied(result: Value) -> Value:
            zero = onnx.cast(verdict, result.dtype)
            if result.containers:
                shorter = onnx.SequenceErase(onnx.SequenceInsert(result, zero))
                return shorter if result.dims is None else shorter.assume(result.dims)
            return result | zero if result.dtype is BOOL else result - zero

        return list(map(tied, results))

    def _add_verdict(self, verdict: Value) -> None:
        self._verdict = verdict if self._verdict is None else self._verdict + verdict

    def _take_verdict(self) -> Value | None:
        verdict, self._verdict = self._verdict, None
        return verdict

    @contextmanager
    def _own_verdict(self) -> Iterator[None]:
        """For an inner block, whose guards are not those of the block around it."""
        outer = self._take_verdict()
        try:
            yield
        finally:
            self._verdict = outer

    @contextmanager
    def _naming(self, name: Attribute) -> Iterator[None]:
        outer, self.node_name = self.node_name, name
        try:
            yield
        finally:
            self.node_name = outer
