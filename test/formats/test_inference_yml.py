"""Metadata from the inference.yml beside a model."""

import onnx
import paddle
import pytest

import p2o
from support import normal, save_model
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


def keys(folder, model=""):
    return {entry.key: entry.value for entry in onnx.load_from_string(converted(folder / model)).metadata_props}


@pytest.mark.parametrize("name", ["inference.YML", "inference.yaml", "rec.yml"])
def test_the_only_configuration_may_have_another_name(tmp_path, name):
    (copy_example(tmp_path) / name).write_text(CONFIG, "utf-8")
    (tmp_path / "docker-compose.yml").write_text("services: {}")
    assert keys(tmp_path)["character"].splitlines() == CHARACTERS


@pytest.mark.parametrize("second", ["inference (1){}", "inference{}.1"])
def test_a_second_download_never_takes_the_first_ones_configuration(tmp_path, second):
    (copy_example(tmp_path) / "inference.yml").write_text(CONFIG, "utf-8")
    for suffix in (".json", ".pdiparams"):
        (tmp_path / second.format(suffix)).write_bytes((tmp_path / f"inference{suffix}").read_bytes())
    with pytest.warns(p2o.ConversionWarning, match="may belong to another model"):
        assert keys(tmp_path, second.format(".json")) == {}
    (tmp_path / second.format(".yml")).write_text("Global: {model_name: second}")
    assert keys(tmp_path, second.format(".json")) == {"model_name": "second"}


@pytest.mark.parametrize(
    ("config", "cause"),
    [("<!DOCTYPE html>", "an HTML page"), ("", "is empty"), (CONFIG.partition("  char")[0], "cut short")],
)
def test_a_failed_download_warns(tmp_path, config, cause):
    with pytest.warns(p2o.ConversionWarning, match=cause):
        assert "character" not in metadata(tmp_path, config.encode())


def test_the_dictionary_must_fit_the_classes(tmp_path):
    save_model(paddle.nn.Linear(4, len(CHARACTERS) + 2), tmp_path, {"x": normal(1, 5, 4)})
    (tmp_path / "inference.yml").write_text(CONFIG, "utf-8")
    assert keys(tmp_path)["character"].splitlines() == CHARACTERS
    (tmp_path / "inference.yml").write_text(CONFIG.removesuffix("  - =\n"), "utf-8")
    with pytest.warns(p2o.ConversionWarning, match="has 8 entries, but the model has 11 classes"):
        assert "character" not in keys(tmp_path)


@pytest.mark.parametrize("colon", [":\xa0", "："])
def test_a_pasted_colon_that_yaml_would_take_for_text(tmp_path, colon):
    with pytest.warns(p2o.ConversionWarning, match="inference.yml:2:3: .*a plain colon"):
        metadata(tmp_path, f"Global:\n  model_name{colon}pasted".encode())
