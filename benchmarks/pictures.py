"""Measures --preprocess and --postprocess from pixels to results, against the same steps in NumPy."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measuring import add_page_option, latencies, publish, session, table
from PIL import Image

import p2o

MODELS = {
    "PP-OCRv5_mobile_det": ((1, 640, 640), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    "PP-OCRv5_mobile_rec": ((6, 48, 320), [0.5] * 3, [0.5] * 3),
}
"""The batch, height and width; and the mean and the deviation by which PaddleOCR normalises."""


def measure(model: Path, picture: Path, folder: Path) -> list[str]:
    (batch, height, width), *statistics = MODELS[model.name]
    mean, deviation = np.float32(statistics)
    is_recogniser = model.name.endswith("_rec")
    pixels = np.stack([Image.open(picture).convert("RGB").resize((width, height))] * batch)
    p2o.convert(model, folder / "plain.onnx")
    p2o.convert(model, folder / "whole.onnx", preprocess=True, postprocess=is_recogniser)
    plain, whole = session(folder / "plain.onnx"), session(folder / "whole.onnx")

    def with_numpy() -> list[np.ndarray]:
        image = (pixels.astype(np.float32) / 255 - mean) / deviation
        [y] = plain.run(None, {"x": np.ascontiguousarray(image.transpose(0, 3, 1, 2))})
        return [y.argmax(-1), y.max(-1)] if is_recogniser else [y]

    def in_the_graph() -> list[np.ndarray]:
        return whole.run(None, {"x": pixels})

    for got, want in zip(in_the_graph(), with_numpy(), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-3)
    before, after = latencies({"numpy": with_numpy, "graph": in_the_graph}, 4).values()
    return [model.name, f"{batch} × {height} × {width}", f"{before:.1f}", f"{after:.1f}", f"{after / before:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trained", type=Path, help=f"a folder that holds: {', '.join(MODELS)}")
    parser.add_argument("--page", type=Path, required=True, help="a picture of a page of text")
    parser.add_argument("--line", type=Path, required=True, help="a picture of one line of text")
    add_page_option(parser)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pictures = zip(MODELS, (args.page, args.line))
        rows = [measure(args.trained / name, picture, Path(folder)) for name, picture in pictures]
    publish("pictures", table(["Model", "Input", "ms, with NumPy", "ms, in the graph", "Ratio"], rows), args.write)


if __name__ == "__main__":
    main()
