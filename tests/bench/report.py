"""Prints each case as it ends: medians, and the range over the rounds."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from host import Host, Timing, run

DIFFERENCES_SHOWN = 10


@dataclass
class Result:
    title: str
    # A time for each round. Ratios are to the first entry.
    seconds: dict[str, list[Timing]]
    notes: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    may_differ: bool = False


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


def _spread(values: Sequence[float], show: Callable[[float], str]) -> str:
    return f"{show(statistics.median(values)):>9} ({show(min(values))} to {show(max(values))})"


def _ratios(times: Sequence[float], base: Sequence[float]) -> list[float]:
    """Round by round, so that a slow spell of the machine weighs on both sides."""
    return [times[i % len(times)] / time for i, time in enumerate(base)]


class Report:
    def __init__(self, host: Host) -> None:
        self.code_differs = False
        version = run([host.nvcc, "--version"], host.work).rpartition(", V")[2].split()[0]
        print(f"nvcc {version}, -j{host.jobs}, rounds: {host.rounds}")
        print(
            "Figures are medians (least to most). A ratio is a line's time over the first line's."
        )

    def add(self, result: Result) -> None:
        print(f"\n{result.title}")
        base = next(iter(result.seconds.values()), [])
        for label, times in result.seconds.items():
            walls, cpus = [time.wall for time in times], [time.cpu for time in times]
            line = f"  {label:<14}{_spread(walls, _duration):<34}"
            line += f"CPU {_duration(statistics.median(cpus)):<10}"
            if times is not base:
                ratios = _ratios(walls, [time.wall for time in base])
                line += "ratio " + _spread(ratios, "{:.2f}".format).lstrip()
            print(line.rstrip())
        for note in result.notes:
            print(f"  {note}")
        for difference in result.differences[:DIFFERENCES_SHOWN]:
            print(f"    {difference}")
        if len(result.differences) > DIFFERENCES_SHOWN:
            print(f"    and {len(result.differences) - DIFFERENCES_SHOWN} more")
        print(end="", flush=True)
        self.code_differs |= bool(result.differences) and not result.may_differ
