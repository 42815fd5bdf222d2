import pytest

from p2o.tools.convert import main


@pytest.fixture
def verify(tmp_path, capsys):
    def run(model, *options):
        status = main([str(model), "-o", str(tmp_path / "model.onnx"), "--verify", "--quiet", *map(str, options)])
        return status, "".join(capsys.readouterr())

    return run
