"""Takes ONNX's own node tests through import, text and export, and compares the results with the expected ones."""

from __future__ import annotations

import argparse
import re
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator
from xdsl.passes import PassPipeline

from p2o.dialects.context import make_context
from p2o.formats.mlir.reader import parse_mlir
from p2o.formats.mlir.writer import to_text
from p2o.formats.onnx.reader import import_onnx
from p2o.formats.onnx.writer.model import write_onnx
from p2o.passes.catalog import builtin_passes
from p2o.passes.legalize.driver import legalize_for_export
from p2o.support.diagnostics import P2OError, collected_warnings

Engine = Callable[[onnx.ModelProto, dict[str, Any]], Any]
LEAST_SHARE = 0.98


def run_onnxruntime(model: onnx.ModelProto, feed: dict[str, Any]) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)


def run_reference(model: onnx.ModelProto, feed: dict[str, Any]) -> Any:
    return ReferenceEvaluator(model).run(None, feed)


def plain(value: Any) -> Any:
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def is_same(got: Any, want: Any, case: Any) -> bool:
    if isinstance(want, list | tuple):
        return isinstance(got, list) and len(got) == len(want) and all(is_same(*pair, case) for pair in zip(got, want))
    if want is None or got is None or isinstance(got, list):
        return got is want
    got, want = np.asarray(got), np.asarray(plain(want))
    if got.shape != want.shape or (got.dtype != want.dtype and want.dtype.kind not in "OU"):
        return False
    if want.dtype.kind in "OUiub":
        return bool(got.tolist() == want.tolist())
    rtol = max(case.rtol, 2**-6) if want.dtype.name == "bfloat16" else case.rtol  # As ONNX's own runner does.
    return bool(np.allclose(got.astype(complex), want.astype(complex), rtol, case.atol, equal_nan=True))


def complaint(engine: Engine, model: onnx.ModelProto, case: Any) -> str | None:
    fed = {port.name for port in model.graph.input}
    for inputs, outputs in case.data_sets:
        feed = {port.name: plain(value) for port, value in zip(case.model.graph.input, inputs) if port.name in fed}
        try:
            got = engine(model, feed)
        except Exception as error:
            return f"{engine.__name__}: {error}"
        if not is_same(got, outputs, case):
            return f"{engine.__name__}: other values"
    return None


def invalidity(model: onnx.ModelProto) -> str | None:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return f"checker: {error}"
    return None


def with_constant_inputs(case: Any) -> onnx.ModelProto:
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    model.ir_version = max(model.ir_version, 4)
    for port, value in zip(list(model.graph.input), map(plain, case.data_sets[0][0])):
        if len(case.data_sets) == 1 and port.type.HasField("tensor_type"):
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, port.name))
            model.graph.input.remove(port)
    return model


def through_text(model: onnx.ModelProto, passes: str, folder: Path) -> onnx.ModelProto:
    source, result, context = folder / "source.onnx", folder / "result.onnx", make_context()
    source.write_bytes(model.SerializeToString())
    module = import_onnx(source).module
    known = {name: lambda made=made: made for name, made in builtin_passes().items()}
    PassPipeline.parse_spec(known, passes).apply(context, module)
    module = parse_mlir(to_text(module))
    legalize_for_export(context, module)
    write_onnx(module, result)
    return onnx.load(result)


def judge(case: Any, passes: str, constants: bool, folder: Path) -> tuple[str, str]:
    """The outcome, and its reason. An engine judges only if it gets the original model right."""
    model = with_constant_inputs(case) if constants else case.model
    try:
        with collected_warnings() as warned:
            result = through_text(model, passes, folder)
    except P2OError as error:
        return "refused", str(error)
    except Exception as error:
        return "crashed", repr(error)
    if not passes and len({o.version for o in (*model.opset_import, *result.opset_import) if not o.domain}) > 1:
        return "wrong", "the opset has changed"
    if (fault := invalidity(result)) and not invalidity(model):
        return "wrong", fault
    for engine in (run_onnxruntime, run_reference):
        if (fault := complaint(engine, result, case)) is None:
            return "same", ""
        if complaint(engine, model, case) is None:
            return ("warned", str(warned[0])) if warned else ("wrong", fault)
    return "unjudged", "no engine gives the expected results for the original"


def sweep(cases: Iterable[Any], passes: str, constants: bool) -> Counter[str]:
    counts = Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            outcome, reason = judge(case, passes, constants, Path(folder))
            counts[outcome] += 1
            if reason:
                print(f"{outcome} {case.name}: {' '.join(reason.split())[:300]}", flush=True)
    print(f"of {counts.total()} cases:", ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return counts


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the cases whose names match it")
    parser.add_argument("--passes", default="", help="such as 'optimize-onnx,legalize-onnx{opset=13}'")
    parser.add_argument("--constants", action="store_true", help="make the inputs initializers, so that ops fold")
    args = parser.parse_args(argv)
    warnings.simplefilter("ignore")
    from onnx.backend.test.case.node import collect_testcases

    cases = [case for case in collect_testcases(None) if re.search(args.pattern, case.name)]
    counts = sweep(cases, args.passes, args.constants)
    too_few = not args.passes and counts["same"] < LEAST_SHARE * counts.total()
    return int(not cases or too_few or counts["wrong"] + counts["crashed"] > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
