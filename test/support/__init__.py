"""Saves models with Paddle, runs them there and in ONNX Runtime, and compares."""

import io
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import paddle
from paddle.jit.dy2static.parameter_recorder import _global_inplace_map

from p2o.dialects.context import make_context
from p2o.formats.model import import_model
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.pipeline import PaddleToOnnxPipeline
from p2o.support.diagnostics import collected_warnings

TOLERANCES = {"float16": (4e-3, 2e-3), "bfloat16": (2e-2, 1e-2), "float32": (1e-4, 1e-5), "float64": (1e-9, 1e-10)}


def run_command(name, *args, **options):
    """Runs one of the installed commands."""
    executable = shutil.which(name, path=Path(sys.executable).parent)
    return subprocess.run([executable, *map(str, args)], **{"capture_output": True, "text": True} | options)


def forget_earlier_programs():
    """Paddle numbers layers across the process, and keeps in-place writes under the address of a program long gone."""
    paddle.base.framework._name_struct._children.clear()
    _global_inplace_map.params_dict.clear()


def save_model(model, folder, *feeds, shapes=None):
    """Saves a layer or function. A feed is a dict of arrays; an axis whose size differs between feeds is dynamic."""
    specs = []
    for name, array in feeds[0].items():
        sizes = zip(*(feed[name].shape for feed in feeds))
        shape = (shapes or {}).get(name, [size[0] if len(set(size)) == 1 else None for size in sizes])
        specs.append(paddle.static.InputSpec(shape, str(array.dtype), name))
    if isinstance(model, paddle.nn.Layer):
        model.eval()
    forget_earlier_programs()

    def save():
        paddle.jit.save(paddle.jit.to_static(model, input_spec=specs, full_graph=True), str(Path(folder, "inference")))

    if isinstance(model, paddle.nn.Layer) or not _succeeds_in_a_child(save):
        save()
    return Path(folder)


def _succeeds_in_a_child(save):
    """Paddle's tracer can read freed memory after a loop. That depends on the heap, so each try shifts it."""
    for attempt in range(8 if hasattr(os, "fork") else 0):
        if (child := os.fork()) == 0:
            try:
                signal.alarm(30)
                _ballast = [np.empty(size, "uint8") for size in range(16, 1024, 16) for _ in range(attempt * 5)]
                save()
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1] == 0:
            return True
    return False


def run_paddle(folder, feed, as_written=False):
    """Runs the saved files, not the live model, because saving can change the computation.

    `as_written` turns off three passes that the predictor always runs, and that overlook some in-place writes.
    """
    program, params = Path(folder, "inference.json"), Path(folder, "inference.pdiparams")
    if b'"VD":"NaN"' in (text := program.read_bytes()):  # Paddle can't read back its own spelling.
        program = program.with_name("readable.json")
        program.write_bytes(text.replace(b'"VD":"NaN"', b'"VD":"NAN"'))
    config = paddle.inference.Config(str(program), str(params) if params.exists() else "")
    config.disable_gpu()
    config.disable_onednn()
    config.disable_glog_info()
    config.switch_ir_optim(False)
    for name in ("common_subexpression_elimination", "constant_folding", "dead_code_elimination") * as_written:
        config.delete_pass(f"{name}_pass")
    predictor = paddle.inference.create_predictor(config)
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(feed[name].copy())
    predictor.run()
    return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]


def to_onnx(model, **options):
    """The ONNX bytes for a saved model or an imported module, and the warnings. Options are the pipeline's."""
    module = import_model(Path(model, "inference.json")) if isinstance(model, str | Path) else model.clone()
    with collected_warnings() as warnings:
        PaddleToOnnxPipeline.parse(**options).apply(make_context(), module)
    write_onnx(module, stream := io.BytesIO())
    return stream.getvalue(), warnings


def op_types(data):
    """The op of every node, those of subgraphs included."""

    def walk(graph):
        for node in graph.node:
            yield node.op_type
            for attribute in node.attribute:
                yield from walk(attribute.g)

    return list(walk(onnx.load_from_string(data).graph))


def run_onnx(data, feed, optimize=True):
    """Checks the model in full, runs it, and checks that the outputs have the shapes that it declares."""
    onnx.checker.check_model(data, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    outputs = session.run(None, {port.name: feed[port.name] for port in session.get_inputs()})
    graph, named = onnx.load_from_string(data).graph, {}
    for port, array in zip([*graph.input, *graph.output], [*(feed[port.name] for port in graph.input), *outputs]):
        if port.type.HasField("tensor_type"):
            dims = port.type.tensor_type.shape.dim
            declared = [
                named.setdefault(d.dim_param, s) if d.dim_param else d.dim_value for d, s in zip(dims, array.shape)
            ]
            assert len(dims) == array.ndim and declared == list(array.shape), f"{port} holds shape {array.shape}"
    return outputs


def assert_same(got, want, tolerance=None):
    """Values, shapes and dtypes of two lists of outputs. `tolerance` is (rtol, atol)."""
    assert [(a.dtype, a.shape) for a in got] == [(a.dtype, a.shape) for a in want]
    for ours, theirs in zip(got, want):
        if theirs.dtype.kind == "f":
            rtol, atol = tolerance or TOLERANCES[theirs.dtype.name]
            np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=atol)
        else:
            np.testing.assert_array_equal(ours, theirs)


def assert_converts(model, folder, *feeds, shapes=None, tolerance=None, **options):
    """Saves a layer or function, and checks it against Paddle with and without optimisation. Returns the bytes."""
    save_model(model, folder, *feeds, shapes=shapes)
    expected = [run_paddle(folder, feed) for feed in feeds]
    for optimize in (False, True):
        data, _ = to_onnx(folder, optimize=optimize, **options)
        for feed, want in zip(feeds, expected):
            assert_same(run_onnx(data, feed), want, tolerance)
    return data


def normal(*shape, dtype="float32", seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).standard_normal(shape), dtype)
