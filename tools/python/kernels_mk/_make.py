"""Runs Make, and reads the answer that tools/ship/wheel.c or sdist.c writes."""

from __future__ import annotations

import fcntl
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, TypedDict

from ._launch import launch

HOME = Path(__file__).resolve().parent
# Set during a build, so that an editable install which it imports does not start another.
BUILDING = "KMK_BUILDING"


class Answer(TypedDict, total=False):
    modules: dict[str, dict[str, Any]]  # by name: its file, path, abi3, imports and digests
    files: dict[str, str]  # where each is now, by its name in the package
    cpu: str | None  # of the host code, if there is any
    # From kernels-sdist. The needed files are those that the build reads.
    sources: list[str]
    needed: list[str]
    in_git: bool


class BuildError(Exception):
    """Make failed. The message holds its output, unless that was shown already."""


def run_kmk() -> NoReturn:
    launch("kernels_mk", "kmk")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps a process with other variables from replacing the outputs before they are used."""
    if not any((folder / name).is_file() for name in ("GNUmakefile", "makefile", "Makefile")):
        raise BuildError(f"{folder} has no Makefile; write one that ends in `include kernels.mk`")
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if BUILDING not in os.environ:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _environment(changes: Mapping[str, str | None]) -> dict[str, str]:
    """Adds what is installed for this Python: an nvcc, and the .pc files of other wheels."""
    from importlib.metadata import distributions  # slow, and an editable imports this at start-up

    found = {n: value for n, value in {**os.environ, **changes}.items() if value is not None}
    nvccs = [n for site in sys.path for n in sorted(Path(site).glob("nvidia/cu*/bin/nvcc"))[-1:]]
    path = [HOME / "bin", *(nvcc.absolute().parent for nvcc in nvccs[:1])]
    found["PATH"] = os.pathsep.join([*map(str, path), *os.get_exec_path(found)])
    for wheel in distributions():
        for point in (point for point in wheel.entry_points if point.group == "cmake.prefix"):
            folder = wheel.locate_file(f"{point.value.replace('.', '/')}/share/pkgconfig")
            found["PKG_CONFIG_PATH"] = f"{found.get('PKG_CONFIG_PATH', '')}:{folder}".lstrip(":")
    return {**found, BUILDING: "1"}


def make(
    folder: Path,
    goal: str,
    variables: Mapping[str, str],
    environment: Mapping[str, str | None] | None = None,
    *,
    quiet: bool = True,
) -> Any:  # noqa: ANN401
    """A quiet build shows its output only if that holds a warning. None unsets a variable."""
    jobs = {**os.environ, **variables}.get("MAX_JOBS", "").strip() or len(os.sched_getaffinity(0))
    if not str(jobs).isdecimal() or int(jobs) < 1:
        raise BuildError(f"MAX_JOBS is '{jobs}'; write a number from 1 up, or unset it")
    assigned = {"PYTHON": sys.executable, **variables}
    command = [os.environ.get("MAKE", "make"), "--no-print-directory", f"-j{jobs}", goal]
    command += ["-I", str(HOME / "include")]
    command += (f"{name}={value.replace('$', '$$')}" for name, value in assigned.items())
    try:
        result = subprocess.run(
            command,
            cwd=folder,
            env=_environment(environment or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if quiet else None,
        )
    except OSError as error:
        raise BuildError(f"cannot run make: {error}; install GNU Make 4.3 or later") from None

    # The Makefile's own recipes may print too.
    before, mark, after = os.fsdecode(result.stdout).partition("kernels-answer: ")
    shown = before + (result.stderr or b"").decode(errors="replace")
    if result.returncode or not mark:
        raise BuildError(f"make {goal} failed in {folder}\n{shown}".rstrip())
    if not quiet or "warning" in shown:
        sys.stderr.write(shown)
    return json.loads(after.partition("\n")[0])
