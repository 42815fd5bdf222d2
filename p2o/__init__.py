"""p2o converts PaddlePaddle models to ONNX. The result matches Paddle, or an error says why it can't."""

from __future__ import annotations

from typing import TYPE_CHECKING

from p2o.support.lazy import lazy_attributes
from p2o.support.version import __version__

if TYPE_CHECKING:
    from p2o._api import convert
    from p2o._live import export
    from p2o._summary import Conversion
    from p2o.support.diagnostics import ConversionWarning, P2OError

__all__ = ["Conversion", "ConversionWarning", "P2OError", "__version__", "convert", "export"]

_HOMES = {
    "Conversion": "p2o._summary",
    "ConversionWarning": "p2o.support.diagnostics",
    "P2OError": "p2o.support.diagnostics",
    "convert": "p2o._api",
    "export": "p2o._live",
}
__getattr__ = lazy_attributes(__name__, _HOMES)
