"""Import, text and export keep what a model computes and what it is called."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support.onnx_models import assert_survives, floats, imported, op_types, parse, round_trip, run

CONTROL_FLOW = """
g (float[N] x, int64 n) => (float[?] grown, float[?, N] rows, seq(float[?]) list) {
  yes = Constant<value = bool {1}>()
  empty = SequenceEmpty()
  grown, list, rows = Loop(n, yes, x, empty) <body = b (int64 i, bool go, float[3] v, seq(float[?]) s)
      => (bool more, float[?] w, seq(float[?]) t, float[?] row) <int64 one = {1}> {
    more = Identity(go)
    late = Greater(i, one)
    row = If(late) <else_branch = e () => (float[?] a) { a = Neg(x) },
                    then_branch = t () => (float[?] c) { c = Abs(x) }>
    size = Shape(v)
    ones = ConstantOfShape(size)
    w = Concat<axis = 0>(v, ones)
    t = SequenceInsert(s, w)
  }>
}"""


@pytest.mark.parametrize("passes", [[], ["--optimize-onnx"]])
def test_subgraphs_capture_and_carry_values_whose_declared_sizes_are_false(tmp_path, passes):
    assert_survives(parse(CONTROL_FLOW), tmp_path, *passes, x=floats(3), n=np.array(3))


def test_a_loop_may_hand_on_a_sequence_where_identity_cannot(tmp_path):
    text = """g (seq(float[1]) s, int64 n) => (seq(float[1]) t) {
      t = Loop(n, "", s) <body = b (int64 i, bool go, seq(float[1]) v) => (bool go, seq(float[1]) v) {}>
    }"""
    assert_survives(parse(text, 13), tmp_path, s=[floats(1)], n=np.array(2))


@pytest.mark.parametrize("x", [None, floats(2)])
def test_optionals(tmp_path, x):
    assert_survives(parse("g (optional(float[2]) x) => (bool y) { y = OptionalHasElement(x) }"), tmp_path, x=x)


def test_stale_sizes_are_not_trusted(tmp_path):
    model = parse("g (float[N] x) => (int64[1] y) <float[1] r> { r = Relu(x) y = Shape(r) }")
    assert run(round_trip(model, tmp_path, "--optimize-onnx"), x=floats(5))[0].tolist() == [5]


def test_a_placeholder_is_not_the_name_of_an_axis(tmp_path):
    model = parse("g (float[A] x, float[A] z) => (int64[1] a, int64[1] b) { a = Shape(x) b = Shape(z) }")
    for port in model.graph.input:
        port.type.tensor_type.shape.dim[0].dim_param = "?"
    assert_survives(model, tmp_path, "--optimize-onnx", x=floats(2), z=floats(3))


FUNCTIONS = """
g (float[4] x) => (float[4] y, float[4] z) {
  y = local.Outer<slope = 0.5>(x)
  z = local.Inner(x)
}
<domain: "local", opset_import: ["": 17, "local": 1]>
Outer <slope> (a) => (b) {
  t = local.Inner<alpha: float = @slope>(a)
  b = Add(t, a)
}
<domain: "local", opset_import: ["": 17]>
Inner <alpha: float = 0.25> (a, low) => (b) {
  t = LeakyRelu<alpha: float = @alpha>(a)
  b = Clip(t, low)
}"""


def test_functions_are_inlined_with_their_attributes_and_defaults(tmp_path):
    result = round_trip(parse(FUNCTIONS, domains=', "local": 1'), tmp_path)
    assert [y.tolist() for y in run(result, x=floats(4))] == [[-3, -1.5, 0, 2], [-0.5, -0.25, 0, 1]]
    assert result.graph.node[0].name == "Outer/Inner/LeakyRelu"


@pytest.mark.parametrize("count", [5, 9001])
def test_constants_of_every_element_type(tmp_path, count):
    random, tensors = np.random.default_rng(0), []
    for name, code in TensorProto.DataType.items()[1:]:
        dtype = helper.tensor_dtype_to_np_dtype(code)
        if code == TensorProto.STRING:
            array = np.resize(np.array(["", 'a "b" \\', "层\n", "0x00", ">"], object), count)
        else:
            values = 2 if code == TensorProto.BOOL else 256
            array = random.integers(0, values, count * dtype.itemsize, np.uint8).view(dtype)
        tensors.append(numpy_helper.from_array(array, name))
    node = helper.make_node("Sink", [tensor.name for tensor in tensors], ["y"], domain="own")
    model = parse("g () => (float y) {}", 28, domains=', "own": 1')
    model.graph.MergeFrom(onnx.GraphProto(node=[node], initializer=tensors))
    assert list(round_trip(model, tmp_path).graph.initializer) == tensors


def test_constant_nodes_of_every_spelling(tmp_path):
    text = """g () => (float a, int64[2] b, string[2] c, float16[2] d) {
      a = Constant<value_float = 1.5>()
      b = Constant<value_ints = [1, 2]>()
      c = Constant<value_strings = ["x", "y"]>()
      d = Constant<value = float16[2] {15360, 64512}>()
    }"""
    assert_survives(parse(text), tmp_path)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializers(tmp_path, indices):
    model = parse("g (float[2, 3] x) => (float[2, 3] y) { y = Add(x, w) }")
    values = numpy_helper.from_array(np.float32([7, 9]), "w")
    model.graph.sparse_initializer.add(values=values, indices=numpy_helper.from_array(np.array(indices)), dims=[2, 3])
    assert run(round_trip(model, tmp_path), x=np.zeros((2, 3), np.float32))[0].tolist() == [[0, 7, 0], [0, 0, 9]]


def test_a_classifier_of_another_domain_gives_maps(tmp_path):
    text = """g (float[N, 2] x) => (seq(map(int64, float)) y) {
      s = ai.onnx.ml.Scaler<offset = [1.0], scale = [2.0]>(x)
      t = ai.onnx.ml.Imputer<imputed_value_floats = [9.0], replaced_value_float = 0.0>(s)
      y = ai.onnx.ml.ZipMap<classlabels_int64s = [4, 6]>(t)
    }"""
    assert_survives(parse(text, domains=', "ai.onnx.ml": 3'), tmp_path, "--optimize-onnx", x=floats(2, 2))


def test_a_custom_op_keeps_attributes_of_every_kind(tmp_path):
    text = """g (float[2] x) => (float[2] y) {
      y = own.Op<i = -1, f = 2.0, s = "a", fs = [1.0], ss = ["b"]>(x, "", x)
    }"""
    model = parse(text, domains=', "own": 3')
    node = model.graph.node[0]
    node.attribute.add(name="blob", type=onnx.AttributeProto.STRING, s=b"\xff\x00")
    node.attribute.add(name="none", type=onnx.AttributeProto.FLOATS)
    result = round_trip(model, tmp_path)
    assert (result.graph.node[0].input, result.graph.node[0].attribute) == (node.input, node.attribute)
    assert result.opset_import == model.opset_import


def test_the_subgraph_of_a_custom_op_is_legalized_too(tmp_path):
    text = "g (float[2] x) => (float[2] y) { y = own.Op<body = b () => (float[2] z) { z = HardSwish(x) }>() }"
    result = round_trip(parse(text, domains=', "own": 1'), tmp_path, "--legalize-onnx=opset=11")
    (body,) = result.graph.node[0].attribute
    assert (body.name, [node.op_type for node in body.g.node]) == ("body", ["HardSigmoid", "Mul"])


def test_names_and_metadata(tmp_path):
    model = parse("g (float[batch, 2] x) => (float[batch, 2] y) <float[2] w = {1, 2}> { y = Add(x, w) }")
    model.MergeFrom(onnx.ModelProto(doc_string="Adds.", domain="org.example", model_version=3))
    model.graph.node[0].name = "层/add"
    helper.set_model_props(model, {"a key": "a\nvalue"})
    result = round_trip(model, tmp_path)
    for field in ("doc_string", "domain", "model_version", "metadata_props"):
        assert getattr(result, field) == getattr(model, field)
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)
    assert [(node.name, list(node.input)) for node in result.graph.node] == [("层/add", ["x", "w"])]


def test_entry_point(tmp_path):
    assert imported(parse("g (float x) => (float y) { y = Neg(x) }"), tmp_path, "--entry-point", "predict") == 0
    assert "<{func = @predict}>" in (tmp_path / "model.mlir").read_text()


WITH_DEFAULT = "g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { v = Neg(w) y = Add(x, v) }"


@pytest.mark.parametrize("feed", [{}, {"w": floats(2)}])
def test_an_initializer_that_is_an_input_can_still_be_fed(tmp_path, feed):
    assert_survives(parse(WITH_DEFAULT), tmp_path, "--optimize-onnx", "--name-axes", x=floats(2), **feed)


@pytest.mark.parametrize(("ir_version", "passes"), [(3, []), (4, ["--freeze-defaults"])])
def test_an_initializer_that_is_an_input_can_be_a_weight(tmp_path, ir_version, passes):
    result = assert_survives(parse(WITH_DEFAULT, 8, ir_version), tmp_path, *passes, "--optimize-onnx", x=floats(2))
    assert ([port.name for port in result.graph.input], op_types(result)) == (["x"], ["Add"])


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (1, 'a = Cast<to = "DOUBLE">(x) b = Relu<consumed_inputs = [0]>(a) y = Cast<to = "FLOAT">(b)'),
        (4, "y = Reshape<shape = [2, 3]>(x)"),
        (6, "y = Add<broadcast = 1>(x, x)"),
        (7, "y, mask = Dropout(x)"),
        (11, "y = Softmax(x)"),
        (17, "a = Cast<to = 11>(x) b = Erf(a) y = Cast<to = 1>(b)"),
        (29, "y = Log1p(x)"),
    ],
)
def test_without_passes_the_opset_and_nodes_stay(tmp_path, opset, nodes):
    model = parse(f"g (float[2, 3] x) => (float[2, 3] y) {{ {nodes} }}", opset)
    result = round_trip(model, tmp_path)
    assert result.opset_import == model.opset_import
    assert op_types(result) == op_types(model)
    for written, given in zip(result.graph.node, model.graph.node):
        assert all(attribute in written.attribute for attribute in given.attribute)


def test_attributes_that_equal_their_default_are_written(tmp_path):
    model = parse("""g (float[1, 1, 2, 2] x, float[4] scales) => (float[?, ?, ?, ?] y) {
      big = Resize(x, "", scales)
      y = MaxPool<kernel_shape = [1, 1]>(big)
    }""")
    nodes = round_trip(model, tmp_path).graph.node
    resize, pool = ({a.name: helper.get_attribute_value(a) for a in node.attribute} for node in nodes)
    assert resize["mode"] == b"nearest" and "antialias" not in resize  # Opset 17 lacks it.
    assert pool == {"ceil_mode": 0, "kernel_shape": [1, 1], "storage_order": 0}


def test_inputs_and_outputs_keep_their_doc_strings(tmp_path):
    model = parse("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    model.graph.input[0].doc_string, model.graph.output[0].doc_string = "in", "out"
    graph = round_trip(model, tmp_path, "--optimize-onnx").graph
    assert (graph.input[0].doc_string, graph.output[0].doc_string) == ("in", "out")
