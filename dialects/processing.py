"""The steps around a picture model, as its inference.yml gives them, kept in a module attribute."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp
from xdsl.dialects.func import FuncOp

from p2o.dialects.core.attributes import to_attribute, to_python
from p2o.dialects.core.types import type_info
from p2o.support.diagnostics import P2OError

PROCESSING = "p2o.processing"

Sizing = Literal[
    "resize",  # To a height and a width.
    "fit",  # Scaled as far as a height and a width allow, keeping its proportions.
    "short_side",  # Scaled so that the shorter side has a length.
    "shrink",  # Scaled down if the longer side is over a length.
    "grow",  # Scaled up if the shorter side is under a length.
    "line",  # Scaled to a height, and padded on the right to at least a width.
    "round",  # Resized to the nearest multiples of a length.
    "crop",  # The middle, of a height and a width.
    "pad",  # Padded below and on the right, to a height and a width.
    "pad_to_multiple",
    "unknown",
]


class Step(NamedTuple):
    """One that is left to the caller of a model."""

    name: str
    """What inference.yml calls it."""
    sizing: Sizing
    lengths: tuple[int, ...] = ()


class Processing(NamedTuple):
    channel_order: str = "RGB"
    steps: Sequence[Step] = ()
    scale: Sequence[float] = ()
    shift: Sequence[float] = ()
    """The model takes `pixel * scale + shift`, for each channel. Both are empty if the file doesn't say."""
    decoder: str = ""
    """The name of the step that reads the model's outputs."""
    top_k: int = 1


def set_processing(module: ModuleOp, processing: Processing) -> None:
    module.attributes[PROCESSING] = DictionaryAttr({k: to_attribute(v) for k, v in processing._asdict().items()})


def processing_of(module: ModuleOp, purpose: str) -> Processing:
    attribute = module.attributes.get(PROCESSING)
    if not isinstance(attribute, DictionaryAttr):
        raise P2OError(f"{purpose} needs the steps in the model's inference.yml; put a readable one beside the model")
    try:
        processing = Processing(**{key: to_python(value) for key, value in attribute.data.items()})
        return processing._replace(steps=[Step(*step) for step in processing.steps])
    except TypeError:
        raise P2OError(f"the module's attribute {PROCESSING} is malformed; import the model again") from None


def picture_input(function: FuncOp, purpose: str) -> int:
    """The index of the one input that has four axes."""
    found = [x.index for x in function.args if (info := type_info(x.type)) and len(info.dims or ()) == 4]
    if len(found) != 1:
        raise P2OError(f"{purpose} needs a model with one input of four axes, for pictures, but this has {len(found)}")
    return found[0]
