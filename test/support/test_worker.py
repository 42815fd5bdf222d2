import os
import signal
import subprocess
import sys
import time
from pathlib import Path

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


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="other systems enforce neither")


@linux_only
def test_memory_is_capped(monkeypatch):
    monkeypatch.setenv("P2O_MEMORY_LIMIT", "0.5")
    with Worker() as worker, pytest.raises(WorkerError, match=r"out of memory at 0\.5 GiB.*P2O_MEMORY_LIMIT"):
        worker.call(bytearray, 1 << 30)


def _is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and status.read_text().rpartition(")")[2].split()[0] != "Z"


@linux_only
def test_a_busy_child_ends_with_its_parent(tmp_path):
    """As Paddle must, when the child of p2o-regress that started it is killed."""
    program = """if True:
        import os
        from p2o.support.worker import Worker
        worker = Worker(60)
        print(worker.call(os.getpid), flush=True)
        worker.call(sum, range(1 << 62))
    """
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, env=environment) as parent:
        child = int(parent.stdout.readline())
        time.sleep(0.2)
        parent.kill()
    deadline = time.monotonic() + 20
    while _is_running(child) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not _is_running(child)
