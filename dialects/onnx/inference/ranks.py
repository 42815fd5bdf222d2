"""The ranks that ONNX ops take. ONNX's schemas give them only in prose."""

from __future__ import annotations

from collections.abc import Sequence

from p2o.dialects.onnx.inference.facts import AnyNode, Facts
from p2o.dialects.onnx.inference.shapes import REDUCTIONS
from p2o.dialects.onnx.inference.sizes import differ, spelled
from p2o.dialects.onnx.schema import Schema
from p2o.support.diagnostics import Refusal

_RANKS = {
    **dict.fromkeys(["AveragePool", "LpPool", "MaxPool", "MaxUnpool", "LRN"], "3+"),
    **dict.fromkeys(["GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool", "Det"], "2+"),
    **dict.fromkeys(["Conv", "ConvInteger", "ConvTranspose", "DeformConv", "GridSample"], "3+ 3+"),
    **dict.fromkeys(["DepthToSpace", "SpaceToDepth"], "4"),
    **dict.fromkeys(["GatherElements", "GatherND", "ScatterElements", "ScatterND"], "1+ 1+"),
    **dict.fromkeys(["Expand", "Reshape", "Split", "Tile"], "_ 1"),
    **dict.fromkeys([*REDUCTIONS, "SplitToSequence", "Squeeze", "Unsqueeze"], "_ 1-"),
    **dict.fromkeys(["CumProd", "CumSum", "SequenceAt", "SequenceErase", "TopK"], "_ one"),
    **dict.fromkeys(["Clip", "Dropout"], "_ one one"),
    **dict.fromkeys(["BlackmanWindow", "HammingWindow", "HannWindow", "If"], "one"),
    **dict.fromkeys(["GRU", "RNN"], "3 3 3 2 1 3"),
    "AffineGrid": "3 1",
    "BatchNormalization": "1+",
    "Col2Im": "3 1 1",
    "Compress": "1+ 1",
    "ConstantOfShape": "1",
    "DFT": "2+ one one",
    "EyeLike": "2",
    "Gather": "1+",
    "Gemm": "1+ 2",
    "GroupNormalization": "2+",
    "InstanceNormalization": "3+",
    "LSTM": "3 3 3 2 1 3 3 2",
    "Loop": "one one",
    "MaxRoiPool": "4 2",
    "Multinomial": "2",
    "NonMaxSuppression": "3 3 one one one",
    "OneHot": "_ one 1",
    "Pad": "_ 1 one 1",
    "QLinearConv": "3+ one one 3+ 1- 1- one one 1",
    "Range": "one one one",
    "Resize": "_ 1 1 1",
    "ReverseSequence": "2+ 1",
    "RoiAlign": "4 2 1",
    "SequenceInsert": "_ _ one",
    "Slice": "_ 1 1 1 1",
    "Trilu": "2+ one",
}
"""In the words of `require_ranks`."""


def check_ranks(node: AnyNode, schema: Schema) -> None:
    require_ranks(_RANKS.get(node.name, ""), node.inputs, [formal.name for formal in schema.inputs])


def require_ranks(words: str, operands: Sequence[object], names: Sequence[str]) -> None:
    """A word for each operand: `2` is that rank, `2+` at least, `2-` at most, `one` a single element, and `_` any."""
    for word, value, name in zip(words.split(), operands, names):
        if not isinstance(value, Facts) or value.dims is None or word == "_":
            continue
        if word == "one":
            wanted, fits = "a single element", not any(differ(dim, 1) for dim in value.dims)
        elif word.endswith("+"):
            wanted, fits = f"rank {word[0]} or more", value.rank >= int(word[0])
        elif word.endswith("-"):
            wanted, fits = f"rank {word[0]} or less", value.rank <= int(word[0])
        else:
            wanted, fits = f"rank {word}", value.rank == int(word)
        if not fits:
            raise Refusal(f"needs {wanted} for its operand '{name}', not the shape {spelled(value.dims)}")
