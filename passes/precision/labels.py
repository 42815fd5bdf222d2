"""The names by which a user can exempt ops from a change of precision."""

from __future__ import annotations

from collections.abc import Collection

from xdsl.dialects.builtin import ModuleOp

from p2o.dialects.core.locations import origin
from p2o.dialects.onnx import StandardOp
from p2o.dialects.onnx.schema import VERSIONS
from p2o.dialects.paddle import PaddleOp
from p2o.support.diagnostics import P2OError
from p2o.support.suggestions import require_known


def labels(op: StandardOp) -> list[str]:
    """What a user may call an op: its ONNX type, the Paddle op that it came from, and each layer around it."""
    source = origin(op)
    path = source.layer.split("/") if source.layer else []
    layers = ["/".join(path[:depth]) for depth in range(1, len(path) + 1)]
    return [op.schema.name, source.op_name.partition(".")[2].removesuffix("_"), *layers]


def is_kept(op: StandardOp, keep: Collection[str]) -> bool:
    return bool(keep) and any(label in keep for label in labels(op))


def require_labels(module: ModuleOp, keep: Collection[str], option: str) -> None:
    if others := [name for name in keep if name not in VERSIONS]:
        known = {label for op in module.walk() if isinstance(op, StandardOp) for label in labels(op)}
        require_known(others, sorted(known), option, "op or layer")


def require_onnx(module: ModuleOp, pass_name: str) -> None:
    if any(isinstance(op, PaddleOp) for op in module.walk()):
        raise P2OError(f"--{pass_name} works on onnx ops; run --convert-paddle-to-onnx first")
