#!/usr/bin/env python3
"""Write the dialects' schema tables from the installed paddlepaddle and onnx packages."""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent

ATTRIBUTE_KINDS = {
    "bool": "bool",
    "int": "int",
    "int64_t": "int",
    "float": "f32",
    "double": "f64",
    "std::string": "str",
    "std::vector<bool>": "bools",
    "std::vector<int>": "ints",
    "std::vector<int64_t>": "ints",
    "std::vector<float>": "f32s",
    "std::vector<double>": "f64s",
    "std::vector<std::string>": "strs",
    "std::vector<phi::Scalar>": "scalars",
    "phi::Scalar": "scalar",
    "phi::DataType": "dtype",
    "phi::DataLayout": "str",
    "DataLayout": "str",
}
# Besides ops of one tensor, these take their element type from their first operand.
TYPED_BY_FIRST_OPERAND = re.compile(r"(depthwise_)?conv\dd.*|(batch|layer|group|instance)_norm_?")


def table(source: str, rows: dict[str, Any]) -> str:
    lines = [f"{key}\t{json.dumps(row, separators=(',', ':'))}\n" for key, row in rows.items()]
    return f"# Generated from {source} by scripts/generate_schemas.py. Do not edit.\n" + "".join(lines)


def parameters(signature: str) -> Iterator[tuple[str, str, str]]:
    """The type, name and default of each parameter of a C++ function."""
    for parameter in re.findall(r'(?:"[^"]*"|\{[^}]*\}|[^,])+', signature):
        declaration, _, default = parameter.partition("=")
        type, _, name = declaration.strip().rpartition(" ")
        yield type, name, default.strip()


def default_value(text: str, kind: str) -> Any:
    if kind == "dtype":
        name = text.rpartition("::")[2].lower()
        return None if name == "undefined" else name
    if kind == "str":
        return text.strip('"').rpartition("::")[2]
    if kind.endswith("s"):
        return [default_value(item.strip(), kind[:-1]) for item in text.strip("{}").split(",") if item.strip()]
    if text in ("true", "false"):
        return {"bool": bool, "int": int}.get(kind, float)(text == "true")
    number = float(text.rstrip("fL"))
    return {"bool": bool, "int": int}.get(kind, float)(number)


def paddle_table() -> str:
    import paddle

    include = Path(paddle.__file__).parent / "include/paddle"
    ops = (include / "fluid/pir/dialect/operator/ir/pd_op.h").read_text()
    api_header = (include / "phi/api/include/api.h").read_text()
    declarations = re.findall(r"^PADDLE_API (.*?) (\w+)\((.*)\);", api_header, re.M)
    api = {name: (returned, signature) for returned, name, signature in declarations}
    kernels = paddle.base.core._get_registered_phi_kernels("function")
    rows = {}
    for body in re.split(r"^class ", ops, flags=re.M)[1:]:
        name = re.search(r'return "pd_op\.(\w+)"', body)
        build = re.search(r"void Build\(pir::Builder &builder, pir::OperationArgument &argument,? ?(.*)\);", body)
        if not name or not build or re.search(r"_grad(_|$)|_(sp|sr|xpu)_?$", name[1]):
            continue
        returned, signature = api.get(name[1], ("", ""))
        row = rows[name[1]] = paddle_row(name[1], body, build[1], signature, kernels)
        if signature:
            row["tuples"] = tuples(row, returned, signature)
    return table(f"paddlepaddle {paddle.__version__}", dict(sorted(rows.items())))


def tuples(row: dict[str, Any], returned: str, signature: str) -> list[str]:
    """For the operands and for the results, a letter each: `t` is a tensor, `l` a tuple of them, and `?` either."""
    types = {parameter: type for type, parameter, _ in parameters(signature)}

    def letter(type: str) -> str:
        return "l" if "vector<Tensor>" in type else "t" if re.search("Tensor|Scalar", type) else "?"

    operands = "".join(letter(types.get(name.rstrip("?"), "")) for name in row["operands"])
    results = "".join(map(letter, returned.split(",")))
    # The API leaves out the results that only the backward pass needs.
    return [operands, results if len(results) == len(row["results"]) else "?" * len(row["results"])]


