"""export.py FOLDER [NAME...]: saves trained language models with PaddleNLP, each beside its tokenizer.json.

generator   SmolLM2-135M-Instruct, with the loop that PaddleNLP's `to_static` writes
scorer      the same, returning the scores of every position, for perplexity
encoder     all-MiniLM-L6-v2, returning a sentence's embedding
"""

import shutil
import sys
from pathlib import Path

import ml_dtypes  # noqa: F401 (NumPy reads bfloat16 weights only once this is imported)
import paddle
from huggingface_hub import snapshot_download
from paddle.static import InputSpec
from paddlenlp.transformers import BertModel, LlamaForCausalLM

CHAT, EMBEDDING = "HuggingFaceTB/SmolLM2-135M-Instruct", "sentence-transformers/all-MiniLM-L6-v2"


def load(kind, repository, folder):
    source = snapshot_download(repository, allow_patterns=["config.json", "model.safetensors", "tokenizer.json"])
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(Path(source, "tokenizer.json"), folder / "tokenizer.json")
    model = kind.from_pretrained(source, convert_from_torch=True, dtype="float32")
    model.eval()
    return model


class Scorer(paddle.nn.Layer):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids):
        return self.model(input_ids, use_cache=False, return_dict=False)[0]


class Encoder(Scorer):
    def forward(self, input_ids):
        return paddle.nn.functional.normalize(self.model(input_ids)[0].mean(1))


def save(layer, folder):
    paddle.jit.save(layer, str(folder / "inference"), [InputSpec([None, None], "int64", "input_ids")])


def generator(folder):
    # A CPU build of Paddle can't export top-p sampling.
    load(LlamaForCausalLM, CHAT, folder).to_static(str(folder / "inference"), {"use_top_p": False})


def scorer(folder):
    save(Scorer(load(LlamaForCausalLM, CHAT, folder)), folder)


def encoder(folder):
    save(Encoder(load(BertModel, EMBEDDING, folder)), folder)


if __name__ == "__main__":
    exports = {export.__name__: export for export in (generator, scorer, encoder)}
    for name in sys.argv[2:] or exports:
        exports[name](Path(sys.argv[1], name))
