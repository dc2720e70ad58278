"""The PyTorch example, through kernels_mk.load and through torch.utils.cpp_extension.load."""

import os
import shutil
import sys
from pathlib import Path

from host import ROOT, BenchError, Host, find_program, run
from report import Result

KERNEL = "kernels/rowwise/rmsnorm.cu"
EDITED = "squares = 0.0f"

# Either user has imported torch before, so that is not counted.
TIMED = """
import time, torch, {module}
start = time.perf_counter()
{module}.{call}
assert torch.ops.rowwise.rms_norm
print(time.perf_counter() - start)
"""
LOADERS = {
    "kernels.mk": TIMED.format(module="kernels_mk", call="load('.', 'rowwise_torch._C')"),
    "cpp_extension": TIMED.format(
        module="torch.utils.cpp_extension",
        call="load('_C', ['op.cu'], extra_cuda_cflags=['-U__CUDA_NO_BFLOAT16_CONVERSIONS__'])",
    ),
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


def time_pytorch(host: Host, python: str) -> list[Result]:
    variables = _variables(host)
    clean = Result("PyTorch example, from nothing", {label: [] for label in LOADERS})
    edit = Result("PyTorch example, an edit inside the kernel", {label: [] for label in LOADERS})
    for round_ in range(host.rounds):
        print(f"bench: PyTorch, round {round_ + 1}", file=sys.stderr)
        trees = {label: host.work / f"{label}-{round_}" for label in LOADERS}
        for tree in trees.values():
            shutil.copytree(ROOT / "examples/pytorch", tree, ignore=shutil.ignore_patterns("build"))
        for result in (clean, edit):
            for label, tree in trees.items():
                own = {**variables, "TORCH_EXTENSIONS_DIR": str(tree / "extensions")}
                output = run([python, "-c", LOADERS[label]], tree, own)
                result.seconds[label].append(float(output.split()[-1]))
                _edit_kernel(tree / KERNEL)
    return [clean, edit]


def _edit_kernel(path: Path) -> None:
    """Starts the sum from a constant that no earlier build has seen."""
    text = path.read_text()
    if EDITED not in text:
        raise BenchError(f"{KERNEL} no longer has '{EDITED}'; correct tests/bench/pytorch.py")
    path.write_text(text.replace(EDITED, f"{EDITED} + 1e-9f"))
