"""The tools under test. Each writes its usual build file, in its own copy of a project."""

import os
import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from host import ROOT, BenchError, Host, Timing, find_program, time_to_run
from project import Project, output_name

# As long as the default "build", since path lengths can sway cicc.
OUTPUT_FOLDER = "_outs"
LIBRARY = "bench"


def _copy_tree(source: Path, copy: Path) -> None:
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(source, copy, symlinks=True)


class Builder(ABC):
    label: str
    incremental = True

    def __init__(self, host: Host, project: Project, tree: Path) -> None:
        self.host = host
        self.project = project
        self.move_to(tree)

    def move_to(self, tree: Path) -> None:
        """Names the folder of the next checkout."""
        self.tree = tree
        self.output = tree / OUTPUT_FOLDER
        self.archive = self.output / f"lib{LIBRARY}.a"

    def check_out(self) -> None:
        """Leaves a fresh copy of the project, with nothing built."""
        self.project.copy_to(self.tree)
        self.write_build_file()

    def save(self) -> None:
        """Keeps the built tree, for rounds that must each start from the same state."""
        _copy_tree(self.tree, self.tree.with_suffix(".saved"))

    def restore(self) -> None:
        """The build lets the tool see that the copies, which are new files, hold nothing new."""
        _copy_tree(self.tree.with_suffix(".saved"), self.tree)
        self.build()

    def configure(self, variables: Mapping[str, str] | None = None) -> Timing:
        return Timing()

    def build(self, variables: Mapping[str, str] | None = None) -> Timing:
        return time_to_run(self.command(), self.tree, variables)

    def ptx_file(self, source: str) -> Path:
        return self.output / f"{output_name(source)}.ptx"

    def write_lines(self, name: str, lines: list[str]) -> None:
        (self.tree / name).write_text("\n".join(lines) + "\n")

    @abstractmethod
    def write_build_file(self) -> None: ...

    @abstractmethod
    def command(self) -> list[str]: ...


class KernelsMk(Builder):
    label = "kernels.mk"

    def provide_include(self) -> str:
        include = self.host.prefix / "include/kernels.mk"
        if not include.is_file():
            raise BenchError(f"{include} is missing; `make install` it, and name that --prefix")
        return str(include).replace(" ", "\\ ")

    def product_lines(self) -> list[str]:
        project = self.project
        sources = " ".join(project.sources)
        if project.kind != "ptx":
            return [
                f"KERNELS_STATIC = {LIBRARY}",
                f"{LIBRARY}.sources = {sources}",
                f"{LIBRARY}.rdc = {int(project.kind == 'archive')}",
            ]
        renamed = [source for source in project.sources if output_name(source) != Path(source).stem]
        return [
            f"KERNELS_PTX = {sources}",
            *(f"{source}.name = {output_name(source)}" for source in renamed),
            *(
                f"{s}.arch = {project.ptx_arch(s)}"
                for s in project.sources
                if s in project.arch_exceptions
            ),
        ]

    def write_build_file(self) -> None:
        flags = shlex.join(self.project.flags).replace("$", "$$").replace("#", "\\#")
        self.write_lines(
            "bench.mk",
            [
                *self.product_lines(),
                f"KERNELS_FLAGS = {flags}",
                f"include {self.provide_include()}",
            ],
        )

    def command(self) -> list[str]:
        suffix = "" if self.project.kind == "ptx" else "-real"
        archs = " ".join(arch + suffix for arch in self.project.archs)
        settings = [f"NVCC={self.host.nvcc}", f"ARCH={archs}", f"BUILD_DIR={OUTPUT_FOLDER}"]
        settings += ["DEBUG=1"] if self.project.debug else []
        return ["make", "-f", "bench.mk", f"-j{self.host.jobs}", *settings]


class VendoredKernelsMk(KernelsMk):
    def provide_include(self) -> str:
        shutil.copytree(ROOT / "tools", self.tree / "vendor/tools")
        shutil.copy(ROOT / "kernels.mk", self.tree / "vendor")
        return "vendor/kernels.mk"


