from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Frame: TypeAlias = tuple[NDArray[Any], str | None, NDArray[np.bool_] | None]
_Floats: TypeAlias = NDArray[np.float64]
_Labels: TypeAlias = NDArray[np.int64]
_Report: TypeAlias = Callable[[float], None] | None

def thread_count() -> int: ...
def set_thread_count(count: int) -> None: ...
def instruction_set() -> str: ...

class CholeskyFactor:
    def __init__(self, lower: _Floats) -> None: ...

class _Sums:
    def bandwidth(self) -> _Floats: ...
    def density(self, queries: _Floats, report: _Report) -> _Floats: ...
    def log_density(self, queries: _Floats, report: _Report) -> _Floats: ...
    def gradient(self, queries: _Floats, report: _Report) -> _Floats: ...
    def grid(
        self, shape: Sequence[int], bounds: Sequence[Sequence[float]] | None, report: _Report
    ) -> tuple[_Floats, tuple[_Floats, ...]]: ...
    def vote(self, values: _Floats, queries: _Floats, report: _Report) -> _Floats: ...
    def sample(self, count: int, seed: int) -> _Floats: ...

class Field(_Sums):
    def __init__(
        self,
        points: _Floats,
        bandwidth: str | _Floats | CholeskyFactor,
        kernel: str,
        weights: _Floats | None,
        rtol: float,
        reuse: bool,
    ) -> None: ...
    def shift(self, queries: _Floats, report: _Report) -> _Floats: ...

class ReflectedField(_Sums):
    def __init__(
        self,
        points: _Floats,
        bandwidth: str | _Floats,
        kernel: str,
        weights: _Floats | None,
        rtol: float,
        reuse: bool,
        walls: Sequence[Sequence[float]],
    ) -> None: ...

def select_bandwidth(
    points: _Floats, method: str, kernel: str, weights: _Floats | None, report: _Report = None
) -> _Floats: ...
def bin_seeds(
    points: _Floats, size: float, least_count: int, as_floats: bool
) -> tuple[_Floats, _Floats]: ...
def flat_mean_shift(
    points: _Floats,
    bandwidth: float,
    seeds: _Floats | None,
    fallbacks: _Floats | None,
    max_iterations: int,
    label_all: bool,
) -> tuple[_Floats, _Labels, int]: ...
def nearest_centres(points: _Floats, centres: _Floats) -> _Labels: ...
def mean_window_radius(points: _Floats, count: int) -> float: ...
def force_engine(engine: Literal["tiles", "grid"] | None) -> None: ...
def grid_answers() -> int: ...

_Leaves: TypeAlias = tuple[_Labels, _Floats, _Floats, _Labels, _Floats, _Labels]
_Tree: TypeAlias = tuple[_Labels, _Floats, _Floats, _Floats]
_Level: TypeAlias = tuple[_Labels, _Labels, _Labels, _Labels, float]

def mean_shift(field: Field, blurring: bool, report: _Report) -> _Leaves: ...
def auto_mean_shift(
    points: _Floats, kernel: str, weights: _Floats | None, blurring: bool, report: _Report
) -> tuple[_Floats, _Leaves, _Tree, _Level]: ...
def mode_tree(
    field: Field, labels: _Labels, modes: _Floats, report: _Report, crowds: _Floats | None = None
) -> _Tree: ...
def merge_modes(
    parents: _Labels, prominences: _Floats, labels: _Labels, prominence: float
) -> _Level: ...
def cut_modes(
    parents: _Labels, prominences: _Floats, labels: _Labels, n_clusters: int
) -> _Level: ...
def predict(
    field: Field,
    modes: _Floats,
    places: _Floats,
    labels: _Labels,
    queries: _Floats,
    report: _Report,
) -> _Labels: ...
def paths(field: Field, starts: _Floats, report: _Report) -> list[_Floats]: ...

_Regions: TypeAlias = tuple[NDArray[np.int32], _Labels, _Floats]

class SmoothOptions:
    spatial_bandwidth: list[float]
    range_bandwidth: list[float]
    value_range: list[tuple[float, float]]
    def __init__(
        self,
        spatial_bandwidth: list[float],
        range_bandwidth: list[float],
        value_range: list[tuple[float, float]],
        kernel: str,
        blurring: bool,
        max_iterations: int | None,
    ) -> None: ...

def smooth(
    values: NDArray[Any],
    color: str | None,
    valid: NDArray[np.bool_] | None,
    options: SmoothOptions,
    positions: bool,
    report: _Report,
) -> tuple[_Floats, _Floats]: ...
def segment(
    values: NDArray[Any],
    color: str | None,
    valid: NDArray[np.bool_] | None,
    filter: SmoothOptions,
    min_size: int | None,
    merge: float | None,
    report: _Report,
) -> tuple[_Regions, _Regions, NDArray[np.int32], _Floats, SmoothOptions, int, float]: ...
def cut(
    labels: NDArray[np.int32],
    sizes: _Labels,
    means: _Floats,
    merges: NDArray[np.int32],
    n_regions: int,
) -> _Regions: ...
def match(
    first: _Frame,
    second: _Frame,
    window: tuple[int, int],
    search: tuple[int, int],
    step: tuple[int, int],
    positions: _Floats | None,
    initial: _Floats | None,
    peaks: int | None,
    by_gradient: bool,
    report: _Report,
) -> tuple[_Floats, _Floats, int, NDArray[np.float32], NDArray[np.float32]]: ...
def motion(
    first: _Frame, second: _Frame, search: tuple[int, int] | None, as_paper: bool, report: _Report
) -> tuple[
    NDArray[np.float32], NDArray[np.float32], NDArray[np.uint8], NDArray[np.int32], list[int]
]: ...

