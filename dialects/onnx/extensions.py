"""Schemas of the ops that onnx-mlir's dialect has beyond ONNX's main domain: those of ai.onnx.ml, and its own."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any

from p2o.dialects.core.dtypes import BY_NAME
from p2o.dialects.core.schema_table import read_table
from p2o.dialects.onnx.schema import Schema

ML_DOMAIN = "ai.onnx.ml"
_FLOATS = "float16 bfloat16 float32 float64"

_OWN: dict[str, dict[str, Any]] = {
    "Dim": {
        "inputs": [["data", "T"]],
        "outputs": [["dim", "int64"]],
        "attributes": {"axis": ["int", 0]},
        "types": {"T": " ".join(BY_NAME), "int64": "int64"},
    },
    "RMSLayerNormalization": {
        "inputs": [["X", "T"], ["Scale", "T"], ["B?", "T"]],
        "outputs": [["Y", "T"], ["InvStdDev?", "U"]],
        "attributes": {"axis": ["int", -1], "epsilon": ["float", 1e-5], "stash_type": ["int", 1]},
        "types": {"T": _FLOATS, "U": "bfloat16 float32"},
    },
    "UpsampleAndPad": {
        "inputs": [["X", "T"]],
        "outputs": [["Y", "T"]],
        "attributes": {"pads": ["ints?"], "strides": ["ints?"]},
        "types": {"T": " ".join(BY_NAME)},
    },
}


@cache
def ml_schemas() -> dict[str, Schema]:
    rows = read_table(Path(__file__).with_name("ml_ops.tsv"))
    schemas = (Schema(key.split()[0], int(key.split()[1]), json.loads(row)) for key, row in rows.items())
    return {schema.name: schema for schema in schemas}


@cache
def extension_schemas() -> dict[str, Schema]:
    return {name: Schema(name, 1, row) for name, row in _OWN.items()} | ml_schemas()
