"""A child process for native code that may crash or hang, as Paddle does on bad input."""

from __future__ import annotations

import faulthandler
import os
import pickle
import re
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, Self, TypeVar

from p2o.support.diagnostics import P2OError, UsageError

DEFAULT_TIMEOUT = 600.0
MEMORY_VARIABLE = "P2O_MEMORY_LIMIT"
"""The environment variable for how many GiB a child may allocate."""
_SHARE_OF_MEMORY = 0.75
_OUT_OF_MEMORY = re.compile(r"bad_alloc|[Ff]ail(ed)? to alloc|ResourceExhausted|Unable to allocate|^MemoryError")
_LONGEST_MESSAGE = 600
_HUNG = "did not finish within"
_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[1:]; from p2o.support.worker import serve; serve({}, {})"
_IS_LINUX = sys.platform == "linux"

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

    def __init__(self, timeout: float = DEFAULT_TIMEOUT, *, shows_log: bool = False) -> None:
        """With `shows_log`, what the child prints goes to this process's standard error."""
        self.timeout, self._shows_log = timeout, shows_log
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

    @contextmanager
    def limited_to(self, timeout: float) -> Iterator[None]:
        usual, self.timeout = self.timeout, min(timeout, self.timeout)
        try:
            yield
        finally:
            self.timeout = usual

    def call(self, function: Callable[..., T], *args: Any) -> T:
        """`function` must be defined at the top of a module, for the child to import it."""
        with self._lock:
            child = self._child = self._child or _Child(self._shows_log)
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
        if failure and child.memory and _OUT_OF_MEMORY.search(failure.removeprefix("failed: ")):
            self.close()
            failure = f"ran out of memory at {child.memory / 2**30:.3g} GiB; to allow more, set {MEMORY_VARIABLE}"
        if failure:
            raise WorkerError(failure)
        return result  # type: ignore[no-any-return]


_of_this_thread = threading.local()


def shared_worker(role: str, timeout: float = DEFAULT_TIMEOUT) -> Worker:
    """One that lasts as long as this thread, because engines are slow to start."""
    worker: Worker = vars(_of_this_thread).setdefault(f"{role} {timeout}", Worker(timeout))
    return worker


def _memory_limit() -> int:
    """In bytes. It is 0 where the system enforces none."""
    if not _IS_LINUX:
        return 0
    if (text := os.environ.get(MEMORY_VARIABLE)) is None:
        return int(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * _SHARE_OF_MEMORY)
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", text.strip()) or not float(text):
        raise UsageError(f"{MEMORY_VARIABLE} should be a number of GiB, such as 8, not '{text}'")
    return int(float(text) * 2**30)


class _Child:
    def __init__(self, shows_log: bool) -> None:
        self.memory = _memory_limit()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (`stop` closes it)
        folder = tempfile.mkdtemp(prefix="p2o-")  # A child that is killed can't remove its own temporary files.
        lifeline, our_end = os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOTSTRAP.format(self.memory, lifeline), *sys.path],
            pass_fds=[lifeline] if _IS_LINUX else [],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if shows_log else self._log,
            env={"GLOG_minloglevel": "2", **os.environ, "TMPDIR": folder},
        )
        os.close(lifeline)
        self.stop = weakref.finalize(self, _stop, self._process, self._log, folder, our_end)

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


def _stop(process: subprocess.Popen[bytes], log: IO[bytes], folder: str, lifeline: int) -> None:
    process.kill()
    os.close(lifeline)
    with suppress(OSError), process, log:
        pass  # Leaving the block closes the pipes and waits.
    shutil.rmtree(folder, ignore_errors=True)


def serve(memory: int, lifeline: int) -> None:
    """The child's loop."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must stay out of the answers.
    if _IS_LINUX:
        _limit_memory(memory)
        _end_with_the_parent(lifeline)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, args, timeout = pickle.load(sys.stdin.buffer)
        # This watchdog needs neither the interpreter's lock nor a parent that is still alive.
        faulthandler.dump_traceback_later(min(timeout, threading.TIMEOUT_MAX / 2), exit=True)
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


def _limit_memory(limit: int) -> None:
    """This counts what is allocated, and not the address space that GPU drivers reserve."""
    import resource

    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (limit if hard == resource.RLIM_INFINITY else min(limit, hard), hard))


def _end_with_the_parent(lifeline: int) -> None:
    """When the parent's end of this pipe closes, Linux sends SIGIO, which stops even native code that hangs."""
    import fcntl

    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([lifeline], [], [], 0)[0]:  # It has closed already.
        os._exit(1)
