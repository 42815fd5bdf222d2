"""A child process for native code that may crash or hang, as Paddle does on bad input."""

from __future__ import annotations

import faulthandler
import functools
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, Self, TypeVar

from p2o.support.diagnostics import P2OError

DEFAULT_TIMEOUT = 600.0
_LONGEST_MESSAGE = 600
_HUNG = "did not finish within"
_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[1:]; from p2o.support.worker import serve; serve()"

T = TypeVar("T")


class WorkerError(P2OError):
    """The call raised, crashed or hung. `reason` completes a sentence that starts with what was called."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    @property
    def hung(self) -> bool:
        return self.reason.startswith(_HUNG)


def summarize(error: BaseException) -> str:
    """An engine's message on one line. Paddle's has a stack trace before its summary."""
    if isinstance(error, WorkerError):
        return error.reason.removeprefix("failed: ")
    text = " ".join(str(error).rpartition("Error Message Summary:")[2].split()).lstrip("- ") or type(error).__name__
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:_LONGEST_MESSAGE]}..."


class Worker:
    """Runs calls one at a time. The process starts on first use, and again after it has died."""

    def __init__(self, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.timeout = timeout
        self._lock = threading.Lock()
        self._child: _Child | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.stop()

    def call(self, function: Callable[..., T], *args: Any) -> T:
        """`function` must be defined at the top of a module, for the child to import it."""
        with self._lock:
            child = self._child = self._child or _Child()
            start = time.monotonic()
            try:
                failure, result = child.exchange((function, args, self.timeout))
            except (OSError, EOFError, pickle.UnpicklingError):
                hung = time.monotonic() - start >= self.timeout
                failure = f"{_HUNG} {self.timeout:g} seconds" if hung else child.cause_of_death()
                self.close()
            except BaseException:  # An answer that is left unread would be taken for the next one.
                self.close()
                raise
        if failure:
            raise WorkerError(failure)
        return result  # type: ignore[no-any-return]


@functools.cache
def shared_worker(timeout: float = DEFAULT_TIMEOUT) -> Worker:
    """One that lasts as long as this process, because Paddle is slow to start."""
    return Worker(timeout)


class _Child:
    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (`stop` closes it)
        folder = tempfile.mkdtemp(prefix="p2o-")  # A child that is killed can't remove its own temporary files.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOTSTRAP, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={"GLOG_minloglevel": "2", **os.environ, "TMPDIR": folder},
        )
        self.stop = weakref.finalize(self, _stop, self._process, self._log, folder)

    def exchange(self, request: object) -> Any:
        assert self._process.stdin and self._process.stdout
        pickle.dump(request, self._process.stdin, pickle.HIGHEST_PROTOCOL)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def cause_of_death(self) -> str:
        status = self._process.wait()
        if status < 0:
            return f"crashed ({signal.strsignal(-status)})"
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"crashed (exit status {status}) {last_words[:_LONGEST_MESSAGE]}".rstrip()


def _stop(process: subprocess.Popen[bytes], log: IO[bytes], folder: str) -> None:
    process.kill()
    with suppress(OSError), process, log:
        pass  # Leaving the block closes the pipes and waits.
    shutil.rmtree(folder, ignore_errors=True)


def serve() -> None:
    """The child's loop."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must stay out of the answers.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, args, timeout = pickle.load(sys.stdin.buffer)
        # This watchdog needs neither the interpreter's lock nor a parent that is still alive.
        faulthandler.dump_traceback_later(timeout, exit=True)
        answer: tuple[str | None, object]
        try:
            answer = None, function(*args)
        except Exception as error:
            answer = f"failed: {summarize(error)}", None
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        del answer, args
    os._exit(0)