_Structure = tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[np.int32]]

def tensor_vote(
    points: _Floats,
    bandwidth: float,
    normals: _Floats | None,
    queries: _Floats | None,
    passes: int,
    report: _Report,
) -> _Structure: ...
def tensor_vote_image(
    values: NDArray[Any],
    valid: NDArray[np.bool_] | None,
    bandwidth: list[float],
    feature: str,
    sigma: float | None,
    scales: int,
    threshold: float | None,
    passes: int,
    report: _Report,
) -> tuple[_Structure, str, float, float]: ...

_Blobs: TypeAlias = tuple[list[int], NDArray[np.int64], _Floats, _Floats, float]

def support_blobs(
    values: NDArray[Any],
    sigma: list[float],
    epsilon: float,
    C: float,
    osqp: bool,
    rtol: float,
    max_iterations: int | None,
    start: _Blobs | None,
    report: _Report,
) -> tuple[_Blobs, float, int]: ...
def sparse_scale_space(
    values: NDArray[Any], sigma: list[float], epsilon: float, report: _Report
) -> tuple[_Floats, _Floats]: ...
def select_blobs(
    values: NDArray[Any], count: int, sigmas: list[list[float]], report: _Report
) -> _Blobs: ...
def refit_blobs(parts: _Blobs, values: NDArray[Any], report: _Report) -> _Blobs: ...
def blob_coefficients(parts: _Blobs) -> _Floats: ...
def render_blobs(
    parts: _Blobs, axes: list[_Floats], order: list[int], report: _Report
) -> _Floats: ...

# For votefield.dask.
_Cells: TypeAlias = tuple[int, _Floats]
_Intervals: TypeAlias = Sequence[Sequence[float]]
_Pair: TypeAlias = Sequence[int]
LARGEST_SURVEY: int
MATCH_MARGIN: int
SAMPLE_LENGTH: int

def describe_chunk(
    points: _Floats, weights: _Floats | None, with_moments: bool
) -> tuple[int, float, float, float, float, _Floats, _Floats, _Floats, _Floats, _Floats]: ...
def default_bounds(field: Field) -> _Intervals: ...
def rule_from_moments(
    rows: int, count: int, effective: float, covariance: _Floats, rule: str, kernel: str
) -> _Floats: ...

class SharedPatch:
    exists: bool
    covers_voters: bool
    def __init__(
        self, outline: Field, count: float, chunk: float, lightest: float, most_cells: float
    ) -> None: ...
    def spread(self, points: _Floats, weights: _Floats | None, share: float) -> _Floats: ...
    def answer(self, grid: _Floats, queries: _Floats, log: bool) -> _Floats: ...

def condense(
    outline: Field, points: _Floats, weights: _Floats | None, unit: float
) -> _Cells | None: ...
def merge_cells(parts: Sequence[_Cells], dim: int) -> _Cells | None: ...
def delegates(outline: Field, cells: _Cells) -> tuple[_Floats, _Floats, _Floats]: ...
def mean_shift_from(field: Field, starts: _Floats) -> _Leaves: ...
def priorities(first: int, count: int, weights: _Floats | None) -> _Floats: ...

class Choice:
    def __init__(
        self, sample: _Floats, weights: _Floats | None, rows: _Labels, effective: float
    ) -> None: ...
    def bandwidth(self) -> _Floats: ...
    def prominence(self, parents: _Labels, prominences: _Floats, depths: _Floats) -> float: ...

def describe_tile(
    image: _Frame, with_objects: bool
) -> tuple[NDArray[np.uint8], _Intervals, _Intervals]: ...
def range_samples(shape: Sequence[int]) -> list[int]: ...
def noise_ranks(present: int) -> list[int]: ...
def plan_smoothing(
    samples: _Frame,
    options: SmoothOptions,
    extremes: _Intervals,
    objects: _Intervals,
    for_ranges: Sequence[int],
    for_noise: Sequence[int],
) -> tuple[SmoothOptions, int, list[float]]: ...
def smooth_crop(
    image: _Frame,
    options: SmoothOptions,
    extremes: _Intervals,
    origin: Sequence[int],
    whole_shape: Sequence[int],
    begin: Sequence[int],
    end: Sequence[int],
    positions: bool,
) -> tuple[_Floats, _Floats] | None: ...
def lay_windows(
    frame: _Pair, window: _Pair, search: _Pair, step: _Pair, positions: _Floats | None
) -> tuple[_Floats, _Floats]: ...
