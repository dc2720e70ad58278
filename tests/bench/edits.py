"""The changes that the cases make. A number makes each round's change a new one."""

import codecs
import dataclasses
import shutil
from pathlib import Path

from host import BenchError, find_program, run
from project import Project

ADDED_KERNELS = "bench_edit_*"


def _prepend(path: Path, text: str) -> None:
    """At the top, so that every line of the file moves."""
    path.write_bytes(text.encode() + path.read_bytes().removeprefix(codecs.BOM_UTF8))


def _append(path: Path, text: str) -> None:
    with path.open("a") as file:
        file.write(f"\n{text}\n")


def add_comment(header: Path, number: int) -> None:
    _prepend(header, f"// Comment {number}.\n")


def add_unused_function(header: Path, number: int) -> None:
    """With a guard of its own, since it stands before the header's."""
    name = f"bench_unused_{number}"
    function = f"__device__ inline float {name}(float x) {{ return x * {number + 2}; }}"
    _prepend(header, f"#ifndef {name.upper()}\n#define {name.upper()}\n{function}\n#endif\n")


def mark_as_other_branch(header: Path) -> None:
    """Every object that includes the header changes, in C++ as in CUDA."""
    mark = '__attribute__((used)) static const char bench_branch[] = "other";'
    _prepend(header, f"#ifndef BENCH_BRANCH\n#define BENCH_BRANCH\n{mark}\n#endif\n")


def add_kernel(source: Path, number: int) -> None:
    _append(source, f'extern "C" __global__ void bench_edit_{number}(int *out) {{ *out = 1; }}')


def _replace(source: Path, old: str, new: str, number: int) -> None:
    """Takes back the last round's change first."""
    text = source.read_text()
    for earlier in range(number):
        text = text.replace(new.replace("{n}", str(earlier + 2)), old)
    if old not in text or "{n}" not in new:
        raise BenchError(f"{source.name} must hold '{old}', and its replacement {{n}}")
    source.write_text(text.replace(old, new.replace("{n}", str(number + 2)), 1))


def change_host(project: Project, tree: Path, number: int) -> None:
    if project.host_edit:
        _replace(tree / project.edit, project.host_edit[0], project.host_edit[1], number)
    else:
        _append(tree / project.edit, f"int bench_host_{number}() {{ return {number}; }}")


def change_kernel(project: Project, tree: Path, number: int) -> None:
    if project.kernel_edit:
        _replace(tree / project.edit, project.kernel_edit[0], project.kernel_edit[1], number)
    else:
        add_kernel(tree / project.edit, number)


def export_parent(project: Project, commit: str, folder: Path) -> Project:
    """The project as it was just before the commit."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    archive = f"{folder}.tar"
    run([find_program("git"), "archive", "--output", archive, f"{commit}^"], project.folder)
    shutil.unpack_archive(archive, folder)
    return dataclasses.replace(project, folder=folder)


def apply_commit(project: Project, commit: str, tree: Path) -> None:
    git, patch = find_program("git"), f"{tree}.patch"
    run(
        [git, "diff", "--binary", "--relative", f"--output={patch}", f"{commit}^", commit],
        project.folder,
    )
    run([git, "apply", patch], tree)
