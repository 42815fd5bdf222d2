"""Tells what a file is from its first bytes, and what to do when it is not what was expected."""

from __future__ import annotations

import json
import re
from enum import Enum

from p2o.formats.files.parts import Part

HOW_TO_EXPORT = (
    "load it into the model's class, and export that with paddle.jit.save(model, 'inference', input_spec) "
    "or your toolkit's tools/export_model.py"
)


class Kind(Enum):
    """Each value says what is wrong with such a file, where it has no place."""

    JSON = "this is a JSON file"
    LEGACY = "this is a .pdmodel program"
    WEIGHTS = "this is a weight file"
    ARCHIVE = "this is an archive; give it alone, as in p2o MODEL.tar -o OUTPUT"
    EMPTY = "the file is empty; download or export it again"
    LFS_POINTER = "this is a Git LFS pointer, not the file that it stands for; fetch that with git lfs pull"
    WEB_PAGE = "this is an HTML page, not a model file; download the file itself, by its raw or download link"
    CHECKPOINT = f"this is a training checkpoint (.pdparams), which has weights but no program; {HOW_TO_EXPORT}"
    WEIGHTS_INFO = "this is a .pdiparams.info file, which holds only names; the weights are in the .pdiparams file"
    ONNX = "this is an ONNX model, not a Paddle one; p2o and p2o-translate --import-onnx read it alone"
    MLIR = "this is MLIR text; convert it with p2o-opt --paddle-to-onnx-pipeline and p2o-translate --export-onnx"
    UNKNOWN = "this is not a Paddle model file"


_BINARY = {
    Kind.LEGACY: rb"(?s)\n[\x80-\xff]{0,4}[\x00-\x7f]\x08\x00\x10",  # Block 0, and its parent's field.
    Kind.ARCHIVE: rb"(?s).{257}ustar[\0 ]|\x1f\x8b|BZh|\xfd7zXZ\0|PK\x03\x04",  # tar, gzip, bzip2, xz, zip
    Kind.WEIGHTS: rb"\0{4}",
    Kind.CHECKPOINT: rb"\x80[\x02-\x05]",  # A pickle. It is never loaded.
    Kind.ONNX: rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]",
}
_TEXT = {
    Kind.JSON: r"\s*((//|```).*\n\s*)*[{\[]",  # The parser then points at the comment or the fence.
    Kind.LFS_POINTER: r"version https://\S*git-lfs",
    Kind.WEB_PAGE: r"\s*<[!?a-zA-Z]",
    Kind.MLIR: r'\s*(//|"?builtin\.module|module\b|func\.func)',
}


def _lists_weights(part: Part, head: bytes) -> bool:
    return part.name.lower().endswith(".info") or (b"structured_name" in head and b"stop_gradient" in head)


def kind_of(part: Part) -> Kind:
    head = part.read(1024)
    for kind, binary in _BINARY.items():
        if re.match(binary, head):
            return Kind.WEIGHTS_INFO if kind is Kind.CHECKPOINT and _lists_weights(part, head) else kind
    text = head.decode(json.detect_encoding(head), "replace")
    if not text.strip():
        return Kind.JSON if part.size > len(head) else Kind.EMPTY
    return next((kind for kind, pattern in _TEXT.items() if re.match(pattern, text)), Kind.UNKNOWN)
