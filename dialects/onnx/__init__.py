"""The onnx dialect, in onnx-mlir's conventions."""

from __future__ import annotations

from xdsl.ir import Dialect

from p2o.dialects.core.dtypes import StringType
from p2o.dialects.core.types import MapType, OptType, SeqType
from p2o.dialects.onnx.ops import (
    RANDOM_OPS,
    ConstantOp,
    CustomOp,
    EntryPointOp,
    ExtensionOp,
    MetadataOp,
    NoValueOp,
    OnnxOp,
    ReturnOp,
    StandardOp,
    YieldOp,
    op_class,
    op_names,
)
from p2o.dialects.onnx.schema import VERSIONS

__all__ = [
    "RANDOM_OPS",
    "ConstantOp",
    "CustomOp",
    "EntryPointOp",
    "ExtensionOp",
    "MetadataOp",
    "NoValueOp",
    "OnnxOp",
    "ReturnOp",
    "StandardOp",
    "YieldOp",
    "dialect",
    "op_class",
    "op_names",
]


def dialect() -> Dialect:
    versioned = [f"{name}V{since}" for name, versions in VERSIONS.items() for since in versions]
    classes = dict.fromkeys(filter(None, map(op_class, [*op_names(), *versioned])))  # Some have two names.
    return Dialect("onnx", list(classes), [SeqType, OptType, MapType, StringType])
