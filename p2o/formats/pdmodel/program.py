"""A legacy program as plain records: blocks of variables, and of ops that read and write them by name."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from p2o.dialects.core.dtypes import DType


class VariableKind(IntEnum):
    TENSOR = 7
    SELECTED_ROWS = 8
    ARRAY = 13


class Variable(NamedTuple):
    """What the file declares. The element type and the sizes can be false."""

    name: str
    kind: int
    dtype: DType
    dims: tuple[int | None, ...]
    lod_level: int = 0
    persistable: bool = False


class Reference(NamedTuple):
    """An attribute whose value is computed at run time, in a variable or in a list of them."""

    names: tuple[str, ...]
    is_list: bool


@dataclass(eq=False)
class Op:
    type: str
    inputs: dict[str, list[str]]
    """The variables in each slot. Empty slots are listed too."""
    outputs: dict[str, list[str]]
    attrs: dict[str, Any]
    block: int
    index: int

    @cached_property
    def read(self) -> list[str]:
        computed = (value.names for value in self.attrs.values() if type(value) is Reference)
        return list(chain(*self.inputs.values(), *computed))

    @property
    def written(self) -> list[str]:
        return [name for names in self.outputs.values() for name in names]

    @property
    def sub_blocks(self) -> tuple[int, ...]:
        """The blocks that the op runs. A `pylayer` has a second one, for gradients."""
        if self.type == "pylayer":
            blocks = self.attrs.get("blocks")
            return blocks[:1] if isinstance(blocks, tuple) else ()
        return (self.attrs["sub_block"],) if "sub_block" in self.attrs else ()


@dataclass
class Block:
    variables: dict[str, Variable] = field(default_factory=dict)
    ops: list[Op] = field(default_factory=list)


@dataclass
class Program:
    blocks: list[Block] = field(default_factory=list)
    release: tuple[int, int] = (1, 0)
    """The major and minor version of the Paddle that wrote the file."""

    def ops(self) -> Iterator[Op]:
        return (op for block in self.blocks for op in block.ops)

    def variables(self) -> dict[str, Variable]:
        """Where blocks declare the same name, this has the outermost."""
        return {name: variable for block in reversed(self.blocks) for name, variable in block.variables.items()}
