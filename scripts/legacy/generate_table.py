#!/usr/bin/env python3
"""Write p2o/formats/pdmodel/ops.tsv from the installed paddlepaddle.

Slots and defaults come from the registered legacy ops. Their names in PIR are in no header or Python module, so they
are read from the memory of `OpNameNormalizer` (op_compat_info.h), as libstdc++ lays it out on 64-bit Linux.
"""

from __future__ import annotations

import ctypes
import json
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import paddle
from paddle.base import core
from paddle.base.proto import framework_pb2

from p2o.dialects.paddle.schema import Schema, schema

TABLE = Path(__file__).parents[2] / "p2o/formats/pdmodel/ops.tsv"
STRING_SIZE, MAP_SIZE = 32, 56
NOT_FOR_INFERENCE = re.compile(r".*_(grad|xpu)(_.*)?|(c|sparse|moe|fp8|ap)_.*|(p|partial)_(send|recv).*")


def word_at(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


def string_at(address: int) -> str:
    return ctypes.string_at(word_at(address), word_at(address + 8)).decode()


def strings_at(address: int) -> list[str]:
    return [string_at(item) for item in range(word_at(address), word_at(address + 8), STRING_SIZE)]


def map_at(address: int, value_at: Callable[[int], Any]) -> dict[str, Any]:
    """An unordered_map is a linked list of nodes: the next node, a key and a value."""
    found, node = {}, word_at(address + 16)
    while node:
        found[string_at(node + 8)] = value_at(node + 8 + STRING_SIZE)
        node = word_at(node)
    return found


def read_names() -> tuple[dict[str, str], dict[str, dict[str, str]], dict[str, dict[str, list[str]]]]:
    """By legacy op: its name in PIR, the legacy name of each argument, and the slots that can replace an attribute."""
    library = ctypes.CDLL(str(Path(paddle.__file__).parent / "base/libpaddle.so"))
    instance = library["_ZN6paddle10translator16OpNameNormalizer8instanceEv"]
    instance.restype = ctypes.c_void_p
    start = instance()
    return (
        map_at(start, string_at),
        map_at(start + MAP_SIZE, lambda inner: map_at(inner, string_at)),
        map_at(start + 2 * MAP_SIZE, lambda inner: map_at(inner, strings_at)),
    )


def slots(variables: Any) -> dict[str, str]:
    return {slot.name: f"{slot.name}*" if slot.duplicable else slot.name for slot in variables}


def make_row(proto: Any, target: str, form: Schema, names: dict[str, str], twins: dict[str, list[str]]) -> Any:
    inputs, outputs = slots(proto.inputs), slots(proto.outputs)
    defaults = core.get_op_extra_attrs(proto.type) | core.get_op_attrs_default_value(proto.type.encode())
    attributes = {attribute.name for attribute in proto.attrs} | defaults.keys()

    def legacy(name: str) -> str:
        return names.get(name, name)

    def sources(name: str) -> list[str]:
        found = [inputs[slot] for slot in dict.fromkeys([*twins.get(name, []), legacy(name)]) if slot in inputs]
        return [*found, f"@{legacy(name)}"] if legacy(name) in attributes else found

    used = [legacy(name) for name in (*form.operands, *form.attributes)]
    row = {
        "op": target,
        "operands": {name: sources(name) for name in form.operands if sources(name)},
        "attributes": {name: legacy(name) for name in form.attributes if legacy(name) in attributes},
        "results": {name: outputs[legacy(name)] for name in form.results if legacy(name) in outputs},
        "defaults": {name: defaults[name] for name in used if is_plain(defaults.get(name))},
    }
    return {key: value for key, value in row.items() if value}


def is_plain(value: Any) -> bool:
    """Whether JSON can hold it."""
    if isinstance(value, list):
        return all(map(is_plain, value))
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, int | str)


def table() -> str:
    targets, names, twins = read_names()
    lines = []
    for proto in map(framework_pb2.OpProto.FromString, core.get_all_op_protos()):
        target = targets.get(proto.type, proto.type)
        form = schema(target)
        if form and not form.regions and not form.variadic_operands and not NOT_FOR_INFERENCE.fullmatch(proto.type):
            row = make_row(proto, target, form, names.get(proto.type, {}), twins.get(proto.type, {}))
            lines.append(f"{proto.type}\t{json.dumps(row, separators=(',', ':'))}\n")
    header = f"# Generated from paddlepaddle {paddle.__version__} by scripts/legacy/generate_table.py. Do not edit.\n"
    return header + "".join(sorted(lines))


if __name__ == "__main__":
    TABLE.write_text(table(), encoding="utf-8")
