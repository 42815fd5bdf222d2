"""Each mistake exits 1, names the file and the cause, and leaves every file as it was."""

import os
import pickle
import signal

import pytest

from support import run_command
from support.model_files import copy_example, editing, ops_of, refusal, starting_with

PROGRAM, PARAMS, OUTPUT = "inference.json", "inference.pdiparams", "out.onnx"
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 1312\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture
def model(tmp_path):
    folder = copy_example(tmp_path / "model")
    for name in (OUTPUT, f"{OUTPUT}.data"):
        (folder / name).write_text("the last result")
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_refused(folder, file, cause, *arguments, **options):
    before = contents(folder)
    run = run_command("p2o", *(arguments or (PROGRAM, PARAMS, OUTPUT)), cwd=folder, **options)
    assert (run.returncode, run.stdout) == (1, ""), run.stderr
    place, _, message = run.stderr.partition(": error: ")
    assert place.startswith(file) and cause in message and run.stderr.count("\n") == 1, run.stderr
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        (PARAMS, lambda data: b"", "the file is empty"),
        (PARAMS, lambda data: data[:-8], "truncated"),
        (PARAMS, lambda data: data + bytes(8), "too long: 8 bytes"),
        (PARAMS, lambda data: data.replace(b"\x08\x05\x10", b"\x08\x02\x10", 1), "not the program's weights"),
        (PARAMS, lambda data: LFS, "git lfs pull"),
        (PARAMS, lambda data: pickle.dumps({"weight": 1}), "paddle.jit.save"),
        (PROGRAM, lambda data: b"<!DOCTYPE html><title>Sign in</title>", "an HTML page"),
        (PROGRAM, lambda data: data[:1000], "truncated"),
        (PROGRAM, lambda data: b'{"architectures": ["Bert"]}', "not a Paddle program"),
        (PROGRAM, lambda data: data.replace(b'"version":4', b'"version":5'), "version 5, newer"),
    ],
)
def test_a_wrong_file(model, file, damage, cause):
    (model / file).write_bytes(damage((model / file).read_bytes()))
    assert_refused(model, file, cause)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda op: op["I"][0].update({"%": 999}), "%999, which is not defined"),
        (lambda op: op["O"][0].update({"%": 1}), "%1 is defined twice"),
        (lambda op: op.update({"#": "1.conv2d_grad"}), "training program"),
    ],
)
def test_a_wrong_program(model, damage, cause):
    with editing(model) as document:
        damage(ops_of(document, "1.conv2d")[0])
    assert_refused(model, PROGRAM, cause)


@pytest.mark.parametrize(
    ("arguments", "file", "cause"),
    [
        ((PARAMS, PROGRAM, OUTPUT), PARAMS, "swapped"),
        ((PROGRAM, "other.pdiparams", OUTPUT), "other.pdiparams", "missing"),
        ((".", "-o", PROGRAM), PROGRAM, "would overwrite an input"),
        ((PROGRAM, PARAMS, f"./{PARAMS}"), f"./{PARAMS}", "would overwrite an input"),
        ((PROGRAM, OUTPUT, PARAMS), PARAMS, "check the order of the arguments"),
        ((PROGRAM, PARAMS, "."), ".", "not a folder"),
        ((PROGRAM, PARAMS, f"{OUTPUT}/model.onnx"), f"{OUTPUT}/model.onnx", "can't be written"),
    ],
)
def test_wrong_arguments(model, arguments, file, cause):
    assert_refused(model, file, cause, *arguments)


def test_a_checkpoint_alone(model):
    (model / PROGRAM).unlink()
    (model / PARAMS).rename(model / "best.pdparams")
    assert_refused(model, os.path.join(".", "best.pdparams"), "paddle.jit.save", ".", "-o", OUTPUT)


def test_a_read_only_output(model, tmp_path):
    deny = "import os; os.access = lambda path, mode: False"  # The superuser could write whatever the file's mode.
    assert_refused(model, OUTPUT, "it is read-only", env=starting_with(deny, tmp_path / "site"))


@posix_only
def test_a_full_disk(model, tmp_path):
    limit = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)); sys.dont_write_bytecode = True"
    )
    assert_refused(model, OUTPUT, "can't be written: File too large", env=starting_with(limit, tmp_path / "site"))


@posix_only
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129), ("SIGKILL", -9)])
def test_a_signal_while_writing(model, tmp_path, name, status):
    hook = f"""
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
def stop(event, arguments):
    if event == "os.rename" and "{OUTPUT}" in str(arguments[1]):
        signal.raise_signal({getattr(signal, name):d})
sys.addaudithook(stop)
"""
    before, environment = contents(model), starting_with(hook, tmp_path / "site")
    run = run_command("p2o", ".", "-o", OUTPUT, "--external-data", cwd=model, env=environment)
    assert run.returncode == status and "Traceback" not in run.stderr
    left = {file: data for file, data in contents(model).items() if name != "SIGKILL" or not file.endswith(".tmp")}
    assert left == before


@posix_only
@pytest.mark.parametrize(("closed", "arguments"), [(0, ["-", "-o", OUTPUT]), (1, [".", "-o", "-"])])
def test_a_closed_standard_stream(model, closed, arguments):
    run = run_command("p2o", *arguments, cwd=model, preexec_fn=lambda: os.close(closed))
    assert run.returncode == 1 and "is closed" in run.stderr


def test_a_refusal_that_an_input_shape_causes_says_so(model):
    assert "converts without --input-shape" in refusal(model, input_shapes=[1, 32, 32, 3])
