"""Converts each model of a manifest at each opset, and compares it with Paddle or with a baseline."""

from __future__ import annotations

import queue
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from p2o.regress.checks import DiffOptions, Report, check
from p2o.regress.manifest import Entry, Manifest
from p2o.support import extras
from p2o.support.worker import Worker, WorkerError, shared_worker

# Paddle gets less time than the whole check, so that the report can say that it was Paddle that hung.
_CHECK_TIME_OVER_PADDLE_TIME = 3


def diff(manifest: Manifest, options: DiffOptions, progress: Callable[[Report], object] = lambda _: None) -> Report:
    """Checks run in child processes, so a model that crashes or hangs an engine stops only itself."""
    (bench := options.bench()).try_engine()
    shared_worker("engine", options.timeout).close()
    for opset in options.opsets:
        options.pipeline(opset).passes()
    if not all(entry.semantic_baseline for entry in manifest.entries):
        extras.require("paddle", purpose="comparing with Paddle")
    workers = [Worker(options.timeout * _CHECK_TIME_OVER_PADDLE_TIME) for _ in range(options.jobs)]
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)
    kept = Path(tempfile.mkdtemp(prefix="p2o-regress-")) if options.keep_onnx else None

    stopped = threading.Event()

    def check_model(number: int, entry: Entry) -> list[Report]:
        worker, results = idle.get(), []
        for opset in options.opsets_of(entry):
            if stopped.is_set():
                break
            with tempfile.TemporaryDirectory(prefix="p2o-") as folder:
                file = Path(kept or folder, f"{number}-{entry.model_dir.name[:100]}-opset{opset}.onnx")
                results.append(_in_child(worker, entry, opset, options, file))
            progress(results[-1])
        idle.put(worker)
        return results

    pool = ThreadPoolExecutor(options.jobs)
    try:
        models = pool.map(check_model, range(len(manifest.entries)), manifest.entries)
        results = [result for model in models for result in model]
    finally:
        stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.close()
    passed = all(result["status"] == "ok" and result["diff"]["passed"] for result in results)
    settings = {"rtol": options.rtol, "atol": options.atol, "seed": options.seed, "engine": bench.engine.name}
    return {**settings, "passed": passed, "results": results}


def _in_child(worker: Worker, entry: Entry, opset: int, options: DiffOptions, file: Path) -> Report:
    try:
        found = worker.call(check, entry, opset, options, file)
    except WorkerError as error:
        found = {"status": "error", "error": f"the check {error.reason}"}
    reference = "semantic_baseline" if entry.semantic_baseline else "paddle"
    kept = {"onnx_path": str(file)} if options.keep_onnx and file.exists() else {}
    return {"model": entry.name, "opset": opset, "reference_kind": reference, **kept, **found}
