"""What older Paddle releases computed differently, spelled out at import so that lowerings know nothing of versions.

A program's format tells which release wrote it. Its ops get the attributes that say what they meant there.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from p2o.dialects.core.dtypes import FLOAT32

LEGACY, PADDLE_3_0, PADDLE_3_1, PADDLE_3_2 = range(4)
"""The versions of the PIR format that these releases write. A `.pdmodel` counts as older than all."""


class Difference(NamedTuple):
    ops: tuple[str, ...]
    until: int
    """The last version that has the old meaning."""
    attributes: Mapping[str, Any]


_RESIZES = tuple(f"{method}_interp" for method in ("nearest", "linear", "bilinear", "bicubic", "trilinear"))

DIFFERENCES = (
    Difference(("sigmoid_cross_entropy_with_logits",), LEGACY, {"weighs_linear_part": False}),
    Difference(("heaviside",), PADDLE_3_0, {"higher_rank_first": True}),
    Difference(("round",), PADDLE_3_0, {"ties": "away"}),
    Difference(("equal", "not_equal", "equal_all"), PADDLE_3_0, {"tolerance": 1e-8}),
    Difference(("hardshrink",), PADDLE_3_0, {"keeps_threshold": False}),
    Difference(("trace",), PADDLE_3_0, {"sorts_axes": True}),
    Difference(("angle",), PADDLE_3_0, {"keeps_nan": False}),
    Difference(("digamma",), PADDLE_3_0, {"signed_pole": False}),
    Difference(("grid_sample",), PADDLE_3_1, {"ties": "away"}),
    Difference(("unique",), PADDLE_3_1, {"orders_nan": False}),
    Difference(_RESIZES, PADDLE_3_2, {"scale_dtype": FLOAT32}),
    Difference(("linear_interp",), PADDLE_3_2, {"blends_integers": True}),
    Difference(("linear_interp", "trilinear_interp"), PADDLE_3_2, {"lone_pixel_is_first": True}),
)
_OLD_NAMES = {"rms_norm": (PADDLE_3_2, "fused_rms_norm_quant")}
"""Ops whose name a later release gave to another op: the last version that used it so, and the name today."""


def current_name(name: str, version: int) -> str:
    """Today's name for an op in a file of this version."""
    until, renamed = _OLD_NAMES.get(name, (version, name))
    return renamed if version <= until else name


def release_attributes(name: str, version: int) -> dict[str, Any]:
    """The attributes to add to an op, which has today's name, from a file of this version. No schema lists them."""
    applying = [d for d in DIFFERENCES if version <= d.until and name.removesuffix("_") in d.ops]
    return {attribute: value for difference in applying for attribute, value in difference.attributes.items()}
