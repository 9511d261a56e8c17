"""Feature-space analysis by kernel voting."""

from ._bandwidth import select_bandwidth
from ._blobs import Blobs
from ._field import Field, Grid
from ._match import Matches, match
from ._mean_shift import Clusters, ModeTree, mean_shift
from ._motion import Motion, motion
from ._runtime import threads
from ._segment import Segmentation, segment
from ._smooth import smooth
from ._structure import Structure, tensor_vote, tensor_vote_image
from ._support_blobs import ScaleSpace, select_blobs, sparse_scale_space, support_blobs
from ._votes import density, density_gradient, density_grid, mean_shift_vectors, vote

__all__ = [
    "Blobs",
    "Clusters",
    "Field",
    "Grid",
    "Matches",
    "ModeTree",
    "Motion",
    "ScaleSpace",
    "Segmentation",
    "Structure",
    "density",
    "density_gradient",
    "density_grid",
    "match",
    "mean_shift",
    "mean_shift_vectors",
    "motion",
    "segment",
    "select_bandwidth",
    "select_blobs",
    "smooth",
    "sparse_scale_space",
    "support_blobs",
    "tensor_vote",
    "tensor_vote_image",
    "threads",
    "vote",
]

# Pickles name a class by its module, and must outlive any move of the private ones.
for _name in __all__:
    globals()[_name].__module__ = __name__
