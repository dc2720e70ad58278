"""The hooks of PEP 517 and PEP 660. setuptools does their work, and is imported only for it."""

from __future__ import annotations

from typing import Optional, Union

# What pip passes from -C NAME=VALUE. A name that was given twice has a list.
Settings = Optional[dict[str, Union[str, list[str]]]]


def _run(hook: str, settings: Settings, *arguments: str) -> str:
    from ._setuptools import run_hook

    return run_hook(hook, settings, *arguments)


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    return []


def get_requires_for_build_sdist(config_settings: Settings = None) -> list[str]:
    return []


def get_requires_for_build_editable(config_settings: Settings = None) -> list[str]:
    return []


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    return _run("prepare_metadata_for_build_wheel", config_settings, metadata_directory)


def prepare_metadata_for_build_editable(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    return _run("prepare_metadata_for_build_editable", config_settings, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    return _run("build_sdist", config_settings, sdist_directory)


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return _run("build_wheel", config_settings, wheel_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return _run("build_editable", config_settings, wheel_directory)
