"""Runs models in one runtime: `child.py RUNTIME FOLDER...`, where each folder holds a job and gets its results.

One process takes job after job, since a runtime is slow to start. After a crash, a new fork takes the next one.
"""

from __future__ import annotations

import functools
import importlib
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from p2o.runtime.engines import Engine
from p2o.runtime.foreign.libraries import LOADERS, Feed, Request, Runner

MOST_MEMORY = 6 << 30
LIBRARIES = {"onnxruntime": "onnxruntime", "opencv": "cv2", "mnn": "MNN", "ncnn": "ncnn", "tract": "tract"}


@functools.cache
def node() -> subprocess.Popen[str]:
    command = ["node", "--single-threaded", Path(__file__).with_name("web.js")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask_node(**request: object) -> list:
    print(json.dumps(request), file=node().stdin, flush=True)
    answer = json.loads(node().stdout.readline())
    if "error" in answer:
        raise ValueError(answer["error"])
    return answer["outputs"]


def load_web(request: Request) -> Runner:
    def run(feed: Feed) -> list[np.ndarray]:
        inputs = []
        for index, (name, array) in enumerate(feed.items()):
            array.tofile(file := request.folder / f"input{index}")
            inputs.append([name, array.dtype.name, array.shape, str(file)])
        outputs = ask_node(inputs=inputs, folder=str(request.folder))
        return [np.fromfile(file, dtype).reshape(shape) for dtype, shape, file in outputs]

    ask_node(load=str(request.file))
    return run


def load(runtime: str, request: Request, first: Feed) -> Runner:
    if runtime in LOADERS:
        return LOADERS[runtime](request, first)
    if runtime == "onnxruntime-web":
        return load_web(request)
    engine = Engine(runtime, threads=1)
    session = engine.session_class(engine, request.file, ())
    return lambda feed: session.run(feed, {})


def do(runtime: str, folder: Path) -> None:
    job = json.loads((folder / "job.json").read_text())
    feeds = [dict(np.load(folder / f"feed{index}.npz")) for index in range(job["runs"])]
    signal.alarm(job["seconds"])
    try:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            run = load(runtime, Request(Path(job["file"]), job["outputs"], Path(scratch), threads=1), feeds[0])
            for index, feed in enumerate(feeds):
                np.savez(folder / f"results{index}.npz", *run(feed))
    except Exception as error:  # Each runtime has exceptions of its own.
        (folder / "error").write_text(str(error))


def main(runtime: str, *names: str) -> None:
    if runtime in LIBRARIES:
        importlib.import_module(LIBRARIES[runtime])
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    folders = list(map(Path, names))
    while folders := [folder for folder in folders if not (folder / "begun").exists()]:
        if os.fork() == 0:
            for folder in folders:
                (folder / "begun").touch()
                do(runtime, folder)
            os._exit(0)
        if os.wait()[1]:
            crashed = [folder for folder in folders if (folder / "begun").exists()][-1]
            if crashed != folders[0]:  # An earlier job may have spoilt the process, so it gets one of its own.
                (crashed / "begun").unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
