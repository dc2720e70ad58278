"""The cases that run the real compiler."""

import codecs
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import corpus
from builders import BUILDERS, OUTPUT_FOLDER, Builder, CMakeNinja, KernelsMk, VendoredKernelsMk
from host import BenchError, Host
from machine_code import compare_code, read_code
from project import Project
from remote_cache import ccache_variables, describe_hits, redis_server
from report import Result

# A no-op is so short that one sample would be mostly noise.
NOOPS_PER_ROUND = 10

# Prepares a tool's tree for a numbered round, and returns the seconds that count.
Turn = Callable[[Builder, int], float]


def progress(message: str) -> None:
    """Overwritten by whatever is printed next."""
    if sys.stderr.isatty():
        print(f"\033[K{message}", end="\r", file=sys.stderr, flush=True)


def interleave(title: str, builders: Sequence[Builder], rounds: int, turn: Turn) -> Result:
    """Each round starts with the next tool, so that none always follows the same one."""
    seconds: dict[str, list[float]] = {builder.label: [] for builder in builders}
    for number in range(rounds):
        for place in range(len(builders)):
            builder = builders[(number + place) % len(builders)]
            progress(f"round {number + 1} of {rounds}: {builder.label}")
            seconds[builder.label].append(turn(builder, number))
    progress("")
    return Result(title, seconds, notes=[] if builders else ["skipped: not for the chosen tools"])


def with_code_check(result: Result, builders: Sequence[Builder]) -> Result:
    if len(builders) > 1:
        count, result.differences = compare_code(builders)
        things = "functions" if builders[0].project.kind == "archive" else "PTX files"
        verdict = "DIFFERS" if result.differences else "is the same"
        result.notes.append(f"machine code {verdict}; {things} compared: {count}")
    return result


def _add_comment(header: Path, number: int) -> None:
    """At the top, so that every line of the header moves."""
    text = header.read_bytes().removeprefix(codecs.BOM_UTF8)
    header.write_bytes(f"// Comment {number}.\n".encode() + text)


def _add_kernel(source: Path, number: int) -> None:
    with source.open("a") as file:
        file.write(f'\nextern "C" __global__ void bench_edit_{number}(int *out) {{ *out = 1; }}\n')


def _touch_sources(tree: Path) -> None:
    for path in tree.rglob("*"):
        if path.is_file() and path.relative_to(tree).parts[0] != OUTPUT_FOLDER:
            path.touch()


