"""The p2o command."""

import os
import sys

import numpy as np
import onnx
import pytest

from p2o.tools import convert
from support import normal, run_command
from support.model_files import EXAMPLE, converted, starting_with

FILES = EXAMPLE / "inference.json", EXAMPLE / "inference.pdiparams"


def test_the_summary_and_what_a_plain_run_does_without(tmp_path):
    unneeded = ["paddle", "onnx", "onnxruntime", "yaml", "tqdm", "tarfile", "p2o.runtime", "p2o.passes.precision.fp16"]
    environment = starting_with(f"import sys; sys.modules.update(dict.fromkeys({unneeded}))", tmp_path / "site")
    run = run_command("p2o", *FILES, "新 folder/a.onnx", cwd=tmp_path, env=environment)
    assert (run.returncode, run.stderr) == (0, "")
    file = tmp_path / "新 folder" / "a.onnx"
    graph = onnx.load(file).graph
    (result,) = graph.output
    assert run.stdout.splitlines() == [
        "input   image: float32[image_dim0, 3, image_dim2, image_dim3]",
        f"output  {result.name}: float32[image_dim0, {result.type.tensor_type.shape.dim[1].dim_value}]",
        f"wrote   新 folder/a.onnx: opset 17, {len(graph.node)} nodes, {file.stat().st_size / 1000:.1f} kB",
    ]


def test_each_option_reaches_the_api_and_p2o_opt(tmp_path):
    flags = "--opset 13 -O0 --input-shape image=1,3,h,8 --outputs Conv2D/conv2d --rename image=x --metadata a=b"
    flags += " --fp16 --fp16-io --fp16-keep Relu --flush-subnormals --avoid-ops HardSwish --quiet"
    run = run_command("p2o", EXAMPLE, "-o", tmp_path / "a.onnx", *flags.split())
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
    written = (tmp_path / "a.onnx").read_bytes()
    assert written == converted(
        EXAMPLE,
        opset=13,
        optimize=False,
        input_shapes={"image": [1, 3, "h", 8]},
        outputs=["Conv2D/conv2d"],
        rename={"image": "x"},
        metadata={"a": "b"},
        fp16=True,
        fp16_io=True,
        fp16_keep=["Relu"],
        flush_subnormals=True,
        avoid_ops=["HardSwish"],
    )
    options = 'opset=13 optimize=false input-shapes="image=1,3,h,8" outputs="Conv2D/conv2d" rename="image=x" '
    options += 'metadata="a=b" fp16=true fp16-io=true fp16-keep=Relu flush-subnormals=true avoid-ops=HardSwish'
    text = run_command("p2o-translate", "--import-pir", EXAMPLE, check=True).stdout
    text = run_command("p2o-opt", f"--paddle-to-onnx-pipeline={options}", input=text, check=True).stdout
    assert run_command("p2o-translate", "--export-onnx", input=text.encode(), text=False).stdout == written


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("model out.onnx", "give MODEL -o OUTPUT"),
        ("a b c -o out.onnx", "give MODEL -o OUTPUT"),
        ("model -o - --verify", "neither can be a pipe"),
        ("model -o out.onnx --engine mnn", "goes with --verify"),
        ("model -o out.onnx --opset 99", "opset 99 is out of range"),
        ("model -o out.onnx --entry-point=", "needs a name"),
        ("model -o out.onnx --input-shape x=1,0.5", "has the size '0.5'"),
        ("model -o out.onnx --input-shape x=1 --input-shape x=2", "has 'x' twice"),
        ("model -o out.onnx --outputs a,a", "different names"),
        ("model -o out.onnx --rename x", "takes OLD=NEW"),
        ("model -o out.onnx --metadata =b", "takes KEY=VALUE"),
        ("model -o out.onnx --fp16-io", "go with --fp16"),
        ("-m model -s out.onnx --enable_verbose maybe", "True or False"),
    ],
)
def test_wrong_usage_exits_2_before_the_model_is_read(capsys, arguments, cause):
    with pytest.raises(SystemExit, match=r"^2$"):
        sys.exit(convert.main(arguments.split()))
    assert cause in capsys.readouterr().err


def test_verify_on_an_input_of_ones_own(tmp_path):
    np.save(tmp_path / "image.npy", normal(1, 3, 10, 14))
    flags = "--opset 13 --rename image=x --outputs Conv2D/conv2d --verify-input image=image.npy -q"
    run = run_command("p2o", EXAMPLE, "-o", "a.onnx", *flags.split(), cwd=tmp_path)
    assert (run.returncode, run.stderr) == (0, "") and "Conv2D/conv2d" in run.stdout


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes")
def test_an_existing_output_keeps_its_mode_and_its_links(tmp_path):
    (real := tmp_path / "real.onnx").touch(0o600)
    (tmp_path / "link.onnx").symlink_to(real)
    assert convert.main([str(EXAMPLE), "-o", str(tmp_path / "link.onnx")]) == 0
    assert real.read_bytes() == converted(EXAMPLE) and real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("is_terminal", "patience", "flags", "shown"),
    [(True, 0, [], True), (False, 0, [], False), (True, 0, ["--quiet"], False), (True, 1e9, [], False)],
)
def test_progress_shows_on_a_terminal_for_long_work(tmp_path, capsys, monkeypatch, is_terminal, patience, flags, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr("p2o.tools._cli.progress._PATIENCE_SECONDS", patience)
    assert convert.main([str(EXAMPLE), "-o", str(tmp_path / "a.onnx"), *flags]) == 0
    printed = capsys.readouterr().err
    assert ("convert: " in printed and "write: " in printed) if shown else printed == ""
