"""Copies of the example model, and ways to damage them."""

import io
import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

import p2o

EXAMPLE = Path(__file__).parents[2] / "examples" / "tiny_cnn"


def copy_example(folder, stem="inference"):
    folder.mkdir(parents=True, exist_ok=True)
    for suffix in (".json", ".pdiparams"):
        shutil.copyfile(EXAMPLE / f"inference{suffix}", folder / f"{stem}{suffix}")
    return folder


@contextmanager
def editing(folder):
    """Yields a model's JSON document, and saves it afterwards."""
    file = folder / "inference.json"
    document = json.loads(file.read_bytes())
    yield document
    file.write_text(json.dumps(document))


def ops_of(document, tag=None):
    ops = document["program"]["regions"][0]["blocks"][0]["ops"]
    return [op for op in ops if op["#"] == tag] if tag else ops


def converted(model, **options):
    p2o.convert(model, stream := io.BytesIO(), **options)
    return stream.getvalue()


def refusal(model, **options):
    with pytest.raises(p2o.P2OError) as caught:
        converted(model, **options)
    return str(caught.value)


def starting_with(code, folder):
    """An environment in which every Python process first runs `code`."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(code)
    return os.environ | {"PYTHONPATH": str(folder)}
