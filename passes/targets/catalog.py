"""The targets by name, and the module attribute that says which one a module is compiled for."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from p2o.dialects.core.attributes import str_attr
from p2o.dialects.onnx.schema import DEFAULT_OPSET
from p2o.passes.targets.profile import Target
from p2o.support.diagnostics import UsageError
from p2o.support.suggestions import did_you_mean

TARGET = "p2o.target"
"""The module attribute that names the target. Without it, a module is compiled for the default one."""

DEFAULT_TARGET = Target(
    name="onnxruntime",
    opset=DEFAULT_OPSET,
    kernels=Path(__file__).with_name("onnxruntime.tsv"),
    faults={
        # These compute in float64.
        "Einsum": frozenset({"int64"}),
        "ReduceProd": frozenset({"int64"}),
        "ReduceSum": frozenset({"int64"}),
        # These fail when they are loaded or run.
        "GRU": frozenset({"float64"}),
        "LSTM": frozenset({"float64"}),
        "ReduceMax": frozenset({"bool"}),
        "ReduceMin": frozenset({"bool"}),
        "OneHot": frozenset({"int32"}),
        "ScatterElements": frozenset({"bool", "bfloat16", "float16"}),
        "ScatterND": frozenset({"bool", "bfloat16", "float16"}),
        "Swish": frozenset({"float16"}),
    },
    preferences=frozenset({"blocked_layout", "unsigned_weights"}),
)

_TARGETS = {DEFAULT_TARGET.name: DEFAULT_TARGET}


def find_target(name: str | None) -> Target:
    if name is None:
        return DEFAULT_TARGET
    if name.lower() not in _TARGETS:
        choices = f"choose from: {', '.join(_TARGETS)}"
        raise UsageError(f"there is no target '{name}'; {did_you_mean(name, _TARGETS, otherwise=choices)}")
    return _TARGETS[name.lower()]


def target_of(op: Operation) -> Target:
    """The target of the module that holds `op`."""
    root = op.get_toplevel_object()
    attribute = root.attributes.get(TARGET) if isinstance(root, ModuleOp) else None
    return find_target(attribute.data if isinstance(attribute, StringAttr) else None)


@dataclass(frozen=True)
class SetTarget(ModulePass):
    """Names the runtime that the passes after it compile for."""

    name = "set-target"

    target: str

    def __post_init__(self) -> None:
        find_target(self.target)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        op.attributes[TARGET] = str_attr(find_target(self.target).name)
