"""The ``votefield`` command. Libraries are imported by the verbs that need them, to start fast."""

import importlib
import logging
import os
import signal
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack

from .._runtime import threads
from .arguments import parse
from .files import Outputs
from .wording import one_line, with_option_names

_EXTRA = {"PIL", "imagecodecs", "matplotlib", "polars", "pyarrow", "tifffile"}


def _run(options: Namespace) -> str:
    with ExitStack() as stack:
        outputs = stack.enter_context(Outputs(options))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        # Decoders and fonts log remarks, which would otherwise be printed.
        logging.getLogger().addHandler(silence := logging.NullHandler())
        stack.callback(logging.getLogger().removeHandler, silence)
        if options.threads is not None:
            stack.enter_context(threads(options.threads))
            os.environ.setdefault("POLARS_MAX_THREADS", str(options.threads))
        if options.plot:
            importlib.import_module("matplotlib")  # if it is missing, fail before the work
        options.progress = not options.quiet and sys.stderr.isatty()
        module = importlib.import_module(f"{__name__}.{options.module}")
        facts: list[str] = getattr(module, options.verb)(options, outputs)
    return f"{options.output}: {'; '.join(facts)}"


def _explain(error: Exception, options: Namespace) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name in _EXTRA:
        return f'{error.name} is not installed. Run: pip install "votefield[cli]"'
    if isinstance(error, MemoryError):
        return "there is not enough memory for this input."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or options.output}: {error.strerror}."
    return with_option_names(str(error))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = parse(arguments)
    # Unwinding removes the unfinished outputs.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        summary = _run(options)
    except KeyboardInterrupt:
        print("votefield: interrupted", file=sys.stderr)
        return 130
    except Exception as error:
        print(f"votefield: {one_line(_explain(error, options), sys.stderr)}", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, before)
    if not options.quiet:
        print(one_line(summary, sys.stdout))
    return 0
