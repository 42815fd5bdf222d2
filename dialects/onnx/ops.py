"""The ops of the onnx dialect: one class for each schema, and the few that have none."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, OpTraits
from xdsl.traits import IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException

from p2o.dialects.core.attributes import to_python
from p2o.dialects.core.constraints import unknown_attribute, with_suggestion
from p2o.dialects.core.dtypes import FLOAT32, INT64, STRING
from p2o.dialects.core.locations import NODE_NAME
from p2o.dialects.core.types import are_compatible, is_none, make_type, type_info
from p2o.dialects.onnx.extensions import extension_schemas
from p2o.dialects.onnx.schema import VERSIONS, Schema, schema
from p2o.dialects.onnx.verifier import verify_op, verify_region_ends
from p2o.dialects.weights import Dense, Tensor, print_tensor, tensor_attr, to_tensor

if TYPE_CHECKING:
    from xdsl.parser import Parser
    from xdsl.printer import Printer

RANDOM_OPS = frozenset(
    ["Bernoulli", "Dropout", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"]
)


class OnnxOp(Operation):
    """The base of every op. Schema attributes are its properties."""

    short_name: ClassVar[str]
    traits = OpTraits(lambda: (Pure(),))

    def attrs(self) -> dict[str, Any]:
        """The attributes as Python values."""
        return {name: to_python(value) for name, value in self.properties.items()}

    def _adopt(self, *names: str) -> None:
        """Older text keeps properties among the other attributes."""
        for name in names:
            if name in self.attributes:
                self.properties[name] = self.attributes.pop(name)


class SchemaOp(OnnxOp):
    schema: ClassVar[Schema]

    _ANNOTATIONS: ClassVar = frozenset([NODE_NAME, "input_names", "output_names", "device"])
    """What onnx-mlir may note on any op. Other attributes that aren't the op's own have a dot in their names."""

    def __post_init__(self) -> None:
        if kinds := self.schema.kinds:
            self._adopt(*kinds)
            self.properties = dict(sorted((self.schema.defaults | self.properties).items()))

    def verify_(self) -> None:
        for name in self.attributes:
            if name not in self._ANNOTATIONS and "." not in name:
                raise VerifyException(unknown_attribute(name, self.schema.kinds))
        verify_op(self, self.schema, self.properties)


class StandardOp(SchemaOp):
    """An op of ONNX's main domain."""


class ExtensionOp(SchemaOp):
    """An op of ai.onnx.ml, or one of onnx-mlir's own. `--expand-onnx-mlir-ops` turns it into what a file can hold."""


