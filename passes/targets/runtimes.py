"""The runtimes that p2o knows. docs/targets.md says how each one's tables were made."""

from __future__ import annotations

from dataclasses import replace

from p2o.passes.targets.fault_table import FAULTS, FaultTable
from p2o.passes.targets.profile import KERNELS, Preference, Target

COMPARING = ("Clip", "Max", "Min", "ReduceMax", "ReduceMin", "Sign")
_MEASURED_OPSETS = range(11, 18)
_ONNX_RUNTIME_KERNELS: frozenset[Preference] = frozenset(
    {"data_dependent_sizes", "integer_kernels", "matmul_nbits", "scan_outputs", "unsigned_weights"}
)
_FAST_PRODUCTS: frozenset[Preference] = frozenset({"matrix_products", "split_convolutions"})

ONNX_RUNTIME = Target(
    "onnxruntime",
    "ONNX Runtime on the CPU",
    release="1.32",
    faulty_types={
        # These compute in float64.
        "Einsum": frozenset({"int64"}),
        "ReduceProd": frozenset({"int64"}),
        "ReduceSum": frozenset({"int64"}),
        # These fail when they are loaded or run.
        "GRU": frozenset({"float64"}),
        "LSTM": frozenset({"float64"}),
        "ReduceMax": frozenset({"bool"}),
        "ReduceMin": frozenset({"bool"}),
        "OneHot": frozenset({"int32"}),
        "ScatterElements": frozenset({"bool", "bfloat16", "float16"}),
        "ScatterND": frozenset({"bool", "bfloat16", "float16"}),
        "Swish": frozenset({"float16", "float32"}),  # It loads only in opset 24.
    },
    preferences=_ONNX_RUNTIME_KERNELS | _FAST_PRODUCTS | {"blocked_layout", "contiguous_kernels"},
    engine="onnxruntime",
    is_onnx_runtime=True,
    checks_indices=True,
)


def _faults(name: str) -> FaultTable:
    return FaultTable(FAULTS / f"{name}.tsv")


def _older_onnx_runtime(release: str, last_opset: int, kernels: str, *without: Preference) -> Target:
    return replace(
        ONNX_RUNTIME,
        name=f"onnxruntime@{release}",
        release=release,
        opsets=range(ONNX_RUNTIME.opsets.start, last_opset + 1),
        kernels=KERNELS / f"onnxruntime-{kernels}.tsv",
        faults=_faults(f"onnxruntime-{release}"),
        preferences=ONNX_RUNTIME.preferences.difference(without),
    )


def _with_faulty_type(target: Target, dtype: str, *ops: str) -> Target:
    added = {op: target.faulty_types.get(op, frozenset()) | {dtype} for op in ops}
    return replace(target, faulty_types={**target.faulty_types, **added})


BUILT_IN = (
    ONNX_RUNTIME,
    _with_faulty_type(_older_onnx_runtime("1.23", 23, "1.23"), "int64", *COMPARING),  # Wrong from 2^31 up.
    _older_onnx_runtime("1.18", 21, "1.18", "matmul_nbits"),
    # 1.15 can't list its kernels. Its Floor goes through int32.
    _with_faulty_type(_older_onnx_runtime("1.15", 19, "1.16", "matmul_nbits"), "float32", "Floor"),
    replace(
        ONNX_RUNTIME,
        name="onnxruntime-web",
        summary="ONNX Runtime Web, on WebAssembly",
        release="1.31",
        opsets=range(ONNX_RUNTIME.opsets.start, 24),
        kernels=KERNELS / "onnxruntime-1.23.tsv",
        faults=_faults("onnxruntime-web"),
        preferences=_ONNX_RUNTIME_KERNELS,
        engine=None,
    ),
    Target(
        "openvino",
        "OpenVINO on the CPU",
        release="2026.5",
        opsets=_MEASURED_OPSETS,
        faults=_faults("openvino"),
        preferences=_FAST_PRODUCTS,
        engine="openvino",
    ),
    Target(
        "opencv",
        "OpenCV's dnn module",
        release="5",
        opsets=_MEASURED_OPSETS,
        faults=_faults("opencv"),
        engine="opencv",
        checks_indices=True,
    ),
    Target(
        "opencv@4.10",
        "OpenCV's dnn module",
        release="4.10",
        opsets=_MEASURED_OPSETS,
        faults=_faults("opencv-4.10"),
        engine="opencv",
        needs_fixed_shapes=True,
    ),
    Target("mnn", "MNN", release="3.6", opsets=_MEASURED_OPSETS, faults=_faults("mnn"), engine="mnn"),
    Target(
        "ncnn",
        "ncnn, through pnnx",
        release="20261020",
        opsets=_MEASURED_OPSETS,
        faults=_faults("ncnn"),
        engine="ncnn",
        needs_fixed_shapes=True,
    ),
    Target(
        "tract",
        "tract",
        release="0.23",
        opsets=_MEASURED_OPSETS,
        faults=_faults("tract"),
        engine="tract",
        needs_fixed_shapes=True,
        checks_indices=True,
    ),
    Target(
        "tensorrt",
        "TensorRT, from its documents; never run",
        release="10.15",
        opsets=range(9, 25),
        faults=_faults("tensorrt"),
        preferences=frozenset({"symmetric_activations"}),
    ),
    Target(
        "rknn",
        "RKNN-Toolkit2, from its documents; never run",
        release="2.3",
        opsets=range(12, 20),
        faults=_faults("rknn"),
        preferences=frozenset({"symmetric_activations"}),
        needs_fixed_shapes=True,
    ),
)
