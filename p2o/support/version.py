"""Which p2o this is."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

__version__ = "0.1.0"


def commit() -> str | None:
    """The commit of the clone that p2o runs from, or that pip installed it from by a git URL."""
    import json
    import subprocess
    from importlib import metadata

    clone = Path(__file__).parents[2]
    with suppress(OSError, subprocess.CalledProcessError, metadata.PackageNotFoundError, KeyError):
        if (clone / ".git").exists():
            return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=clone, stderr=subprocess.PIPE, text=True)[
                :7
            ]
        origin = json.loads(metadata.distribution("p2o-xdsl").read_text("direct_url.json") or "{}")
        return str(origin["vcs_info"]["commit_id"])[:7]
    return None


def describe_version() -> str:
    return f"p2o {__version__} (commit {found})" if (found := commit()) else f"p2o {__version__}"
