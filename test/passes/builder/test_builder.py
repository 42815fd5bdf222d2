import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xdsl.ir import Block

from p2o.dialects.context import make_context
from p2o.dialects.core.dtypes import FLOAT32, INT8, INT64
from p2o.dialects.core.types import make_type
from p2o.dialects.functions import Port, make_module
from p2o.dialects.onnx import ReturnOp
from p2o.dialects.onnx.inference.sizes import exact_quotient, unknown
from p2o.formats.mlir.reader import parse_mlir
from p2o.formats.mlir.writer import to_text
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.support.diagnostics import Refusal
from support import normal, run_onnx


def start(dims, dtype=FLOAT32):
    onnx = Builder(Block(arg_types=[make_type(dtype, dims)]))
    x = onnx.bind(Value(dtype, [unknown(of_input=True) if d is None else d for d in dims]), onnx.entry.args[0])
    onnx.remember_sizes(x)
    return onnx, x


def run(onnx, outputs, x):
    """Takes what was built through text, the pipeline and ONNX Runtime."""
    onnx.entry.add_op(ReturnOp.create(operands=[onnx.ssa(value) for value in outputs]))
    module = make_module("f", onnx.entry, [Port("x")], [Port(f"y{i}") for i in range(len(outputs))])
    module = parse_mlir(to_text(module))
    PaddleToOnnxPipeline().apply(make_context(), module)
    write_onnx(module, stream := io.BytesIO())
    return run_onnx(stream.getvalue(), {"x": x})


def test_equal_sizes_are_seen_to_be_equal():
    h, w = unknown(), unknown()
    assert (h + 2 - 3) // 1 + 1 == h
    assert ((h - 1) // 2) // 2 == (h - 1) // 4
    assert exact_quotient((h + 1) * w * 6, (h + 1) * 2) == w * 3
    assert exact_quotient(h * w + 1, h) is None
    assert h != w


def test_ordering_a_size_is_refused():
    with pytest.raises(Refusal, match="only at run time"):
        max(unknown(), 3)


STEPS = st.lists(st.tuples(st.sampled_from(["+", "-", "*", "//", "%"]), st.integers(-2, 5)), min_size=1, max_size=5)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(STEPS, st.integers(1, 9), st.integers(1, 9))
def test_size_arithmetic_computes_what_python_does(steps, height, width):
    def apply(a, b):
        for name, number in steps:
            other = number if number > 0 else b
            a = {"+": a + other, "-": a - other, "*": a * other, "//": a // other, "%": a % other}[name]
        return a

    onnx, x = start((None, None))
    (got,) = run(onnx, [onnx.scalar(apply(*x.shape), INT64)], normal(height, width))
    assert got == apply(height, width)


def test_reshape_uses_a_constant_shape_where_it_can():
    onnx, x = start((None, 8, None, None))
    n, c, h, w = x.shape
    flat = onnx.reshape(x, [n, c, h * w])
    assert flat.producer[1].ints is None  # [0, 8, -1] would fail on an empty batch.
    assert onnx.reshape(x, [n * h * w, c]).producer[1].ints == (-1, 8)
    back = onnx.reshape(flat, [n, 2, 4, h, w])
    assert back.shape == (n, 2, 4, h, w)
    data = normal(2, 8, 3, 5)
    np.testing.assert_array_equal(run(onnx, [back], data)[0], data.reshape(2, 2, 4, 3, 5))


def test_a_type_that_onnx_lacks_is_widened():
    onnx, x = start((2, 3), INT8)
    total = onnx.ReduceSum(x, [1], keepdims=0)
    assert total.dtype is INT8
    assert run(onnx, [total], np.int8([[1, 2, 3], [4, 5, 6]]))[0].tolist() == [6, 15]


def test_a_loop_keeps_the_sizes_that_its_body_keeps():
    onnx, x = start((2, 3))

    def body(index, grown, kept):
        (step,) = onnx.if_(index < 1, lambda: [kept], lambda: [kept * 2])
        return Trip([onnx.concat([grown, x], 0), step], scanned=[index])

    grown, kept, indices = onnx.loop(body, [x, x], trips=3)
    assert (grown.info.dims, kept.info.dims) == ((None, 3), (2, 3))
    data = normal(2, 3)
    got = run(onnx, [grown, kept, indices], data)
    for ours, want in zip(got, [np.tile(data, (4, 1)), data * 4, [0, 1, 2]], strict=True):
        np.testing.assert_array_equal(ours, want)


def test_folding_does_not_blow_up_the_model():
    onnx, _ = start(())
    assert onnx.full([4, 4], 1.5, FLOAT32).const.tolist() == [[1.5] * 4] * 4
    assert onnx.full([1 << 20, 1 << 20], 1.5, FLOAT32).tensor is None


def test_a_convolution_proves_its_size_positive_only_in_its_scope():
    onnx, x = start((None, 2, None))
    batch, _, length = x.shape
    kernel = normal(2, 2, 1)
    with onnx.scope():
        assert onnx.Conv(x, kernel).shape == x.shape
        assert onnx.is_positive(length)
    assert not onnx.is_positive(length)

    onnx.Conv(x, kernel)
    with onnx.scope():
        onnx.Conv(x, kernel)
    assert onnx.is_positive(length)
    assert not onnx.is_positive(batch)
