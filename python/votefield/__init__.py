"""Feature-space analysis by kernel voting."""

from ._runtime import threads

__all__ = [
    "threads",
]
