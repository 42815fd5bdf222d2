"""The targets by name, and the module attribute that says which one a module is compiled for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from p2o.dialects.core.attributes import str_attr
from p2o.dialects.onnx.schema import VERSIONS
from p2o.passes.targets.fault_table import FaultTable
from p2o.passes.targets.profile import Target
from p2o.passes.targets.runtimes import BUILT_IN, ONNX_RUNTIME
from p2o.support.diagnostics import UsageError
from p2o.support.registries import Registry
from p2o.support.suggestions import did_you_mean

TARGET = "p2o.target"
"""The module attribute that names the target. Without it, a module is compiled for the default one."""
DEFAULT_TARGET = ONNX_RUNTIME
TARGETS = Registry[Target]()
TARGETS.update({target.name: target for target in BUILT_IN})


def find_target(name: str | None) -> Target:
    """`NAME@VERSION` gives the profile of the newest release that is not newer than that version."""
    if name is None:
        return DEFAULT_TARGET
    if (spelled := name.strip().lower()) in TARGETS:
        return TARGETS[spelled]
    runtime, _, version = spelled.partition("@")
    runtimes = [known for known in TARGETS if "@" not in known]
    if runtime not in runtimes:
        choices = f"choose from: {', '.join(runtimes)}"
        raise UsageError(f"there is no target '{runtime}'; {did_you_mean(runtime, runtimes, otherwise=choices)}")
    if not re.fullmatch(r"\d{1,9}(\.\d{1,9})*", version):
        raise UsageError(f"the version in the target '{name}' should be numbers, as in onnxruntime@1.17")
    profiles = [target for known, target in TARGETS.items() if known.partition("@")[0] == runtime]
    profiles.sort(key=lambda target: _numbers(target.release))
    if suitable := [target for target in profiles if _numbers(target.release) <= _numbers(version)]:
        return suitable[-1]
    raise UsageError(f"p2o has no profile as old as '{name}'; the oldest is {runtime}@{profiles[0].release}")


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def register_target(
    name: str, *, like: str = "onnxruntime", lacks: Iterable[str] = (), faults: Mapping[str, str] = {}, **fields: Any
) -> Target:
    """Adds a target that is like another one, but for these fields of `Target`, and with more faults.

    `lacks` names ONNX ops that it doesn't have. `faults` gives those of other ops, as in `{"Resize": "mode=cubic"}`.
    """
    lines = dict.fromkeys(lacks, "always") | dict(faults)
    for op in " ".join(lines).split():
        if op not in VERSIONS and op != "*":
            raise ValueError(
                f"'{op}' is not an ONNX op; {did_you_mean(op, VERSIONS, otherwise='spell it as ONNX does')}"
            )
    model = find_target(like)
    fields = {"summary": f"from a plugin, like {model.name}", "engine": None} | fields
    target = replace(model, name=name.lower(), faults=FaultTable(lines, base=model.faults), **fields)
    TARGETS[target.name] = target
    return target


def describe_targets() -> str:
    """The table that `--list-targets` prints."""
    width = max(map(len, TARGETS))
    lines = [f"{'target':{width}}  release   opsets  default  shapes  runtime"]
    for name, target in TARGETS.items():
        opsets, shapes = f"{target.opsets[0]}-{target.opsets[-1]}", "fixed" if target.needs_fixed_shapes else "any"
        lines.append(f"{name:{width}}  {target.release:8}  {opsets:6}  {target.opset:<7}  {shapes:6}  {target.summary}")
    return "\n".join(lines)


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
