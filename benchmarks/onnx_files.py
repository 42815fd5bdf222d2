"""Simplifies ONNX files that other tools wrote, with p2o and with onnxslim, and counts the nodes that are left."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download
from measuring import add_page_option, cost_of, count_nodes, publish, table

HUB_FILES = {
    "all-MiniLM-L6-v2": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "all-MiniLM-L6-v2, quantised": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "Piper, ljspeech medium": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}


def measure(file: Path, peers: Path, folder: Path) -> list[str]:
    original, ours, theirs = (folder / f"{name}.onnx" for name in ("original", "ours", "theirs"))
    shutil.copyfile(file, original)
    commands = {
        ours: [Path(sys.executable).with_name("p2o"), original, "-o", ours],
        theirs: [peers.resolve() / "bin/onnxslim", original, theirs],
    }
    cells = [str(count_nodes(onnx.load(original).graph))]
    for output, command in commands.items():
        cost = cost_of(command)
        cells.append(f"{count_nodes(onnx.load(output).graph)}, in {cost.seconds:.1f} s" if cost else "-")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="ONNX files, besides three from Hugging Face")
    parser.add_argument("--peers", type=Path, required=True, help="the virtual environment that has the peers")
    add_page_option(parser)
    args = parser.parse_args()
    files = {title: Path(hf_hub_download(*source)) for title, source in HUB_FILES.items()}
    files |= {file.stem: file for file in args.files}
    with tempfile.TemporaryDirectory() as folder:
        rows = [(title, *measure(file, args.peers, Path(folder))) for title, file in files.items()]
    publish("onnx files", table(["Nodes", "Original", "p2o", "onnxslim"], rows), args.write)


if __name__ == "__main__":
    main()
