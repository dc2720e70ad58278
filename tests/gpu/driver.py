#!/usr/bin/env python3
"""Holds kmk's predictions against what the driver does.

tests/gpu/driver.py build FOLDER   makes images that load and fail in different ways; needs no GPU
tests/gpu/driver.py check FOLDER   loads them on GPU 0, and compares; $KMK names the tool
"""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
IMAGES = ROOT / "tests/fixtures/images"
KMK = os.environ.get("KMK", str(ROOT / "build/test/bin/kmk"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
TOOLS = Path(os.environ.get("KMK_TEST_TOOLS", CACHE / "kernels.mk/test-tools"))

# Output, toolkit ("" for the one on PATH), source, targets, more flags.
# A target is sm_N, compute_N, or compute_N:sm_M.
BUILDS = [
    *[
        (f"{a}.cubin", "", "resources.cu", a, "")
        for a in ("sm_80", "sm_89", "sm_90", "sm_90a", "sm_100f")
    ],
    *[
        (f"cuda-{t}.cubin", t, "resources.cu", "sm_90", "")
        for t in ("12.0", "12.4", "12.8", "13.2")
    ],
    ("cuda-12.4-a.cubin", "12.4", "resources.cu", "sm_90a", ""),
    ("calls.cubin", "", "calls.cu", "sm_90", ""),
    ("debug.cubin", "", "resources.cu", "sm_90", "-G"),
    ("capped.cubin", "", "resources.cu", "sm_90", "-maxrregcount=24"),
    ("relocatable.cubin", "", "calls.cu", "sm_90", "-rdc=true"),
    ("relocatable-plain.cubin", "", "resources.cu", "sm_90", "-rdc=true"),
    *[
        (f"compute_{a}.ptx", "", "resources.cu", f"compute_{a}", "")
        for a in ("80", "90a", "100", "100f")
    ],
    *[(f"cuda-{t}.ptx", t, "resources.cu", "compute_80", "") for t in ("12.0", "13.2")],
    ("other-gpus.fatbin", "", "resources.cu", "sm_80 sm_120", ""),
    ("jit.fatbin", "", "resources.cu", "sm_80 compute_80", ""),
    ("highest-ptx.fatbin", "", "resources.cu", "compute_75 compute_89 compute_100", ""),
    ("ptx-too-high.fatbin", "", "resources.cu", "sm_80 compute_100", ""),
    ("cubin-first.fatbin", "", "resources.cu", "compute_80:sm_90 compute_90", ""),
    ("zstd.fatbin", "", "resources.cu", "sm_80 sm_90", "--compress-mode=size"),
    ("lz4.fatbin", "12.4", "resources.cu", "sm_90", "-Xfatbin -compress-all"),
    ("new-ptx.fatbin", "13.2", "resources.cu", "sm_80 compute_80", ""),
    ("new-ptx-and-cubin.fatbin", "13.2", "resources.cu", "sm_90 compute_90", ""),
    ("partial.fatbin", "", "launch.cu", "sm_90 sm_100", "-DONLY_FROM=1000"),
    (
        "partial-cubin-first.fatbin",
        "",
        "launch.cu",
        "compute_80:sm_90 compute_90",
        "-DONLY_FROM=900",
    ),
    ("relocatable.fatbin", "", "calls.cu", "sm_90 compute_90", "-rdc=true"),
    ("relocatable-ptx.fatbin", "", "calls.cu", "compute_90", "-rdc=true"),
    ("lto.fatbin", "", "calls.cu", "compute_90:lto_90", "-rdc=true"),
    ("supplied.ptx", "", "external.cu", "compute_80", ""),
    ("unresolved.ptx", "", "external.cu", "compute_80", "-DELSEWHERE"),
    ("unresolved.fatbin", "", "external.cu", "compute_80", "-DELSEWHERE"),
    ("cuda-13.5.cubin", "13.5", "resources.cu", "sm_90", ""),
    ("concat.fatbin", "13.5", "launch.cu", "sm_80 sm_90", "--concat"),
    ("native.so", "", "launch.cu", "sm_90", ""),
    ("jit.so", "", "launch.cu", "sm_80 compute_80", ""),
    ("rdc-other-gpu.so", "", "launch.cu", "sm_80", "-rdc=true"),
    ("rdc-relinked.so", "", "launch.cu", "sm_80 compute_80", "-rdc=true"),
]
BLOCKS = (32, 96, 256, 672, 1024)
DYNAMIC_SHARED = (0, 3000, 45000)
# CUfunction_attribute
SHARED, LOCAL, REGISTERS, PTX_VERSION, MAX_DYNAMIC_SHARED = 1, 3, 4, 5, 8


def gencode(target: str) -> str:
    virtual, _, real = target.partition(":")
    return f"-gencode=arch={virtual.replace('sm_', 'compute_')},code={real or virtual}"


def build(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, toolkit, source, targets, flags in BUILDS:
        root = "wheels-13.5/nvidia/cu13" if toolkit == "13.5" else f"cuda-{toolkit}"
        nvcc = shutil.which(TOOLS / root / "bin/nvcc" if toolkit else "nvcc")
        if not nvcc:
            print(f"{name}: left out, as CUDA {toolkit} is not installed")
            continue
        kind = name.rsplit(".", 1)[1]
        mode = ["-shared", "-Xcompiler=-fPIC"] if kind == "so" else [f"-{kind}"]
        command = [nvcc, *mode, *map(gencode, targets.split()), *flags.split(), "-Xptxas=-w"]
        subprocess.run([*command, IMAGES / source, "-o", folder / name], check=True)
    (folder / "empty.cubin").write_text("")
    (folder / "placeholder.ptx").write_text("// skipped\n")
    (folder / "cut.ptx").write_bytes((folder / "compute_80.ptx").read_bytes()[:1000])


def kmk(*arguments: object) -> dict | None:
    """The command's JSON, or None for a file that it refuses."""
    done = subprocess.run([KMK, *map(str, arguments), "--json"], capture_output=True, check=False)
    return None if done.returncode == 2 else json.loads(done.stdout)


class Driver:
    def __init__(self) -> None:
        self.cuda = ctypes.CDLL("libcuda.so.1")
        self.check(self.cuda.cuInit(0))
        context = ctypes.c_void_p()
        self.check(self.cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
        self.check(self.cuda.cuCtxSetCurrent(context))

    def error(self, code: int) -> str:
        name = ctypes.c_char_p()
        self.cuda.cuGetErrorName(code, ctypes.byref(name))
        return name.value.decode().removeprefix("CUDA_").removeprefix("ERROR_")

    def check(self, code: int) -> None:
        if code:
            sys.exit(f"the driver says {self.error(code)}")

    def number(self, call: str, *arguments: object) -> int:
        value = ctypes.c_int()
        self.check(getattr(self.cuda, call)(ctypes.byref(value), *arguments))
        return value.value

    def load(self, path: Path, names: list[str]) -> tuple[dict, str]:
        """The kernels that the driver hands out, and its last error."""
        module, found = ctypes.c_void_p(), {}
        last = self.cuda.cuModuleLoad(ctypes.byref(module), bytes(path))
        for name in [] if last else names:
            function = ctypes.c_void_p()
            code = self.cuda.cuModuleGetFunction(ctypes.byref(function), module, name.encode())
            if code:
                last = code
            else:
                found[name] = function
        return found, self.error(last)

    def params(self, function: ctypes.c_void_p) -> list[dict]:
        offset, size, found = ctypes.c_size_t(), ctypes.c_size_t(), []
        while not self.cuda.cuFuncGetParamInfo(
            function, ctypes.c_size_t(len(found)), ctypes.byref(offset), ctypes.byref(size)
        ):
            found.append({"offset": offset.value, "size": size.value})
        return found


def kernels_of(path: Path, *options: object) -> list[dict]:
    return kmk("inspect", path, *options)["files"][0]["images"][0]["kernels"]


def kernel_names(path: Path) -> list[str]:
    listing = kmk("symbols", path)
    return [kernel["name"] for kernel in listing["kernels"]] if listing else ["solve"]


def attempt(path: Path, jit: bool) -> dict:
    """In a process of its own, so that one image cannot spoil the next."""
    environment = {**os.environ, "CUDA_CACHE_DISABLE": "1"}
    if not jit:
        environment["CUDA_DISABLE_PTX_JIT"] = "1"
    if path.suffix == ".so":
        command = [KMK, "symbols", path, "--call", "launch"]
        ran = subprocess.check_output(command, env=environment).strip() == b"42"
        return {
            "missing": [] if ran else ["solve"],
            "any": ran,
            "error": "ran" if ran else "did not run",
        }
    return json.loads(
        subprocess.check_output([sys.executable, __file__, "load", path], env=environment)
    )


def load(path: Path) -> None:
    driver, names = Driver(), kernel_names(path)
    found, error = driver.load(path, names)
    virtual = [driver.number("cuFuncGetAttribute", PTX_VERSION, f) for f in found.values()]
    missing = sorted(set(names) - set(found))
    print(json.dumps({"missing": missing, "any": bool(found), "error": error, "virtual": virtual}))


def check_loading(path: Path) -> bool | None:
    answer = kmk("runs-on", path)
    predicted = answer["gpus"][0] if answer else {"runs": "refused", "ok": False}
    seen = attempt(path, jit=True)
    if predicted["runs"] == "link" and seen["any"]:
        # The driver hands out some relocatable kernels, and kmk promises none.
        print(f"{'-':6}{path.name:27} link     refused only: {seen['missing']}", flush=True)
        return None
    if not seen["any"]:
        right = not predicted["ok"] and predicted["runs"] != "partial"
    elif seen["missing"]:
        right = predicted["runs"] == "partial" and predicted["missing"] == seen["missing"]
    elif attempt(path, jit=False)["any"]:
        right = predicted["runs"] == "native"
    else:
        chosen = [int(arch.removeprefix("compute_").rstrip("af")) for arch in predicted["images"]]
        right = predicted["runs"] == "jit" and set(seen.get("virtual", chosen)) == set(chosen)
    print(
        f"{'ok' if right else 'WRONG':6}{path.name:27} {predicted['runs']:9}{seen['error']}",
        flush=True,
    )
    return right


def resource_pairs(driver: Driver, path: Path) -> Iterator[tuple]:
    """Yields what is compared, kmk's answer and the driver's."""
    functions, _ = driver.load(path, kernel_names(path))
    if not functions or path.name.startswith("relocatable"):
        return
    for kernel in kernels_of(path):
        function, name = functions[kernel["name"]], f"{path.name} {kernel['name']}"
        yield f"{name} params", kernel["params"], driver.params(function)
        for key, code in (("registers", REGISTERS), ("shared", SHARED), ("stack", LOCAL)):
            if kernel[key] is not None:
                theirs = driver.number("cuFuncGetAttribute", code, function)
                yield f"{name} {key}", kernel[key], theirs
    for block, dynamic in product(BLOCKS, DYNAMIC_SHARED):
        for kernel in kernels_of(path, "--block", block, "--dynamic", dynamic):
            function, name = functions[kernel["name"]], f"{path.name} {kernel['name']}"
            driver.check(driver.cuda.cuFuncSetAttribute(function, MAX_DYNAMIC_SHARED, dynamic))
            call = "cuOccupancyMaxActiveBlocksPerMultiprocessor"
            theirs = driver.number(call, function, block, ctypes.c_size_t(dynamic))
            yield f"{name} {block} threads, {dynamic} B", kernel["occupancy"]["blocks"], theirs


def check(folder: Path) -> None:
    print(subprocess.check_output([KMK, "probe", "--json"], text=True), flush=True)
    with ThreadPoolExecutor(8) as pool:
        loads = [r for r in pool.map(check_loading, sorted(folder.iterdir())) if r is not None]
    driver = Driver()
    pairs = [
        pair for path in sorted(folder.glob("*.cubin")) for pair in resource_pairs(driver, path)
    ]
    wrong = [pair for pair in pairs if pair[1] != pair[2]]
    for what, ours, theirs in wrong:
        print(f"WRONG {what}: kmk says {ours}, the driver {theirs}")
    print(f"{sum(loads)} of {len(loads)} loads predicted")
    print(f"{len(pairs) - len(wrong)} of {len(pairs)} numbers equal")
    sys.exit(0 if all(loads) and pairs and not wrong else 1)


if __name__ == "__main__":
    actions = {"build": build, "check": check, "load": load}
    if len(sys.argv) != 3 or sys.argv[1] not in actions:
        sys.exit(__doc__)
    actions[sys.argv[1]](Path(sys.argv[2]).resolve())
