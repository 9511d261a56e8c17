"""Start-up of the package and the command, and what clustering adds to copying a CSV."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import format_seconds, print_header, print_row

IMPORT = """
import time, numpy
start = time.perf_counter()
import votefield
print(time.perf_counter() - start)
"""
COPIES = {
    "pandas": "import pandas; pandas.read_csv('in.csv').to_csv('copy.csv', index=False)",
    "Polars": "import polars; polars.read_csv('in.csv').write_csv('copy.csv')",
    "its own reader and writer": """
from pathlib import Path
from votefield._cli import arguments, points, tables
options = arguments.parse("cluster in.csv -o copy.csv".split())
table = tables.read_table(Path("in.csv"), options)
points.choose_points(table, options, None, None)
tables.write_table(table, Path("copy.csv"))
""",
}


def python(folder, *arguments):
    """Return a new process's seconds and output, with bytecode cached as it is once installed."""
    cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(Path(folder, "cache"))}
    start = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, *arguments], cwd=folder, env=os.environ | cached
    )
    return time.perf_counter() - start, output


def median_of(runs, measure):
    measure()
    return statistics.median(measure() for _ in range(runs))


def print_goal(work, value, goal, show):
    print_row(work, show(value), show(goal) + ("" if value <= goal else " MISSED"))


def main(options):
    rng = np.random.default_rng(options.seed)
    points = rng.normal(size=(1_000_000, 2)) + rng.choice(rng.uniform(0, 30, (8, 2)), 1_000_000)
    with tempfile.TemporaryDirectory() as folder:

        def seconds(runs, *arguments):
            return median_of(runs, lambda: python(folder, *arguments)[0])

        pl.DataFrame(points, ["x", "y"]).write_csv(Path(folder, "in.csv"))
        print_header("Work", "Measured", "At most")
        added = median_of(5, lambda: float(python(folder, "-c", IMPORT)[1]))
        print_goal("`import votefield` after NumPy", added, 0.03, format_seconds)
        print_goal(
            "`votefield --help`", seconds(5, "-m", "votefield", "--help"), 0.2, format_seconds
        )
        line = ["cluster", "in.csv", "-o", "out.csv", "--bandwidth", "0.5"]
        ours = seconds(3, "-m", "votefield", *line)
        print_row("`votefield cluster`, 1e6 rows", format_seconds(ours), "")
        for name, script in COPIES.items():
            alone = seconds(1 if name == "pandas" else 3, "-c", script)
            work = f"That, over reading and writing with {name} ({format_seconds(alone)})"
            print_goal(work, ours / alone, 2, "{:.2f}x".format)
