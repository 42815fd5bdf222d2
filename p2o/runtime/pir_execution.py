"""Runs PIR programs in Paddle. All of this is called in a worker."""

from __future__ import annotations

import functools
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from p2o.dialects.core.dtypes import Array
from p2o.runtime.engines import Engine
from p2o.runtime.tensors import Device


class Weights(NamedTuple):
    file: str
    """It holds these weights and no others, which is all that Paddle can load."""
    names: tuple[str, ...]
    unsaved: tuple[str, ...]
    """The program declares these too, but they have no value."""


@contextmanager
def _saved(program: bytes) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="p2o-") as folder:
        Path(folder, "inference.json").write_bytes(program)
        yield str(Path(folder, "inference.json"))


def _is_gpu(device: Device) -> bool:
    import paddle

    if device.type != "cpu" and not (device.type in ("gpu", "cuda") and paddle.device.is_compiled_with_cuda()):
        raise ValueError(f"this build of Paddle has no device '{device.type}'")
    return device.type != "cpu"


def _place(engine: Engine) -> Any:
    import paddle

    return paddle.CUDAPlace(engine.context.index) if _is_gpu(engine.context) else paddle.CPUPlace()


@functools.lru_cache(maxsize=1)
def _scope(engine: Engine, weights: Weights) -> Any:
    from paddle.base import core

    scope, place = core.Scope(), core.Place()
    place.set_place(_place(engine))
    tensors = [scope.var(name).get_tensor() for name in (*weights.names, *weights.unsaved)]
    if weights.names:
        tensors[0].set(np.zeros(1), _place(engine))  # Paddle asks the first tensor where to load them all.
        core.load_combine_func(weights.file, list(weights.names), tensors[: len(weights.names)], False, place)
    return scope


@functools.lru_cache(maxsize=1)
def _executor(engine: Engine, weights: Weights, text: bytes) -> tuple[Any, Any]:
    """The executor behind `paddle.jit.load`, and the program, which must outlive it.

    Paddle's predictor is no reference: it folds constants that a loop changes in place, and drops quantisation.
    """
    import paddle
    from paddle.base import core

    paddle.set_flags({"FLAGS_new_executor_sequential_run": True, "FLAGS_pir_apply_inplace_pass": False})
    if engine.threads:
        core.set_num_threads(engine.threads)
    program, place = paddle.static.Program(), core.Place()
    place.set_place(_place(engine))
    with _saved(text) as file:
        core.deserialize_pir_program(file, program)
    plan = core.Plan([core.Job("default")], {"default": program})
    return core.StandaloneExecutor(place, plan, _scope(engine, weights)), program


def execute(
    engine: Engine, weights: Weights, program: bytes, feed: Mapping[str, Array], resume: bool, times: int = 1
) -> list[list[Any]]:
    """The outputs of each run. A tensor array comes as a list."""
    from paddle.base import core

    if not resume:
        _executor.cache_clear()
        _scope.cache_clear()
    (executor, _), runs = _executor(engine, weights, program), []
    for _ in range(times):
        for name, array in feed.items():
            tensor = core.DenseTensor()
            tensor.set(array, _place(engine))
            core.set_feed_variable(_scope(engine, weights), tensor, name, 0)
        outputs = executor.run(list(feed), False)._move_to_list()
        runs.append(
            [list(map(np.array, output)) if isinstance(output, list) else np.array(output) for output in outputs]
        )
    return runs


class PredictorSession:
    """Paddle's predictor with its own optimisations, as Paddle models are deployed."""

    def __init__(self, engine: Engine, program: bytes, weights: Weights) -> None:
        import paddle

        with _saved(program) as file:
            config = paddle.inference.Config(file, weights.file)
            if _is_gpu(engine.context):
                config.enable_use_gpu(100, engine.context.index)
            else:
                config.disable_gpu()
            if engine.optimization != "all":
                config.disable_onednn()
            config.delete_pass("common_subexpression_elimination_pass")  # Of two equal outputs, it would lose one.
            if engine.threads:
                config.set_cpu_math_library_num_threads(engine.threads)
            config.disable_glog_info()
            self._predictor = paddle.inference.create_predictor(config)
        self.devices: Sequence[Device] = [engine.context]

    def run(self, feed: Mapping[str, Array], bound: Mapping[str, Array]) -> list[Array]:
        predictor = self._predictor
        for name in feed.keys() & predictor.get_input_names():
            predictor.get_input_handle(name).copy_from_cpu(feed[name])
        predictor.run()
        return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]
