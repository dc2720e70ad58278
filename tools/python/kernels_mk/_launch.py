"""Runs a program in a package's bin folder. A wheel with programs holds a copy of this file."""

import importlib.util
import os
import signal
import sys
from typing import NoReturn


def launch(package: str, name: str) -> NoReturn:
    spec = importlib.util.find_spec(package)
    paths = (f"{at}/bin/{name}" for at in spec and spec.submodule_search_locations or [])
    path = next(filter(os.path.exists, paths), None) or sys.exit(f"the build skipped {name}")
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(path, [path, *sys.argv[1:]])
