"""The PyTorch example, built by make, by kernels_mk.load and by torch.utils.cpp_extension.load."""

import os
import shutil
from pathlib import Path

from host import ROOT, BenchError, Host, find_program, run, time_to_run
from report import Result

KERNEL = "kernels/rowwise/rmsnorm.cu"
EDITED = "squares = 0.0f"

CALLS = {
    "its load()": "import kernels_mk; kernels_mk.load('.', 'rowwise_torch._C')",
    "cpp_extension": """from torch.utils.cpp_extension import load
load('_C', ['op.cpp', 'kernel.cu'], extra_cflags=['-O3'],
     extra_cuda_cflags=['-O3', '-U__CUDA_NO_BFLOAT16_CONVERSIONS__'])""",
}


def has_torch(python: str) -> bool:
    try:
        run([python, "-c", "import torch.utils.cpp_extension"], ROOT / "tests")
    except (BenchError, OSError):
        return False
    return True


def _variables(host: Host) -> dict[str, str]:
    site = host.work / "site"
    shutil.copytree(ROOT / "tools/python/kernels_mk", site / "kernels_mk")
    for folder in ("bin", "include"):
        shutil.copytree(host.prefix / folder, site / "kernels_mk" / folder, dirs_exist_ok=True)
    return {
        "PYTHONPATH": str(site),
        "PATH": f"{os.environ['PATH']}:{Path(find_program('ninja')).parent}",
        "CUDA_HOME": str(Path(host.nvcc).parents[1]),
        "MAX_JOBS": str(host.jobs),
        "TORCH_CUDA_ARCH_LIST": "9.0",
    }


def _commands(host: Host, python: str) -> dict[str, list[str]]:
    """Each is a whole process, which builds the module and imports it."""
    make = ["make", f"-j{host.jobs}", "-I", str(host.prefix / "include"), f"PYTHON={python}"]
    return {"kernels.mk": make} | {label: [python, "-c", call] for label, call in CALLS.items()}


def time_pytorch(host: Host, python: str) -> list[Result]:
    variables, commands = _variables(host), _commands(host, python)
    clean = Result("PyTorch example, from nothing", {label: [] for label in commands})
    edit = Result("PyTorch example, an edit inside the kernel", {label: [] for label in commands})
    for number in range(host.rounds):
        trees = {label: host.work / f"{label}-{number}" for label in commands}
        for tree in trees.values():
            shutil.copytree(ROOT / "examples/pytorch", tree, ignore=shutil.ignore_patterns("build"))
        for result in (clean, edit):
            for label, tree in trees.items():
                own = {**variables, "TORCH_EXTENSIONS_DIR": str(tree / "extensions")}
                result.seconds[label].append(time_to_run(commands[label], tree, own))
                _edit_kernel(tree / KERNEL)
    return [clean, edit]


def _edit_kernel(path: Path) -> None:
    """Starts the sum from a constant that no earlier build has seen."""
    text = path.read_text()
    if EDITED not in text:
        raise BenchError(f"{KERNEL} no longer has '{EDITED}'; correct tests/bench/pytorch.py")
    path.write_text(text.replace(EDITED, f"{EDITED} + 1e-9f"))
