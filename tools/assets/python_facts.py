"""Tells kmk of this Python and of its packages, none of which it imports."""

import sys

# The first entry is the project's folder, which may have a torch/ or a json.py of its own.
sys.path = [folder for folder in sys.path if folder]


def read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def main() -> None:
    import importlib.util
    import json
    import os
    import sysconfig

    facts = {
        "program": sys.executable,
        "version": sys.version,
        "minor": sys.version_info[1],
        "free_threaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
        "suffix": sysconfig.get_config_var("EXT_SUFFIX"),
        "include": sysconfig.get_path("include"),
        "config": sysconfig.get_config_var("INCLUDEPY"),
    }
    for name in "torch", "pybind11", "nanobind", "numpy":
        spec = importlib.util.find_spec(name)
        # An editable install keeps the headers of the packages that it was built with.
        kept = os.path.join(os.environ.get("KMK_PACKAGES", os.devnull), name)
        spare = kept if os.path.isdir(kept) else None
        facts[name] = os.path.dirname(spec.origin) if spec and spec.origin else spare
    torch = facts["torch"]
    if torch:
        told: dict[str, object] = {}
        exec(read(f"{torch}/version.py"), told)
        facts["torch_version"], facts["torch_cuda"] = told.get("__version__"), told.get("cuda")
        facts["torch_cxx20"] = b"-std=c++20" in read(f"{torch}/utils/cpp_extension.py")
        # This function takes the old std::string.
        facts["torch_old_abi"] = b"torchCheckFailEPKcS2_jRKSs" in read(f"{torch}/lib/libc10.so")
    print("\nkmk-python " + json.dumps(facts))


main()
