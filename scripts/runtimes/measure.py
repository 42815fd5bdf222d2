#!/usr/bin/env python3
"""Write each runtime's table of faults, by running models of one op on it. The failures are logged beside the cache."""

from __future__ import annotations

import argparse
import hashlib
import itertools
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import context_probes
import control_flow_probes
import numpy as np
import probes
from probe import Built, Probe
from running import RUNTIMES, WORK, Job, Outcome, difference, run_all

from p2o.dialects.core.dtypes import BY_NAME
from p2o.dialects.onnx.schema import schema
from p2o.passes.legalize.traits.general import BROADCASTING, ELEMENTWISE
from p2o.passes.targets import Target, find_target
from p2o.passes.targets.fault_table import ALWAYS, FAULTS, Fault

CHEAP_TO_AVOID = frozenset(
    """after_product auto_pad=SAME_UPPER ceil_mode=1 convolves drops_high_word first_number from_batch from_end
    fused_and_truncated idle_rounding ignores_start implicit_strides in_gelu initial_h=absent inverted keepdims=0
    long may_skip meets_threshold negative_axis negative_indices negative_scores nested_products odd_gain
    omits_state one_weight outnumbering padded_point partial ranked_bias returned second_rank=1 selected
    sequence_lens=computed shared_scale shares_start skips_reshaped then_arithmetic ties transposed_volume
    uneven_pads uneven_residual uses_counter varying_result winograd_chain wraps yields_image""".split()  # noqa: SIM905
)
"""A fault that involves one of these is put down to it alone, since a few probes can't show all of its extent."""
BROADCASTS = frozenset(["broadcast", "all_broadcast", "first_broadcast", "lower_rank"])
IMPLIED = {"unbatched": ["along_batch", "high_rank", "dynamic", "bool", "int16", "int8", "uint8", "float16"]}
"""A runtime without a batch axis, which is ncnn, has tensors of only one kind."""
UNPROBED = [
    "bfloat16",
    "complex64",
    "complex128",
    "uint16",
    "uint32",
    "uint64",
    "string",
    "sequence",
    "rank=unknown",
    "beyond_rank_6",
]
UNSTEADY = {
    "mnn": {"ConvTranspose": "rank=5 unbatched", "Resize": "mode=linear rank=3"},
    "opencv": {"If": "convolves"},
}
"""These read memory that they never wrote, so a probe passes or fails by chance."""
FAMILIES = (*probes.FAMILIES, *context_probes.FAMILIES, *control_flow_probes.FAMILIES)
TOLERANCES = {"float16": (1e-2, 1e-2), "float32": (1e-3, 1e-4), "float64": (1e-9, 1e-10)}


def all_probes(families: Iterable[object] = FAMILIES) -> Iterator[Built]:
    """Each probe with fixed sizes. An op's first also has other types, and one with a new trait has dynamic sizes."""
    seen: dict[str, set[str]] = defaultdict(set)
    anchored = set()
    for probe in itertools.chain.from_iterable(family() for family in families):
        if probe.only:
            yield probe.built(probe.only)
            continue
        yield (static := probe.built("static"))
        if probe.can_be("anchored") and _is_for_ncnn(static) and (probe.op, static.traits) not in anchored:
            anchored.add((probe.op, static.traits))  # pnnx is slow to start, so it gets one probe of each kind.
            yield probe.built("anchored")
        if not probe.varies:
            continue
        if not seen[probe.op]:
            yield from (other.built("static") for other in probe.in_other_types())
            if probe.can_be("selected") and "several_sequences" not in static.traits:  # An empty one aborts.
                yield probe.built("selected")
        if probe.can_be("dynamic") and (probe.op == "Resize" or not static.traits <= seen[probe.op]):
            yield probe.built("dynamic")
        seen[probe.op] |= static.traits


def _is_for_ncnn(probe: Built) -> bool:
    return "unbatched" not in probe.traits and all(result.dtype == "float32" for result in probe.expected[0])


def complaints(target: str, built: Sequence[Built]) -> list[str | None]:
    """For each probe, how it failed."""
    (folder := WORK / "probes").mkdir(parents=True, exist_ok=True)
    files = [folder / f"{hashlib.sha1(probe.model).hexdigest()[:16]}.onnx" for probe in built]
    for file, probe in zip(files, built):
        if not file.exists():
            file.write_bytes(probe.model)
    outcomes = run_all(target, [Job(file, probe.feeds) for file, probe in zip(files, built)])
    return list(map(_complaint, built, outcomes))


def _complaint(probe: Built, outcome: Outcome) -> str | None:
    types = {array.dtype.name for array in (*probe.expected[0], *probe.feeds[0].values())}
    tolerance = next((TOLERANCES[name] for name in TOLERANCES if name in types), TOLERANCES["float32"])
    for got, want in zip(outcome.results, probe.expected):
        if probe.op == "NonMaxSuppression":  # The lowerings don't rely on the order of its rows.
            got, want = ([np.unique(rows[0], axis=0)] for rows in (got, want))
        if wrong := difference(got, want, *tolerance):
            return f"wrong: {wrong}"
    return None if len(outcome.results) == len(probe.expected) else (outcome.error or "crashed")[-200:]


