"""Level of detail (LoD): the boundaries of the sequences whose rows a legacy tensor holds one after another.

An ONNX tensor has no such thing, so a model that reads boundaries is converted for one sequence a run.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

from p2o.formats.pdmodel.program import Op, Program, Variable

_ONE_SEQUENCE = "one sequence a run: all of its rows, without boundaries (LoD)"
_ONE_ITEM = "one picture or sequence a run, since the model tells them apart by boundaries (LoD)"

_MAKERS = frozenset(["im2sequence", "generate_proposals", "generate_proposals_v2", "sequence_unpad"])
_READERS = frozenset(["gru", "lstm", "lod_rank_table"])
_PLAIN_SEQUENCE_OPS = frozenset(["sequence_mask", "sequence_unpad", "sequence_reshape"])
_COUNTS = {
    "crf_decoding": ("Length",),
    "ctc_align": ("InputLength",),
    "roi_align": ("RoisNum", "RoisLod"),
    "roi_pool": ("RoisNum", "RoisLod"),
    "psroi_pool": ("RoisNum",),
    "distribute_fpn_proposals": ("RoisNum",),
    "collect_fpn_proposals": ("MultiLevelRoIsNum",),
}
"""Ops that read boundaries unless one of these inputs has them."""
_BY_RANK = {
    "row_conv": "X",
    "add_position_encoding": "X",
    "box_clip": "Input",
    "multiclass_nms": "Scores",
    "multiclass_nms2": "Scores",
    "multiclass_nms3": "Scores",
}
"""Ops that read boundaries if this input is a matrix, and so has no axis for the batch."""


class Boundaries:
    def __init__(self, program: Program, variables: Mapping[str, Variable]) -> None:
        self.readers = {op for op in program.ops() if _reads_boundaries(op, variables)}
        self._last = max((op.index if op.block == 0 else math.inf for op in self.readers), default=-1)
        fed = (variables.get(name) for op in program.blocks[0].ops if op.type == "feed" for name in op.written)
        are_fed = any(variable and variable.lod_level for variable in fed)
        self._are_made = not are_fed or any(op.type in _MAKERS for op in program.ops())

    def are_read_after(self, op: Op) -> bool:
        """In a loop, any op may follow any other."""
        return bool(self.readers) if op.block else self._last > op.index

    def note_on(self, input: Variable) -> str:
        """What a user must know to feed it."""
        if not self.readers:
            return ""
        return _ONE_SEQUENCE if input.lod_level else _ONE_ITEM if self._are_made else ""


def _reads_boundaries(op: Op, variables: Mapping[str, Variable]) -> bool:
    def declared(slot: str) -> Variable | None:
        return variables.get(next(iter(op.inputs.get(slot, ())), ""))

    if op.type in _COUNTS:
        return not any(map(op.inputs.get, _COUNTS[op.type]))
    if op.type in _BY_RANK:
        x = declared(_BY_RANK[op.type])
        return x is not None and (len(x.dims) == 2 or x.lod_level > 0) and not op.inputs.get("RoisNum")
    if op.type.endswith("_batch_size_like"):
        x = declared("Input")
        return x is not None and x.lod_level > 0 and not op.attrs.get("input_dim_idx")
    return op.type in _READERS or (op.type.startswith("sequence_") and op.type not in _PLAIN_SEQUENCE_OPS)
