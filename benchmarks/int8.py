"""Quantises trained OCR models with --int8 and with ONNX Runtime's static quantiser, and compares both with float."""

import argparse
import functools
import itertools
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from measuring import add_page_option, latencies, publish, session, table
from onnxruntime import quantization

import p2o

TEXT_THRESHOLD = 0.3
"""Above this, PaddleOCR takes a detector's pixel for text."""


class Feeds(quantization.CalibrationDataReader):
    def __init__(self, name: str, folder: Path) -> None:
        self.feeds = ({name: np.load(file)} for file in sorted(folder.glob("*.npy")))

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def characters(scores: np.ndarray) -> list[int]:
    """Greedy CTC decoding of one line."""
    return [index for index, _ in itertools.groupby(scores[0].argmax(-1)) if index]


def agreement(got: Sequence[np.ndarray], want: Sequence[np.ndarray]) -> float:
    """A detector's is the intersection over the union of the text masks; a recogniser's, the share of equal lines."""
    if want[0].ndim == 3:
        return np.mean([characters(a) == characters(b) for a, b in zip(got, want)])
    ours, theirs = (np.concatenate([array.ravel() for array in maps]) > TEXT_THRESHOLD for maps in (got, want))
    return (ours & theirs).sum() / (ours | theirs).sum()


def measure(model: Path, samples: Path, folder: Path) -> list[str]:
    files = {name: folder / f"{name}.onnx" for name in ("float", "p2o", "stock")}
    input_name = p2o.convert(model, files["float"]).inputs[0].name
    p2o.convert(model, files["p2o"], int8=samples / "calibration")
    quantization.quant_pre_process(files["float"], files["stock"], skip_symbolic_shape=True)
    feeds = Feeds(input_name, samples / "calibration")
    activations = quantization.QuantType.QUInt8
    quantization.quantize_static(files["stock"], files["stock"], feeds, per_channel=True, activation_type=activations)

    sessions = {name: session(file) for name, file in files.items()}
    tests = list(Feeds(input_name, samples / "test").feeds)
    outputs = {name: [loaded.run(None, feed)[0] for feed in tests] for name, loaded in sessions.items()}
    times = latencies({name: functools.partial(loaded.run, None, tests[0]) for name, loaded in sessions.items()}, 3)
    figures = [
        (
            agreement(outputs[name], outputs["float"]),
            times[name] / times["float"],
            files[name].stat().st_size / files["float"].stat().st_size,
        )
        for name in ("p2o", "stock")
    ]
    return [model.stem, *("{:.3f} / {:.2f} / {:.2f}".format(*each) for each in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="Paddle models or ONNX files, with det or rec in the name")
    parser.add_argument("--samples", type=Path, required=True, help="holds {det,rec}/{calibration,test}/*.npy")
    add_page_option(parser)
    args = parser.parse_args()
    logging.disable(logging.WARNING)  # The stock quantiser warns of each tensor that it skips.
    with tempfile.TemporaryDirectory() as folder:
        kinds = ["det" if "det" in model.name else "rec" for model in args.models]
        rows = [measure(model, args.samples / kind, Path(folder)) for model, kind in zip(args.models, kinds)]
    publish("int8", table(["Agreement / time / size", "`--int8`", "ONNX Runtime's quantiser"], rows), args.write)


if __name__ == "__main__":
    main()
