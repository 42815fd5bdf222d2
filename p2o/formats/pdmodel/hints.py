"""The attributes that any legacy op may carry without effect on its result."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

_BOOKKEEPING = r"op_(role|role_var|namescope|device|callstack)|struct_name|with_quant_attr|(out|\w+\d)_threshold"
_EXECUTION = (
    r"name|force_cpu|place|place_type|inplace|in_place|skip_eager_deletion_vars|ipu_(index|stage)"
    r"|@\w+@|ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE"
)
_KERNEL_CHOICE = (
    r"use_(cudnn|mkldnn|onednn|quantizer|addto)|(mkldnn|onednn)_data_type|force_fp32_output|[xy]_data_format"
    r"|exhaustive_search|workspace_size_MB|deterministic"
)
# Only inference engines that run int8 kernels read these notes. The quantising itself is done by ops.
_QUANTISATION_NOTES = (
    r"skip_quant|quantization_type|(activation|weight)_bits|bit_length|enable_int8|support_int8"
    r"|(Input|X|weight)_scale|.+\.(min|max)"
)
# An op that behaves differently in training takes `is_test` itself.
_WITHOUT_EFFECT = re.compile("|".join([_BOOKKEEPING, _EXECUTION, _KERNEL_CHOICE, _QUANTISATION_NOTES, "is_test"]))

# Optimisers for oneDNN set these. They mean something once they leave their defaults.
_FUSIONS = re.compile(r"fused?_\w+|act")
_INT8_SCALES = re.compile(r"Scale_\w+|scale_(x|y|out)|fused_output_scale|head_number")


def is_bookkeeping(name: str) -> bool:
    """Whether Paddle and its tools put it on any op, a custom one too."""
    return re.fullmatch(_BOOKKEEPING, name) is not None


@lru_cache(maxsize=1 << 10)
def _is_without_effect(name: str) -> bool:
    return _WITHOUT_EFFECT.fullmatch(name) is not None


def is_hint(name: str, value: Any) -> bool:
    if _is_without_effect(name):
        return True
    if _INT8_SCALES.fullmatch(name):
        return value in (1, (1,))
    if name == "data_format":
        return bool(value == "AnyLayout")
    return name == "fuse_brelu_threshold" or (bool(_FUSIONS.fullmatch(name)) and not value)