class Contest:
    """One project, with a build tree for each tool that the cases hand on to each other."""

    def __init__(self, host: Host, project: Project) -> None:
        self.host = host
        self.project = project
        self.work = host.work / "trees" / project.name
        self.builders = [BUILDERS[tool](host, project, self.work / tool) for tool in host.tools]
        self.incremental = [builder for builder in self.builders if builder.incremental]
        self.clean_seconds: dict[Builder, list[float]] = {}

    def title(self, case: str) -> str:
        project = self.project
        return f"{project.name} ({project.kind}, sources: {len(project.sources)}): {case}"

    def build_from_nothing(self, builder: Builder) -> float:
        builder.check_out()
        builder.configure()
        seconds = builder.build()
        self.clean_seconds.setdefault(builder, []).append(seconds)
        return seconds

    def ensure_built(self, builders: Sequence[Builder]) -> None:
        for builder in builders:
            if builder not in self.clean_seconds:
                progress(f"first build: {builder.label}")
                self.build_from_nothing(builder)

    def time_rebuilds(self, case: str, rounds: int, turn: Turn) -> Result:
        self.ensure_built(self.incremental)
        result = interleave(self.title(case), self.incremental, rounds, turn)
        return with_code_check(result, self.incremental)

    def time_clean(self) -> Result:
        def turn(builder: Builder, _: int) -> float:
            return self.build_from_nothing(builder)

        result = interleave(self.title("from nothing"), self.builders, self.host.rounds, turn)
        return with_code_check(result, self.builders)

    def time_noop(self) -> Result:
        rounds = self.host.rounds * NOOPS_PER_ROUND
        return self.time_rebuilds("nothing changed", rounds, lambda builder, _: builder.build())

    def time_comment(self) -> Result:
        def turn(builder: Builder, number: int) -> float:
            _add_comment(builder.tree / self.project.header, number)
            return builder.build()

        case = f"a comment added to {Path(self.project.header).name}"
        return self.time_rebuilds(case, self.host.rounds, turn)

    def time_touch(self) -> Result:
        def turn(builder: Builder, _: int) -> float:
            _touch_sources(builder.tree)
            return builder.build()

        return self.time_rebuilds("every file touched", self.host.rounds, turn)

    def time_edit(self) -> Result:
        split = {"KERNELS_SPLIT": "1"}

        def turn(builder: Builder, number: int) -> float:
            before = read_code(builder)
            _add_kernel(builder.tree / self.project.edit, number)
            seconds = builder.build(split)
            if read_code(builder) == before:
                raise BenchError(f"{builder.label} missed the edit of {self.project.edit}")
            return seconds

        # Turning the setting on changes commands, and that rebuild is not the edit's.
        for builder in self.incremental:
            progress(f"building with KERNELS_SPLIT=1: {builder.label}")
            if builder not in self.clean_seconds:
                builder.check_out()
                builder.configure()
            builder.build(split)
        title = self.title(f"an edit of {Path(self.project.edit).name}, with KERNELS_SPLIT=1")
        result = interleave(title, self.incremental, self.host.rounds, turn)
        result.may_differ = True
        if with_code_check(result, self.incremental).differences:
            result.notes.append("splitting may change the code, so this is not a failure")
        return result

    def build_checkout(self, name: str, url: str) -> tuple[Builder, float, Mapping[str, str]]:
        progress(f"building with ccache: {name}")
        builder = KernelsMk(self.host, self.project, self.work / name)
        builder.label = "warm remote"
        builder.check_out()
        variables = ccache_variables(url, self.work / f"{name}-ccache")
        return builder, builder.build(variables), variables

    def time_cache(self) -> Result:
        title = self.title("a second checkout with a warm remote ccache")
        plain = self.builders[0]
        if not isinstance(plain, KernelsMk):
            return Result(title, {}, notes=["skipped: not for the chosen tools"])
        self.ensure_built([plain])
        with redis_server(self.work) as url:
            _, cold_seconds, _ = self.build_checkout("first", url)
            rounds = [self.build_checkout(f"second{i}", url) for i in range(self.host.rounds)]
        progress("")
        cached, _, variables = rounds[-1]
        seconds = {
            cached.label: [time for _, time, _ in rounds],
            "cold remote": [cold_seconds],
            "no cache": self.clean_seconds[plain],
        }
        return with_code_check(Result(title, seconds, [describe_hits(variables)]), [plain, cached])


# The edit comes last, since it leaves the trees with other code than the project's.
PROJECT_CASES: dict[str, Callable[[Contest], Result]] = {
    "clean": Contest.time_clean,
    "noop": Contest.time_noop,
    "comment": Contest.time_comment,
    "touch": Contest.time_touch,
    "cache": Contest.time_cache,
    "edit": Contest.time_edit,
}


def time_vendored(host: Host) -> Result:
    def turn(builder: Builder, _: int) -> float:
        builder.check_out()
        return builder.configure() + builder.build()

    work = host.work / "vendored"
    project = corpus.generate_one_kernel(work / "sources")
    tools: dict[str, type[Builder]] = {"kmk": VendoredKernelsMk, "cmake": CMakeNinja}
    builders = [tools[tool](host, project, work / tool) for tool in host.tools if tool in tools]
    title = "one small kernel from nothing, with the bootstrap or the configure step"
    return with_code_check(interleave(title, builders, host.rounds, turn), builders)
