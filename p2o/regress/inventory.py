"""Which ops and layers the models of a manifest use, and which of their ops don't convert."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from p2o.dialects.context import make_context
from p2o.dialects.core.locations import origin
from p2o.dialects.core.types import TypeInfo
from p2o.dialects.paddle import PaddleOp
from p2o.dialects.weights import Stored
from p2o.dialects.weights.file import WeightFile
from p2o.formats.files.parts import scratch_folder
from p2o.formats.model import ModelReader, find_model
from p2o.formats.pir.encoding import Json
from p2o.passes.conversion.driver import convert_module
from p2o.passes.conversion.registry import load_lowerings
from p2o.passes.prepare.driver import PreparePaddle
from p2o.regress.checks import Report
from p2o.regress.manifest import Entry, Manifest, SubgraphTarget
from p2o.runtime.pir_editing import walk
from p2o.support.diagnostics import P2OError, collected_warnings

# The ops whose tag in a file is not `1.` and their name. `none` has no tag.
_TAGS = {"combine": "0.combine", "tuple_split": "0.split", "tuple_slice": "0.slice", "parameter": "p", "none": None}
_LAYER_DEPTH = 2


class _Op(NamedTuple):
    tag: str
    layer: str


def inventory(manifest: Manifest, progress: Callable[[Report], object] = lambda _: None) -> Report:
    models = []
    for entry in manifest.entries:
        report: Report = {"model": entry.name, "model_dir": str(entry.model_dir)}
        try:
            report |= _survey(entry, manifest.subgraph_targets)
        except P2OError as error:
            lists = ("operator_targets", "struct_names", "subgraph_targets", "unconvertible_ops")
            report |= {"error": str(error), **{key: [] for key in lists}}
        models.append(report)
        progress(report)
    operators = [_coverage({"op_name": tag}, _users(models, tag)) for tag in _supported_tags()]
    found = (SubgraphTarget(t["id"], t["label"], t["match"]) for model in models for t in model["subgraph_targets"])
    subgraphs = [
        _coverage(
            target._asdict(), [m["model"] for m in models if target.id in (t["id"] for t in m["subgraph_targets"])]
        )
        for target in manifest.subgraph_targets or sorted(set(found))
    ]
    summary = {
        "model_count": len(models),
        "unreadable_models": [model["model"] for model in models if "error" in model],
        "operator_target_count": len(operators),
        "covered_operator_target_count": sum(target["currently_covered"] for target in operators),
        "subgraph_target_count": len(subgraphs),
        "covered_subgraph_target_count": sum(target["currently_covered"] for target in subgraphs),
        "unconvertible_ops": sorted({op["op_name"] for model in models for op in model["unconvertible_ops"]}),
    }
    return {"models": models, "operator_targets": operators, "subgraph_targets": subgraphs, "summary": summary}


def _supported_tags() -> list[str]:
    return sorted(filter(None, map(_tag, load_lowerings())))


def _tag(name: str) -> str | None:
    return _TAGS.get(name, f"1.{name}")


def _users(models: Sequence[Report], tag: str) -> list[str]:
    """An op's in-place twin counts as the op."""
    return [model["model"] for model in models if {tag, f"{tag}_"} & set(model["operator_targets"])]


def _coverage(target: Report, users: list[str]) -> Report:
    return {**target, "covered_by_models": users, "currently_covered": bool(users)}


def _survey(entry: Entry, targets: Sequence[SubgraphTarget] | None) -> Report:
    reader = ModelReader(find_model(entry.model_dir))
    module = reader.import_with(reader.find_weights if reader.saved.params else _zeros)
    if reader.legacy:  # Its ops are listed as those that they are imported as.
        imported = (op for op in module.walk() if isinstance(op, PaddleOp))
        ops = [_Op(tag, origin(op).layer or "") for op in imported if (tag := _tag(op.short_name))]
    else:
        ops = [_Op(op["#"], _layer(op)) for op in walk(reader.document["program"])]
    subgraphs = []
    for target in _outer_layers(ops) if targets is None else targets:
        if tags := [op.tag for op in ops if target.match in op.layer]:
            subgraphs.append({**target._asdict(), "op_count": len(tags), "op_types": sorted(set(tags))})
    with collected_warnings():
        PreparePaddle().apply(make_context(), module)
        failures = Counter((op.name, reason) for op, reason in convert_module(module).items())
    return {
        "operator_targets": sorted({op.tag for op in ops}),
        "struct_names": sorted({op.layer for op in ops if op.layer}),
        "subgraph_targets": subgraphs,
        "unconvertible_ops": [
            {"op_name": name, "count": n, "reason": reason} for (name, reason), n in failures.items()
        ],
    }


def _zeros(declared: Mapping[str, TypeInfo]) -> dict[str, Stored]:
    """A program's ops can be listed without its weights."""
    path = scratch_folder() / "zeros"
    shapes = {name: tuple(size or 0 for size in info.dims or ()) for name, info in declared.items()}
    with path.open("wb") as file:
        file.truncate(
            max((math.prod(shapes[name]) * info.dtype.itemsize for name, info in declared.items()), default=0)
        )
    zeros = WeightFile(path)
    return {name: Stored(info.dtype, shapes[name], zeros, 0) for name, info in declared.items()}


def _layer(op: Json) -> str:
    attributes = () if op["#"] == "p" else op.get("A", ())
    return next((str(item["AT"]["D"]) for item in attributes if item["N"] == "struct_name"), "")


def _outer_layers(ops: Sequence[_Op]) -> list[SubgraphTarget]:
    """The classes of the layers nearest the top, such as a backbone, a neck and a head."""
    names = {re.sub(r"_\d+$", "", name) for op in ops for name in op.layer.strip("/").split("/")[:_LAYER_DEPTH]}
    return [SubgraphTarget(name, name, name) for name in sorted(names) if name]
