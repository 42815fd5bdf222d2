"""Builds small legacy programs from raw ops, since most of those have lost their Python functions."""

from __future__ import annotations

import zlib

import numpy as np
from recording import base

CASES = {}
"""By name: the function that yields a program's outputs, and the major releases of Paddle that record it."""


def case(*releases):
    def register(build):
        CASES[build.__name__] = build, releases or (1, 2)
        return build

    return register


def _is_variable(value):
    return isinstance(value, base.framework.Variable)


class Graph:
    """A program under construction, and two samples of its inputs."""

    def __init__(self, name):
        self.rng = np.random.RandomState(zlib.crc32(name.encode()))
        self.inputs = []
        self.feeds = [{}, {}]

    def draw(self, shape, dtype="float32", low=-2, high=2):
        values = self.rng.uniform(low, high, shape)
        return np.asarray(np.round(values * 64) / 64 if "float" in dtype else np.floor(values)).astype(dtype)

    def input(self, *shape, lod=0, **how):
        """A pair of sizes makes a dynamic axis, with one size for each sample."""
        shapes = [[size[n] if isinstance(size, tuple) else size for size in shape] for n in range(2)]
        return self.given(*(self.draw(sizes, **how) for sizes in shapes), lod=lod)

    def given(self, first, second=None, dtype=None, lod=0, shape=None):
        arrays = [np.asarray(first, dtype), np.asarray(first if second is None else second, dtype)]
        shape = shape or [a if a == b else -1 for a, b in zip(*(array.shape for array in arrays))]
        name, block = f"x{len(self.inputs)}", base.default_main_program().global_block()
        variable = block.create_var(name=name, shape=shape, dtype=arrays[0].dtype, lod_level=lod, is_data=True)
        self.inputs.append(variable)
        for feed, array in zip(self.feeds, arrays):
            feed[name] = array
        return variable

    def weight(self, *shape, values=None, **how):
        array = self.draw(shape, **{"low": -1, "high": 1, **how}) if values is None else values
        name, block = base.unique_name.generate("weight"), base.default_main_program().global_block()
        base.global_scope().var(name).get_tensor().set(array, base.CPUPlace())
        return block.create_var(name=name, shape=array.shape, dtype=array.dtype, persistable=True)

    def constant(self, value, dtype="int32", shape=(1,)):
        code = base.framework.convert_np_dtype_to_dtype_(dtype)
        return self.op("fill_constant", f"Out:{dtype}", shape=list(shape), dtype=code, value=float(value))

    def op(self, type, outputs="Out", into=None, **arguments):
        """Returns the named outputs. `Out:int64` gives a type and `Out*3` a list; `into` has existing variables."""
        block = base.default_main_program().current_block()
        inputs = {
            key: value
            for key, value in arguments.items()
            if _is_variable(value) or (isinstance(value, list) and value and _is_variable(value[0]))
        }
        attrs = {key: value for key, value in arguments.items() if key not in inputs}
        first = next(iter(inputs.values()), None)
        usual = "float32" if first is None else (first[0] if isinstance(first, list) else first).dtype
        made = dict(into or {})
        for output in outputs.split():
            slot, _, dtype = output.partition(":")
            slot, _, count = slot.partition("*")
            variables = [block.create_var(dtype=dtype or usual) for _ in range(int(count or 1))]
            made.setdefault(slot, variables if count else variables[0])
        wanted = [made[output.split(":")[0].split("*")[0]] for output in outputs.split()]
        for slot in base.framework.OpProtoHolder.instance().get_op_proto(type).outputs:
            if not slot.dispensable and slot.name not in made:
                made[slot.name] = block.create_var(dtype=usual)
        block.append_op(type=type, inputs=inputs, outputs=made, attrs=attrs)
        return wanted[0] if len(wanted) == 1 else wanted
