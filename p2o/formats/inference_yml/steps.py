"""The steps of an inference.yml, in the spellings of PaddleOCR, PaddleClas, PaddleDetection and PaddleSeg."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from p2o.dialects.processing import Processing, Step
from p2o.formats.inference_yml.document import at

Arguments = dict[str, Any]

_LONGEST_SIDE = 1 << 14
_MOST_STEPS = 100
_IMAGENET = {"mean": ["0.485", "0.456", "0.406"], "std": ["0.229", "0.224", "0.225"]}
_HALVES = {"mean": ["0.5"], "std": ["0.5"]}
_TEXT_LINES = ("RecResizeImg", "ClsResizeImg", "SVTRRecResizeImg")
"""These also normalise, to between -1 and 1."""
_LAYOUT_ONLY = ("ToCHWImage", "Permute", "KeepKeys")
_PIXELS_AS_THEY_ARE = {"is_scale": "false", "norm_type": "none"}


def read_processing(document: Any) -> Processing | None:
    """Raises ValueError for a step with a wrong value."""
    listed = list(_listed_steps(document))
    decoder, top_k = _decoder(at(document, "PostProcess"))
    if not listed and not decoder:
        return None
    processing = Processing(decoder=decoder, top_k=top_k)
    for name, arguments in listed:
        try:
            processing = _with_step(processing, name, arguments)
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"the step {name} has a wrong or missing value") from None
    is_known = all(step.sizing != "unknown" for step in processing.steps)
    if not processing.scale and is_known and any(name in ("ToCHWImage", "Permute") for name, _ in listed):
        return _normalised(processing, _PIXELS_AS_THEY_ARE)
    return processing


def _listed_steps(document: Any) -> Iterator[tuple[str, Arguments]]:
    places = (("PreProcess", "transform_ops"), ("Preprocess",), ("Deploy", "transforms"))
    steps = next((found for keys in places if isinstance(found := at(document, *keys), list)), [])
    if len(steps) > _MOST_STEPS:
        raise ValueError(f"there are more than {_MOST_STEPS} steps")
    for step in steps:
        if isinstance(at(step, "type"), str):
            yield step["type"], step
        elif isinstance(step, dict) and step:
            name, arguments = next(iter(step.items()))
            yield name, arguments if isinstance(arguments, dict) else {}


def _decoder(section: Any) -> tuple[str, int]:
    """PaddleOCR gives the step's name as a value, and PaddleClas as a key."""
    if not isinstance(section, dict) or not section:
        return "", 1
    if "Topk" in section:
        count = at(section, "Topk", "topk") or "1"
        if not (isinstance(count, str) and count.isdecimal() and 0 < int(count) < 1 << 31):
            raise ValueError("the step Topk has a wrong value")
        return "Topk", int(count)
    return section["name"] if isinstance(section.get("name"), str) else next(iter(section)), 1


def _with_step(processing: Processing, name: str, given: Arguments) -> Processing:
    if name == "DecodeImage":
        order = given.get("img_mode", "RGB" if _is_on(given, "to_rgb", default=True) else "BGR")
        if not isinstance(order, str) or order.upper() not in ("RGB", "BGR", "GRAY"):
            raise ValueError
        return processing._replace(channel_order=order.upper())
    if name in ("NormalizeImage", "Normalize"):
        return _normalised(processing, (_IMAGENET if name == "NormalizeImage" else _HALVES) | given)
    if name in _LAYOUT_ONLY or name.endswith("Encode"):  # Those encode labels, for training.
        return processing
    if name in _TEXT_LINES:
        processing = _normalised(processing, _HALVES)
    return processing._replace(steps=[*processing.steps, *_sizing(name, given)])


def _normalised(processing: Processing, given: Arguments) -> Processing:
    """(pixel * scale - mean) / std, after any earlier normalisation."""
    scale = _number(given.get("scale", "1/255")) if _is_on(given, "is_scale", default=True) else 1.0
    if given.get("norm_type", "mean_std") not in ("mean_std", "null", ""):
        given = {"mean": "0", "std": "1"}
    means, deviations = _per_channel(given["mean"]), _per_channel(given["std"])
    if 0 in deviations:
        raise ValueError
    channels = list(zip(processing.scale or [1.0] * 3, processing.shift or [0.0] * 3, means, deviations))
    return processing._replace(
        scale=[old_scale * scale / deviation for old_scale, _, _, deviation in channels],
        shift=[(old_shift * scale - mean) / deviation for _, old_shift, mean, deviation in channels],
    )


def _sizing(name: str, given: Arguments) -> list[Step]:
    if name in _TEXT_LINES:
        return [Step(name, "line", _sides(given["image_shape"]))]
    match name:
        case "DetResizeForTest":
            return _detector_sizing(name, given)
        case "ResizeImage" if "resize_short" in given:
            return [Step(name, "short_side", (_length(given["resize_short"]),))]
        case "ResizeImage":
            return [Step(name, "resize", _sides(given["size"])[::-1])]
        case "Resize" if "target_size" in given:
            return [Step(name, "fit" if _is_on(given, "keep_ratio") else "resize", _sides(given["target_size"]))]
        case "ResizeTableImage":
            return [Step(name, "fit", _sides(given["max_len"]))]
        case "CropImage":
            return [Step(name, "crop", _sides(given.get("size", "224"))[::-1])]
        case "Pad" | "PaddingTableImage" if "size" in given:
            return [Step(name, "pad", _sides(given["size"]))]
        case "PadStride":
            stride = given.get("stride", "32")
            return [] if stride in ("0", "-1") else [Step(name, "pad_to_multiple", (_length(stride),))]
    return [Step(name, "unknown")]


def _detector_sizing(name: str, given: Arguments) -> list[Step]:
    if "image_shape" in given:
        return [Step(name, "resize", _sides(given["image_shape"]))]
    if "resize_long" in given:
        limit = Step(name, "shrink", (_length(given["resize_long"]),))
    else:
        length = (_length(given.get("limit_side_len", "736")),)
        limit = Step(name, "grow" if given.get("limit_type", "min") == "min" else "shrink", length)
    return [limit, Step(name, "round", (32,))]


def _is_on(given: Arguments, key: str, default: bool = False) -> bool:
    if key not in given:
        return default
    if not isinstance(word := given[key], str) or word.lower() not in ("true", "yes", "on", "false", "no", "off"):
        raise ValueError
    return word.lower() in ("true", "yes", "on")


def _number(text: Any) -> float:
    """The toolkits evaluate a scale such as 1./255. as Python. Only a quotient is read here."""
    if not isinstance(text, str):
        raise TypeError
    numerator, _, denominator = text.partition("/")
    if not abs(float(numerator)) < 1e9 or not 1e-9 < abs(float(denominator or 1)) < 1e9:
        raise ValueError
    return float(numerator) / float(denominator or 1)


def _per_channel(given: Any) -> list[float]:
    numbers = [_number(item) for item in (given if isinstance(given, list) else [given])]
    if len(numbers) not in (1, 3):
        raise ValueError
    return numbers * 3 if len(numbers) == 1 else numbers


def _length(text: Any) -> int:
    if not 0 < (length := int(_number(text))) <= _LONGEST_SIDE:
        raise ValueError
    return length


def _sides(given: Any) -> tuple[int, int]:
    """From one length, or the last two of a list."""
    first, second = given[-2:] if isinstance(given, list) else (given, given)
    return _length(first), _length(second)
