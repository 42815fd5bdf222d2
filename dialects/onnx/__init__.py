"""The onnx dialect, in onnx-mlir's conventions."""

from __future__ import annotations

from xdsl.ir import Dialect

from p2o.dialects.core.dtypes import StringType
from p2o.dialects.core.types import MapType, OptType, SeqType
from p2o.dialects.onnx.ops import (
    BY_HAND,
    RANDOM_OPS,
    ConstantOp,
    CustomOp,
    EntryPointOp,
    NoValueOp,
    OnnxOp,
    ReturnOp,
    StandardOp,
    YieldOp,
    op_class,
)
from p2o.dialects.onnx.schema import VERSIONS

__all__ = [
    "RANDOM_OPS",
    "ConstantOp",
    "CustomOp",
    "EntryPointOp",
    "NoValueOp",
    "OnnxOp",
    "ReturnOp",
    "StandardOp",
    "YieldOp",
    "dialect",
    "op_class",
]


def dialect() -> Dialect:
    versioned = [f"{name}V{since}" for name, versions in VERSIONS.items() for since in versions]
    classes = filter(None, map(op_class, {**BY_HAND, **VERSIONS, **dict.fromkeys(versioned)}))
    return Dialect("onnx", list(dict.fromkeys(classes)), [SeqType, OptType, MapType, StringType])
