"""Quantises a generator and an encoder with p2o and with ONNX Runtime's own tools, and compares them with float32."""

import argparse
import functools
import logging
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from measuring import Feed, add_page_option, latencies, publish, session, table
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from tokenizers import Tokenizer

import p2o

PROSE = Path(__file__).with_name("prose.txt").read_text()
WINDOW, PROMPT, NEW_TOKENS = 512, 16, 24
FLOAT = "float32"

Maker = Callable[[Path, Path], object]
"""Writes an ONNX file from a Paddle model."""


def ours(**options: object) -> Maker:
    return functools.partial(p2o.convert, **options)


def stock_dynamic(model: Path, file: Path, per_channel: bool = False) -> None:
    p2o.convert(model, file)
    in_loops = {"EnableSubgraph": True}
    quantize_dynamic(file, file, per_channel=per_channel, weight_type=QuantType.QInt8, extra_options=in_loops)


def stock_blocks(model: Path, file: Path, bits: int) -> None:
    p2o.convert(model, file)
    quantizer = MatMulNBitsQuantizer(onnx.load(file), bits=bits, block_size=32, accuracy_level=4)
    quantizer.process()
    onnx.save(quantizer.model.model, file)


GENERATORS: dict[str, Maker] = {
    FLOAT: ours(),
    "`--opset 23`": ours(opset=23),
    "`--quantize-weights int8`": ours(quantize_weights="int8"),
    "`--quantize-weights int4`": ours(quantize_weights="int4"),
    "ONNX Runtime's quantiser, 8 bits": functools.partial(stock_blocks, bits=8),
    "ONNX Runtime's quantiser, 4 bits": functools.partial(stock_blocks, bits=4),
    "ONNX Runtime's quantiser, dynamic": stock_dynamic,
}


def token_ids(model: Path, text: str) -> list[int]:
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    tokenizer.no_padding()
    return tokenizer.encode(text).ids


def prompt_feed(ids: list[int], new_tokens: int) -> Feed:
    inputs = {"input_ids": [ids], "attention_mask": [[1] * len(ids)], "position_ids": [list(range(len(ids)))]}
    inputs |= {"max_new_tokens": [new_tokens], "top_k": [1]}
    return {name: np.int64(values) for name, values in inputs.items()}


def predictions(file: Path, ids: list[int]) -> tuple[float, np.ndarray]:
    """The perplexity of the text, and the best token at each position."""
    loaded, losses, best = session(file), [], []
    for start in range(0, len(ids) - 1, WINDOW):
        window = np.int64(ids[start : start + WINDOW + 1])
        [[scores]] = loaded.run(None, {"input_ids": window[None, :-1]})
        scores -= scores.max(1, keepdims=True)
        losses += list(np.log(np.exp(scores).sum(1)) - scores[np.arange(len(scores)), window[1:]])
        best += list(scores.argmax(1))
    return float(np.exp(np.mean(losses))), np.array(best)


def generators(models: Path, folder: Path) -> str:
    ids = token_ids(models / "generator", PROSE)
    sizes, quality, runs = {}, {}, {}
    for name, make in GENERATORS.items():
        make(models / "scorer", file := folder / "model.onnx")
        quality[name] = predictions(file, ids)
        make(models / "generator", file)
        sizes[name], loaded = file.stat().st_size, session(file)
        for count in (1, 1 + NEW_TOKENS):
            runs[name, count] = functools.partial(loaded.run, None, prompt_feed(ids[:PROMPT], count))
            assert runs[name, count]()[0].size == count, f"{name} ended the text early"
    totals = latencies(runs)
    times = {name: (totals[name, 1 + NEW_TOKENS] - totals[name, 1]) / NEW_TOKENS for name in GENERATORS}
    rows = [
        (
            name,
            f"{times[name]:.1f} ({times[name] / times[FLOAT]:.2f})",
            f"{sizes[name] / 1e6:.0f} ({sizes[name] / sizes[FLOAT]:.2f})",
            f"{perplexity:.2f} ({perplexity / quality[FLOAT][0] - 1:+.1%})",
            f"{np.mean(best == quality[FLOAT][1]):.2f}",
        )
        for name, (perplexity, best) in quality.items()
    ]
    return table(["SmolLM2-135M", "ms a token", "MB", f"Perplexity of {len(ids):,} tokens", "Same top token"], rows)


def encoders(model: Path, folder: Path) -> str:
    sentences = re.split(r"(?<=[.?!])\s+", PROSE.strip())
    passages = [" ".join(sentences[start : start + 2]) for start in range(0, len(sentences), 2)]
    feeds = [{"input_ids": np.int64([token_ids(model, passage)])} for passage in passages]
    seen, unseen = feeds[::2], feeds[1::2]
    (samples := folder / "samples").mkdir()
    for index, feed in enumerate(seen):
        np.savez(samples / f"{index:03}.npz", **feed)
    makers = {
        FLOAT: ours(),
        "`--int8`": ours(int8=samples),
        "ONNX Runtime's quantiser, dynamic": stock_dynamic,
        "The same, with a scale for each channel": functools.partial(stock_dynamic, per_channel=True),
    }
    sizes, runs = {}, {}
    for name, make in makers.items():
        make(model, file := folder / "model.onnx")
        sizes[name], loaded = file.stat().st_size, session(file)
        runs[name] = lambda loaded=loaded: np.concatenate([loaded.run(None, feed)[0] for feed in unseen])
    times = latencies(runs, 3)
    cosines = {name: (run() * runs[FLOAT]()).sum(1).mean() for name, run in runs.items()}
    rows = [
        (name, f"{times[name] / times[FLOAT]:.2f}", f"{sizes[name] / sizes[FLOAT]:.2f}", f"{cosines[name]:.4f}")
        for name in makers
    ]
    return table(["all-MiniLM-L6-v2", "Time", "Size", "Mean cosine"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the folder that scripts/language/export.py filled")
    parser.add_argument("--only", choices=["generator", "encoder"])
    add_page_option(parser)
    args = parser.parse_args()
    logging.disable(logging.WARNING)  # The stock quantisers log each node.
    with tempfile.TemporaryDirectory() as folder:
        if args.only != "encoder":
            publish("generator", generators(args.models, Path(folder)), args.write)
        if args.only != "generator":
            publish("encoder", encoders(args.models / "encoder", Path(folder)), args.write)


if __name__ == "__main__":
    main()
