"""Imports a module from the build folder."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from types import ModuleType

from ._make import Answer, Module, make

# By path: the digest of each file that was loaded, and its module.
_loaded: dict[str, tuple[str, ModuleType]] = {}


def module_named(answer: Answer, name: str) -> Module:
    for module in answer["modules"]:
        if module["name"] == name:
            return module
    built = ", ".join(module["name"] for module in answer["modules"]) or "none"
    raise ModuleNotFoundError(
        f"the Makefile built no module {name} (it built {built}); "
        "declare it in KERNELS_PYTHON, and see that it is not skipped",
        name=name,
    )


def module_spec(module: Module) -> ModuleSpec:
    """Also imports the packages whose libraries the module was linked with."""
    for package in module["imports"]:
        importlib.import_module(package)
    loader = ExtensionFileLoader(module["name"], module["path"])
    spec = ModuleSpec(module["name"], loader, origin=module["path"])
    spec.has_location = True
    return spec


def load(
    folder: str | os.PathLike[str], module: str, *, verbose: bool = False, **variables: str
) -> ModuleType:
    """Runs Make in `folder`, and returns `module`, which its KERNELS_PYTHON declares.

    Other keywords are variables for Make, as in ARCH="80 90". `verbose` shows the build as it
    runs. A failed build raises BuildError.
    """
    assigned = {name: str(value) for name, value in variables.items()}
    answer = make(Path(folder).absolute(), "kernels-python", assigned, quiet=not verbose)
    built = module_named(answer, module)

    if built["path"] not in _loaded:
        spec = module_spec(built)
        loaded = importlib.util.module_from_spec(spec)
        assert spec.loader
        spec.loader.exec_module(loaded)
        sys.modules.setdefault(module, loaded)
        _loaded[built["path"]] = built["sha256"], loaded
    digest, loaded = _loaded[built["path"]]
    if digest != built["sha256"]:
        raise ImportError(
            f"{module} was rebuilt, but Python cannot unload the old code; restart Python",
            name=module,
        )
    return loaded
