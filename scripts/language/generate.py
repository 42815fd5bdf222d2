"""Answers a question with a chat model that PaddleNLP's `to_static` saved and p2o converted."""

import argparse
import sys

import numpy as np
import onnxruntime
from tokenizers import Tokenizer


def prompt_inputs(ids: list[int], new_tokens: int) -> dict[str, np.ndarray]:
    return {
        "input_ids": np.int64([ids]),
        "attention_mask": np.ones((1, len(ids)), np.int64),
        "position_ids": np.arange(len(ids), dtype=np.int64)[None],
        "max_new_tokens": np.int64([new_tokens]),
        "top_k": np.int64([1]),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="the ONNX file")
    parser.add_argument("tokenizer", help="the model's tokenizer.json")
    parser.add_argument("question")
    parser.add_argument("--expect", default="", help="exit with 1 unless the answer contains this")
    args = parser.parse_args()
    tokenizer = Tokenizer.from_file(args.tokenizer)
    ids = tokenizer.encode(f"<|im_start|>user\n{args.question}<|im_end|>\n<|im_start|>assistant\n").ids
    tokens, _ = onnxruntime.InferenceSession(args.model).run(None, prompt_inputs(ids, new_tokens=40))
    print(answer := tokenizer.decode(tokens[0].tolist()))
    return 0 if args.expect in answer else 1


if __name__ == "__main__":
    sys.exit(main())
