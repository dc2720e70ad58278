"""Runs Make, and reads what kernels.mk says it built. tools/ship/answer.c writes the answer."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn, TypedDict

HOME = Path(__file__).resolve().parent
# Set while Make runs, so that an editable install which it imports does not start another.
BUILDING = "KMK_BUILDING"
ANSWER_MARK = "kernels-answer: "


class BuildError(Exception):
    """Make failed. The message holds its output, unless that was shown already."""


class File(TypedDict):
    path: str  # where it is now
    file: str  # where it goes in a wheel


class Module(File):
    name: str
    sha256: str
    abi3: str | None
    imports: list[str]  # what must be imported before it


class Answer(TypedDict):
    package: str | None
    modules: list[Module]
    files: list[File]  # relative to the package
    sources: list[str]


def run_kmk() -> NoReturn:
    """The `kmk` command. Python ignores these signals, and kmk would inherit that."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(HOME / "bin/kmk", ["kmk", *sys.argv[1:]])


def _environment() -> dict[str, str]:
    """An nvcc that was installed for this Python, as by build-system.requires, leads PATH."""
    compilers = (
        nvcc for site in sys.path for nvcc in sorted(Path(site).glob("nvidia/cu*/bin/nvcc"))[-1:]
    )
    first = [str(nvcc.absolute().parent) for nvcc in compilers][:1]
    path = [str(HOME / "bin"), *first, os.environ.get("PATH", os.defpath)]
    return {**os.environ, "PATH": os.pathsep.join(path), BUILDING: "1"}


def _command(goal: str, variables: Mapping[str, str]) -> list[str]:
    jobs = os.environ.get("MAX_JOBS", "").strip() or str(len(os.sched_getaffinity(0)))
    if not jobs.isdecimal() or int(jobs) < 1:
        raise BuildError(f"MAX_JOBS is '{jobs}'; write a number from 1 up, or unset it")
    assigned = {"PYTHON": sys.executable, **variables}
    return [
        os.environ.get("MAKE", "make"),
        *("--no-print-directory", f"-j{jobs}", "-I", str(HOME / "include"), goal),
        *(f"{name}={value.replace('$', '$$')}" for name, value in assigned.items()),
    ]


def make(folder: Path, goal: str, variables: Mapping[str, str], *, quiet: bool) -> Answer:
    """A quiet build shows its output only if that holds a warning."""
    if not any((folder / name).is_file() for name in ("GNUmakefile", "makefile", "Makefile")):
        raise BuildError(f"{folder} has no Makefile; write one that ends in `include kernels.mk`")
    try:
        result = subprocess.run(
            _command(goal, variables),
            cwd=folder,
            env=_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if quiet else None,
        )
    except OSError as error:
        raise BuildError(f"cannot run make: {error}; install GNU Make 4.3 or later") from None

    # The Makefile's own recipes may print too.
    before, mark, after = os.fsdecode(result.stdout).partition(ANSWER_MARK)
    shown = before + (result.stderr or b"").decode(errors="replace")
    if result.returncode or not mark:
        raise BuildError(f"make {goal} failed in {folder}\n{shown}".rstrip())
    if not quiet or "warning" in shown:
        sys.stderr.write(shown)
    answer: Answer = json.loads(after.partition("\n")[0])
    return answer
