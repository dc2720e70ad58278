"""The cases in which every tool compiles through an sccache server of its own."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import edits
from builders import Builder, KernelsMk
from cases import Contest, Turn, interleave, with_code_check
from host import BenchError, Timing, environment, find_program, run
from remote_cache import redis_server
from report import Result

# sccache counts by what a step makes.
_STEPS = {"cicc": "PTX", "ptxas": "CUBIN"}


@dataclass(frozen=True)
class Build:
    """The server is no child of the build, so its processor time is counted apart."""

    own: Timing
    server_cpu: float
    steps_cpu: float
    counts: str

    def timing(self) -> Timing:
        return self.own + Timing(0, self.server_cpu + self.steps_cpu)


@dataclass(frozen=True)
class Server:
    program: str
    pid: int
    variables: dict[str, str]

    def cpu(self) -> tuple[float, float]:
        """Its own seconds, and its children's: fields 14 to 17 in proc_pid_stat(5)."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        seconds = [int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in fields[11:15]]
        return sum(seconds[:2]), sum(seconds[2:])

    def ask(self, *words: str) -> str:
        return run([self.program, *words], Path.cwd(), self.variables)

    def describe_counts(self) -> str:
        stats = json.loads(self.ask("--show-stats", "--stats-format=json"))["stats"]
        misses, hits = stats["cache_misses"]["counts"], stats["cache_hits"]["counts"]
        runs = ", ".join(f"{tool} {misses.get(made, 0)}" for tool, made in _STEPS.items())
        return f"runs: {runs}; all hits: {sum(hits.values())}; all misses: {sum(misses.values())}"

    def build(self, builder: Builder) -> Build:
        self.ask("--zero-stats")
        before = self.cpu()
        own = builder.build(self.variables)
        after = self.cpu()
        return Build(own, after[0] - before[0], after[1] - before[1], self.describe_counts())

    def build_from_nothing(self, builder: Builder) -> Build:
        builder.check_out()
        builder.configure(self.variables)
        return self.build(builder)


@contextmanager
def _new_server(redis: str = "") -> Iterator[Server]:
    """As on a machine that has never built anything."""
    program = find_program("sccache", "sccache-dist/0.16")
    with tempfile.TemporaryDirectory() as folder:
        socket, settings = Path(folder, "socket"), Path(folder, "settings")
        settings.touch()
        launchers = "KERNELS_LAUNCHER CMAKE_CUDA_COMPILER_LAUNCHER CMAKE_CXX_COMPILER_LAUNCHER"
        variables = dict.fromkeys(launchers.split(), program)
        variables |= {"SCCACHE_CONF": str(settings), "SCCACHE_SERVER_UDS": str(socket)}
        variables |= {"SCCACHE_REDIS_ENDPOINT": redis} if redis else {"SCCACHE_DIR": f"{folder}/c"}
        serve = {"SCCACHE_START_SERVER": "1", "SCCACHE_NO_DAEMON": "1", "SCCACHE_IDLE_TIMEOUT": "0"}
        with subprocess.Popen([program], env=environment(variables | serve)) as process:
            try:
                while not socket.exists():
                    if process.poll() is not None:
                        raise BenchError(f"{program} did not start; install 0.11 or later")
                    time.sleep(0.01)
                yield Server(program, process.pid, variables)
            finally:
                process.terminate()


def _count_notes(builds: dict[str, Build]) -> list[str]:
    return [f"sccache under {label}: {build.counts}" for label, build in builds.items()]


def time_commit(contest: Contest, commit: str) -> Result:
    """Each round builds the parent again, so that the cache holds that and no more."""
    builders = contest.builders_before(commit)
    builds: dict[str, Build] = {}

    def turn(builder: Builder, _: int) -> Timing:
        with _new_server() as server:
            server.build_from_nothing(builder)
            edits.apply_commit(contest.project, commit, builder.tree)
            builds[builder.label] = server.build(builder)
        return builds[builder.label].timing()

    title = contest.title(f"commit {commit}, under sccache")
    result = interleave(title, builders, contest.host.rounds, turn)
    result.notes += _count_notes(builds)
    return with_code_check(result, builders)


def _describe_client_share(cold: Build, warm: Build) -> str:
    """
    A cluster takes what the server runs on a miss. What the server also runs on a hit, which is
    its own call of the preprocessor, stays here.
    """
    total, sccache = cold.timing().cpu, cold.server_cpu + warm.steps_cpu
    client = cold.own.cpu + sccache
    return (
        f"under a cluster, {client / total:.1%} of kernels.mk's {total:.1f} s of CPU stay on the "
        f"client: {cold.own.cpu:.2f} s under Make, and {sccache:.2f} s in sccache's server"
    )


def time_checkouts(contest: Contest) -> Iterator[Result]:
    """CMake's commands hold absolute paths, so it matters where the second checkout is."""
    host, project = contest.host, contest.project
    builders = [
        type(b)(host, project, contest.work / f"s-{b.tree.name}") for b in contest.incremental
    ]
    builds: dict[str, Build] = {}
    with ExitStack() as servers:
        redis = {b.label: servers.enter_context(redis_server(host.work)) for b in builders}

        def in_same_folder(builder: Builder, _: int) -> Timing:
            with _new_server(redis[builder.label]) as server:
                builds[builder.label] = server.build_from_nothing(builder)
            return builds[builder.label].timing()

        def in_new_folder(builder: Builder, number: int) -> Timing:
            builder.move_to(builder.tree.with_suffix(f".{number}"))
            return in_same_folder(builder, number)

        def time_case(case: str, rounds: int, turn: Turn) -> Result:
            result = interleave(contest.title(case), builders, rounds, turn)
            result.notes += _count_notes(builds)
            return with_code_check(result, builders)

        yield time_case("from nothing, under sccache with an empty Redis", 1, in_same_folder)
        cold = builds.get(KernelsMk.label)
        case = "a second checkout with a warm Redis"
        result = time_case(f"{case}, at the same path", host.rounds, in_same_folder)
        if cold:
            result.notes.append(_describe_client_share(cold, builds[KernelsMk.label]))
        yield result
        yield time_case(f"{case}, at another path", host.rounds, in_new_folder)
