"""Pictures as a model's inputs, prepared as its inference.yml says."""

from __future__ import annotations

from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from p2o.dialects import functions
from p2o.dialects.core.dtypes import UINT8, Array
from p2o.dialects.core.types import type_info
from p2o.dialects.processing import Processing, Step, picture_input, processing_of
from p2o.support.diagnostics import P2OError, StrPath
from p2o.support.extras import require

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")

_PURPOSE = "a picture as input"
_LONGEST_SIDE = 4096
Sides = tuple[int, int]
"""A height and a width."""


def feed(path: StrPath, module: ModuleOp) -> dict[str, Array]:
    """A batch of one picture, and the inputs in which a detector takes its size. After --preprocess, raw pixels."""
    function, processing = functions.entry_function(module), processing_of(module, _PURPOSE)
    index = picture_input(function, _PURPOSE)
    info = type_info(function.args[index].type)
    assert info is not None and info.dims is not None
    takes_pixels = info.dtype is UINT8
    height, width, channels = info.dims[1:] if takes_pixels else (*info.dims[2:], info.dims[1])
    original = _read(path, "GRAY" if channels == 1 else processing.channel_order)
    pixels, content = _sized(original, processing, height, width)
    names = [port.name for port in functions.inputs(function)]
    extras = {"im_shape": content, "scale_factor": np.divide(content, original.shape[:2])}
    inputs = {name: np.array([sides], np.float32) for name, sides in extras.items() if name in names}
    batch = pixels[None] if takes_pixels else info.dtype.cast(normalised(pixels[None], processing))
    return inputs | {names[index]: batch}


def normalised(pixels: Array, processing: Processing) -> Array:
    """From pixels as [n, h, w, channels] to what the Paddle model takes."""
    scale, shift = _normalisation(processing, pixels.shape[3])
    return np.ascontiguousarray((pixels * scale + shift).transpose(0, 3, 1, 2), np.float32)


def _normalisation(processing: Processing, channels: int) -> tuple[Array, Array]:
    if not processing.scale:
        raise P2OError("inference.yml doesn't say how pictures are normalised; give the inputs as .npy files")
    return np.array(processing.scale[:channels]), np.array(processing.shift[:channels])


def _read(path: StrPath, channel_order: str) -> Array:
    require("PIL", purpose="reading a picture", extra="onnxruntime")
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, too large, or not a picture"
        raise P2OError(f"can't be read: {cause}; replace or remove it", file=path) from None
    if upright.mode.startswith("I;16"):  # Pillow would clip 16-bit levels, where OpenCV scales them.
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    pixels = np.atleast_3d(np.asarray(upright.convert("L" if channel_order == "GRAY" else "RGB")))
    return np.ascontiguousarray(pixels[..., ::-1]) if channel_order == "BGR" else pixels


def _sized(pixels: Array, processing: Processing, height: int | None, width: int | None) -> tuple[Array, Sides]:
    """The picture after every step, at any size that the model fixes, and its size without padding."""
    scale, shift = _normalisation(processing, pixels.shape[2])
    blank = np.clip(np.rint(-shift / scale), 0, 255).astype(np.uint8)  # The toolkits pad with zeros after normalising.
    padded = (0, 0)
    for step in processing.steps:
        if step.sizing == "unknown":
            raise P2OError(f"p2o can't do the step {step.name} of inference.yml; give the inputs as .npy files")
        pixels = _cropped(pixels, *step.lengths) if step.sizing == "crop" else _resized(pixels, _sides(pixels, step))
        padded = _padded_sides(pixels, step) or padded
    canvas = height or max(padded[0], pixels.shape[0]), width or max(padded[1], pixels.shape[1])
    if padded == (0, 0):
        return _resized(pixels, canvas), canvas
    content = min(pixels.shape[0], canvas[0]), min(pixels.shape[1], canvas[1])
    whole = np.full((*canvas, pixels.shape[2]), blank)
    whole[: content[0], : content[1]] = _resized(pixels, content)
    return whole, content


def _sides(pixels: Array, step: Step) -> Any:
    sides, lengths = np.array(pixels.shape[:2]), np.array(step.lengths)
    match step.sizing:
        case "resize":
            return lengths
        case "fit":
            return sides * min(lengths / sides)
        case "short_side":
            return sides * lengths[0] / min(sides)
        case "shrink":
            return sides * min(lengths[0] / max(sides), 1)
        case "grow":
            return sides * max(lengths[0] / min(sides), 1)
        case "line":
            return np.ceil(sides * lengths[0] / sides[0])
        case "round":
            return np.maximum(np.rint(sides / lengths[0]), 1) * lengths[0]
    return sides


def _padded_sides(pixels: Array, step: Step) -> Sides | None:
    if step.sizing == "pad_to_multiple":
        height, width = (side + -side % step.lengths[0] for side in pixels.shape[:2])
        return height, width
    return (step.lengths[0], step.lengths[1]) if step.sizing in ("pad", "line") else None


def _resized(pixels: Array, sides: Any) -> Array:
    from PIL import Image

    height, width = (min(max(round(side), 1), _LONGEST_SIDE) for side in sides)
    if (height, width) == pixels.shape[:2]:
        return pixels
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    return np.atleast_3d(np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)))


def _cropped(pixels: Array, height: int, width: int) -> Array:
    top, left = max(pixels.shape[0] - height, 0) // 2, max(pixels.shape[1] - width, 0) // 2
    return pixels[top : top + height, left : left + width]
