"""Other labs' public recordings. Each loader gives a list of `Recording`s, one per session."""

from .ofc import ofc_juice_choice

__all__ = ["ofc_juice_choice"]
