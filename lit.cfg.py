"""Runs the RUN lines of the .mlir and .test files under test/."""

import os
import sys
from pathlib import Path

import lit.formats

root = Path(__file__).parent
config = globals()["config"]
config.name = "p2o"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "v1", "build", "docs", "examples", ".venv"]
config.test_source_root = str(root)
config.test_exec_root = str(root / "build" / "lit")
config.environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
config.environment["OPENBLAS_NUM_THREADS"] = "1"
config.substitutions += [("%python", sys.executable), ("%examples", str(root / "examples"))]