def paddle_row(name: str, body: str, build: str, api: str, kernels: dict[str, Any]) -> dict[str, Any]:
    operands = re.findall(r"pir::Value (\w+)\(\) \{ return operand_source", body)
    api_types = {parameter: type for type, parameter, _ in parameters(api)}
    api_types.pop("dropout_state_in", None)  # It is never saved, so it is absent from files.
    attributes = {}
    for type, parameter, default in parameters(build):
        type = type.removeprefix("const ").rstrip("&")
        if type not in ("pir::Value", "Place", "phi::Place") and parameter not in operands:
            kind = "scalar" if "Scalar&" in api_types.get(parameter, "") else ATTRIBUTE_KINDS[type]
            is_literal = default and not re.search(r"[(/]|_MAX|_MIN", default)
            attributes[parameter] = [kind, default_value(default, kind)] if is_literal else [kind]
    row: dict[str, Any] = {
        # The public API says which operands are required; where it lacks the op, any may be absent.
        "operands": [o + ("?" if "optional" in api_types.get(o, "optional") else "") for o in operands],
        "attributes": attributes,
        "results": re.findall(r"pir::Value (\w+)\(\) \{ return result", body),
    }
    if mutated := [o for o in operands if "Tensor" in api_types.get(o, "") and "const" not in api_types[o]]:
        row["mutates"] = mutated
    tensors = [o for o in operands if "Tensor" in api_types.get(o, "")]
    if len(tensors) == 1 == len(operands) or TYPED_BY_FIRST_OPERAND.fullmatch(name):
        keys = kernels.get(name.rstrip("_"), [])
        if keys and all(re.search("float|complex", key) for key in keys) and "quant" not in name:
            row["floating"] = True
    return row


def onnx_type(text: str) -> str:
    """`seq(tensor(double))` becomes `seq:float64`."""
    *containers, element = [word for word in re.findall(r"\w+", text) if word != "tensor"]
    element = {"float": "float32", "double": "float64"}.get(element, re.sub(r"^(float\d)e", r"\1_e", element))
    return ":".join([*containers, element])


def ml_schemas(schemas: list[Any]) -> list[Any]:
    """The newest form of each op of ai.onnx.ml, less those on maps, which onnx-mlir's text types in another way."""
    usable = [schema for schema in schemas if not schema.deprecated]
    newest = {schema.name: schema for schema in sorted(usable, key=lambda schema: schema.since_version)}
    return [schema for name, schema in newest.items() if name not in ("CastMap", "DictVectorizer", "ZipMap")]


def onnx_table(domain: str = "") -> str:
    import onnx

    def formal(parameter: Any, types: dict[str, str]) -> list[str]:
        variable = parameter.type_str
        if variable not in types:
            variable = onnx_type(variable)
            types[variable] = variable
        repeated = "*" if parameter.is_homogeneous else "**"
        return [parameter.name + {"Single": "", "Optional": "?", "Variadic": repeated}[parameter.option.name], variable]

    def attribute(definition: Any) -> list[Any]:
        kind = definition.type.name.lower()
        if not definition.default_value.type:
            return [kind + ("" if definition.required else "?")]
        default = onnx.helper.get_attribute_value(definition.default_value)
        return [kind, json.loads(json.dumps(default, default=bytes.decode))]

    rows = {}
    schemas = [schema for schema in onnx.defs.get_all_schemas_with_history() if schema.domain == domain]
    for schema in sorted(
        ml_schemas(schemas) if domain else schemas, key=lambda schema: (schema.name, schema.since_version)
    ):
        types = {c.type_param_str: " ".join(map(onnx_type, c.allowed_type_strs)) for c in schema.type_constraints}
        rows[f"{schema.name} {schema.since_version}"] = {
            "inputs": [formal(parameter, types) for parameter in schema.inputs],
            "outputs": [formal(parameter, types) for parameter in schema.outputs],
            "attributes": {name: attribute(definition) for name, definition in sorted(schema.attributes.items())},
            "types": types,
        } | ({"deprecated": True} if schema.deprecated else {})
    return table(f"onnx {onnx.__version__}", rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if a table is out of date")
    check = parser.parse_args().check
    tables = {
        "dialects/paddle/ops.tsv": paddle_table(),
        "dialects/onnx/ops.tsv": onnx_table(),
        "dialects/onnx/ml_ops.tsv": onnx_table("ai.onnx.ml"),
    }
    for path, text in tables.items():
        if not check:
            (ROOT / path).write_text(text)
        elif (ROOT / path).read_text() != text:
            print(f"{path} is out of date; run make generate", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
