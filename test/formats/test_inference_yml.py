"""Metadata from the inference.yml beside a model."""

import onnx
import pytest

import p2o
from support.model_files import converted, copy_example

CONFIG = """\
Global:
  model_name: PP-OCR_tiny_rec
PostProcess:
  name: CTCLabelDecode
  character_dict:
  - \u3000
  - 一
  - '0'
  - 1
  - ~
  - ''''
  - ' '
  - y
  - =
"""
CHARACTERS = ["\u3000", "一", "0", "1", "~", "'", " ", "y", "="]


def metadata(folder, config, **options):
    (copy_example(folder) / "inference.yml").write_bytes(config)
    return {entry.key: entry.value for entry in onnx.load_from_string(converted(folder, **options)).metadata_props}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_the_name_and_the_characters(tmp_path, encoding, newline):
    found = metadata(tmp_path, CONFIG.replace("\n", newline).encode(encoding))
    assert found["model_name"] == "PP-OCR_tiny_rec" and found["character"].splitlines() == CHARACTERS


def test_a_pasted_no_break_space(tmp_path):
    assert metadata(tmp_path, "Global:\n  model_name\xa0: pasted".encode()) == {"model_name": "pasted"}


def test_options_replace_add_and_remove(tmp_path):
    given = {"model_name": "mine", "formula": "a=b,c", "character": ""}
    assert metadata(tmp_path, CONFIG.encode(), metadata=given) == {"model_name": "mine", "formula": "a=b,c"}


def test_tags_are_not_run(tmp_path):
    config = f"Global:\n  model_name: safe\n  other: !!python/object/apply:os.mkdir ['{tmp_path / 'ran'}']\n"
    assert metadata(tmp_path, config.encode()) == {"model_name": "safe"}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "config",
    [b"Global: [", b"[" * 100_000, CONFIG.encode("gbk"), b'PostProcess: {character_dict: ["a\\nb"]}'],
    ids=["broken", "deep", "not Unicode", "line break"],
)
def test_what_cannot_be_read_warns(tmp_path, config):
    with pytest.warns(p2o.ConversionWarning, match="inference.yml"):
        assert metadata(tmp_path, config) == {}
