"""The verbs that read tables. Each writes its outputs and returns the facts of the summary."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from .._arrays import Floats
from .._field import Field, Grid
from .._mean_shift import mean_shift
from .arguments import keywords
from .files import TABLES, TIFFS, Outputs
from .points import Points, check_new_name, choose_points
from .tables import read_table, write_table
from .wording import count, listed, size


def _read_points(options: Namespace) -> Points:
    table = read_table(options.inputs[0], options)
    return choose_points(table, options, options.columns, options.weights)


@contextmanager
def _naming_columns(points: Points) -> Iterator[None]:
    """Say in the table's terms what the library says about an array."""
    try:
        yield
    except ValueError as error:
        message = str(error).replace("; try points.T", "")
        for axis, name in enumerate(points.names):
            message = message.replace(f"along axis {axis},", f"in {name!r},")
        raise ValueError(message) from error


def _describe(points: Points, bandwidth: Floats) -> list[str]:
    widths = np.sqrt(np.diag(bandwidth)).tolist()
    tilted = int(np.count_nonzero(bandwidth)) > len(bandwidth)
    shown = listed(widths[:1] if len(set(widths)) == 1 else widths)
    return [f"used {listed(points.names, 40)}", f"bandwidth {shown}" + " (full matrix)" * tilted]


def cluster(options: Namespace, outputs: Outputs) -> list[str]:
    """Write the table back with each row's cluster."""
    points, name = _read_points(options), options.name or "cluster"
    check_new_name(points.table, name)
    given = keywords(options, "bandwidth", "kernel", "prominence", "blurring", "progress")
    with _naming_columns(points):
        clusters = mean_shift(points.values, weights=points.weights, **given)
    if options.n_clusters:
        clusters = clusters.cut(options.n_clusters)
    labelled = points.with_column(name, clusters.labels, -1)
    notes = write_table(labelled, outputs["output"], options.keep_formulas)
    if options.modes:
        columns = [np.arange(len(clusters.sizes)), *clusters.modes.T, clusters.sizes]
        modes = points.table.with_columns([name, *points.names, "size"], columns)
        write_table(modes, outputs["modes"], options.keep_formulas)
    if options.plot:
        from . import figures

        figures.clusters(outputs["plot"], points.names, points.values, clusters)
    found = f"{count(len(clusters.modes), 'cluster')} in {count(len(points.values), 'row')}"
    merged = [f"prominence {clusters.prominence:.4g}"] if clusters.prominence else []
    return [found, *_describe(points, clusters.bandwidth), *merged, *points.notes, *notes]


def _write_grid(grid: Grid, points: Points, name: str, path: Path, keep: bool) -> list[str]:
    if path.suffix == ".npz":
        arrays = {f"axis_{index}": axis for index, axis in enumerate(grid.axes)}
        np.savez(path, values=grid.values, **arrays)  # type: ignore[arg-type]
    elif path.suffix == ".npy":
        np.save(path, grid.values)
    elif path.suffix in TIFFS:
        from .images import write_tiff

        write_tiff(np.atleast_2d(grid.values), path)
    else:
        columns = [a.ravel() for a in (*np.meshgrid(*grid.axes, indexing="ij"), grid.values)]
        return write_table(points.table.with_columns([*points.names, name], columns), path, keep)
    return []


def _read_queries(options: Namespace, points: Points) -> Points:
    table = read_table(options.queries, options)
    by_name = table.has_header and points.table.has_header
    queries = choose_points(table, options, points.names if by_name else None, None)
    if len(queries.names) != len(points.names):
        raise ValueError(
            f"{table.path} has {count(len(queries.names), 'numeric column')}, but the points have "
            f"{len(points.names)}."
        )
    return queries


def density(options: Namespace, outputs: Outputs) -> list[str]:
    """Write the table, or that of the queries, with each row's density; or write a grid."""
    output, name = outputs["output"], options.name or ("log_density" if options.log else "density")
    on_grid = bool(keywords(options, "shape", "bounds")) or output.suffix not in TABLES
    if on_grid and (options.queries or options.log):
        raise ValueError(
            "--queries and --log do not go with a grid, which --shape, --bounds, .npz and .tif "
            "ask for."
        )
    points = _read_points(options)
    queries = _read_queries(options, points) if options.queries else points
    if not on_grid:
        check_new_name(queries.table, name)
    given = keywords(options, "bandwidth", "kernel", "rtol", "reflect")
    with _naming_columns(points):
        field = Field(points.values, weights=points.weights, **given)
    found, notes, grid = f"density of {count(len(points.values), 'row')}", points.notes, None
    if on_grid:
        grid = field.grid(**keywords(options, "shape", "bounds", "progress"))
        notes = notes + _write_grid(grid, points, name, output, options.keep_formulas)
        ends = listed(f"{axis[0]:.6g} to {axis[-1]:.6g}" for axis in grid.axes)
        found += f" on {size(grid.values.shape)} nodes from {ends}"
    else:
        at = queries.values if options.queries else None
        values = field.density(at, log=options.log, progress=options.progress)
        if options.queries:
            found += f" at {count(len(values), 'row')} of {options.queries}"
            notes = notes + [f"in the queries, {note}" for note in queries.notes]
        table = queries.with_column(name, values, None)
        notes = notes + write_table(table, output, options.keep_formulas)
    if options.plot:
        from . import figures

        if len(points.names) > 2:  # the marginal density of the first two columns
            given = keywords(options, "kernel") | {"bandwidth": field.bandwidth[:2, :2]}
            grid = Field(points.values[:, :2], weights=points.weights, **given).grid()
        figures.density(outputs["plot"], points.names, grid or field.grid())
    return [found, *_describe(points, field.bandwidth), *notes]
