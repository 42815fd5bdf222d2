import runpy
from pathlib import Path


def test_the_stubs_follow_the_schemas():
    generator = runpy.run_path(Path(__file__).parents[3] / "scripts" / "generate_builder_stubs.py")
    assert generator["STUBS"].read_text() == generator["stubs"]()