class CMakeNinja(Builder):
    label = "CMake + Ninja"

    def absolute_flags(self) -> list[str]:
        """Ninja runs the compiler in the build folder, where relative paths would miss."""
        flags: list[str] = []
        for flag in self.project.flags:
            if flags and flags[-1] in ("-I", "-isystem", "-include"):
                flags.append(str(self.tree / flag))
            elif flag.startswith("-I") and flag != "-I":
                flags.append(f"-I{self.tree / flag[2:]}")
            else:
                flags.append(flag)
        return flags

    def archive_lines(self) -> list[str]:
        archs = ";".join(f"{arch}-real" for arch in self.project.archs)
        rdc = "ON" if self.project.kind == "archive" else "OFF"
        return [
            f"add_library({LIBRARY} STATIC {' '.join(self.project.sources)})",
            f'set_target_properties({LIBRARY} PROPERTIES CUDA_ARCHITECTURES "{archs}"',
            f"  CUDA_SEPARABLE_COMPILATION {rdc} CUDA_RESOLVE_DEVICE_SYMBOLS {rdc}",
            "  POSITION_INDEPENDENT_CODE ON)",
        ]

    def ptx_lines(self) -> list[str]:
        project = self.project
        lines: list[str] = []
        for arch in sorted({project.ptx_arch(source) for source in project.sources}):
            sources = [source for source in project.sources if project.ptx_arch(source) == arch]
            lines += [
                f"add_library(ptx{arch} OBJECT {' '.join(sources)})",
                f"set_target_properties(ptx{arch} PROPERTIES CUDA_ARCHITECTURES {arch}-virtual",
                "  CUDA_PTX_COMPILATION ON)",
            ]
        return lines

    def write_build_file(self) -> None:
        languages = "CUDA CXX" if any(s.endswith(".cpp") for s in self.project.sources) else "CUDA"
        level = ["-g", "-O0"] if self.project.debug else ["-O3"]
        cuda = [*level, *(["-G"] if self.project.debug else []), *self.absolute_flags()]
        cxx = [*level, *(flag for flag in self.absolute_flags() if flag.startswith(("-I", "-D")))]
        # No build type: Release would add -DNDEBUG, which the other tools do not get.
        self.write_lines(
            "CMakeLists.txt",
            [
                "cmake_minimum_required(VERSION 3.18)",
                f"set(CMAKE_CUDA_ARCHITECTURES {self.project.archs[0]}-real)",
                f"project(bench LANGUAGES {languages})",
                f"set(CMAKE_CUDA_FLAGS [=[{shlex.join(cuda)}]=])",
                f"set(CMAKE_CXX_FLAGS [=[{shlex.join(cxx)}]=])",
                "set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES",
                "  ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})",
                *(self.ptx_lines() if self.project.kind == "ptx" else self.archive_lines()),
            ],
        )

    def configure(self, variables: Mapping[str, str] | None = None) -> Timing:
        command = [find_program("cmake"), "-G", "Ninja", "-B", OUTPUT_FOLDER]
        command += [f"-DCMAKE_CUDA_COMPILER={self.host.nvcc}"]
        command += [f"-DCMAKE_MAKE_PROGRAM={find_program('ninja')}"]
        return time_to_run(command, self.tree, variables)

    def command(self) -> list[str]:
        return [find_program("ninja"), "-C", OUTPUT_FOLDER, f"-j{self.host.jobs}"]

    def ptx_file(self, source: str) -> Path:
        target = self.output / f"CMakeFiles/ptx{self.project.ptx_arch(source)}.dir"
        return (target / source).with_suffix(".ptx")


class SerialLoop(Builder):
    """What a hand-written script does: every source, one after another, on every run."""

    label = "serial nvcc"
    incremental = False

    def nvcc(self) -> list[str]:
        compiler = os.environ.get("CUDAHOSTCXX")
        return [self.host.nvcc, "-O3", *(["-ccbin", compiler] if compiler else [])]

    def archive_commands(self) -> list[list[str]]:
        project = self.project
        nvcc = [*self.nvcc(), "-Xcompiler=-fPIC"]
        nvcc += [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in project.archs]
        objects = {s: f"{OUTPUT_FOLDER}/{output_name(s)}.o" for s in project.sources}
        mode = "-dc" if project.kind == "archive" else "-c"
        commands = [[*nvcc, *project.flags, mode, s, "-o", objects[s]] for s in project.sources]
        members = list(objects.values())
        if project.kind == "archive":
            commands.append([*nvcc, "-dlink", *members, "-o", f"{OUTPUT_FOLDER}/device.link.o"])
            members.append(commands[-1][-1])
        return [*commands, ["ar", "rcs", str(self.archive), *members]]

    def ptx_commands(self) -> list[list[str]]:
        nvcc = [*self.nvcc(), *self.project.flags, "-ptx"]
        return [
            [*nvcc, f"-arch=compute_{self.project.ptx_arch(s)}", s, "-o", str(self.ptx_file(s))]
            for s in self.project.sources
        ]

    def write_build_file(self) -> None:
        archive = self.project.kind != "ptx"
        commands = self.archive_commands() if archive else self.ptx_commands()
        self.write_lines("bench.sh", [f"mkdir -p {OUTPUT_FOLDER}", *map(shlex.join, commands)])

    def command(self) -> list[str]:
        return ["sh", "-e", "bench.sh"]


BUILDERS: dict[str, type[Builder]] = {"kmk": KernelsMk, "cmake": CMakeNinja, "serial": SerialLoop}
