"""Rebuilds an editable install when it is imported.

Each such install holds its own copy of this package, since pip throws away the environment in
which it ran the backend. project.json beside it describes the project.
"""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from ._load import module_spec
from ._make import BUILDING, HOME, Answer, BuildError, locked, make


class Editable:
    folder: str
    variables: dict[str, str]
    environment: dict[str, str | None]  # what the install chose; None for a variable that was unset
    path: list[str]  # the install's PATH
    package: str
    package_folders: list[str]  # where its __file__ may be
    answer: Answer
    built = False  # in this process

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)

    def link_files(self) -> None:
        """Code finds its libraries and images beside __file__, so links to them must be there."""
        for file, path in self.answer["files"].items():
            for link in (Path(folder, file) for folder in self.package_folders):
                link.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    link.symlink_to(path)
                if os.path.realpath(link) != os.path.realpath(path):
                    raise BuildError(f"{link} is in the way of a link to {path}; remove it")

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        """As the first finder, it builds, once in a process, and finds the modules."""
        is_module = name in self.answer["modules"]
        wanted = is_module or (name == self.package and self.answer["files"])
        if wanted and not self.built and BUILDING not in os.environ:
            environment = {**self.environment, "KMK_PACKAGES": str(HOME / "packages")}
            environment["PATH"] = os.pathsep.join(self.path + os.get_exec_path())
            with locked(Path(self.folder)):
                self.answer = make(Path(self.folder), "kernels-python", self.variables, environment)
            self.link_files()
            self.built = True
        return module_spec(self.answer, name) if is_module else None


class Parents(Editable):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        """As the last finder: a package of modules or of built files need have no Python source."""
        if name == self.package and self.answer["files"]:
            return PathFinder.find_spec(name, [os.path.dirname(self.package_folders[0])])
        children = [*self.answer["modules"], self.package]
        is_parent = any(child.startswith(f"{name}.") for child in children)
        return ModuleSpec(name, None, is_package=True) if is_parent else None


def install() -> None:
    fields = json.loads((HOME / "project.json").read_bytes())
    sys.meta_path.insert(0, Editable(**fields))
    sys.meta_path.append(Parents(**fields))
