"""The engines that run ONNX files. Each library is imported when it is first used."""

from __future__ import annotations

import logging
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from p2o.dialects.core.dtypes import BY_CODE, Array
from p2o.runtime.engines import Engine, logger
from p2o.runtime.tensors import HOST, Device, DeviceArray
from p2o.support.suggestions import did_you_mean

_MEMORY_OF = {"cuda": "cuda", "tensorrt": "cuda", "dml": "dml", "cann": "cann", "webgpu": "webgpu"}
"""By provider. The others compute in host memory."""


class OnnxRuntimeSession:
    def __init__(self, engine: Engine, path: Path, reserved: Sequence[str] = ()) -> None:
        import onnxruntime as ort

        options, levels = ort.SessionOptions(), ort.GraphOptimizationLevel
        options.intra_op_num_threads = engine.threads or 0
        options.log_severity_level = _ort_severity()
        options.graph_optimization_level = {
            "none": levels.ORT_DISABLE_ALL,
            "basic": levels.ORT_ENABLE_BASIC,
            "all": levels.ORT_ENABLE_ALL,
        }[engine.optimization or "all"]
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(path.parent))
        provider_options = _configure(options, dict(engine.options))
        providers = {_provider_device(name).type: name for name in ort.get_available_providers()}
        device = engine.context
        provider = providers.get("cuda" if device.type == "gpu" else device.type)
        if provider is None:
            raise ValueError(f"there is no provider for '{engine.device}'; there is: {', '.join(providers.values())}")
        self._session = ort.InferenceSession(
            _with_outputs(path, reserved) if reserved else str(path),
            options,
            providers=[(provider, provider_options | ({"device_id": device.index} if device.index else {}))],
            enable_fallback=False,
        )
        if provider not in (used := self._session.get_providers()):  # It would go on quietly with the CPU.
            raise ValueError(f"{provider} could not start; check its drivers and libraries")
        self._memory = Device(_MEMORY_OF.get(_provider_device(provider).type, "cpu"), device.index)
        self._names = [output.name for output in self._session.get_outputs()]
        self.devices: Sequence[Device] = [
            _provider_device(name, device.index if name == provider else 0) for name in used
        ]

    def run(self, feed: Mapping[str, Array], bound: Mapping[str, Array]) -> list[Array]:
        if not bound:
            return list(self._session.run(None, dict(feed)))
        return self.run_with_binding(feed, bound, ())  # type: ignore[return-value]

    def run_with_binding(
        self, feed: Mapping[str, Array | DeviceArray], bound: Mapping[str, Array], kept: Collection[str]
    ) -> list[Array | DeviceArray]:
        """The results that are `kept` stay on the device."""
        binding = self._session.io_binding()
        for name, data in feed.items():
            if isinstance(data, DeviceArray):
                binding.bind_ortvalue_input(name, data.handle)
            else:
                binding.bind_cpu_input(name, data)
        for name in self._names:
            if (buffer := bound.get(name)) is not None:
                binding.bind_output(name, "cpu", 0, buffer.dtype, buffer.shape, buffer.ctypes.data)
            else:
                memory = self._memory if name in kept else HOST
                binding.bind_output(name, memory.type, memory.index)
        self._session.run_with_iobinding(binding)
        return [
            bound[name] if name in bound else self._on_device(result) if name in kept else result.numpy()
            for name, result in zip(self._names, binding.get_outputs())
        ]

    def upload(self, array: Array) -> DeviceArray:
        import onnxruntime as ort

        return self._on_device(ort.OrtValue.ortvalue_from_numpy(array, self._memory.type, self._memory.index))

    def _on_device(self, value: Any) -> DeviceArray:
        dtype = BY_CODE[value.element_type()].numpy
        return DeviceArray(value, self._memory, tuple(value.shape()), dtype, value.data_ptr(), value.numpy)


