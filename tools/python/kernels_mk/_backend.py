"""The hooks of PEP 517 and PEP 660. setuptools writes the archives, and Make's files are added."""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import re
import shutil
import sys
import tempfile
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Optional, Union
from unittest import mock

import setuptools
from setuptools import _entry_points, build_meta  # type: ignore[attr-defined]
from setuptools.command.bdist_wheel import WheelFile, bdist_wheel  # type: ignore[attr-defined]
from setuptools.command.egg_info import FileList
from setuptools.command.sdist import sdist
from setuptools.discovery import ConfigDiscovery, FlatLayoutPackageFinder, find_package_path

from ._editable import Editable
from ._make import BUILDING, HOME, Answer, BuildError, locked, make

# What pip passes from -C NAME=VALUE. A name that was given twice has a list, and a bare one None.
Settings = Optional[dict[str, Union[str, list[str], None]]]
Files = dict[str, Union[Path, str]]  # by name in the wheel: a file to copy, or a text
GOALS = {"sdist": "kernels-sdist", "wheel": "kernels-wheel", "editable": "kernels-python"}


class Project(setuptools.Distribution):
    goal: str | None
    variables: dict[str, str]
    answer: Answer  # of that goal

    def __init__(self, attrs: dict[str, Any]) -> None:
        super().__init__(attrs)
        self.set_defaults = Discovery(self)

    @cached_property
    def outline(self) -> dict[str, Any]:
        return dict(make(Path.cwd(), "kernels-outline", self.variables))

    def import_name(self, separator: str = "_") -> str:
        return re.sub(r"\W+", separator, self.get_name()).lower()

    def folder_of(self, package: str) -> Path:
        return Path(find_package_path(package, self.package_dir or {}, os.getcwd()))

    @cached_property
    def package(self) -> str:
        """By default the outermost around the first module that is the project's own."""
        names = [self.import_name("."), self.import_name()]
        if self.outline["package"]:
            names = list(accumulate(self.outline["package"].split("."), "{}.{}".format))
        for name in [] if self.outline["chosen"] else names:
            init = self.folder_of(name) / "__init__.py"
            if init.is_file() and not re.search(
                b"extend_path|declare_namespace", init.read_bytes()
            ):
                return name
        return names[-1]

    def get_command_class(self, command: str) -> Any:  # noqa: ANN401
        """Ours are not in cmdclass, since a pyproject.toml or setup.cfg replaces all of that."""
        ours = {"bdist_wheel": Wheel, "sdist": Sources}.get(command)
        theirs = super().get_command_class(command)
        return type(command, (ours, theirs), {}) if ours else theirs

    def has_ext_modules(self) -> bool:
        return bool(self.ext_modules or self.answer.get("cpu"))

    def run_commands(self) -> None:
        """A module that a setup.py still declares is not compiled again after Make has built it."""
        self.set_defaults()
        prefix, built = f"{self.ext_package}." if self.ext_package else "", self.outline["modules"]
        self.ext_modules = [e for e in self.ext_modules or [] if prefix + e.name not in built]
        points = (
            {"cmake.prefix": {self.package: self.package}} if self.outline["has_headers"] else {}
        )
        for number, name in enumerate(self.outline["programs"]):
            launcher = f"_{self.import_name()}_programs:program_{number}"
            points.setdefault("console_scripts", {})[name] = launcher
        for point in _entry_points.load(getattr(self, "entry_points", None) or {}):
            points.setdefault(point.group, {})[point.name] = point.value
        self.entry_points = {at: [*map(" = ".join, points[at].items())] for at in points}
        if self.goal == GOALS["wheel"] and not self.outline["chosen"]:
            self.variables["KERNELS_PACKAGE"] = self.package
        self.answer = make(Path.cwd(), self.goal, self.variables, quiet=False) if self.goal else {}
        super().run_commands()


class Discovery(ConfigDiscovery):
    """Left to itself, setuptools takes csrc/ for a package, and then refuses to choose."""

    dist: Project

    def __call__(self, *args: bool, **keywords: bool) -> None:
        project, own = self.dist, self.dist.import_name()
        chosen = project.packages is not None or project.py_modules is not None
        if not chosen and not project.package_dir and not any(Path("src").rglob("*.py")):
            named = [own, project.import_name("."), project.outline["package"] or own]
            tops = {name.partition(".")[0] for name in named + project.outline["modules"]}
            tops |= {init.parent.name for init in Path().glob("*/__init__.py")}
            found = FlatLayoutPackageFinder.find()
            project.packages = [name for name in found if name.partition(".")[0] in tops]
            project.py_modules = [own] if Path(f"{own}.py").is_file() else []
        super().__call__(*args, **keywords)


