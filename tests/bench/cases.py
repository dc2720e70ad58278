"""The cases that run the real compiler."""

import dataclasses
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import corpus
import edits
from builders import BUILDERS, OUTPUT_FOLDER, Builder, CMakeNinja, KernelsMk, VendoredKernelsMk
from host import BenchError, Host, Timing
from machine_code import compare_code, read_code
from project import Project
from remote_cache import ccache_variables, describe_hits, redis_server
from report import Result

# A no-op is so short that one sample would be mostly noise.
NOOPS_PER_ROUND = 10

# Prepares a tool's tree for a numbered round, and returns the seconds that count.
Turn = Callable[[Builder, int], Timing]


def progress(message: str) -> None:
    """Overwritten by whatever is printed next."""
    if sys.stderr.isatty():
        print(f"\033[K{message}", end="\r", file=sys.stderr, flush=True)


def interleave(title: str, builders: Sequence[Builder], rounds: int, turn: Turn) -> Result:
    """Each round starts with the next tool, so that none always follows the same one."""
    seconds: dict[str, list[Timing]] = {builder.label: [] for builder in builders}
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
        things = "PTX files" if builders[0].project.kind == "ptx" else "functions"
        verdict = "DIFFERS" if result.differences else "is the same"
        result.notes.append(f"machine code {verdict}; {things} compared: {count}")
    return result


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
        self.clean_seconds: dict[Builder, list[Timing]] = {}

    def title(self, case: str) -> str:
        project = self.project
        return f"{project.name} ({project.kind}, sources: {len(project.sources)}): {case}"

    def build_from_nothing(self, builder: Builder) -> Timing:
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
        def turn(builder: Builder, _: int) -> Timing:
            return self.build_from_nothing(builder)

        result = interleave(self.title("from nothing"), self.builders, self.host.rounds, turn)
        return with_code_check(result, self.builders)

    def time_noop(self) -> Result:
        rounds = self.host.rounds * NOOPS_PER_ROUND
        return self.time_rebuilds("nothing changed", rounds, lambda builder, _: builder.build())

    def time_comment(self) -> Result:
        def turn(builder: Builder, number: int) -> Timing:
            edits.add_comment(builder.tree / self.project.header, number)
            return builder.build()

        case = f"a comment added to {Path(self.project.header).name}"
        return self.time_rebuilds(case, self.host.rounds, turn)

    def time_unused(self) -> Result:
        def turn(builder: Builder, number: int) -> Timing:
            edits.add_unused_function(builder.tree / self.project.header, number)
            return builder.build()

        case = f"an unused function added to {Path(self.project.header).name}"
        return self.time_rebuilds(case, self.host.rounds, turn)

    def time_returns(self, case: str, switch: Callable[[Builder, bool], None]) -> Result:
        """The rounds go back and forth between the project and a detour, which is built first."""

        def build_after_switch(builder: Builder, detour: bool) -> Timing:
            switch(builder, detour)
            return builder.build()

        def turn(builder: Builder, number: int) -> Timing:
            if number == 0:
                build_after_switch(builder, True)
            return build_after_switch(builder, number % 2 == 1)

        result = self.time_rebuilds(case, self.host.rounds, turn)
        for builder in self.incremental if self.host.rounds % 2 == 0 else []:
            build_after_switch(builder, False)
        return result

    def time_settings(self, case: str, other: Project) -> Result:
        def switch(builder: Builder, detour: bool) -> None:
            builder.project = other if detour else self.project
            builder.write_build_file()
            builder.configure()

        return self.time_returns(case, switch)

    def time_arch(self) -> Result:
        arch = "90" if self.project.archs == ["80"] else "80"
        other = dataclasses.replace(self.project, archs=[arch], arch_exceptions={})
        return self.time_settings("back to the previous archs", other)

    def time_debug(self) -> Result:
        other = dataclasses.replace(self.project, debug=True)
        return self.time_settings("back from a debug build, and to it", other)

    def time_branch(self) -> Result:
        self.ensure_built(self.incremental)
        first = {b: (b.tree / self.project.header).read_bytes() for b in self.incremental}

        def switch(builder: Builder, detour: bool) -> None:
            header = builder.tree / self.project.header
            header.write_bytes(first[builder])
            if detour:
                edits.mark_as_other_branch(header)

        name = Path(self.project.header).name
        return self.time_returns(f"back to the previous branch, where {name} differs", switch)

    def time_host(self) -> Result:
        def turn(builder: Builder, number: int) -> Timing:
            edits.change_host(self.project, builder.tree, number)
            return builder.build()

        case = f"a host function of {Path(self.project.edit).name} edited"
        if self.project.kind == "ptx":
            return Result(self.title(case), {}, notes=["skipped: PTX has no host code"])
        return self.time_rebuilds(case, self.host.rounds, turn)

    def time_kernel_edits(self, case: str, first: int, variables: Mapping[str, str]) -> Result:
        def turn(builder: Builder, number: int) -> Timing:
            before = read_code(builder)
            edits.change_kernel(self.project, builder.tree, first + number)
            timing = builder.build(variables)
            if read_code(builder) == before:
                raise BenchError(f"{builder.label} missed the edit of {self.project.edit}")
            return timing

        self.ensure_built(self.incremental)
        title = self.title(f"a kernel of {Path(self.project.edit).name} edited{case}")
        return interleave(title, self.incremental, self.host.rounds, turn)

    def time_kernel(self) -> Result:
        return with_code_check(self.time_kernel_edits("", 0, {}), self.incremental)

    def time_only(self) -> Result:
        """The code is not compared, since most of it is left out on purpose."""
        only = self.project.only or edits.ADDED_KERNELS
        case = f", with KERNELS_ONLY={only}"
        return self.time_kernel_edits(case, self.host.rounds, {"KERNELS_ONLY": only})

    def builders_before(self, commit: str) -> list[Builder]:
        parent = edits.export_parent(self.project, commit, self.work / "parent")
        return [
            type(b)(self.host, parent, self.work / f"c-{b.tree.name}") for b in self.incremental
        ]

    def time_commit(self, commit: str) -> Result:
        """Each round starts from a clean build of the parent, so no store remembers the last."""
        builders = self.builders_before(commit)

        def turn(builder: Builder, number: int) -> Timing:
            if number == 0:
                builder.check_out()
                builder.configure()
                builder.build()
                builder.save()
            else:
                builder.restore()
            edits.apply_commit(self.project, commit, builder.tree)
            return builder.build()

        result = interleave(self.title(f"commit {commit}"), builders, self.host.rounds, turn)
        return with_code_check(result, builders)

    def time_touch(self) -> Result:
        def turn(builder: Builder, _: int) -> Timing:
            _touch_sources(builder.tree)
            return builder.build()

        return self.time_rebuilds("every file touched", self.host.rounds, turn)

    def time_edit(self) -> Result:
        split = {"KERNELS_SPLIT": "1"}

        def turn(builder: Builder, number: int) -> Timing:
            before = read_code(builder)
            edits.add_kernel(builder.tree / self.project.edit, 2 * self.host.rounds + number)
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

    def build_checkout(self, name: str, url: str) -> tuple[Builder, Timing, Mapping[str, str]]:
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


# The edits come last, since they leave the trees with other code than the project's.
PROJECT_CASES: dict[str, Callable[[Contest], Result]] = {
    "clean": Contest.time_clean,
    "noop": Contest.time_noop,
    "comment": Contest.time_comment,
    "unused": Contest.time_unused,
    "touch": Contest.time_touch,
    "cache": Contest.time_cache,
    "arch": Contest.time_arch,
    "branch": Contest.time_branch,
    "debug": Contest.time_debug,
    "host": Contest.time_host,
    "kernel": Contest.time_kernel,
    "only": Contest.time_only,
    "edit": Contest.time_edit,
}


def time_vendored(host: Host) -> Result:
    def turn(builder: Builder, _: int) -> Timing:
        builder.check_out()
        return builder.configure() + builder.build()

    work = host.work / "vendored"
    project = corpus.generate_one_kernel(work / "sources")
    tools: dict[str, type[Builder]] = {"kmk": VendoredKernelsMk, "cmake": CMakeNinja}
    builders = [tools[tool](host, project, work / tool) for tool in host.tools if tool in tools]
    title = "one small kernel from nothing, with the bootstrap or the configure step"
    return with_code_check(interleave(title, builders, host.rounds, turn), builders)
