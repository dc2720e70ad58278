"""Builds CUDA kernels with kernels.mk: `load`, and the hooks of a build backend."""

from ._backend import (
    build_editable,
    build_sdist,
    build_wheel,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)
from ._load import load
from ._make import BuildError

__all__ = [
    "BuildError",
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "load",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]