class Wheel(bdist_wheel):
    distribution: Project

    def get_tag(self) -> tuple[str, str, str]:
        python, abi, platform = super().get_tag()
        answer, theirs = self.distribution.answer, self.distribution.ext_modules
        if answer["cpu"] and not platform.endswith(answer["cpu"]):
            if theirs or not platform.endswith(("any", os.uname().machine)):
                advice = "make CUDAHOSTCXX and Python agree"
                raise BuildError(
                    f"Make built for {answer['cpu']}, and setuptools for {platform}; {advice}"
                )
            platform = f"linux_{answer['cpu']}"
        minors = [module["abi3"] for module in answer["modules"].values()]
        if not all(minors):
            # A setup.py may claim the stable ABI, which one of the Makefile's modules is not in.
            self.py_limited_api = False
            return (*bdist_wheel.get_tag(self)[:2], platform)
        if theirs and abi != "abi3":
            return python, abi, platform
        minors += [int(python.removeprefix("cp3"))] if theirs else []
        return (f"cp3{max(minors)}", "abi3", platform) if minors else ("py3", "none", platform)


class Sources(sdist):
    distribution: Project

    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        if os.path.lexists(base_dir):
            raise BuildError(f"setuptools would pack {base_dir}/ and delete it; move it away")
        answer, self.filelist = self.distribution.answer, FileList()
        self.filelist.extend(f for f in files if not answer["in_git"] or ".egg-info/" in f)
        self.filelist.extend(answer["sources"])
        if os.path.exists(self.template):
            self.read_template()
        self.prune_file_list()
        named = map(os.path.normpath, getattr(self.distribution, "_referenced_files", []))
        if lost := ", ".join(sorted({*answer["needed"], *named} - {*self.filelist.files})):
            advice = "add that to git or to MANIFEST.in, and see that MANIFEST.in does not prune it"
            raise BuildError(f"the sdist would lack {lost}, which the build reads; {advice}")
        for file in sorted({*files} - {*self.filelist.files}):
            print(f"kernels.mk: warning: the sdist lacks {file}, untracked in git", file=sys.stderr)
        super().make_release_tree(base_dir, sorted({*self.filelist.files}))


def _choices(project: Project) -> dict[str, str | None]:
    """The environment that the build depends on. A value that changes nothing may be a secret."""
    unused: dict[str, None] = {}
    for name in filter(os.environ.__contains__, project.outline["variables"]):
        with suppress(BuildError):
            trial = make(Path.cwd(), "kernels-outline", project.variables, {**unused, name: None})
            unused |= {name: None} if trial["key"] == project.outline["key"] else {}
    return {n: os.environ.get(n) for n in project.outline["variables"] if n not in unused}


def _rebuilder(project: Project, wheel: Path) -> Files:
    package, copy = project.package, f"_kernels_mk_{project.import_name()}"
    # In strict mode, setuptools imports the package from a tree of links.
    tree = Path.cwd() / f"build/__editable__.{wheel.stem.replace('-0.editable', '')}"
    trees = tree.glob(package.replace(".", "/"))
    editable = Editable(folder=os.getcwd(), package=package, answer=project.answer)
    editable.package_folders = [str(folder) for folder in (project.folder_of(package), *trees)]
    editable.variables, editable.environment = project.variables, _choices(project)
    # pip deletes its own folders, and then anyone could make them anew.
    editable.path = [folder for folder in os.get_exec_path() if "build-env-" not in folder]
    editable.link_files()
    own = [*HOME.glob("*.py"), HOME / "bin/kmk", HOME / "include/kernels.mk"]
    added: Files = {f"{copy}/{file.relative_to(HOME)}": file for file in own}
    # These may be in the build's environment alone, and the rebuild needs their headers.
    for spec in filter(None, map(importlib.util.find_spec, ["pybind11", "nanobind", "numpy"])):
        site = Path(spec.origin or "/").parent.parent
        for file in (*site.glob(f"{spec.name}/**/*.h"), *site.glob(f"{spec.name}/src/*.*")):
            added[f"{copy}/packages/{file.relative_to(site)}"] = file
    added[f"{copy}/project.json"] = json.dumps(vars(editable))
    return {**added, f"{copy}.pth": f"import {copy}._editable; {copy}._editable.install()\n"}


