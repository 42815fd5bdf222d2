"""NumPy's side of --preprocess and --postprocess, which lets the original be compared with a file that has them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from p2o.comparison import Tolerance
from p2o.dialects import functions
from p2o.dialects.core.dtypes import Array
from p2o.dialects.processing import picture_input, processing_of
from p2o.runtime.inputs import Feed
from p2o.runtime.pictures import normalised


class Pixels:
    """Turns the picture among some inputs from what the original takes to what the file takes, and back."""

    def __init__(self, original: ModuleOp) -> None:
        function = functions.entry_function(original)
        self._name = functions.inputs(function)[picture_input(function, "--preprocess")].name
        self._processing = processing_of(original, "--preprocess")

    def for_file(self, feed: Mapping[str, Array]) -> Feed:
        """With the nearest pixels."""
        picture = feed[self._name].transpose(0, 2, 3, 1)
        scale, shift = (np.array(v[: picture.shape[3]]) for v in (self._processing.scale, self._processing.shift))
        return {**feed, self._name: np.clip(np.rint((picture - shift) / scale), 0, 255).astype(np.uint8)}

    def for_original(self, feed: Mapping[str, Array]) -> Feed:
        """A picture that is normalised already stays as it is."""
        pixels = feed.get(self._name)
        if pixels is None or pixels.dtype != np.uint8 or pixels.ndim != 4 or pixels.shape[3] not in (1, 3):
            return dict(feed)
        return {**feed, self._name: normalised(pixels, self._processing)}

    def on_grid(self, feed: Mapping[str, Array]) -> Feed:
        """The nearest inputs that both can take."""
        return {name: a.astype(feed[name].dtype) for name, a in self.for_original(self.for_file(feed)).items()}


def top_k_of(original: ModuleOp) -> int | None:
    """How many classes --postprocess returns. None if it leaves the outputs alone."""
    processing = processing_of(original, "--postprocess")
    return {"CTCLabelDecode": 1, "Topk": processing.top_k, "ClsPostProcess": processing.top_k}.get(processing.decoder)


def best_classes(probabilities: Array, top_k: int, chosen: Array, tolerance: Tolerance) -> list[Array]:
    """The indices and the scores. Where classes are as good as tied, the `chosen` one counts as the right one."""
    indices = np.argsort(-probabilities, axis=-1, kind="stable")[..., :top_k]
    scores = np.take_along_axis(probabilities, indices, -1)
    shape = indices.shape if probabilities.ndim == 2 else indices.shape[:-1]
    if chosen.shape == shape and chosen.dtype.kind == "i":
        chosen = chosen.reshape(indices.shape).clip(0, probabilities.shape[-1] - 1)
        are_distinct = np.diff(np.sort(chosen), axis=-1).all(axis=-1, keepdims=True)
        is_as_good = np.isclose(np.take_along_axis(probabilities, chosen, -1), scores, tolerance.rtol, 0)
        indices = np.where(is_as_good & are_distinct, chosen, indices)
    return [indices.astype(np.int64).reshape(shape), scores.reshape(shape)]
