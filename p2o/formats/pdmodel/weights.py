"""Which variables of a legacy program are weights, and which of those it changes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from p2o.dialects.core.types import TypeInfo
from p2o.dialects.weights import Stored
from p2o.formats.pdmodel.program import Op, Program, VariableKind
from p2o.support.diagnostics import P2OError

_STATISTICS = frozenset(["MeanOut", "VarianceOut", "DropoutState", "SeedOut"])
_RANGES = frozenset(["OutScale", "OutScales", "OutState", "OutAccum"])


def assigned_slots(op: Op) -> dict[str, list[str]]:
    """The op's outputs, less the running statistics that it updates in place and that inference doesn't change."""
    in_test = op.attrs.get("is_test", op.type.endswith("quantize_linear"))
    statistics = _STATISTICS | _RANGES if in_test else _STATISTICS
    return {
        slot: names for slot, names in op.outputs.items() if names and not (slot in statistics and names[0] in op.read)
    }


def in_order(program: Program, block: int = 0) -> Iterator[Op]:
    """The ops of a block, each after those of the blocks that it runs."""
    for op in program.blocks[block].ops:
        for inner in op.sub_blocks:
            yield from in_order(program, inner)
        yield op


class Weights:
    def __init__(self, program: Program) -> None:
        persistable = [v for block in program.blocks for v in block.variables.values() if v.persistable]
        if sparse := [v.name for v in persistable if v.kind == VariableKind.SELECTED_ROWS]:
            raise P2OError(f"the weight '{sparse[0]}' is a sparse table; export the model with dense embeddings")
        self._variables = {v.name: v for v in reversed(persistable) if v.kind == VariableKind.TENSOR}
        self.records = sorted(self._variables)
        """What a combined weight file holds, whether the program uses it or not."""

        self._readers: dict[str, set[str]] = {}
        """For each weight whose saved value may be read, the types of the ops that read it."""
        self.changed: set[str] = set()
        """Those of them that an op assigns to: the state that Paddle keeps from one run to the next."""
        saved = set(self._variables)
        for op in in_order(program):
            for name in saved.intersection(op.read):
                self._readers.setdefault(name, set()).add(op.type)
            if op.sub_blocks:  # Its outputs repeat what its ops write.
                continue
            for name in saved.intersection(chain(*assigned_slots(op).values())):
                if op.block == 0 and name not in self._readers:
                    saved.remove(name)
                else:
                    self.changed.add(name)
        self.changed &= self._readers.keys()

    def declared(self) -> dict[str, TypeInfo]:
        """The weights whose saved values are needed."""
        return {name: TypeInfo(self._variables[name].dtype, self._variables[name].dims) for name in self._readers}

    def fits(self, name: str, found: Stored) -> bool:
        """Post-training quantisation declares float32 for int8 and `[8]` for `[1, 8]`, so its records are trusted."""
        if all("quantize" in reader for reader in self._readers[name] - {"while", "conditional_block"}):
            return True
        _, _, dtype, dims, *_ = self._variables[name]
        if not dims or None in dims:
            return found.dtype is dtype
        return found.dtype is dtype and [n for n in dims if n != 1] == [n for n in found.shape if n != 1]
