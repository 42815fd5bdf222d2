from p2o.dialects.onnx.inference.sizes import broadcast_size, unknown


def test_a_broadcast_size_depends_only_on_the_set_of_its_parts():
    a, b, c = unknown(), unknown(), unknown()
    whole = broadcast_size(broadcast_size(a, b), c)
    assert whole == broadcast_size(a, broadcast_size(c, b)) == broadcast_size(whole, a)
    assert whole != broadcast_size(a, b)
