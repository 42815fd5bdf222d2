"""The manifest: which models to check, on which inputs, and how."""

from __future__ import annotations

import difflib
import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import BY_NUMPY, Array
from p2o.dialects.onnx.schema import DEFAULT_OPSET
from p2o.formats.limits import HIGHEST_RANK
from p2o.regress.detections import CompareConfig, read_compare_config
from p2o.regress.fields import Field
from p2o.runtime.inputs import MOST_SEEDED_ELEMENTS, Feed, Sizes, image_facts, spec_named
from p2o.runtime.tensors import Spec
from p2o.support.diagnostics import Diagnostic, P2OError, StrPath, reporting_on

_IMAGE_SIZES = {"det": (640, 640), "rec": (48, 320), "layout": (800, 800)}
_OTHER_SIZE = (224, 224)
MOST_MANIFEST_BYTES = 1 << 24


class SampleInput(NamedTuple):
    value: Array | None = None
    shape: tuple[int, ...] | None = None
    mode: str | None = None
    dtype: str | None = None


class Entry(NamedTuple):
    name: str
    model_dir: Path
    opsets: tuple[int, ...]
    sample_inputs: Mapping[str, SampleInput]
    input_kind: str | None
    tolerance: Mapping[str, float]
    semantic_baseline: Path | None
    compare_config: CompareConfig

    def feed(self, specs: Sequence[Spec], seed: int) -> Feed:
        for name in self.sample_inputs:
            spec_named(specs, name)
        sizes = Sizes(1, *_IMAGE_SIZES.get(self.input_kind or "", _OTHER_SIZE), 1)
        samples = {spec.name: self.sample_inputs.get(spec.name, SampleInput()) for spec in specs}
        shapes = {spec.name: _shape(samples[spec.name], sizes.shape_of(spec)) for spec in specs}
        if sum(map(math.prod, shapes.values())) > MOST_SEEDED_ELEMENTS:
            raise P2OError(f"the inputs of '{self.name}' have more than the limit of {MOST_SEEDED_ELEMENTS:,} elements")
        rng, feed = np.random.default_rng(seed), {}
        for spec in specs:
            sample, dtype = samples[spec.name], np.dtype(samples[spec.name].dtype or spec.dtype)
            values = sample.value if spec.name in self.sample_inputs else image_facts(spec, shapes, specs)
            if values is None:
                mode = sample.mode or {"b": "zeros", "i": "ones", "u": "ones"}.get(dtype.kind, "randn")
                make: Any = {"randn": rng.standard_normal, "zeros": np.zeros, "ones": np.ones}[mode]
                values = np.asarray(make(shapes[spec.name]), np.float32).astype(dtype)
            # Paddle runs some models at other sizes than they declare, so the shape is the engines' to judge.
            feed[spec.name] = spec._replace(shape=None).convert(values)
        return feed


def _shape(sample: SampleInput, default: tuple[int, ...]) -> tuple[int, ...]:
    return sample.value.shape if sample.value is not None else default if sample.shape is None else sample.shape


class SubgraphTarget(NamedTuple):
    id: str
    label: str
    match: str


class Manifest(NamedTuple):
    entries: Sequence[Entry]
    subgraph_targets: Sequence[SubgraphTarget] | None

    def files(self) -> list[Path]:
        """Those that an output must not replace."""
        baselines = (entry.semantic_baseline for entry in self.entries if entry.semantic_baseline)
        return [*baselines, *(file for entry in self.entries for file in entry.model_dir.glob("inference.*"))]


def read_manifest(path: StrPath, names: Sequence[str] = ()) -> Manifest:
    """With `names`, it has only those models."""
    with reporting_on(path):
        root = Field(_load(Path(path)))
        entries = [_entry(item, Path(path).parent) for item in root.required("models").items()]
        counts = Counter(entry.name for entry in entries)
        if not entries:
            raise P2OError("it lists no models")
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise P2OError(f"it lists '{repeated[0]}' twice; give each model its own name")
        if unknown := [name for name in names if name not in counts]:
            raise P2OError(f"there is no model '{unknown[0]}'; there is: {', '.join(counts)}")
        targets = root.optional("subgraph_targets", lambda field: [_target(item) for item in field.items()], None)
    return Manifest([entry for entry in entries if entry.name in (names or counts)], targets)