def _complete(wheel: Path, project: Project, metadata: str | None) -> None:
    answer, package = project.answer, project.package
    added = _rebuilder(project, wheel) if project.goal == GOALS["editable"] else {}
    if not added:
        added = {f"{package.replace('.', '/')}/{n}": Path(p) for n, p in answer["files"].items()}
        added |= {module["file"]: Path(module["path"]) for module in answer["modules"].values()}
    if programs := list(enumerate(project.outline["programs"])):
        calls = "".join(f"program_{i} = lambda: launch{(package, name)}\n" for i, name in programs)
        added[f"_{project.import_name()}_programs.py"] = (HOME / "_launch.py").read_text() + calls
    with WheelFile(wheel) as old:
        kept = {entry.filename: (entry, old.read(entry)) for entry in old.infolist()}
    del kept[old.record_path]
    for file in Path(metadata).rglob("*") if metadata else []:
        if file.is_file() and file.name not in ("WHEEL", "RECORD"):
            added[f"{old.dist_info_path}/{file.relative_to(str(metadata))}"] = file
    with WheelFile(wheel, "w") as new:
        for name in sorted({*kept, *added}, key=lambda name: (".dist-info/" in name, name)):
            if isinstance(added.get(name), Path):
                new.write(added[name], name)
            else:
                new.writestr(*((name, added[name]) if name in added else kept[name]))


def _run(hook: str, settings: Settings, *folder: str, metadata: str | None = None) -> Any:  # noqa: ANN401
    """Runs the function of that name in setuptools.build_meta, and Make within it."""
    variables = {
        name: value if isinstance(value, str) else " ".join(value or [])
        for name, value in (settings or {}).items()
        if not re.fullmatch("-.*|editable.mode|verbose|quiet", name)
    }
    goal, projects = GOALS.get(hook.removeprefix("build_")), list[Project]()
    # setuptools.setup ends in this function, and an old setup.py calls it directly.
    core = importlib.import_module("distutils.core")
    plain_setup = core.setup

    def setup(**attrs: Any) -> Project:  # noqa: ANN401
        # Its build/ would be ours too, and would carry old files into the next wheel.
        attrs.setdefault("options", {}).setdefault("build", {})["build_base"] = f"{scratch}/build"
        bases = Project, attrs.get("distclass") or setuptools.Distribution
        attrs["distclass"] = type("Project", bases, dict(goal=goal, variables=variables, answer={}))
        projects.append(plain_setup(**attrs))
        return projects[-1]

    # build_meta runs setup.py, or a bare setup() if there is none, and offers no other way in.
    patches = mock.patch.object(core, "setup", setup), mock.patch.dict(os.environ, {BUILDING: "1"})
    try:
        with locked(Path.cwd()), patches[0], patches[1], tempfile.TemporaryDirectory() as scratch:
            result = getattr(build_meta, hook)(*([scratch] if goal else folder), settings)
            if goal and hook != "build_sdist":
                _complete(Path(scratch, result), projects[-1], metadata)
            if goal:
                Path(*folder).mkdir(parents=True, exist_ok=True)
                shutil.move(Path(scratch, result), Path(*folder, result))
            return result
    except BuildError as error:
        # A traceback would only push the compiler's errors off the screen.
        raise SystemExit(f"kernels.mk: error: {error}") from None


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    return list(_run("get_requires_for_build_wheel", config_settings))


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    return str(_run("prepare_metadata_for_build_wheel", config_settings, metadata_directory))


# setuptools does the same for these.
get_requires_for_build_sdist = get_requires_for_build_editable = get_requires_for_build_wheel
prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    return str(_run("build_sdist", config_settings, sdist_directory))


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return str(_run("build_wheel", config_settings, wheel_directory, metadata=metadata_directory))


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return str(
        _run("build_editable", config_settings, wheel_directory, metadata=metadata_directory)
    )
