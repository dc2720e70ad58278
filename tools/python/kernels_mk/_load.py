"""Imports a module from the build folder."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from types import ModuleType

from ._make import Answer, locked, make

# Both are by path. The digests are those of the modules and libraries that were loaded.
_modules: dict[str, ModuleType] = {}
_digests: dict[str, str] = {}


def module_spec(answer: Answer, name: str) -> ModuleSpec:
    """Also imports the packages whose libraries the module was linked with."""
    if name not in answer["modules"]:
        built = ", ".join(answer["modules"]) or "none"
        advice = "declare it in KERNELS_PYTHON, and see that it is not skipped"
        message = f"the Makefile built no module {name} (it built {built}); {advice}"
        raise ModuleNotFoundError(message, name=name)
    module = answer["modules"][name]
    for package in module["imports"]:
        importlib.import_module(package)
    spec = ModuleSpec(name, ExtensionFileLoader(name, module["path"]), origin=module["path"])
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
    with locked(Path(folder)):
        answer = make(Path(folder).absolute(), "kernels-python", assigned, quiet=not verbose)
        spec, built = module_spec(answer, module), answer["modules"][module]
        if any(_digests.get(path, new) != new for path, new in built["digests"].items()):
            message = "was rebuilt, but Python cannot unload the old code; restart Python"
            raise ImportError(f"{module} {message}", name=module)
        if built["path"] in _modules:
            return _modules[built["path"]]
        loaded = importlib.util.module_from_spec(spec)
    _digests.update(built["digests"])
    assert spec.loader
    spec.loader.exec_module(loaded)
    sys.modules.setdefault(module, loaded)
    return _modules.setdefault(built["path"], loaded)
