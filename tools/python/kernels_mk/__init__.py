"""Builds CUDA kernels with kernels.mk: `load`, and the hooks of a build backend."""

import importlib
from typing import Any

from ._load import load
from ._make import BuildError

__all__ = ["BuildError", "load"]


def __getattr__(name: str) -> Any:  # noqa: ANN401
    """The hooks need setuptools, which is too slow to import for `load` or for kmk."""
    if not name.startswith(("build_", "get_requires_for_", "prepare_metadata_for_")):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("._backend", __name__), name)