def blame(results: Sequence[tuple[frozenset[str], bool]]) -> list[Fault]:
    """For each probe that failed, the fewest of its traits that no probe that passed has together."""
    failed = sorted({traits for traits, passed in results if not passed}, key=lambda each: (len(each), sorted(each)))
    passed = [traits for traits, _ in results if not any(failure <= traits for failure in failed)]
    faults: list[Fault] = []
    for traits in failed:
        if not any(fault <= traits for fault in faults):
            faults += _fewest(traits, passed)
    return [fault for fault in faults if not any(other < fault for other in faults)]


def _fewest(traits: frozenset[str], passed: Sequence[frozenset[str]]) -> list[Fault]:
    for count in range(len(traits)):
        subsets = map(frozenset, itertools.combinations(sorted(traits), count))
        if suspects := [subset for subset in subsets if not any(subset <= other for other in passed)]:
            involved = frozenset().union(*suspects)
            if involved & BROADCASTS:
                return [frozenset(["broadcast"])]
            return [frozenset([trait]) for trait in sorted(involved & CHEAP_TO_AVOID)] or suspects
    return [traits]


def _with_plain_case(op: str, results: list[tuple[frozenset[str], bool]]) -> list[tuple[frozenset[str], bool]]:
    """An op that works item by item and fails its first, plain probe does so for some numbers, whatever the shape."""
    traits, passed = results[0]
    if passed or op not in (ELEMENTWISE | BROADCASTING | {"LogSoftmax"}) - {"Cast"}:
        return results
    return [(traits & {*BY_NAME, "whole_exponent"}, False), *results]


def _unprobed_operands(op: str, probed: Sequence[frozenset[str]]) -> list[Fault]:
    """An operand that was never computed in a probe may have to be a constant."""
    computed = {f"{formal.name}=computed" for formal in schema(op).inputs if not formal.mixed}
    return [frozenset([trait]) for trait in sorted(computed.difference(*probed))]


def general_faults(target: Target) -> list[str]:
    by_trait: dict[str, Probe] = probes.general()
    found = complaints(target.name, [probe.built(probe.only or "static") for probe in by_trait.values()])
    failed = [trait for trait, complaint in zip(by_trait, found) if complaint]
    implied = [other for trait in failed for other in IMPLIED.get(trait, ())]
    return [*failed, *implied, *([] if target.is_onnx_runtime else UNPROBED)]


def _suits(target: Target, general: Sequence[str], probe: Built) -> bool:
    if (probe.form == "anchored") != ("unbatched" in general) or not probe.traits.isdisjoint(general):
        return False
    if "inverted" in probe.traits and not target.is_onnx_runtime:  # The others are not held to infinities.
        return False
    if "large" in general and "drops_high_word" in probe.traits:
        return False
    return probe.form != "dynamic" or not (target.needs_fixed_shapes or target.is_onnx_runtime)


def measure(target: Target, built: Sequence[Built]) -> dict[str, list[Fault]]:
    """The lines of the target's table."""
    general = general_faults(target)
    suitable = [probe for probe in built if _suits(target, general, probe)]
    results: dict[str, list[tuple[frozenset[str], bool]]] = defaultdict(list)
    with (WORK / f"{target.name}.failures").open("w") as log:
        for probe, complaint in zip(suitable, complaints(target.name, suitable)):
            results[probe.op].append((probe.traits - {"low_rank"}, not complaint))  # It is for all ops or none.
            if complaint:
                print(probe.description, "::", complaint, file=log)
    lines = {op: blame(_with_plain_case(op, results[op])) for op in sorted(results)}
    for op, text in UNSTEADY.get(target.name, {}).items():
        fault = frozenset(text.split())
        lines[op] = [fault, *(other for other in lines[op] if not fault <= other)]
    if target.is_onnx_runtime:
        lines = {op: faults for op, faults in lines.items() if faults}
    else:
        for op, faults in lines.items():
            faults += [] if ALWAYS in faults else _unprobed_operands(op, [traits for traits, _ in results[op]])
    others = [] if target.is_onnx_runtime else [ALWAYS]
    return {"*": [frozenset([trait]) for trait in general], **lines, "others": others}


def table(lines: dict[str, list[Fault]]) -> str:
    ops_by_text = defaultdict(list)
    for op, faults in lines.items():
        text = " | ".join(sorted(" ".join(sorted(fault)) or "always" for fault in faults)) or "none"
        ops_by_text[text, op if op in ("*", "others") else ""].append(op)
    rows = [f"{part}\t{text}" for (text, _), ops in ops_by_text.items() for part in textwrap.wrap(" ".join(ops), 100)]
    return "\n".join(["# Measured by scripts/runtimes/measure.py. Do not edit; run make runtimes.", *rows, ""])


def table_file(target: Target) -> Path:
    return FAULTS / f"{target.name.replace('@', '-')}.tsv"


def main() -> int:
    measured = [name for name in RUNTIMES if find_target(name).faults]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=measured, help=f"some of: {', '.join(measured)}")
    targets = list(map(find_target, parser.parse_args().targets))
    built = list(all_probes())
    for target in targets:
        lines = measure(target, built)
        table_file(target).write_text(table(lines))
        print(f"{target.name}: {sum(map(len, lines.values()))} faults", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
