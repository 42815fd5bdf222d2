"""Finding a model's files from the way that it is named."""

import io
import os
import tarfile
import zipfile

import pytest

import p2o
from support import run_command
from support.model_files import EXAMPLE, converted, copy_example, refusal


@pytest.fixture(scope="module")
def expected():
    return converted(EXAMPLE)


def pack(archive, members, mode="w"):
    with tarfile.open(archive, mode) as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return archive


def example_in(folder):
    return {f"{folder}{file.name}": file.read_bytes() for file in EXAMPLE.iterdir()}


@pytest.mark.parametrize("stem", ["inference", "模型 v2.0"])
@pytest.mark.parametrize("form", ["", "/", "/..", "/{}", "/{}.json", "/{}.pdiparams"])
def test_a_folder_a_prefix_or_either_file(tmp_path, expected, stem, form):
    folder = copy_example(tmp_path / "我的 models", stem)
    (folder / "config.json").write_text("{}")
    assert converted(f"{folder}{form.format(stem)}") == expected


def test_a_lone_pair_belongs_together_whatever_its_names(tmp_path, expected):
    (copy_example(tmp_path) / "inference.pdiparams").rename(tmp_path / "weights.pdiparams")
    assert converted(tmp_path) == converted(tmp_path / "weights.pdiparams") == expected


def test_json_is_preferred_to_a_legacy_program_beside_it(tmp_path, expected):
    (copy_example(tmp_path) / "inference.pdmodel").write_bytes(b"not read")
    assert converted(tmp_path) == expected


def test_two_models_are_listed(tmp_path, expected):
    copy_example(copy_example(tmp_path, "det"), "rec")
    assert f"there are 2 models here: {tmp_path / 'det.json'}, {tmp_path / 'rec.json'}" in refusal(tmp_path)
    assert converted(tmp_path / "rec") == expected


def test_a_misspelt_name_gets_the_models_nearby(tmp_path):
    assert f"there is {tmp_path / 'inference.json'}" in refusal(copy_example(tmp_path) / "infer")


@pytest.mark.parametrize(("folder", "mode"), [("det_infer/", "w"), ("./", "w:gz"), ("a/b/", "w:xz")])
def test_an_archive(tmp_path, expected, folder, mode):
    members = example_in(folder) | {f"{folder}._inference.json": b"\0\5\x16\7 what macOS adds"}
    assert converted(pack(tmp_path / "model.tar", members, mode)) == expected


def test_an_archive_writes_nothing(tmp_path):
    inner = tmp_path / "in" / "here"
    inner.mkdir(parents=True)
    members = example_in("../") | {f"{tmp_path}/absolute": b"x", "../../climbing": b"x"}
    pack(inner / "model.tgz", members, "w:gz")
    run = run_command("p2o", "model.tgz", "-o", "out.onnx", cwd=inner, env=os.environ | {"TMPDIR": str(inner)})
    assert run.returncode == 0
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["here", "in", "model.tgz", "out.onnx"]


def test_links_in_an_archive_are_not_followed(tmp_path):
    archive = pack(tmp_path / "model.tar", {"inference.json": example_in("")["inference.json"]})
    with tarfile.open(archive, "a") as tar:
        link = tarfile.TarInfo("inference.pdiparams")
        link.type, link.linkname = tarfile.SYMTYPE, str(copy_example(tmp_path / "other") / "inference.pdiparams")
        tar.addfile(link)
    assert "this weight file is missing" in refusal(archive)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_truncated_archive(tmp_path, mode):
    archive = pack(tmp_path / "model.tar", example_in(""), mode)
    archive.write_bytes(archive.read_bytes()[:1000])
    assert refusal(archive) == f"{archive}: error: the archive is truncated or damaged; download it again"


def test_an_archive_that_expands_too_far(tmp_path, monkeypatch):
    monkeypatch.setattr("p2o.formats.files.archives.FREE_EXPANSION", 1 << 20)
    assert "unpacks to more than" in refusal(pack(tmp_path / "model.tgz", {"zeros": bytes(1 << 23)}, "w:gz"))


