"""A progress bar that appears only on a terminal, and only once the work has proved long."""

from __future__ import annotations

import sys
import time
from typing import Any

_PATIENCE_SECONDS = 0.5


class ProgressBar:
    """Call it with the stage, how much of that is done, and how much there is."""

    def __init__(self, enabled: bool = True) -> None:
        self._enabled = enabled and sys.stderr.isatty()
        self._start = time.monotonic()
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not self._enabled or time.monotonic() - self._start < _PATIENCE_SECONDS:
            return
        if self._bar is None or self._bar.desc != stage:
            from tqdm import tqdm

            self.close()
            form = "{l_bar}{bar}| {elapsed}"
            self._bar = tqdm(desc=stage, initial=done, total=total, leave=False, bar_format=form)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