def _load(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_MANIFEST_BYTES + 1)
        if len(data) > MOST_MANIFEST_BYTES:
            raise P2OError(f"it is larger than the limit of {MOST_MANIFEST_BYTES >> 20} MiB for a manifest")
        return json.loads(data, object_pairs_hook=_without_repeats)
    except OSError as error:
        raise P2OError(f"can't be read: {error.strerror}") from None
    except json.JSONDecodeError as error:
        message = f"this is not valid JSON: {error.msg.removesuffix(' at').lower()}"
        raise P2OError(Diagnostic(message, str(path), error.lineno, error.colno)) from None
    except UnicodeDecodeError as error:
        raise P2OError(f"byte {error.start} is not {error.encoding}; save the file as UTF-8") from None
    except (RecursionError, ValueError):
        raise P2OError("this JSON is nested too deeply, or has a number too long, to be a manifest") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if conflicts := [key for key, value in pairs if value is not members[key] and value != members[key]]:
        raise P2OError(f"an object has two values for the key '{conflicts[0]}'; keep one")
    return members


def _entry(field: Field, folder: Path) -> Entry:
    def path(item: Field) -> Path:
        written = folder / item.text()  # A manifest from Windows has backslashes.
        return written if written.exists() else folder / item.text().replace("\\", "/")

    return Entry(
        field.required("name").text(),
        path(field.required("model_dir")),
        field.optional("default_opsets", Field.integers, ()) or (DEFAULT_OPSET,),
        field.optional("sample_inputs", lambda f: {name: _sample(item) for name, item in f.members().items()}, {}),
        field.optional("input_kind", _input_kind, None),
        field.optional("diff_tolerance", _tolerance, {}),
        field.optional("semantic_baseline", path, None),
        field.optional("compare_config", read_compare_config, CompareConfig()),
    )


def _input_kind(field: Field) -> str:
    """Other kinds, such as `cls`, are valid. So a slip in one that has a size of its own must not pass for one."""
    kind = field.text().strip().lower()
    meant = [known for known in _IMAGE_SIZES if kind.startswith(known) or kind.endswith(f"_{known}")]
    meant += difflib.get_close_matches(kind, _IMAGE_SIZES, cutoff=0.65)
    if kind not in _IMAGE_SIZES and meant:
        field.reject(f'"{meant[0]}" for its size, or a kind unlike it for 224 x 224')
    return kind


def _tolerance(field: Field) -> dict[str, float]:
    if field.members().keys() - {"rtol", "atol"}:
        field.reject("an object with rtol, atol or both")
    return {key: item.number() for key, item in field.members().items()}


def _sample(field: Field) -> SampleInput:
    return SampleInput(
        field.optional("value", _array, None),
        field.optional("shape", _sizes, None),
        field.optional("mode", lambda item: item.one_of("randn", "zeros", "ones"), None),
        field.optional("dtype", lambda item: item.one_of(*(dtype.name for dtype in BY_NUMPY)), None),
    )


def _sizes(field: Field) -> tuple[int, ...]:
    if any(size < 0 for size in field.integers()):
        field.reject("a list of sizes, each 0 or more")
    if len(field.integers()) > HIGHEST_RANK or math.prod(filter(None, field.integers())) > MOST_SEEDED_ELEMENTS:
        field.reject(f"a shape within the limits of {HIGHEST_RANK} axes and {MOST_SEEDED_ELEMENTS:,} elements")
    return field.integers()


def _array(field: Field) -> Array:
    try:
        array = np.asarray(field.value)
    except ValueError:
        field.reject("lists of equal length")
    if array.dtype.kind not in "biuf":
        field.reject("a number, or nested lists of numbers")
    return array


def _target(field: Field) -> SubgraphTarget:
    match = field.required("match").text()
    return SubgraphTarget(field.optional("id", Field.text, match), field.optional("label", Field.text, match), match)
