"""The machine that the benchmark runs on: its programs, their environment, and the clock."""

import os
import resource
import shlex
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Each of these would change what one tool does, and not the others.
_SCRUBBED = (
    "MAKE", "MFLAGS", "ARCH", "KERNELS_", "NVCC", "CCACHE_", "CMAKE_", "CUDAARCHS", "CUDAFLAGS",
    "SCCACHE_",
)  # fmt: skip
_ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(_SCRUBBED)}


class BenchError(Exception):
    """A problem that the user can fix."""


@dataclass(frozen=True)
class Timing:
    """Seconds on the clock, and of processor time, which other work on the machine sways less."""

    wall: float = 0.0
    cpu: float = 0.0

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(self.wall + other.wall, self.cpu + other.cpu)


@dataclass(frozen=True)
class Host:
    work: Path
    prefix: Path
    nvcc: str
    tools: list[str]
    jobs: int
    rounds: int


def environment(variables: Mapping[str, str] | None) -> dict[str, str]:
    return {**_ENVIRONMENT, **(variables or {})}


def find_program(name: str, package: str = "tools") -> str:
    """Prefers what tests/install-tools installed, as the tests do."""
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    tools = os.environ.get("KMK_TEST_TOOLS") or Path(cache, "kernels.mk/test-tools")
    found = shutil.which(name, path=Path(tools, package, "bin")) or shutil.which(name)
    if not found:
        raise BenchError(f"{name} is not installed; put it on PATH")
    return os.path.abspath(found)


def run(command: Sequence[str], folder: Path, variables: Mapping[str, str] | None = None) -> str:
    """Returns all that the command printed."""
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment(variables),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        ending = "\n".join(done.stdout.splitlines()[-30:])
        raise BenchError(f"`{shlex.join(command)}` failed in {folder}:\n{ending}")
    return done.stdout


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_to_run(
    command: Sequence[str], folder: Path, variables: Mapping[str, str] | None = None
) -> Timing:
    wall, cpu = time.perf_counter(), _children_cpu()
    run(command, folder, variables)
    return Timing(time.perf_counter() - wall, _children_cpu() - cpu)


def peak_kib_to_run(command: Sequence[str], folder: Path) -> int:
    """Of the largest process. Through GNU time, as a child of Python starts at Python's peak."""
    return int(run([find_program("time"), "--format=%M", *command], folder).split()[-1])
