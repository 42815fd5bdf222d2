"""What `make generate` writes from the code is current."""

import runpy
from pathlib import Path

SCRIPTS = Path(__file__).parents[2] / "scripts"


def test_the_builders_stubs():
    generator = runpy.run_path(SCRIPTS / "generate_builder_stubs.py")
    assert generator["STUBS"].read_text() == generator["stubs"]()


def test_the_references():
    for page, text in runpy.run_path(SCRIPTS / "generate_references.py")["pages"]().items():
        assert page.read_text("utf-8") == text
