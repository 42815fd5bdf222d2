#!/usr/bin/env python3
"""Install each runtime's packages in a folder of their own, since several are releases of one package."""

from __future__ import annotations

import subprocess
import sys

from running import WORK

OLD_NUMPY = "numpy==1.26.4"
# Without dependencies: pnnx would bring PyTorch, which its program doesn't use, and OpenVINO its telemetry.
PACKAGES = {
    "new": [
        "mnn==3.6.1",
        "ncnn==1.0.20261020",
        "opencv-python-headless==5.1.0.95",
        "openvino==2026.5.1",
        "pnnx==20261020",
        "tract==0.23.9",
    ],
    "1.23": ["onnxruntime==1.23.2"],
    "1.18": ["onnxruntime==1.18.1", OLD_NUMPY],
    "old": ["onnxruntime==1.15.1", "opencv-python-headless==4.10.0.84", OLD_NUMPY],
}
WEB = "onnxruntime-web@1.31.1"


def main() -> int:
    for name, packages in PACKAGES.items():
        if not (WORK / name).exists():
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", WORK / name]
            subprocess.run([*pip, *packages], check=True)
    if not (WORK / "web" / "node_modules").exists():
        subprocess.run(["npm", "install", "--ignore-scripts", "--prefix", WORK / "web", WEB], check=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
