"""The reader of weight files."""

import struct

import numpy as np
import paddle
import pytest

from p2o.dialects.core.dtypes import BY_NAME, FLOAT32
from p2o.dialects.core.types import TypeInfo
from p2o.dialects.weights.evaluation import load
from p2o.formats.files.parts import file_part
from p2o.formats.pdiparams import index_weights, write_weights
from p2o.support.diagnostics import P2OError
from support import assert_converts, normal
from support.model_files import EXAMPLE, converted, copy_example, editing, ops_of, refusal

DTYPES = ["bool", "int8", "uint8", "int16", "int32", "int64", "float16", "float32", "float64", "complex64"]


def test_every_type_and_rank_as_paddle_saves_it(tmp_path):
    arrays = {f"{dtype}_{len(s)}": (normal(*s) * 9).astype(dtype) for dtype in DTYPES for s in [(), (200,), (2, 0, 3)]}
    file = tmp_path / "all.pdiparams"
    with file.open("wb") as out:
        for name in sorted(arrays):
            paddle.save(paddle.to_tensor(arrays[name]), str(tmp_path / "one"), use_binary_format=True)
            out.write((tmp_path / "one").read_bytes())
    declared = {name: TypeInfo(BY_NAME[array.dtype.name], array.shape) for name, array in arrays.items()}
    stored = index_weights(file_part(file), declared)
    for name, array in arrays.items():
        np.testing.assert_array_equal(load(stored[name]), array, strict=True)
    write_weights(stored, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == file.read_bytes()


def test_records_follow_the_names_by_code_point(tmp_path):
    class Model(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            names = ["order_2", "权重", "order_10", "Z_order", "batch_order"]
            self.weights = paddle.nn.ParameterList(self.create_parameter([3], paddle.ParamAttr(n)) for n in names)

        def forward(self, x):
            return [x + weight for weight in self.weights]

    assert_converts(Model(), tmp_path, {"x": normal(3)})


def record(values, lod=()):
    levels = b"".join(struct.pack(f"<Q{len(level)}Q", 8 * len(level), *level) for level in lod)
    description = bytes([0x08, 5, 0x10, len(values)])
    head = struct.pack("<IQ", 0, len(lod)) + levels + struct.pack("<Ii", 0, len(description))
    return head + description + np.float32(values).tobytes()


def test_lod_and_records_that_the_program_does_not_use_are_skipped(tmp_path):
    (file := tmp_path / "weights").write_bytes(record([7]) + record([1, 2, 3], lod=[[0, 1, 3]]))
    stored = index_weights(file_part(file), {"b": TypeInfo(FLOAT32, (3,))}, records=["a", "b"])
    assert {name: load(tensor).tolist() for name, tensor in stored.items()} == {"b": [1, 2, 3]}


def test_truncation_anywhere_is_noticed(tmp_path):
    whole, file = record([1, 2], lod=[[0, 2]]) + record([3, 4]), tmp_path / "weights"
    for length in range(1, len(whole)):
        file.write_bytes(whole[:length])
        with pytest.raises(P2OError, match="truncated"):
            index_weights(file_part(file), dict.fromkeys("ab", TypeInfo(FLOAT32, (2,))))


def test_a_huge_declared_weight_is_not_allocated(tmp_path):
    with editing(copy_example(tmp_path)) as document:
        first = min(ops_of(document, "p"), key=lambda op: op["A"][3])
        first["O"]["TT"]["D"][1] = [1 << 42]
    description = b"\x08\x05\x10" + b"\x80" * 6 + b"\x01"
    (tmp_path / "inference.pdiparams").write_bytes(struct.pack("<IQIi", 0, 0, 0, len(description)) + description)
    assert "truncated" in refusal(tmp_path)


def test_one_file_for_each_weight(tmp_path):
    with editing(copy_example(tmp_path)) as document:
        declared = {op["A"][3]: TypeInfo(FLOAT32, tuple(op["O"]["TT"]["D"][1])) for op in ops_of(document, "p")}
    (tmp_path / "inference.pdiparams").unlink()
    (tmp_path / "inference.json").rename(tmp_path / "__model__.json")
    for name, weight in index_weights(file_part(EXAMPLE / "inference.pdiparams"), declared).items():
        paddle.save(paddle.to_tensor(load(weight)), str(tmp_path / name), use_binary_format=True)
    assert converted(tmp_path) == converted(EXAMPLE)
    (tmp_path / name).unlink()
    assert f"that of '{name}' is missing" in refusal(tmp_path)
