from p2o.passes.optimize import transposes
from support.rules import Match, Miss, op, rule_tests, weight


def there(x):
    return op.Transpose(x, perm=[2, 0, 1])


def back(x):
    return op.Transpose(x, perm=[1, 2, 0])


CASES = {
    transposes.join_transposes: [
        Match(lambda x: back(there(x)), x="n,m,k", leaves=""),
        Match(lambda x: op.Transpose(there(x)), x="n,m,k", leaves="Transpose"),
        Match(lambda x: op.Transpose(x, perm=[0, 1]), x="n,m", leaves=""),
        Miss(there, x="n,m,k"),
    ],
    transposes.sink_transpose: [
        Match(lambda x: back(op.Relu(there(x) - weight(3, 1))), x="3,3,3", leaves="Sub Relu"),
        Match(lambda x: back(op.Clip(there(x), None, 0.5)), x="n,m,k", leaves="Clip"),
        Match(lambda x, y: back(op.Concat(there(x), there(y), axis=-1)), x="n,m,3", y="n,2,3", leaves="Concat"),
        Miss(lambda x, y: back(there(x) + back(y)), x="3,3,3", y="3,3,3"),
        Miss(lambda x, y: back(there(x) + y), x="3,3,3", y="3"),
        Miss(lambda x: back(op.Transpose(x) + weight(2, 3, 3)), x="3,3"),
        Miss(lambda x: back(op.Softmax(op.Relu(there(x)))), x="n,m,k"),
        Miss(lambda x: (op.Softmax(y := there(x)), back(op.Relu(y))), x="n,m,k"),
    ],
}

test_rule = rule_tests(CASES)
