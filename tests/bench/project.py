"""What every tool is asked to build."""

import argparse
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from host import BenchError

KINDS = ["archive", "objects", "ptx"]


@dataclass(frozen=True)
class Project:
    name: str
    folder: Path
    kind: str
    sources: list[str]
    archs: list[str]
    flags: list[str] = field(default_factory=list)
    arch_exceptions: dict[str, str] = field(default_factory=dict)
    header: str = ""
    edit: str = ""
    # Each is a text in that source and its replacement, or empty to add a function instead.
    host_edit: list[str] = field(default_factory=list)
    kernel_edit: list[str] = field(default_factory=list)
    only: str = ""
    commits: list[str] = field(default_factory=list)
    debug: bool = False

    def ptx_arch(self, source: str) -> str:
        return self.arch_exceptions.get(source, self.archs[0])

    def copy_to(self, tree: Path) -> None:
        """Links are followed, so that no edit of the copy can reach the original."""
        shutil.rmtree(tree, ignore_errors=True)
        shutil.copytree(
            self.folder,
            tree,
            ignore=shutil.ignore_patterns(".git"),
            copy_function=shutil.copyfile,
        )


def output_name(source: str) -> str:
    """Made from the whole path, since two folders may hold the same file name."""
    return source.removesuffix(".cu").replace("/", "-")


def _parse_arch(text: str) -> str:
    match = re.fullmatch(r"(?:sm_)?(\d{2,3}[af]?)(?:-real)?", text.lower())
    if not match:
        raise BenchError(f"'{text}' is not an arch; write it like 80 or 90a")
    return match[1]


def _expand(folder: Path, globs: Iterable[str]) -> list[str]:
    files: set[str] = set()
    for glob in globs:
        if not glob or Path(glob).is_absolute() or ".." in Path(glob).parts:
            raise BenchError(f"'{glob}' is not inside {folder}; give a path relative to it")
        matches = {str(path.relative_to(folder)) for path in folder.glob(glob) if path.is_file()}
        if not matches:
            raise BenchError(f"'{glob}' matches no file in {folder}")
        files |= matches
    return sorted(files)


def _parse_exceptions(folder: Path, settings: Iterable[str]) -> dict[str, str]:
    exceptions: dict[str, str] = {}
    for setting in settings:
        glob, equals, arch = setting.rpartition("=")
        if not equals:
            raise BenchError(f"--arch-of {setting} has no arch; write GLOB=ARCH")
        exceptions.update(dict.fromkeys(_expand(folder, [glob]), _parse_arch(arch)))
    return exceptions


def _check(project: Project) -> None:
    if not project.sources:
        raise BenchError("--exclude leaves no source")
    for source in project.sources:
        if not re.fullmatch(r"\w[\w./+-]*\.(cu|cpp)", source):
            raise BenchError(f"'{source}' is not a plain .cu or .cpp name; rename or --exclude it")
        if project.kind == "ptx" and source.endswith(".cpp"):
            raise BenchError(f"{source} gives no PTX; --exclude it, or use --kind objects")
    if project.kind == "ptx" and len(project.archs) > 1:
        raise BenchError("a PTX file has one arch; give one, or use --kind archive")
    if project.kind != "ptx" and project.arch_exceptions:
        raise BenchError("an archive is built for one list of archs; leave out --arch-of")
    if project.edit and project.edit not in project.sources:
        raise BenchError(f"--edit {project.edit} is not among the sources")
    if project.kernel_edit and not project.only:
        raise BenchError("--kernel-edit needs --only, to name the kernel that it changes")


def load_project(options: argparse.Namespace) -> Project:
    folder = options.folder.resolve()
    if not folder.is_dir():
        raise BenchError(f"{options.folder} is not a folder")
    excluded = _expand(folder, options.exclude)
    project = Project(
        name=folder.name,
        folder=folder,
        kind=options.kind,
        sources=[source for source in _expand(folder, options.sources) if source not in excluded],
        archs=[_parse_arch(arch) for arch in options.archs],
        flags=options.flags,
        arch_exceptions=_parse_exceptions(folder, options.arch_of),
        header=_expand(folder, [options.header])[0] if options.header else "",
        edit=_expand(folder, [options.edit])[0] if options.edit else "",
        host_edit=options.host_edit,
        kernel_edit=options.kernel_edit,
        only=options.only,
        commits=options.commits,
    )
    _check(project)
    return project
