"""Projects in the two shapes that real ones have, from the files in templates/."""

import shutil
from pathlib import Path
from string import Template

from project import Project

KINDS = ["archive", "ptx"]
TEMPLATES = Path(__file__).parent / "templates"
FLAGS = ["-std=c++17", "--use_fast_math", "-Iinclude"]
FORMULAS = [
    "x / (1.0f + expf(-x))",
    "0.5f * x * (1.0f + erff(x * 0.70710678f))",
    "tanhf(x)",
    "fmaxf(x, 0.0f)",
    "log1pf(expf(x))",
    "x * rsqrtf(1.0f + x * x)",
]
SOURCES_PER_HEAVY_ONE = 12


def _write_source(folder: Path, template: str, number: int) -> str:
    name = f"{template}{number}"
    formula = f"{number + 1}.0f * ({FORMULAS[number % len(FORMULAS)]})"
    text = Template((TEMPLATES / f"{template}.cu.in").read_text())
    (folder / "src").mkdir(parents=True, exist_ok=True)
    (folder / f"src/{name}.cu").write_text(text.substitute(name=name, formula=formula))
    return f"src/{name}.cu"


def _write_header(folder: Path) -> str:
    (folder / "include").mkdir(parents=True)
    shutil.copyfile(TEMPLATES / "traits.cuh", folder / "include/traits.cuh")
    return "include/traits.cuh"


def _generate_archive(folder: Path, files: int) -> Project:
    """Many small sources with host launchers, where nvcc's front end takes most of the time."""
    header = _write_header(folder)
    templates = ["typed" if number % 3 == 0 else "plain" for number in range(files)]
    sources = [_write_source(folder, name, number) for number, name in enumerate(templates)]
    archs = ["80", "86", "89"]
    return Project(
        folder.name,
        folder,
        "archive",
        sorted(sources),
        archs,
        FLAGS,
        header=header,
        edit=sources[0],
    )


def _generate_ptx(folder: Path, files: int) -> Project:
    """A few sources take half of the time, and share a header with some of the others."""
    header = _write_header(folder)
    heavy_count = max(1, files // SOURCES_PER_HEAVY_ONE)
    heavy = [_write_source(folder, "heavy", number) for number in range(heavy_count)]
    light = [
        _write_source(folder, "typed" if number % 3 == 0 else "plain", number)
        for number in range(heavy_count, files)
    ]
    return Project(
        folder.name,
        folder,
        "ptx",
        sorted(heavy + light),
        ["75"],
        FLAGS,
        arch_exceptions=dict.fromkeys(light[::8], "80"),
        header=header,
        edit=heavy[0],
    )


def generate(kind: str, parent: Path, files: int) -> Project:
    if kind == "archive":
        return _generate_archive(parent / "many-small", files)
    return _generate_ptx(parent / "few-heavy", files)


def generate_one_kernel(folder: Path) -> Project:
    return Project("one-kernel", folder, "ptx", [_write_source(folder, "plain", 0)], ["80"])
