"""Runs the commands and the plugins that the docs show."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

from p2o.passes.catalog import all_passes, builtin_passes
from p2o.passes.plugin_loader import using_plugins

ROOT = Path(__file__).parents[1]


def code_blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text())


def run(command, shown, folder):
    """The lines that are shown must be printed in that order, with others between them."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(f"{command} 2>&1", shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    printed = iter(done.stdout.splitlines())
    for line in shown.splitlines():
        pattern = ".*".join(map(re.escape, line.split("...")))
        assert any(re.fullmatch(pattern, candidate) for candidate in printed), f"{line!r} is not in:\n{done.stdout}"


def test_the_tutorial_does_what_it_says(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for language, text in code_blocks("tutorial.md"):
        if language == "python":
            (tmp_path / text.splitlines()[0].removeprefix("# ")).write_text(text)
            continue
        for step in re.split(r"(?m)^\$ ", text.replace("\\\n", ""))[1:]:
            run(*step.split("\n", 1), tmp_path)
    assert b"Classify" in (tmp_path / "build/tutorial/fused.onnx").read_bytes()


def test_the_plugin_examples_load(tmp_path):
    examples = [text for language, text in code_blocks("plugins.md") if language == "python"]
    imports = ["from p2o.plugins import *", "from xdsl.passes import ModulePass"]
    (plugin := tmp_path / "plugin.py").write_text("\n".join([*imports, *examples]))
    with using_plugins([plugin]):
        assert all_passes().keys() - builtin_passes().keys() == {"merge-leaky-relus", "count-ops"}


def test_the_table_of_passes_is_current():
    table = runpy.run_path(str(ROOT / "scripts/generate_pass_table.py"))["format_table"]()
    assert (ROOT / "docs/commands.md").read_text("utf-8").endswith(table), "run scripts/generate_pass_table.py"
