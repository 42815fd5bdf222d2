"""Counts the negligible weights of trained detectors, and measures what zeroing them gains in ONNX Runtime."""

import argparse
import functools
import tempfile
from pathlib import Path

import numpy as np
import onnx
from measuring import add_page_option, latencies, publish, session, table

import p2o


def weights_of(file: Path) -> np.ndarray:
    arrays = map(onnx.numpy_helper.to_array, onnx.load(file).graph.initializer)
    return np.concatenate([array.ravel() for array in arrays if array.dtype == np.float32])


def measure(model: Path, image: np.ndarray, folder: Path) -> list[str]:
    runs, nonzero = {}, {}
    for name in ("kept", "zeroed"):
        p2o.convert(model, file := folder / f"{name}.onnx", flush_subnormals=name == "zeroed")
        loaded, nonzero[name] = session(file), np.count_nonzero(weights_of(file))
        runs[name] = functools.partial(loaded.run, None, {loaded.get_inputs()[0].name: image})
    kept, zeroed = latencies(runs, seconds=2).values()
    difference = np.abs(runs["kept"]()[0] - runs["zeroed"]()[0]).max()
    return [model.stem, f"{nonzero['kept'] - nonzero['zeroed']:,}", f"{difference:g}", f"{zeroed / kept:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="Paddle models or ONNX files")
    parser.add_argument("--input", type=Path, required=True, help="an .npy file that they all take")
    add_page_option(parser)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(model, np.load(args.input), Path(folder)) for model in args.models]
    publish("subnormals", table(["Model", "Weights zeroed", "Largest change of output", "Time"], rows), args.write)


if __name__ == "__main__":
    main()
