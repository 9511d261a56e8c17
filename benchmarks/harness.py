"""Times votefield beside a rival, and prints one table row for each contest."""

import ctypes
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

COLUMNS = ("Work", "Rival", "Ours", "Theirs", "Ratio", "Goal", "Error", "Theirs", "MB", "Theirs")


@dataclass
class Entry:
    """One side of a contest. `error` scores what `run` returns.

    A very slow `run` does only a `share` of the work, and its time is scaled up.
    """

    run: Callable[[], Any]
    error: Callable[[Any], float] | None = None
    share: float = 1


@dataclass
class Contest:
    """`goal` is the least that the rival's time divided by ours should be."""

    work: str
    ours: Entry
    rival_name: str
    rival: Entry
    goal: float = 2


def status_megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def run_with_peak_memory(run: Callable[[], Any]) -> tuple[Any, float]:
    """Return the result, and the megabytes by which the call raised resident memory (Linux)."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status_megabytes("VmRSS")
    result = run()
    return result, status_megabytes("VmHWM") - before


def median_seconds(run: Callable[[], Any], budget: float = 0.7) -> float:
    """Time `run` at least three times, or once if it is slow."""
    time.sleep(0.2)  # lets the other side's threads stop spinning
    times: list[float] = []
    while sum(times) < (budget if len(times) >= 3 else 3 * budget):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _measure(entry: Entry) -> tuple[float, str, str]:
    start = time.perf_counter()
    result, megabytes = run_with_peak_memory(entry.run)
    first = time.perf_counter() - start
    error = f"{entry.error(result):.2g}" if entry.error else ""
    del result
    seconds = first if first > 5 else median_seconds(entry.run)
    return seconds / entry.share, error, f"{megabytes:.0f}"


def format_seconds(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(*columns: str) -> None:
    print_row(*columns)
    print("|" + "---|" * len(columns))


def print_contest(contest: Contest) -> None:
    ours, our_error, our_memory = _measure(contest.ours)
    theirs, their_error, their_memory = _measure(contest.rival)
    ratio = theirs / ours
    print_row(
        contest.work,
        contest.rival_name,
        format_seconds(ours),
        format_seconds(theirs),
        f"**{ratio:.3g}x**" if ratio < 1000 else f"**{ratio:.0f}x**",
        f"{contest.goal:.3g}x" + ("" if ratio >= contest.goal else " MISSED"),
        our_error,
        their_error,
        our_memory,
        their_memory,
    )


def print_contests(contests) -> None:
    print_header(*COLUMNS)
    for contest in contests:
        print_contest(contest)
