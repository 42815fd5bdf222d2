"""Converts ONNX files with options that change their precision, and measures what that did."""

import io

import numpy as np
import onnx
import onnxruntime

import p2o


def weights(*shape, seed=0):
    """Scaled so that a layer keeps the size of its input."""
    fan_in = np.prod(shape[1:]) if len(shape) > 2 else shape[0]
    return (np.random.default_rng(seed).standard_normal(shape) / np.sqrt(fan_in)).astype("float32")


def saved(model, folder):
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def sample_folder(folder, feeds):
    (folder := folder / "samples").mkdir()
    for index, feed in enumerate(feeds):
        np.savez(folder / f"{index:02}.npz", **feed)
    return folder


def converted(model, **options):
    p2o.convert(model, stream := io.BytesIO(), **options)
    onnx.checker.check_model(result := onnx.load_from_string(stream.getvalue()), full_check=True)
    return result


def session(model, optimized_copy=""):
    """With ONNX Runtime's default optimisations."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.optimized_model_filepath = str(optimized_copy)
    return onnxruntime.InferenceSession(model.SerializeToString() if hasattr(model, "graph") else model, options)


def run(model, feed):
    return session(model).run(None, feed)[0]


def error(got, want):
    """Relative, in the Euclidean norm."""
    assert got.shape == want.shape
    return np.linalg.norm(got.astype(float) - want) / np.linalg.norm(want.astype(float))


def nodes_of(model):
    """Also those in loops and branches."""
    for node in getattr(model, "graph", model).node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)
