"""The command's verbs and options. An option that is not given leaves the library's default."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from . import values
from .files import IMAGES, LABEL_IMAGES, PLOTS, TABLES, TIFFS
from .wording import count, listed, one_line


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, allow_abbrev=False)
        # Before Python 3.14, -1e3 and -5,5 would be taken for options.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"votefield: {one_line(message, sys.stderr)}. See {self.prog} --help.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version  # slow to import

        print("votefield", version("votefield"))
        parser.exit()


class _Options:
    """One titled group of a verb's options."""

    def __init__(self, parser: argparse.ArgumentParser, title: str) -> None:
        self._add = parser.add_argument_group(title).add_argument

    def one(
        self, name: str, read: Callable[[str], Any], shown: str, text: str, **more: Any
    ) -> None:
        self._add(name, type=read, metavar=shown, help=text, **more)

    def several(self, name: str, read: Callable[[list[str]], Any], shown: str, text: str) -> None:
        self._add(name, action=values.Several, const=read, nargs="+", metavar=shown, help=text)

    def choice(self, name: str, choices: Sequence[str], text: str) -> None:
        self._add(name, type=str.lower, choices=choices, help=text)

    def flag(self, name: str, text: str) -> None:
        self._add(name, action="store_true", help=text)


def _verb(
    verbs: Any,
    name: str,
    purpose: str,
    reads: Sequence[str],
    writes: Sequence[str],
    frames: int = 1,
) -> Any:
    shown = "INPUT" if frames == 1 else "FIRST SECOND"
    parser = verbs.add_parser(
        name,
        help=purpose,
        description=purpose.capitalize() + ".",
        usage=f"votefield {name} {shown} -o OUTPUT [options]",
        prog=f"votefield {name}",
    )
    add = parser.add_argument
    add("inputs", nargs="*", action="extend", type=Path, metavar=shown, help=listed(reads))
    add("-o", "--output", type=Path, required=True, help=listed(writes))
    add("--plot", type=Path, metavar="FILE", help=f"also draw the result: {listed(PLOTS)}")
    add("--threads", type=values.whole(1), metavar="N", help="default: all cores")
    add("-q", "--quiet", action="store_true", help="no progress bar and no summary")
    parser.set_defaults(
        module="point_verbs" if reads is TABLES else "image_verbs",
        formats={"output": writes, "plot": PLOTS},
        most_inputs=frames,
    )
    return parser


def _table_options(parser: argparse.ArgumentParser, result: str) -> None:
    add = _Options(parser, "the table")
    add.several("--columns", list, "NAME", "names, or positions from 1; default: the numeric ones")
    add.one("--weights", str, "NAME", "the column of weights")
    add.one("--name", str, "NAME", f"of the new column; default: {result}")
    add.one("--header", values.whole(0), "LINE", "the line of column names, or 0 for none")
    add.one("--separator", values.separator, "CHAR", "default: read from the file")
    add.choice("--decimal", ("point", "comma"), "default: read from the file")
    add.one("--encoding", str, "NAME", "such as cp1252 or utf-16; default: utf-8", default="utf-8")
    add.flag("--keep-formulas", "from Parquet to text, put no ' before cells such as =A1")


def _field_options(add: _Options, default: str, kernels: str) -> None:
    rules = "scott, silverman, plugin or likelihood"
    text = f"a number, one a column, or the rule {rules}; default: {default}"
    add.several("--bandwidth", values.bandwidth, "H", text)
    add.one("--kernel", str.lower, "NAME", f"gaussian (default), epanechnikov, {kernels}")


def _image_options(parser: argparse.ArgumentParser) -> None:
    add = _Options(parser, "the image")
    add.one("--valid", Path, "FILE", "an image that is 0 where pixels are to be left out")
    add.choice("--color", ("rgb", "rgba", "none"), "none compares plain bands")
    _channel_axis(add)


def _channel_axis(add: _Options) -> None:
    text = "a number, or none for a volume; default: what the file says"
    add.one("--channel-axis", values.or_none(int), "AXIS", text, default=argparse.SUPPRESS)


def _density(verbs: Any) -> None:
    purpose = "estimate the density of a table's rows"
    parser = _verb(verbs, "density", purpose, TABLES, (*TABLES, ".npz", *TIFFS))
    add = _Options(parser, "the density")
    _field_options(add, "scott", "biweight, tophat, linear, cosine or exponential")
    add.one("--rtol", float, "R", "the relative error allowed; default: 1e-6")
    add.several("--reflect", values.pairs, "LOW HIGH", "walls; none where there is none")
    add.flag("--log", "write the logarithm")
    add.one("--queries", Path, "FILE", "write this table with the density at its rows")
    add.several("--shape", values.whole_numbers, "N", "write a grid of this many nodes an axis")
    add.several("--bounds", values.pairs, "LOW HIGH", "the grid's ends on each axis")
    _table_options(parser, "density")


