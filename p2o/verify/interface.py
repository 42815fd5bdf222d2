"""How a converted file's inputs and outputs relate to the original's, after the options that change them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.dialects.core.dtypes import Array
from p2o.passes.analysis.dataflow import kind_of
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.passes.prepare.state import written_weights
from p2o.runtime.inputs import Feed
from p2o.runtime.models import INTERFACE_OPTIONS, OnnxModel
from p2o.runtime.onnx_editing import load_graph
from p2o.support.diagnostics import collected_warnings
from p2o.verify.bench import Bench, ConvertedFile
from p2o.verify.processing import Pixels, best_classes, top_k_of

QUANTIZING = ("int8", "int8_tolerance", "int8_keep", "quantize_weights", "save_ranges")
"""The options that give up some accuracy."""


def without(pipeline: PaddleToOnnxPipeline, *names: str) -> PaddleToOnnxPipeline:
    """With these options at their defaults."""
    defaults = vars(PaddleToOnnxPipeline())
    return replace(pipeline, **{name: defaults[name] for name in names if name in defaults})


def for_parts(pipeline: PaddleToOnnxPipeline) -> PaddleToOnnxPipeline:
    """One that converts any part of the model, and keeps its inputs and outputs. State starts as it was saved."""
    inexact = pipeline.allow_inexact or pipeline.state_io
    return replace(
        without(pipeline, *INTERFACE_OPTIONS, *QUANTIZING, "fp16_samples"), is_part=True, allow_inexact=inexact
    )


def original_outputs(original: ModuleOp, pipeline: PaddleToOnnxPipeline) -> list[SSAValue] | None:
    """The value that each output of the file stands for. None if some exist only after conversion."""
    source = functions.entry_function(original)
    if not pipeline.cuts():
        return list(functions.returned(source))
    module = original.clone()
    function = functions.entry_function(module)
    originals: dict[SSAValue, SSAValue] = dict(zip(function.args, source.args))
    for copy, op in zip(function.body.block.ops, source.body.block.ops):
        originals.update(zip(copy.results, op.results))
    with collected_warnings():
        for cut in pipeline.cuts():
            cut.apply(make_context(), module)
    function = functions.entry_function(module)
    if not set(pipeline.outputs) <= {port.name for port in functions.outputs(function)}:
        return None
    outputs = []
    for value in functions.returned(function):
        while value not in originals and isinstance(value.owner, Operation) and kind_of(value.owner) == "assign":
            value = value.owner.operands[0]
        if value not in originals:
            return None
        outputs.append(originals[value])
    return outputs


class Interface:
    """Runs a converted file as if it took the original's inputs, and kept its own state."""

    def __init__(self, file: Path, bench: Bench, original: ModuleOp, pipeline: PaddleToOnnxPipeline) -> None:
        self._model, self._file, self._rename = OnnxModel(file), ConvertedFile(file, bench), pipeline.rename
        weights = written_weights(functions.entry_function(original).body.block) if pipeline.state_io else []
        names = [port.name for port in self._model.outputs]
        self._state_outputs = {
            self._new(weight.attrs()["name"]): names.index(output)
            for weight in weights
            if (output := self._new(f"{weight.attrs()['name']}_next")) in names
        }
        self.output_names = [name for index, name in enumerate(names) if index not in self._state_outputs.values()]
        self.pixels = Pixels(original) if pipeline.preprocess else None
        self._top_k = top_k_of(original) if pipeline.postprocess else None
        self.last_outputs: list[Array] = []
        self._declared = [port.name for port in load_graph(file).graph.input]
        self._state: Feed = {}
        self._has_halves, self._tolerance = pipeline.fp16_io, bench.tolerance

    @property
    def has_state(self) -> bool:
        return bool(self._state_outputs)

    def feed_for(self, feed: Mapping[str, Array]) -> Feed:
        """The file's inputs in a first run. A state that has no default starts from zeros."""
        feed = self.pixels.for_file(feed) if self.pixels else feed
        known = {self._new(name): array for name, array in feed.items()}
        required = {
            spec.name: spec.convert(known[spec.name] if spec.name in known else np.zeros(spec.shape))
            for spec in self._model.inputs
        }
        return {name: known[name] for name in self._declared if name in known} | required

    def run(self, feed: Mapping[str, Array], *, resume: bool = False) -> list[Array]:
        results = self._file.run(self.feed_for(feed) | (self._state if resume else {}))
        self._state = {name: results[index] for name, index in self._state_outputs.items()}
        self.last_outputs = [array for index, array in enumerate(results) if index not in self._state_outputs.values()]
        return self.last_outputs

    def aligned(self, got: Sequence[Array], want: Sequence[Array]) -> tuple[Sequence[Array], Sequence[Array]]:
        """The file's outputs and the original's, in one form."""
        if self._has_halves:
            types = [array.dtype for array in want] if self._top_k is None else [want[0].dtype] * len(got)
            got = [a.astype(type) if a.dtype == np.float16 and type.kind == "f" else a for a, type in zip(got, types)]
        if self._top_k is not None:
            want = best_classes(want[0], self._top_k, got[0], self._tolerance)
        return got, want

    def _new(self, name: str) -> str:
        return self._rename.get(name, name)
