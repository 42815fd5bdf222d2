"""Shrinks a model that fails to convert, gives wrong results or fails a script, to a few ops."""

from p2o.reduce.driver import Request, reduce_model
from p2o.reduce.failures import PassList, Tester

__all__ = ["PassList", "Request", "Tester", "reduce_model"]