def _configure(options: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Sets the attributes and configuration entries of a SessionOptions. Returns the provider's options."""
    provider_options = dict(given.pop("provider_options", {}))
    attributes = [name for name, member in vars(type(options)).items() if isinstance(member, property)]
    for name, value in given.items():
        if "." in name:
            options.add_session_config_entry(name, str(value))
        elif name in attributes:
            setattr(options, name, value)
        else:
            choices = f"there is: provider_options, {', '.join(attributes)}"
            raise ValueError(f"there is no option '{name}'; {did_you_mean(name, attributes, otherwise=choices)}")
    return provider_options


def _provider_device(provider: str, index: int = 0) -> Device:
    return Device(provider.removesuffix("ExecutionProvider").lower(), index)


def _ort_severity() -> int:
    """ONNX Runtime prints its own log. Its errors come back as exceptions too, so it is quiet unless asked."""
    return 1 if logger.isEnabledFor(logging.DEBUG) else 2 if logger.isEnabledFor(logging.INFO) else 4


def _with_outputs(path: Path, names: Sequence[str]) -> bytes:
    import onnx

    model = onnx.load(path, "protobuf", load_external_data=False)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    data: bytes = model.SerializeToString()
    return data


def _import_openvino() -> ModuleType:
    """OpenVINO reports each import to a server, unless it finds its telemetry package missing."""
    hidden = sys.modules.setdefault("openvino_telemetry", None) is None  # type: ignore[arg-type]
    try:
        import openvino
    finally:
        if hidden:
            del sys.modules["openvino_telemetry"]
    module: ModuleType = openvino
    return module


class OpenVinoSession:
    def __init__(self, engine: Engine, path: Path, reserved: Sequence[str] = ()) -> None:
        self._openvino = _import_openvino()
        core, device = self._openvino.Core(), engine.context
        name = device.type.upper() + (f".{device.index}" if device.index else "")
        if device.type != "cpu" and not any(known.startswith(name) for known in core.available_devices):
            raise ValueError(f"there is no device '{engine.device}'; there is: {', '.join(core.available_devices)}")
        frontend = self._openvino.frontend.FrontEndManager().load_by_framework("onnx")
        model = frontend.convert(frontend.load(str(path)))
        self._outputs = [*range(len(model.outputs)), *reserved]
        model.add_outputs(list(reserved))
        # Otherwise it computes in bfloat16 or float16 wherever the hardware can.
        config: dict[str, Any] = {"EXECUTION_MODE_HINT": "ACCURACY"}
        if engine.threads and device.type == "cpu":
            config["INFERENCE_NUM_THREADS"] = engine.threads
        self._model = core.compile_model(model, name, config | dict(engine.options))
        self._idle: list[Any] = []
        self.devices: Sequence[Device] = [device]

    def run(self, feed: Mapping[str, Array], bound: Mapping[str, Array]) -> list[Array]:
        try:
            request = self._idle.pop()
        except IndexError:
            request = self._model.create_infer_request()
        used = {name for port in self._model.inputs for name in port.names}
        results = request.infer({name: array for name, array in feed.items() if name in used}, share_inputs=True)
        self._idle.append(request)
        return [results[self._model.output(key)] for key in self._outputs]


class ReferenceSession:
    def __init__(self, engine: Engine, path: Path, reserved: Sequence[str] = ()) -> None:
        import onnx.reference

        if engine.context != HOST:
            raise ValueError(f"there is no device '{engine.device}'; there is: cpu")
        if engine.options:
            raise ValueError("it has no options of its own")
        self._evaluator = onnx.reference.ReferenceEvaluator(onnx.load(path, "protobuf"))
        self._names = [*self._evaluator.output_names, *reserved]
        self.devices: Sequence[Device] = [HOST]

    def run(self, feed: Mapping[str, Array], bound: Mapping[str, Array]) -> list[Array]:
        # A result can be a view of an input or of a weight.
        return [np.array(result, order="C") for result in self._evaluator.run(self._names, dict(feed))]
