"""Small ONNX models from text, and their way through the commands."""

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator

from p2o.tools import opt, translate


def parse(text, opset=17, ir_version=10, domains=""):
    return onnx.parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["": {opset}{domains}]> {text}')


def imported(model, folder, *flags):
    """The exit status of the import. `model` is None if model.onnx is there already."""
    if model is not None:
        (folder / "model.onnx").write_bytes(model.SerializeToString())
    return translate.main(["--import-onnx", str(folder / "model.onnx"), "-o", str(folder / "model.mlir"), *flags])


def round_trip(model, folder, *passes):
    assert imported(model, folder) == 0
    assert opt.main([str(folder / "model.mlir"), *passes, "-o", str(folder / "after.mlir")]) == 0
    assert translate.main(["--export-onnx", str(folder / "after.mlir"), "-o", str(folder / "after.onnx")]) == 0
    return onnx.load(folder / "after.onnx")


def run(model, **feed):
    """In ONNX Runtime where it has the opset, and else in ONNX's reference evaluator."""
    if 7 <= model.opset_import[0].version <= 28:
        options = onnxruntime.SessionOptions()  # Its optimiser trusts declared sizes.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)
    return ReferenceEvaluator(model).run(None, feed)


def assert_survives(model, folder, *passes, **feed):
    """Returns the exported model."""
    result = round_trip(model, folder, *passes)
    onnx.checker.check_model(result, full_check=True)
    np.testing.assert_equal(run(result, **feed), run(model, **feed))
    return result


def op_types(model):
    return [node.op_type for node in model.graph.node]


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape) - 2
