"""Runs a .pdmodel program with Paddle's legacy executor. These functions run in a worker."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import Array

_TENSOR, _ARRAY = 7, 13


class Record(NamedTuple):
    """Where a weight's elements lie."""

    name: str
    path: str
    offset: int
    dtype: str
    shape: tuple[int, ...]
    modified: int
    """When the file was, because loaded weights are cached."""


class NewOp(NamedTuple):
    type: str
    inputs: Mapping[str, str]
    output: str


class Excerpt(NamedTuple):
    """An op of the program, with other names for its variables."""

    block: int
    position: int
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]


@dataclass
class Plan:
    """What to change in the program for one run. The variables that it adds last until the run is over."""

    insertions: dict[tuple[int, int], list[NewOp]] = field(default_factory=dict)
    """By block, and by the position of the op that they precede."""
    excerpts: list[Excerpt] = field(default_factory=list)
    """If there are any, they are the whole program."""
    tensors: dict[str, Array | None] = field(default_factory=dict)
    arrays: dict[str, Sequence[Array]] = field(default_factory=dict)
    lod_levels: dict[str, int] = field(default_factory=dict)
    """Of those tensors that are one sequence."""
    shown: list[str] = field(default_factory=list)


def describe_installation() -> tuple[str, frozenset[str]]:
    """Paddle's version, and the legacy ops that it has."""
    import paddle
    from paddle.base import core
    from paddle.base.proto import framework_pb2

    protos = map(framework_pb2.OpProto.FromString, core.get_all_op_protos())
    return paddle.__version__, frozenset(proto.type for proto in protos)


def execute(
    data: bytes, device: str, weights: tuple[Record, ...], reset: Sequence[str], plan: Plan, times: int = 1
) -> list[list[list[Array]]]:
    """For each run and each shown variable, its tensor or the items of its array. `reset` lists weights to reload."""
    import paddle
    from paddle.base import core

    paddle.set_flags({"FLAGS_enable_pir_api": False})
    place, scope = _place(device), _scope_with(weights, device)
    _load(scope, [record for record in weights if record.name in reset], place)
    program, executor, runs = core.ProgramDesc(_edited(data, plan)), core.Executor(_generic(place)), []
    for _ in range(times):
        try:
            _fill(scope, plan, place)
            executor.run(program, scope, 0, True, True, [])
            runs.append([_contents(scope.find_var(name), name in plan.arrays) for name in plan.shown])
        finally:
            scope.erase([*plan.tensors, *plan.arrays])
    return runs


def _place(device: str) -> Any:
    import paddle

    kind, _, index = device.partition(":")
    if kind == "cpu":
        return paddle.CPUPlace()
    if kind in ("gpu", "cuda") and paddle.device.is_compiled_with_cuda():
        return paddle.CUDAPlace(int(index or 0))
    raise ValueError(f"this build of Paddle has no device '{device}'")


def _generic(place: Any) -> Any:
    from paddle.base import core

    generic = core.Place()
    generic.set_place(place)
    return generic


@lru_cache(maxsize=1)
def _scope_with(weights: tuple[Record, ...], device: str) -> Any:
    from paddle.base import core

    _load(scope := core.Scope(), weights, _place(device))
    return scope


def _load(scope: Any, weights: Sequence[Record], place: Any) -> None:
    for name, path, offset, dtype, shape, _ in weights:
        stored = "uint16" if dtype == "bfloat16" else dtype  # That is how Paddle takes it from NumPy.
        array = np.fromfile(path, stored, int(np.prod(shape)), offset=offset).reshape(shape)
        scope.var(name).get_tensor().set(array, place)


def _fill(scope: Any, plan: Plan, place: Any) -> None:
    from paddle.base import core

    for name, value in plan.tensors.items():
        if value is not None:
            (tensor := scope.var(name).get_tensor()).set(value, place)
            if levels := plan.lod_levels.get(name):
                tensor.set_lod([*[[0, 1]] * (levels - 1), [0, len(value)]])
    for name, items in plan.arrays.items():
        for item in items:
            (tensor := core.DenseTensor()).set(item, place)
            scope.var(name).get_dense_tensor_array().append(tensor)


def _contents(variable: Any, is_array: bool) -> list[Array]:
    tensors = variable.get_dense_tensor_array() if is_array else [variable.get_tensor()]
    return [np.array(tensor) for tensor in tensors]


def _edited(data: bytes, plan: Plan) -> bytes:
    from paddle.base.proto import framework_pb2

    program = framework_pb2.ProgramDesc.FromString(data)
    if plan.excerpts:
        ops = [_renamed(program.blocks[part.block].ops[part.position], part) for part in plan.excerpts]
        _replace_ops(program.blocks[0], ops)
    for (block, position), added in sorted(plan.insertions.items(), reverse=True):
        for op in reversed(added):
            inputs = [{"parameter": slot, "arguments": [name]} for slot, name in op.inputs.items()]
            outputs = [{"parameter": "Out", "arguments": [op.output]}]
            program.blocks[block].ops.insert(
                position, framework_pb2.OpDesc(type=op.type, inputs=inputs, outputs=outputs)
            )
    # As in Paddle's predictor, inputs and outputs are variables of the scope.
    top = program.blocks[0]
    _replace_ops(top, [_copy(op) for op in top.ops if op.type not in ("feed", "fetch", "fetch_v2")])
    for variable in top.vars:
        variable.persistable |= variable.name in plan.tensors
    declared = {variable.name for variable in top.vars}
    for kind, names in ((_TENSOR, plan.tensors), (_ARRAY, plan.arrays)):
        holder = {"dense_tensor" if kind == _TENSOR else "tensor_array": {"tensor": {"data_type": 5}}}
        for name in names.keys() - declared:
            top.vars.add(name=name, persistable=True, type={"type": kind, **holder})
    edited: bytes = program.SerializeToString()
    return edited


def _copy(op: Any) -> Any:
    return type(op).FromString(op.SerializeToString())


def _renamed(op: Any, excerpt: Excerpt) -> Any:
    copy = _copy(op)
    for slots, names in ((copy.inputs, excerpt.inputs), (copy.outputs, excerpt.outputs)):
        for slot in slots:
            slot.arguments[:] = [names[name] for name in slot.arguments]
    return copy


def _replace_ops(block: Any, ops: Sequence[Any]) -> None:
    del block.ops[:]
    block.ops.extend(ops)
