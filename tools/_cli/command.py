"""What every command does around its own work."""

from __future__ import annotations

import functools
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from p2o.support.diagnostics import P2OError, UsageError, collected_warnings, printable


def command(work: Callable[[Sequence[str]], int | None]) -> Callable[..., int]:
    """Makes a `main` that prints errors and warnings, and returns the exit status."""

    @functools.wraps(work)
    def main(argv: Sequence[str] | None = None) -> int:
        if argv is None:
            _prepare_process()
        with collected_warnings() as warnings:
            status, complaint = outcome_of(functools.partial(work, sys.argv[1:] if argv is None else argv))
        for line in filter(None, (*warnings, complaint)):
            with suppress(OSError):  # The status still tells, if the terminal is gone.
                print(line, file=sys.stderr)
        if argv is None:
            gc.freeze()  # Spares a last collection at exit.
        return status

    return main


def _prepare_process() -> None:
    gc.disable()  # Nearly all of the IR lives to the end, so collecting would only cost time.
    unwind_on_signals()
    if sys.stderr is None:  # Or else `print` would send the errors to standard output.
        sys.stderr = io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The console may lack the characters of a model's names.


def unwind_on_signals() -> None:
    """Unwinding removes temporary files. A signal that is ignored, as under nohup, stays so."""
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def outcome_of(work: Callable[[], int | None]) -> tuple[int, str]:
    """The exit status, and what to print if the work failed."""
    try:
        return work() or 0, ""
    except P2OError as error:
        return 2 if isinstance(error, UsageError) else 1, str(error)
    except KeyboardInterrupt:
        return 130, "interrupted"
    except MemoryError:
        return 1, "p2o: error: out of memory"
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1, ""
    except OSError as error:
        return 1, printable(f"{error.filename or 'p2o'}: error: {error.strerror or error}")
    except Exception as error:
        if os.environ.get("P2O_TRACEBACK"):
            raise
        advice = "please report it, with what P2O_TRACEBACK=1 prints"
        return 1, printable(f"p2o: error: internal fault ({type(error).__name__}: {error}); {advice}")
