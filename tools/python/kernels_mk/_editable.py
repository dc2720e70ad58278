"""Rebuilds an editable install when it is imported.

Each such install holds its own copy of this file and of kernels.mk, since pip throws away the
environment in which it ran the backend. project.json beside it describes the project.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import TypedDict

from ._load import module_named, module_spec
from ._make import BUILDING, HOME, Answer, BuildError, make


class Project(TypedDict):
    schema: int
    folder: str
    variables: dict[str, str]
    package: str
    package_folder: str  # among the sources
    answer: Answer  # of the build that the install ran


def link_files(project: Project, answer: Answer) -> None:
    """Code finds its libraries and images beside __file__, so links to them must be there."""
    for file in answer["files"]:
        link = Path(project["package_folder"], file["file"])
        if os.path.realpath(link) == os.path.realpath(file["path"]):
            continue
        if os.path.lexists(link):
            raise BuildError(f"{link} is in the way of a link to {file['path']}; remove it")
        link.parent.mkdir(parents=True, exist_ok=True)
        try:
            link.symlink_to(file["path"])
        except FileExistsError:
            continue  # another process is importing the package too


class Rebuilder:
    """The first finder: it builds, once in a process, and finds the modules."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.modules = {module["name"] for module in project["answer"]["modules"]}
        self.answer = project["answer"] if BUILDING in os.environ else None

    def build(self) -> Answer:
        if self.answer is None:
            folder, variables = Path(self.project["folder"]), self.project["variables"]
            self.answer = make(folder, "kernels-python", variables, quiet=True)
            link_files(self.project, self.answer)
        return self.answer

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self.modules:
            return module_spec(module_named(self.build(), name))
        if name == self.project["package"] and self.project["answer"]["files"]:
            self.build()
        return None


class ParentFinder:
    """The last finder: a package of modules or of built files need have no Python source."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.children = {module["name"] for module in project["answer"]["modules"]}
        if project["answer"]["files"]:
            self.children.add(project["package"])

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == self.project["package"] and name in self.children:
            return PathFinder.find_spec(name, [os.path.dirname(self.project["package_folder"])])
        is_parent = any(child.startswith(f"{name}.") for child in self.children)
        return ModuleSpec(name, None, is_package=True) if is_parent else None


def install() -> None:
    project = json.loads((HOME / "project.json").read_bytes())
    sys.meta_path.insert(0, Rebuilder(project))
    sys.meta_path.append(ParentFinder(project))
