"""Imports a module from its file, as its package may not be importable before it is installed.

The arguments are its name, its path, and the packages or libraries to load before it.
"""

import sys

sys.path = [folder for folder in sys.path if folder]


def main(name: str, path: str, *first: str) -> None:
    import faulthandler
    import importlib.machinery
    import importlib.util
    import os

    faulthandler.dump_traceback_later(600, exit=True)
    outcome = "unready"
    try:
        for package in first:
            if package.startswith("/"):
                importlib.import_module("ctypes").CDLL(package)
            else:
                importlib.import_module(package)
        outcome = "failed"
        loader = importlib.machinery.ExtensionFileLoader(name, path)
        spec = importlib.util.spec_from_loader(name, loader)
        assert spec
        loader.exec_module(importlib.util.module_from_spec(spec))
        outcome = "passed"
    except Exception as caught:
        error: BaseException | None = caught
        while error:
            outcome += f" {type(error).__name__}: {' '.join(str(error).split())}"
            error = error.__cause__
    print("\nkmk-import " + outcome, flush=True)
    os._exit(0)  # torch's teardown is slow


main(*sys.argv[1:])
