"""The hooks of PEP 517 and PEP 660. setuptools does their work, and is imported only for it."""

from __future__ import annotations

from typing import Optional, Union, cast

# What pip passes from -C NAME=VALUE. A name that was given twice has a list, and a bare one None.
Settings = Optional[dict[str, Union[str, list[str], None]]]


def _run(hook: str, settings: Settings, folder: str) -> str:
    from ._setuptools import run_hook

    return cast(str, run_hook(hook, settings, folder))


def _requirements(hook: str, settings: Settings) -> list[str]:
    from ._setuptools import run_hook

    return cast("list[str]", run_hook(hook, settings))


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    return _requirements("get_requires_for_build_wheel", config_settings)


def get_requires_for_build_sdist(config_settings: Settings = None) -> list[str]:
    return _requirements("get_requires_for_build_sdist", config_settings)


def get_requires_for_build_editable(config_settings: Settings = None) -> list[str]:
    return _requirements("get_requires_for_build_editable", config_settings)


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
