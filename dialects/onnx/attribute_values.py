"""The values that the attributes of ONNX ops may have. ONNX's schemas give them only in prose."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from p2o.dialects.core.constraints import require_at_least, require_one_of
from p2o.dialects.core.dtypes import BY_CODE
from p2o.dialects.onnx.schema import Schema
from p2o.support.diagnostics import Refusal

_COORDINATES = "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_crop_and_resize"
_CHOICES = {
    "approximate": "none tanh",
    "auto_pad": "NOTSET SAME_UPPER SAME_LOWER VALID",
    "case_change_action": "NONE LOWER UPPER",
    "direction": "forward reverse bidirectional",
    "keep_aspect_ratio_policy": "stretch not_larger not_smaller",
    "nearest_mode": "round_prefer_floor round_prefer_ceil floor ceil",
    "padding_mode": "zeros border reflection",
    "pixel_format": "RGB BGR Grayscale",
    "post_transform": "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT",
    "reduction": "none sum mean",
    "round_mode": "up down nearest",
    "BitShift.direction": "LEFT RIGHT",
    "DepthToSpace.mode": "DCR CRD",
    "GridSample.mode": "linear nearest cubic",
    "GridSampleV16.mode": "bilinear nearest bicubic",
    "Normalizer.norm": "MAX L1 L2",
    "Pad.mode": "constant reflect edge wrap",
    "Resize.coordinate_transformation_mode": _COORDINATES,
    "Resize.mode": "nearest linear cubic",
    "ResizeV11.coordinate_transformation_mode": f"{_COORDINATES} tf_half_pixel_for_nn",
    "RoiAlign.coordinate_transformation_mode": "half_pixel output_half_pixel",
    "RoiAlign.mode": "avg max",
    "ScatterElements.reduction": "none add mul max min mean",
    "ScatterND.reduction": "none add mul max min mean",
    "SpaceToDepth.mode": "DCR CRD",
    "TensorScatter.mode": "linear circular",
    "TfIdfVectorizer.mode": "TF IDF TFIDF",
}
"""By the attribute's name, or where ops differ by the op's too."""

_SWITCHES = frozenset(
    """align_corners allowzero antialias ceil_mode center_point_box count_include_pad detect_negative detect_positive
    exclude_outside exclusive fmod input_forget interleaved inverse is_causal keepdims largest layout new_axis
    noop_with_empty_axes onesided periodic reverse saturate select_last_index sorted storage_order training_mode
    upper""".split()  # noqa: SIM905
)
_POSITIVE = """blocksize dilations group hidden_size kernel_shape num_groups num_outputs num_scan_inputs offset_group
    output_height output_width pooled_shape sample_size size strides""".split()  # noqa: SIM905
_LEAST = dict.fromkeys(_POSITIVE, 1) | dict.fromkeys(["batch_dims", "block_size", "output_padding", "pads", "shape"], 0)
_ELEMENT_TYPES = ("dtype", "output_datatype", "output_dtype")


def check_attribute_values(schema: Schema, attrs: Mapping[str, Any]) -> None:
    """Raises `Refusal` for the first value that means nothing."""
    for name, value in attrs.items():
        keys = (f"{schema.name}V{schema.since}.{name}", f"{schema.name}.{name}", name)
        if schema.kinds[name] == "string":
            if choices := next(filter(None, map(_CHOICES.get, keys)), None):
                require_one_of(name, value, choices.split())
        elif name in _SWITCHES:
            require_one_of(name, value, (0, 1))
        elif name in _LEAST and schema.name not in ("Pad", "Reshape"):  # In their old forms, negative items are valid.
            require_at_least(name, value, _LEAST[name])
        elif name in _ELEMENT_TYPES and value not in BY_CODE and (name, value) != ("output_dtype", 0):
            raise Refusal(f"has {value} for '{name}', which is not the code of an element type")
