"""Builds ONNX ops from formulas, inferring their types and folding what is constant."""

from p2o.dialects.onnx.inference.sizes import Dim, Size
from p2o.passes.builder.builder import Builder
from p2o.passes.builder.guards import is_guard
from p2o.passes.builder.value import Node, Value

__all__ = ["Builder", "Dim", "Node", "Size", "Value", "is_guard"]
