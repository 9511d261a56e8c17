"""Density, mean shift, smoothing and matching for Dask arrays. Needs the extra ``dask``."""

from ._clusters import Clusters
from ._density import density, density_grid
from ._match import match
from ._mean_shift import mean_shift
from ._smooth import smooth

__all__ = ["Clusters", "density", "density_grid", "match", "mean_shift", "smooth"]

for _name in __all__:
    globals()[_name].__module__ = __name__
