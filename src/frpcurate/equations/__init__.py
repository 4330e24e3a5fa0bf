"""Design equations as pure array functions."""

from frpcurate.equations.registry import EQUATIONS

__all__ = ["EQUATIONS"]
