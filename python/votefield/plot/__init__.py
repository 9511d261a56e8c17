"""Pictures of votefield's results, on matplotlib axes. They need the ``plot`` extra.

Each function draws on `ax`, or else on pyplot's current axes, and returns the axes.
"""

try:
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'votefield.plot needs matplotlib. Run: pip install "votefield[plot]"', name=error.name
    ) from error

from ._blobs import blobs
from ._flow import flow, flow_colors
from ._points import clusters, density
from ._regions import layers, regions
from ._tensors import structure, voting_field

__all__ = [
    "blobs",
    "clusters",
    "density",
    "flow",
    "flow_colors",
    "layers",
    "regions",
    "structure",
    "voting_field",
]
