"""The numbers of the fields that the writer fills, for each message of onnx.proto."""


class Graph:
    NODE, NAME, INITIALIZER, INPUT, OUTPUT, VALUE_INFO = 1, 2, 5, 11, 12, 13


class Function:
    INPUT, OUTPUT, ATTRIBUTE, NODE = 4, 5, 6, 7


class Node:
    INPUT, OUTPUT, NAME, OP_TYPE, ATTRIBUTE, DOMAIN = 1, 2, 3, 4, 5, 7


class Attribute:
    NAME, FLOAT, INT, STRING, TENSOR, GRAPH, FLOATS, INTS, STRINGS, TYPE_PROTO, KIND = 1, 2, 3, 4, 5, 6, 7, 8, 9, 14, 20


class AttributeKind:
    """The values of an attribute's `KIND`."""

    FLOAT, INT, STRING, TENSOR, GRAPH, FLOATS, INTS, STRINGS, TYPE_PROTO = 1, 2, 3, 4, 5, 6, 7, 8, 13


class Tensor:
    DIMS, DATA_TYPE, STRING_DATA, NAME, RAW_DATA = 1, 2, 6, 8, 9


class ValueInfo:
    NAME, TYPE, DOC_STRING = 1, 2, 3


class Type:
    TENSOR, SEQUENCE, MAP, OPTIONAL = 1, 4, 5, 9
    ELEMENT = 1
    """In the types of a tensor, a sequence and an optional."""
    SHAPE = 2
    MAP_KEY, MAP_VALUE = 1, 2


class Shape:
    DIM = 1
    DIM_VALUE, DIM_PARAM = 1, 2