def test_pipes(tmp_path, expected):
    archive = pack(tmp_path / "model.tar", example_in("")).read_bytes()
    run = run_command("p2o", "-", "-o", "-", input=archive, text=False)
    assert run.stdout == expected and b"opset 17" in run.stderr


def test_text_holds_the_weights_of_an_archive_that_was_unpacked(tmp_path):
    run = run_command("p2o-translate", "--import-pir", pack(tmp_path / "model.tgz", example_in(""), "w:gz"))
    assert run.returncode == 0 and "value = dense<" in run.stdout and "#weights.stored" not in run.stdout


def test_an_archive_is_never_replaced(tmp_path):
    archive = pack(tmp_path / "model.onnx", example_in(""), "w:gz")
    before = archive.read_bytes()
    with pytest.raises(p2o.P2OError, match="would overwrite an input"):
        p2o.convert(archive, archive)
    with archive.open("rb") as file:
        assert "would overwrite an input" in run_command("p2o", "-", "-o", archive, stdin=file).stderr
    assert archive.read_bytes() == before


def test_what_is_unpacked_is_gone_after_the_call(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    converted(archive := pack(tmp_path / "model.tgz", example_in(""), "w:gz"))
    assert list(tmp_path.iterdir()) == [archive]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_archive(tmp_path, expected, method):
    with zipfile.ZipFile(archive := tmp_path / "model.zip", "w", method) as zipped:
        for name, data in (example_in("det/") | {"__MACOSX/det/._inference.json": b"\0\5"}).items():
            zipped.writestr(name, data)
    assert converted(archive) == expected
    archive.write_bytes(archive.read_bytes()[:-30])
    assert "truncated or damaged" in refusal(archive)


def test_an_archive_with_links_and_a_notebooks_checkpoints(tmp_path, expected):
    members = example_in("m/.ipynb_checkpoints/") | example_in(".blobs/")
    with tarfile.open(archive := pack(tmp_path / "model.tar", members), "a") as tar:
        for name, kind, top in (
            ("inference.json", tarfile.SYMTYPE, "../"),
            ("inference.pdiparams", tarfile.LNKTYPE, ""),
        ):
            link = tarfile.TarInfo(f"m/{name}")
            link.type, link.linkname = kind, f"{top}.blobs/{name}"
            tar.addfile(link)
    assert converted(archive) == expected


def test_the_best_model_of_a_training_run(tmp_path):
    for checkpoint in ("0", "best_model", "model_final"):
        copy_example(tmp_path / checkpoint / "inference")
    (tmp_path / "best_model" / "best_model.pdparams").write_bytes(b"\x80\4")
    assert p2o.convert(tmp_path, io.BytesIO()).notes == [f"read {tmp_path / 'best_model/inference/inference.json'}"]


def test_a_hugging_face_cache(tmp_path, expected):
    blobs = copy_example(tmp_path / "blobs")
    (current := tmp_path / "snapshots" / "b2").mkdir(parents=True)
    for blob, file in enumerate(list(blobs.iterdir())):
        (current / file.name).symlink_to(f"../../blobs/{file.rename(blobs / str(blob)).name}")
    (copy_example(tmp_path / "snapshots" / "a1") / "inference.pdiparams").write_bytes(b"older")
    (tmp_path / "refs").mkdir()
    (tmp_path / "refs" / "main").write_text("b2")
    assert converted(tmp_path) == expected
    (current / "inference.pdiparams").resolve().unlink()
    assert "inference.pdiparams: error: this is a link to ../../blobs/" in refusal(tmp_path)


def test_a_second_download_never_takes_the_first_ones_weights(tmp_path, expected):
    copy_example(tmp_path)
    (second := tmp_path / "inference.json.1").write_bytes((EXAMPLE / "inference.json").read_bytes())
    assert "inference.pdiparams.1: error: this weight file is missing" in refusal(second)
    (tmp_path / "inference.pdiparams").rename(tmp_path / "inference.pdiparams.1")
    assert converted(second) == expected


def test_an_info_file_is_told_from_a_checkpoint(tmp_path):
    (info := copy_example(tmp_path) / "inference.pdiparams.info").write_bytes(b"\x80\2}q\0.")
    assert "holds only names" in refusal(tmp_path / "inference.json", params=info)
