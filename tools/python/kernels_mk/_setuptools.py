"""Has setuptools write a wheel or an sdist, with the files that Make names added to it."""

from __future__ import annotations

import base64
import hashlib
import importlib
import json
import re
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Any, ClassVar
from unittest import mock

import setuptools
from setuptools import build_meta
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build import build
from setuptools.command.sdist import sdist
from setuptools.discovery import ConfigDiscovery, FlatLayoutPackageFinder

from ._backend import Settings
from ._editable import Project, link_files
from ._make import HOME, Answer, BuildError, make

GOALS = {
    "build_wheel": "kernels-wheel",
    "build_sdist": "kernels-sdist",
    "build_editable": "kernels-python",
}


def _import_name(distribution: setuptools.Distribution) -> str:
    return re.sub(r"\W+", "_", distribution.get_name()).lower()


class Distribution(setuptools.Distribution):
    """A project with what Make built for it."""

    answer: ClassVar[Answer]

    def __init__(self, attrs: dict[str, Any]) -> None:
        super().__init__(attrs)
        self.set_defaults = Discovery(self)

    def get_command_class(self, command: str) -> Any:  # noqa: ANN401
        """Ours are not in cmdclass, since a pyproject.toml or setup.cfg replaces all of that."""
        ours = {"build": Build, "bdist_wheel": Wheel, "sdist": Sources}.get(command)
        theirs = super().get_command_class(command)
        return type(command, (ours, theirs), {}) if ours else theirs

    def has_ext_modules(self) -> bool:
        return True

    def run_commands(self) -> None:
        """A module that a setup.py still declares is not compiled again after Make has built it."""
        built = {module["name"] for module in self.answer["modules"]}
        prefix = f"{self.ext_package}." if self.ext_package else ""
        self.ext_modules = [e for e in self.ext_modules or [] if prefix + e.name not in built]
        super().run_commands()


def _package(distribution: setuptools.Distribution) -> str:
    return Distribution.answer["package"] or _import_name(distribution)


class Discovery(ConfigDiscovery):
    """Left to itself, setuptools takes csrc/ for a package, and then refuses to choose."""

    def __call__(
        self, force: bool = False, name: bool = True, ignore_ext_modules: bool = False
    ) -> None:
        project = self.dist
        chosen = project.packages is not None or project.py_modules is not None
        if not chosen and not project.package_dir and not any(Path("src").rglob("*.py")):
            own = _import_name(project)
            named = [own, _package(project), *(m["name"] for m in Distribution.answer["modules"])]
            tops = {name.partition(".")[0] for name in named}
            tops |= {init.parent.name for init in Path().glob("*/__init__.py")}
            found = FlatLayoutPackageFinder.find()
            project.packages = [name for name in found if name.partition(".")[0] in tops]
            project.py_modules = [own] if Path(f"{own}.py").is_file() else []
        super().__call__(force, name, ignore_ext_modules)


class Build(build):
    def run(self) -> None:
        super().run()
        root = Path(self.build_lib)
        package = root.joinpath(*_package(self.distribution).split("."))
        answer = Distribution.answer
        for folder, files in ((root, answer["modules"]), (package, answer["files"])):
            for file in files:
                (folder / file["file"]).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file["path"], folder / file["file"])


class Wheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        python, abi, platform = super().get_tag()
        modules = Distribution.answer["modules"]
        minors = [int(m["abi3"].partition(".")[2]) for m in modules if m["abi3"]]
        if len(minors) < len(modules):
            # A setup.py may claim the stable ABI, which one of the Makefile's modules is not in.
            self.py_limited_api = False
            return (*bdist_wheel.get_tag(self)[:2], platform)
        if self.distribution.ext_modules:
            if abi != "abi3":
                return python, abi, platform
            minors.append(int(python.removeprefix("cp3")))
        return (f"cp3{max(minors)}", "abi3", platform) if minors else ("py3", "none", platform)


class Sources(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, sorted({*files, *Distribution.answer["sources"]}))


def _add_to_wheel(path: Path, added: dict[str, bytes]) -> None:
    """setuptools has no hook for more files in an editable wheel."""
    with zipfile.ZipFile(path) as wheel:
        files = {entry: wheel.read(entry) for entry in wheel.infolist()}
    record = next(entry for entry in files if entry.filename.endswith(".dist-info/RECORD"))
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in added.items():
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
            files[record] += b"%s,sha256=%s,%d\n" % (name.encode(), digest, len(data))
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name.endswith("/bin/kmk") else 0o100644) << 16
            wheel.writestr(entry, data)
        for entry, data in files.items():
            wheel.writestr(entry, data)


def _add_rebuilder(wheel: Path, built: setuptools.Distribution, variables: dict[str, str]) -> None:
    package = _package(built)
    project = Project(
        schema=1,
        folder=str(Path.cwd()),
        variables=variables,
        package=package,
        package_folder=str(Path.cwd() / built.get_command_obj("build_py").get_package_dir(package)),
        answer=Distribution.answer,
    )
    link_files(project, Distribution.answer)

    copy = f"_kernels_mk_{_import_name(built)}"
    copied = ["_editable.py", "_load.py", "_make.py", "bin/kmk", "include/kernels.mk"]
    added = {f"{copy}/{name}": (HOME / name).read_bytes() for name in copied}
    added[f"{copy}/__init__.py"] = b""
    added[f"{copy}/project.json"] = json.dumps(project).encode()
    added[f"{copy}.pth"] = f"import {copy}._editable; {copy}._editable.install()\n".encode()
    _add_to_wheel(wheel, added)


def _make_variables(settings: Settings) -> dict[str, str]:
    """The settings in capitals; the others are for setuptools."""
    return {
        name: value if isinstance(value, str) else " ".join(value or [])
        for name, value in (settings or {}).items()
        if name.isupper()
    }


def _run_setuptools(
    hook: str, settings: Settings, *folder: str
) -> tuple[object, list[setuptools.Distribution]]:
    """Returns the hook's result, and the project as each call of setup() saw it."""
    projects: list[setuptools.Distribution] = []
    # setuptools.setup ends in this function, and an old setup.py calls it directly.
    core = importlib.import_module("distutils.core")
    plain_setup = core.setup

    def setup(**attrs: Any) -> setuptools.Distribution:  # noqa: ANN401
        # Its build/ would be ours too, and would carry old files into the next wheel.
        attrs.setdefault("options", {}).setdefault("build", {})["build_base"] = scratch
        theirs = attrs.get("distclass") or setuptools.Distribution
        attrs["distclass"] = type("Distribution", (Distribution, theirs), {})
        projects.append(plain_setup(**attrs))
        return projects[-1]

    # build_meta runs setup.py, or a bare setup() if there is none, and offers no other way in.
    with tempfile.TemporaryDirectory() as scratch, mock.patch.object(core, "setup", setup):
        return getattr(build_meta, hook)(*folder, settings), projects


def run_hook(hook: str, settings: Settings, *folder: str) -> object:
    """Runs the function of that name in setuptools.build_meta, after Make if it builds."""
    variables = _make_variables(settings)
    Distribution.answer = Answer(package=None, modules=[], files=[], sources=[])
    try:
        if hook in GOALS:
            Distribution.answer = make(Path.cwd(), GOALS[hook], variables, quiet=False)
        result, projects = _run_setuptools(hook, settings, *folder)
        if hook == "build_editable":
            _add_rebuilder(Path(*folder, str(result)), projects[-1], variables)
    except BuildError as error:
        # A traceback would only push the compiler's errors off the screen.
        raise SystemExit(f"kernels.mk: error: {error}") from None
    return result
