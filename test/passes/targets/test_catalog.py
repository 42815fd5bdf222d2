import pytest

from p2o.dialects.onnx.schema import VERSIONS
from p2o.passes.targets import describe_targets, find_target
from p2o.passes.targets.catalog import TARGETS, register_target
from p2o.passes.targets.fault_table import FAULTS, FaultTable
from p2o.support.diagnostics import UsageError
from p2o.support.registries import local_registrations


@pytest.mark.parametrize(
    ("given", "found"),
    [
        (" OpenVINO", "openvino"),
        ("onnxruntime@1.15.1", "onnxruntime@1.15"),
        ("onnxruntime@1.17", "onnxruntime@1.15"),
        ("onnxruntime@1.31.1", "onnxruntime@1.23"),
        ("onnxruntime@1.40", "onnxruntime"),
        ("opencv@4.12", "opencv@4.10"),
        ("opencv@5", "opencv"),
        ("mnn@3.6.1", "mnn"),
    ],
)
def test_a_version_gets_the_newest_profile_that_is_not_newer(given, found):
    assert find_target(given).name == found


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("openvion", "did you mean openvino"),
        ("opencv@4.9", "the oldest is opencv@4.10"),
        ("mnn@2", "the oldest is mnn@3.6"),
        ("mnn@new", "should be numbers"),
    ],
)
def test_a_wrong_name_gets_advice(given, message):
    with pytest.raises(UsageError, match=message):
        find_target(given)


def test_a_table_has_lines_for_ops_for_every_op_and_for_the_others():
    table = FaultTable(
        {"*": "float64", "Relu Abs": "none", "Resize": "mode=cubic | rank=3 dynamic", "others": "always"}
    )
    assert table.of("Abs") == [{"float64"}]
    assert table.of("Resize") == [{"mode=cubic"}, {"rank=3", "dynamic"}, {"float64"}]
    assert table.of("Det") == [set(), {"float64"}]


@pytest.mark.parametrize("file", sorted(FAULTS.iterdir()), ids=lambda file: file.stem)
def test_the_tables_name_onnx_ops(file):
    lines = [line.split("\t") for line in file.read_text().splitlines() if not line.startswith("#")]
    assert {op for ops, _ in lines for op in ops.split()} - {"*", "others"} <= VERSIONS.keys()


def test_a_plugin_adds_a_target_with_the_faults_of_another():
    with local_registrations():
        register_target("NPU", like="tract", lacks=["Erf"], faults={"Resize": "mode=linear"}, opset=13)
        target = find_target("npu")
        assert (target.opset, target.needs_fixed_shapes, target.engine) == (13, True, None)
        assert target.has("Relu") and not target.has("Erf") and not target.has("Loop")
        assert {"mode=linear"} in target.faults.of("Resize")
        assert "npu" in describe_targets()
        with pytest.raises(ValueError, match="did you mean Erf"):
            register_target("other", lacks=["erf"])
    assert "npu" not in TARGETS
