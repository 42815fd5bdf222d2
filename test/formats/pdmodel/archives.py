"""Legacy programs with the results of the Paddle that wrote them, as scripts/legacy/recording.py archives them."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from paddle.base.proto import framework_pb2

FOLDER = Path(__file__).with_name("recordings")


@dataclass
class Recording:
    program: bytes = b""
    weights: bytes = b""
    feeds: dict = field(default_factory=lambda: defaultdict(dict))
    results: dict = field(default_factory=lambda: defaultdict(list))

    def samples(self):
        return [(self.feeds[number], outputs) for number, outputs in self.results.items()]

    def save(self, folder):
        """Returns the program's file."""
        Path(folder, "model.pdmodel").write_bytes(self.program)
        Path(folder, "model.pdiparams").write_bytes(self.weights)
        return Path(folder, "model.pdmodel")


@cache
def read_archive(file):
    cases = defaultdict(Recording)
    with np.load(file) as archive:
        for key, array in archive.items():
            match key.split("/"):
                case name, part:
                    setattr(cases[name], part, array.tobytes())
                case name, number, "in", input:
                    cases[name].feeds[number][input] = array
                case name, number, "out", _:
                    cases[name].results[number].append(array)
    return dict(cases)


def recorded(name, release="2.6.2"):
    return read_archive(FOLDER / f"paddle-{release}.npz")[name]


class Edit:
    """A copy of a recording's program, to change."""

    def __init__(self, recording):
        self.desc = framework_pb2.ProgramDesc.FromString(recording.program)
        self.block, self._weights = self.desc.blocks[0], recording.weights

    @property
    def program(self):
        return self.desc.SerializeToString()

    def save(self, folder):
        return Recording(self.program, self._weights).save(folder)

    def op(self, type):
        return next(op for block in self.desc.blocks for op in block.ops if op.type == type)

    def attribute(self, op, name):
        return next(attribute for attribute in op.attrs if attribute.name == name)

    def dims(self, name):
        return next(v.type.dense_tensor.tensor.dims for v in self.block.vars if v.name == name)

    def rename(self, old, new):
        for variable in self.block.vars:
            variable.name = new if variable.name == old else variable.name
        for slot in (slot for op in self.block.ops for slot in (*op.inputs, *op.outputs)):
            slot.arguments[:] = [new if name == old else name for name in slot.arguments]