class ConstantOp(OnnxOp):
    """Initializers are constants too. `onnx.name` keeps a weight's name."""

    name, short_name = "onnx.Constant", "Constant"
    _SHORT_FORMS: ClassVar = {
        f"value_{kind}{plural}": dtype
        for kind, dtype in (("int", INT64), ("float", FLOAT32), ("string", STRING))
        for plural in ("", "s")
    }

    def __post_init__(self) -> None:
        if "value" in self.properties:
            return
        self._adopt("value", "sparse_value", *self._SHORT_FORMS)
        if "sparse_value" in self.properties:  # The reader has already made it dense.
            self.properties["value"] = self.properties.pop("sparse_value")
        for name, dtype in self._SHORT_FORMS.items():
            if name in self.properties:
                array = dtype.cast(to_python(self.properties.pop(name)))
                self.properties["value"] = tensor_attr(Dense(dtype, array.shape, array))

    @property
    def tensor(self) -> Tensor:
        tensor = to_tensor(self.properties["value"])
        assert tensor is not None
        return tensor

    def verify_(self) -> None:
        if self.operands or len(self.results) != 1 or self.regions:
            raise VerifyException("takes no operands and has one result")
        if "value" not in self.properties or to_tensor(self.properties["value"]) is None:
            raise VerifyException("needs a 'value' that is a tensor")
        info, tensor = type_info(self.results[0].type), self.tensor
        dims = tensor.shape if info is None or info.dims is None else info.dims
        fits = len(dims) == len(tensor.shape) and all(size in (None, own) for size, own in zip(dims, tensor.shape))
        if info is None or info.containers or info.dtype is not tensor.dtype or not fits:
            raise VerifyException(f"holds {make_type(tensor.dtype, tensor.shape)}, not {self.results[0].type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        if parser.parse_optional_punctuation(":"):
            return cls.create(attributes=attributes, result_types=[parser.parse_type()])
        value = parser.parse_attribute()
        if (tensor := to_tensor(value)) is None:
            parser.raise_error("expected a constant tensor")
        type = make_type(tensor.dtype, tensor.shape)
        return cls.create(properties={"value": value}, attributes=attributes, result_types=[type])

    def print(self, printer: Printer) -> None:
        if type_info(type := self.results[0].type) == (self.tensor.dtype, self.tensor.shape, ()):
            printer.print_op_attributes(self.attributes)
            printer.print_string(" ")
            print_tensor(printer, self.properties["value"])
        else:
            printer.print_op_attributes(self.attributes | self.properties)
            printer.print_string(" : ")
            printer.print_attribute(type)


class NoValueOp(OnnxOp):
    """Fills the slot of an absent optional operand."""

    name, short_name = "onnx.NoValue", "NoValue"

    def __post_init__(self) -> None:
        self.attributes.pop("value", None)
        self.properties["value"] = UnitAttr()

    def verify_(self) -> None:
        if self.operands or self.regions or len(self.results) != 1 or not is_none(self.results[0].type):
            raise VerifyException("takes no operands and has one result, of type none")


class CustomOp(OnnxOp):
    """An op of another domain: `function_name`, with `domain_name` and its own attributes beside it."""

    name, short_name = "onnx.Custom", "Custom"
    traits = OpTraits(tuple)

    RESERVED: ClassVar = frozenset(
        ["function_name", "domain_name", "domain_version", "region_names", "empty_lists", "onnx_node_name"]
    )
    """Attributes that describe the node, and are not its own. docs/onnx.md explains them."""

    def __post_init__(self) -> None:
        self._adopt("function_name")

    @property
    def region_names(self) -> Any:
        return to_python(self.attributes["region_names"]) if "region_names" in self.attributes else ()

    def verify_(self) -> None:
        if not isinstance(self.properties.get("function_name"), StringAttr):
            raise VerifyException("needs a string for 'function_name'")
        if not isinstance(self.attributes.get("domain_name"), StringAttr):
            raise VerifyException("needs a string for 'domain_name'")
        names = self.region_names
        if not isinstance(names, tuple) or [type(name) for name in names] != [str] * len(self.regions):
            raise VerifyException("needs a string in 'region_names' for each region")
        verify_region_ends(self)


class _Terminator(OnnxOp):
    traits = OpTraits(lambda: (IsTerminator(),))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position = parser.pos
        names = parser.parse_optional_undelimited_comma_separated_list(
            parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
        )
        types: Sequence[Attribute] = ()
        if names:
            parser.parse_punctuation(":")
            types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        return cls.create(operands=parser.resolve_operands(names or (), types, position))

    def print(self, printer: Printer) -> None:
        if self.operands:
            printer.print_string(" ")
            printer.print_list(self.operands, printer.print_operand)
            printer.print_string(" : ")
            printer.print_list(self.operand_types, printer.print_attribute)


def return_mismatch(op: Operation, function: FuncOp) -> str:
    declared, given = (", ".join(map(str, types)) for types in (function.function_type.outputs, op.operand_types))
    return f"does not return the function's result types: it returns ({given}), and the function declares ({declared})"


class ReturnOp(_Terminator):
    name, short_name = "onnx.Return", "Return"

    def verify_(self) -> None:
        function = self.parent_op()
        if not isinstance(function, FuncOp) or self.next_op:
            raise VerifyException("must end a function")
        declared = function.function_type.outputs.data
        if len(declared) != len(self.operands) or not all(map(are_compatible, declared, self.operand_types)):
            raise VerifyException(return_mismatch(self, function))


class YieldOp(_Terminator):
    name, short_name = "onnx.Yield", "Yield"

    def verify_(self) -> None:
        if not isinstance(self.parent_op(), StandardOp | CustomOp) or self.next_op:
            raise VerifyException("must end the region of an ONNX op")


class EntryPointOp(OnnxOp):
    name, short_name = "onnx.EntryPoint", "EntryPoint"
    traits = OpTraits(tuple)

    def __post_init__(self) -> None:
        self._adopt("func")

    @property
    def function_name(self) -> str:
        symbol = self.properties["func"]
        assert isinstance(symbol, SymbolRefAttr)
        return symbol.root_reference.data

    def verify_(self) -> None:
        if not isinstance(self.properties.get("func"), SymbolRefAttr):
            raise VerifyException("needs a function's name for 'func'")
        if not isinstance(self.parent_op(), ModuleOp):
            raise VerifyException("must be at the top of the module")
        siblings = self.parent.ops if self.parent else ()
        names = [f"@{op.sym_name.data}" for op in siblings if isinstance(op, FuncOp)]
        if (name := f"@{self.function_name}") not in names:
            raise VerifyException(with_suggestion(f"names {name}, which is not a function of this module", name, names))


class MetadataOp(OnnxOp):
    """An entry of long metadata. Only text has it, after the functions, where it is out of the way."""

    name, short_name = "onnx.Metadata", "Metadata"
    traits = OpTraits(tuple)

    def verify_(self) -> None:
        if not isinstance(self.parent_op(), ModuleOp):
            raise VerifyException("must be at the top of the module")


BY_HAND = {op.short_name: op for op in (ConstantOp, NoValueOp, CustomOp, ReturnOp, YieldOp, EntryPointOp, MetadataOp)}
_ONNX_MLIR_NAMES = {
    "BatchNormalizationInferenceMode": "BatchNormalization",
    "MaxPoolSingleOut": "MaxPool",
    # The newest forms of these two only say that they are deprecated.
    "Scatter": "ScatterV9",
    "Upsample": "UpsampleV9",
}


def op_names() -> list[str]:
    """Without the names of older forms."""
    return list(dict.fromkeys([*BY_HAND, *VERSIONS, *extension_schemas()]))


@cache
def op_class(name: str) -> type[OnnxOp] | None:
    """The class of `onnx.<name>`, made on first use."""
    if name in BY_HAND:
        return BY_HAND[name]
    if name in _ONNX_MLIR_NAMES:
        return op_class(_ONNX_MLIR_NAMES[name])
    standard = schema(name)
    if (found := standard or extension_schemas().get(name)) is None:
        return None
    fields: dict[str, Any] = {"name": f"onnx.{name}", "short_name": name, "schema": found}
    if found.name in RANDOM_OPS or found.regions:
        fields["traits"] = OpTraits(tuple)
    return type(f"{name}Op", (StandardOp if standard else ExtensionOp,), fields)
