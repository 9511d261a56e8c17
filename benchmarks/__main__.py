"""Time votefield beside its peers: `make bench`, or `make bench ARGS=density` for one suite."""

import argparse
import importlib

from votefield import _core

# Each module has `main(options)`, and is imported only when asked for, as its peers must be there.
SUITES = [
    "density",
    "modes",
    "real_data",
    "scaling",
    "segmentation",
    "segmentation_quality",
    "matching",
    "motion",
    "command",
    "structure",
    "bandwidths",
    "dropin_density",
    "dropin_mean_shift",
    "clustering",
    "blobs",
    "blobs_quality",
    "chunks",
]

parser = argparse.ArgumentParser(prog="benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", metavar="suite", help=f"any of {', '.join(SUITES)}")
parser.add_argument("--seed", type=int, default=0, help="draws other random point sets")
parser.add_argument("--bsds", metavar="FOLDER", help="BSDS500 images with their ground truth")
parser.add_argument("--middlebury", metavar="FOLDER", help="Middlebury flow pairs with their truth")
parser.add_argument("--clustering", metavar="FOLDER", help="labelled point sets")
options = parser.parse_args()
if unknown := set(options.suites) - set(SUITES):
    parser.error(f"no such suite: {', '.join(sorted(unknown))}")

print(f"{_core.thread_count()} threads, {_core.instruction_set()}")
for suite in options.suites or SUITES:
    print(f"\n### {suite}\n")
    importlib.import_module(f"benchmarks.{suite}").main(options)
