"""Converts many models, each in a child that starts with the compiler loaded, so a crash stops only its own."""

from __future__ import annotations

import io
import multiprocessing
import os
import re
import signal
import sys
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing, redirect_stderr, redirect_stdout
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple

from p2o.support.diagnostics import UsageError, collected_warnings, printable
from p2o.support.output_files import refuse_to_overwrite
from p2o.tools._cli.command import outcome_of, unwind_on_signals
from p2o.tools._cli.one_model import Job, outcome
from p2o.tools._cli.progress import ProgressBar

_SUFFIX = re.compile(r"(?i)(?<=.)(\.(json|pdmodel|pdiparams|ya?ml|onnx|zip|tgz)|\.tar(\.(gz|bz2|xz))?)$")


class _Report(NamedTuple):
    status: int
    printed: str
    complaints: str


def outputs_for(models: Sequence[str], folder: str) -> list[str]:
    """Each is named after its model's folder or file. Files that share a name are named after their folders."""
    paths = [Path(os.path.abspath(model)) for model in models]
    names = [path.name if path.is_dir() else _SUFFIX.sub("", path.name) for path in paths]
    counts = Counter(name.lower() for name in names)
    names = [path.parent.name if counts[name.lower()] > 1 else name for path, name in zip(paths, names)]
    first: dict[str, int] = {}
    for index, name in enumerate(names):
        if (other := first.setdefault(name.lower(), index)) != index:
            raise UsageError(f"{models[other]} and {models[index]} would both become {name}.onnx; convert them apart")
    outputs = [os.path.join(folder, f"{name}.onnx") for name in names]
    for output in outputs:
        refuse_to_overwrite(output, models)
    return outputs


def convert_all(jobs: Sequence[Job], quiet: bool) -> int:
    """Prints each job's outcome, in the order given, and returns the exit status."""
    _load_the_compiler(jobs[0])
    reports: dict[int, _Report] = {}
    with closing(ProgressBar(not quiet)) as progress, closing(_run_all(jobs)) as finished:
        for index, report in finished:
            reports[index] = report
            progress("convert", len(reports), len(jobs))
    for _, report in sorted(reports.items()):
        print(report.complaints, end="", file=sys.stderr)
        print("" if quiet and not report.status else report.printed, end="")
    failed = [jobs[index].model for index, report in sorted(reports.items()) if report.status]
    if failed:
        print(printable(f"converted {len(jobs) - len(failed)} of {len(jobs)} models; failed: {', '.join(failed)}"))
    elif not quiet:
        print(f"converted {len(jobs)} of {len(jobs)} models")
    return 1 if failed else 0


def _load_the_compiler(job: Job) -> None:
    """Once for all children. A wrong option is reported here, and not by each of them."""
    import p2o._api
    import p2o.formats.inference_yml  # noqa: F401
    from p2o.passes.conversion.registry import load_lowerings
    from p2o.passes.legalize.registry import load_rules
    from p2o.passes.pipeline import PaddleToOnnxPipeline
    from p2o.passes.plugin_loader import using_plugins
    from p2o.tools._cli.conversion_flags import given_options

    load_lowerings()
    load_rules()
    with using_plugins(job.options["plugins"]):
        PaddleToOnnxPipeline.parse(**given_options(job.options)).passes()


def _run_all(jobs: Sequence[Job]) -> Generator[tuple[int, _Report]]:
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    waiting = list(enumerate(jobs))[::-1]
    running: dict[Any, tuple[int, BaseProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < cores:
                (index, job), (receiver, sender) = waiting.pop(), context.Pipe(duplex=False)
                (child := context.Process(target=_run_in_child, args=(job, sender))).start()
                sender.close()
                running[receiver] = index, child
            for ready in wait(running):
                index, child = running.pop(ready)
                yield index, _report_of(jobs[index], ready, child)
    finally:
        for _, child in running.values():
            child.terminate()
            child.join()


def _report_of(job: Job, receiver: Any, child: BaseProcess) -> _Report:
    try:
        with receiver:
            report: _Report = receiver.recv()
    except EOFError:
        message = "the conversion was killed, perhaps for want of memory; convert this model alone"
        report = _Report(1, "", printable(f"{job.model}: error: {message}\n"))
    child.join()
    return report


def _run_in_child(job: Job, sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent gets Ctrl-C too, and stops its children.
    unwind_on_signals()
    printed, complaints = io.StringIO(), io.StringIO()
    with redirect_stdout(printed), redirect_stderr(complaints), collected_warnings() as warnings:
        status, complaint = outcome_of(lambda: print(outcome(job.run(), job.output)))
        for line in filter(None, (*warnings, complaint)):
            print(line, file=sys.stderr)
    sender.send(_Report(status, printed.getvalue(), complaints.getvalue()))
