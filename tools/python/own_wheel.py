"""How setuptools builds the package kernels-mk itself. pyproject.toml names these."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.findall(r'KMK_VERSION "(.*)"', (ROOT / "tools/base/version.h").read_text())[0]


class BuildWithKmk(build_py):
    """Installs kernels.mk and kmk with the package's folder as their prefix."""

    def run(self) -> None:
        super().run()
        package = Path("tools/python" if self.editable_mode else self.build_lib) / "kernels_mk"
        with tempfile.TemporaryDirectory() as prefix:
            subprocess.run(["make", "install", "DESTDIR=", f"PREFIX={prefix}"], check=True)
            for folder in ("bin", "include"):
                shutil.copytree(Path(prefix, folder), package / folder, dirs_exist_ok=True)


class PlatformWheel(bdist_wheel):
    """kmk is machine code, so it belongs in platlib, but it suits every Python."""

    def finalize_options(self) -> None:
        self.distribution.has_ext_modules = lambda: True  # type: ignore[method-assign]
        super().finalize_options()

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]
