"""The built-in ops, made from the registry. Their types are in _ops.pyi."""

from ._registry import functions

globals().update(functions)
__all__ = list(functions)