def _cluster(verbs: Any) -> None:
    parser = _verb(verbs, "cluster", "cluster a table's rows by mean shift", TABLES, TABLES)
    add = _Options(parser, "the clusters")
    _field_options(add, "chosen with the prominence", "biweight or cosine")
    add.one("--prominence", float, "P", "merge less significant modes; 0 with a bandwidth")
    add.one("--n-clusters", values.whole(1), "N", "keep the N most prominent modes")
    add.flag("--blurring", "let the points vote from where they have moved to")
    add.one("--modes", Path, "FILE", "also write a table of each cluster's mode and size")
    parser.get_default("formats")["modes"] = TABLES
    _table_options(parser, "cluster")


def _segment(verbs: Any) -> None:
    purpose = "divide an image or a volume into regions"
    parser = _verb(verbs, "segment", purpose, IMAGES, (*LABEL_IMAGES, ".npz"))
    add = _Options(parser, "the regions")
    add.several("--spatial-bandwidth", values.numbers, "H", "in pixels: a number, or one an axis")
    add.several("--range-bandwidth", values.numbers, "H", "in Lab units, or the bands' own")
    add.one("--min-size", int, "N", "pixels in the smallest region")
    add.one("--merge", float, "COST", "0.1 keeps more regions, 10 fewer")
    add.one("--n-regions", values.whole(1), "N", "give exactly N regions")
    add.one("--kernel", str.lower, "NAME", "epanechnikov (default) or gaussian")
    add.flag("--blurring", "let the pixels vote from where they have moved to")
    add.one("--max-iterations", int, "N", "the most steps that a pixel takes")
    add.several("--value-range", values.pairs, "LOW HIGH", "the values of black and white")
    _image_options(parser)


def _motion(verbs: Any) -> None:
    purpose = "find the flow and the layers between two frames"
    parser = _verb(verbs, "motion", purpose, IMAGES, (".flo", ".npz"), frames=2)
    add = _Options(parser, "the motion")
    add.several("--search", values.whole_numbers, "N", "the largest shift, or rows and columns")
    add.choice("--method", ("full", "paper"), "default: full")
    add.one("--layers", Path, "FILE", f"also write the layers: {listed(LABEL_IMAGES)}")
    parser.get_default("formats")["layers"] = LABEL_IMAGES
    _image_options(parser)


def _blobs(verbs: Any) -> None:
    purpose = "describe an image by Gaussian blobs"
    parser = _verb(verbs, "blobs", purpose, IMAGES, (*TABLES, ".npz"))
    add = _Options(parser, "the best blobs over all scales (the default)")
    add.one("--count", int, "N", "default: one for 100 pixels, and at most 1000")
    add.several("--sigmas", values.numbers, "S", "default: 0.7 1.4 2.8 5.6 11.2")
    add = _Options(parser, "support blobs of one scale")
    add.several("--sigma", values.numbers, "S", "in pixels: a number, or one an axis")
    add.one("--epsilon", float, "E", "the error that costs nothing, in the image's units")
    add.one("--C", float, "C", "a larger one fits more closely; default: 0.5")
    add.choice("--solver", ("auto", "osqp"), "default: auto")
    add.one("--rtol", float, "R", "the residual to reach, as a share of the image's range")
    add.one("--max-iterations", int, "N", "the most steps that the solver takes")
    add.flag("--refit", "then fit the weights by least squares")
    add = _Options(parser, "the image")
    add.one("--channel", values.whole(0), "N", "the band to fit, from 0; default: grey")
    _channel_axis(add)


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    """Return the options, or exit with the help or with one line on what is wrong."""
    parser = _Parser(
        prog="votefield",
        description="Density, clusters, regions, motion and blobs of tables and images.",
        usage="votefield VERB INPUT... -o OUTPUT [options]",
        epilog="votefield VERB --help lists a verb's options.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    verbs = parser.add_subparsers(title="verbs", dest="verb", metavar="VERB", required=True)
    for add in (_density, _cluster, _segment, _motion, _blobs):
        add(verbs)
    options = parser.parse_args(arguments)
    if not 1 <= len(options.inputs) <= options.most_inputs:
        wanted = count(options.most_inputs, "input file")
        verbs.choices[options.verb].error(f"give {wanted}, not {len(options.inputs)}")
    return options


def keywords(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return those of the named options that were given, as the library's keywords."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}
