"""Compares the code that tools built, without any help from the tool under test."""

import hashlib
import re
import struct
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from builders import Builder
from host import BenchError, find_program, run

# A PTX file or a function, and the digests of its copies.
Code = dict[str, list[str]]

# nvcc names what is private to a file after a hash of its path, and at times of its process id.
_MODULE_ID = re.compile(
    r"\d*_(?:GLOBAL__N_|INTERNAL|_nv_static_\d+_)_[0-9a-f]{8}_\d+_(\w+?_cu)_(?:[0-9a-f]{8}[\d_]*)?"
)
_PTX_STRING = re.compile(r"\[\d+\] = \{([\d, ]+)\}")
_ELF_RELOCATABLE = 1


def _without_module_ids(text: str) -> str:
    return _MODULE_ID.sub(r"<\1>", text)


def _shorten_file_name(string: re.Match[str]) -> str:
    """assert() holds __FILE__, which CMake makes absolute."""
    values = [int(value) for value in string[1].split(",")]
    text = bytes(values).rstrip(b"\0") if max(values) < 256 else b""
    if not re.fullmatch(rb"[^\0\n]+\.(cu|cuh|h|hpp)", text):
        return string[0]
    return f" = {text.rpartition(b'/')[2]!r}"


def _ptx_digest(path: Path) -> str:
    text = _without_module_ids(path.read_text(errors="replace"))
    return hashlib.sha256(_PTX_STRING.sub(_shorten_file_name, text).encode()).hexdigest()


def _elf_sections(elf: bytes) -> Iterator[tuple[str, bytes]]:
    (table,) = struct.unpack_from("<Q", elf, 0x28)
    entry_size, count, names_index = struct.unpack_from("<HHH", elf, 0x3A)
    headers = [struct.unpack_from("<I20xQQ", elf, table + i * entry_size) for i in range(count)]
    names = headers[names_index][1]
    for name, offset, size in headers:
        start = names + name
        yield elf[start : elf.index(0, start)].decode(), elf[offset : offset + size]


def _archive_code(archive: Path) -> Code:
    code: Code = {}
    with tempfile.TemporaryDirectory() as folder:
        run([find_program("cuobjdump"), "--extract-elf", "all", str(archive)], Path(folder))
        for cubin in Path(folder).glob("*.cubin"):
            elf = cubin.read_bytes()
            arch = cubin.stem.rpartition(".")[2]
            stage = "compiled" if elf[0x10] == _ELF_RELOCATABLE else "linked"
            for section, content in _elf_sections(elf):
                if section.startswith(".text."):
                    function = _without_module_ids(section.removeprefix(".text."))
                    digest = hashlib.sha256(content).hexdigest()
                    code.setdefault(f"{function} ({arch}, {stage})", []).append(digest)
    if not any(function.endswith("linked)") for function in code):
        raise BenchError(f"{archive} holds no linked kernel, so there is nothing to compare")
    return {function: sorted(digests) for function, digests in code.items()}


def read_code(builder: Builder) -> Code:
    if builder.project.kind != "ptx":
        return _archive_code(builder.archive)
    return {source: [_ptx_digest(builder.ptx_file(source))] for source in builder.project.sources}


def _differs(name: str, expected: Code, found: Code) -> bool:
    # Left to itself, nvlink drops kernels that nothing launches, and their copies of helpers.
    if name.endswith("linked)"):
        ours, theirs = set(expected.get(name, [])), set(found.get(name, []))
        return not (ours <= theirs or theirs <= ours)
    return expected.get(name) != found.get(name)


def compare_code(builders: Sequence[Builder]) -> tuple[int, list[str]]:
    """Returns how many things the first tool built, and each difference from it."""
    first, *others = builders
    expected = read_code(first)
    differences: list[str] = []
    for other in others:
        found = read_code(other)
        differences += [
            f"{name}: {other.label} differs from {first.label}"
            for name in sorted(expected.keys() | found.keys())
            if _differs(name, expected, found)
        ]
    return len(expected), differences
