"""The optional packages, and what to install when one is missing."""

from __future__ import annotations

from importlib.util import find_spec

from p2o.support.diagnostics import P2OError

_TITLES = {"paddle": "PaddlePaddle", "onnxruntime": "ONNX Runtime", "openvino": "OpenVINO", "PIL": "Pillow"}


def is_installed(package: str) -> bool:
    return find_spec(package) is not None


def how_to_install(extra: str) -> str:
    return f'run `pip install ".[{extra}]"` in your clone of p2o-xdsl'


def require(*packages: str, purpose: str = "this", extra: str | None = None) -> None:
    """Raises unless the packages are installed, without importing them. Each has an extra of its own name."""
    if missing := [package for package in packages if not is_installed(package)]:
        titles = " and ".join(_TITLES.get(package, package) for package in missing)
        raise P2OError(f"{purpose} needs {titles}; {how_to_install(extra or ','.join(missing))}")
