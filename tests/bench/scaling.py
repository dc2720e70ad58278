"""The no-op of a large project, which a stand-in compiler has built."""

import shlex
from dataclasses import replace
from pathlib import Path

from builders import OUTPUT_FOLDER, Builder, KernelsMk, VendoredKernelsMk
from cases import NOOPS_PER_ROUND, interleave, progress
from host import ROOT, BenchError, Host, find_program, peak_kib_to_run, run
from project import Project, output_name
from report import Result

FAKE_NVCC = ROOT / "tests/fixtures/fake-nvcc"
STAND_IN = ROOT / "tests/bench/templates/stand-in.c"
# About what nvcc lists for a source that includes nothing.
SYSTEM_HEADERS = 250
SOURCES_PER_FOLDER = 100


class GlobbedKernelsMk(KernelsMk):
    """Nobody lists thousands of sources by hand."""

    def product_lines(self) -> list[str]:
        return ["KERNELS_PTX = src/**/*.cu"]


class GlobbedVendoredKernelsMk(GlobbedKernelsMk, VendoredKernelsMk):
    """The same, from a copy in the project."""


class Ninja(Builder):
    """CMake would not accept the stand-in, so this writes the rules that CMake would."""

    label = "Ninja"

    def write_build_file(self) -> None:
        self.write_lines(
            "build.ninja",
            [
                "rule ptx",
                f"  command = {shlex.quote(self.host.nvcc)} -ptx -MD -MF $out.d $in -o $out",
                "  depfile = $out.d",
                "  deps = gcc",
                *(
                    f"build {OUTPUT_FOLDER}/{output_name(source)}.ptx: ptx {source}"
                    for source in self.project.sources
                ),
            ],
        )

    def command(self) -> list[str]:
        return [find_program("ninja"), f"-j{self.host.jobs}"]


def _make_toolkit(root: Path) -> Path:
    """Returns an nvcc that lists the system headers in each depfile, but spends no time on them."""
    include, hook, nvcc = root / "include", root / "hook", root / "bin/nvcc"
    include.mkdir(parents=True)
    headers = [include / f"header{number}.h" for number in range(SYSTEM_HEADERS)]
    for header in headers:
        header.write_text(f"/* {header.name} */\n")
    listed = shlex.quote(" ".join(str(header).replace(" ", "\\ ") for header in headers))
    hook.write_text(f'echo "$output : $source ${{!read[*]}}" {listed} >"$depfile"\n')
    layout = shlex.quote(f'#$ INCLUDES="-I{include}"')
    nvcc.parent.mkdir()
    nvcc.with_suffix(".sh").write_text(
        f"case $* in *--dryrun*) echo {layout} >&2 ;; esac\n"
        f"FAKE_HOOK={shlex.quote(str(hook))}\n"
        f". {shlex.quote(str(FAKE_NVCC))}\n"
    )
    run([find_program("cc"), str(STAND_IN), "-o", str(nvcc)], root)
    return nvcc


def _generate(folder: Path, size: int) -> Project:
    sources = [f"src/part{i // SOURCES_PER_FOLDER}/kernel{i}.cu" for i in range(size)]
    for source in sources:
        path = folder / source
        if not path.parent.exists():
            path.parent.mkdir(parents=True)
            (path.parent / "common.cuh").write_text("#pragma once\n")
        path.write_text(f'#include "common.cuh"\nextern "C" __global__ void {path.stem}() {{}}\n')
    return Project("scaling", folder, "ptx", sources, ["80"])


def _output_times(builder: Builder) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in builder.output.glob("*.ptx")}


def time_scaling(host: Host, size: int, vendored: bool = False) -> Result:
    work = host.work / f"scaling{size}{'-vendored' if vendored else ''}"
    project = _generate(work / "sources", size)
    host = replace(host, nvcc=str(_make_toolkit(work / "toolkit")))
    ours = GlobbedVendoredKernelsMk if vendored else GlobbedKernelsMk
    tools: dict[str, type[Builder]] = {"kmk": ours, "cmake": Ninja}
    builders = [tools[tool](host, project, work / tool) for tool in host.tools if tool in tools]
    for builder in builders:
        progress(f"building {size} stand-in kernels: {builder.label}")
        builder.check_out()
        builder.build()
    before = [_output_times(builder) for builder in builders]

    title = f"nothing changed among {size} kernels, each with {SYSTEM_HEADERS} system headers"
    title += ", from a vendored copy" if vendored else ""
    rounds = host.rounds * NOOPS_PER_ROUND
    result = interleave(title, builders, rounds, lambda builder, _: builder.build())
    for builder, times in zip(builders, before, strict=True):
        if len(times) != size or _output_times(builder) != times:
            raise BenchError(f"{builder.label} did not build {size} kernels once, and then rest")
        peak = peak_kib_to_run(builder.command(), builder.tree) / 1024
        result.notes.append(f"peak memory of {builder.label}'s largest process: {peak:.1f} MiB")
    return result
