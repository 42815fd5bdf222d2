import os
import signal
import time

import pytest

from p2o.support.worker import Worker, WorkerError


def test_a_failure_a_crash_and_a_hang_each_stop_only_their_call():
    with Worker() as worker:
        first = worker.call(os.getpid)
        assert worker.call(print, "noise") is None
        with pytest.raises(WorkerError, match="failed: invalid literal"):
            worker.call(int, "x")
        assert worker.call(os.getpid) == first != os.getpid()
        with pytest.raises(WorkerError, match=r"crashed \(Killed"):
            worker.call(signal.raise_signal, signal.SIGKILL)
        assert worker.call(os.getpid) != first
        worker.timeout = 0.1
        with pytest.raises(WorkerError, match=r"did not finish within 0\.1 seconds") as error:
            worker.call(time.sleep, 600)
        assert error.value.hung
