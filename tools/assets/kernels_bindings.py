"""Written by kernels.mk. Launches the kernels of the images that lie beside this file."""

# ruff: noqa: E501, E741, E742, E743, A, N, PLR
from __future__ import annotations

import ctypes
import dataclasses  # noqa: F401
import enum  # noqa: F401
import functools
import hashlib
import math
import operator
import os
import struct
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Union


class Array(Protocol):
    """An array on the GPU, of torch, CuPy or any other library that has DLPack."""

    def __dlpack_device__(self) -> tuple[int, int]: ...


Pointer = Union[Array, ctypes.c_void_p, None]
Size = Union[int, Sequence[int]]


class LaunchError(RuntimeError):
    """The kernel could not be launched. `status` is a CUresult."""

    status = 0


# From cuda.h and dlpack.h.
_NO_DEVICE, _NO_BINARY_FOR_GPU, _NOT_FOUND, _NOT_SUPPORTED = 100, 209, 500, 801
_DEVICE_MAJOR, _DEVICE_MINOR = 75, 76
_MAX_THREADS, _MAX_DYNAMIC_SHARED, _LARGE_CLUSTERS = 0, 8, 14
_LAUNCH_COOPERATIVE, _LAUNCH_CLUSTER, _PORTABLE_CLUSTER = 2, 4, 8
_CONFIG = "<7I4x2QI4x"
_ATTRIBUTES = struct.Struct("<I4x3I52xI4xI60x")
_DL_TENSOR = struct.Struct("<Q3i2BH3Q")
_DL_GPUS = (2, 13)
_DL_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_DL_NAMES = {6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}
_BAD_ARGUMENT = (TypeError, ValueError, OverflowError)


class _Call:
    """What the arguments of one launch have settled so far."""

    __slots__ = ("arguments", "device", "exports", "stream")

    def __init__(self, arguments: Sequence[object], stream: int | None) -> None:
        self.arguments = arguments
        self.stream = stream
        self.device = -1
        self.exports: tuple[object, ...] = ()  # these keep their memory alive


# Each reader gives an array's address, dtype and GPU, and whether it is contiguous and writable.
_Facts = tuple[int, object, int, bool, bool]


@functools.cache
def _torch_stream() -> Callable[[int], int]:
    torch = sys.modules["torch"]
    # The public way makes a Stream object, which takes longer than a launch.
    raw: Callable[[int], int] | None = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    return raw or (lambda device: int(torch.cuda.current_stream(device).cuda_stream))


def _read_torch(array: Any, call: _Call) -> _Facts:  # noqa: ANN401
    """Its DLPack export is slower than a launch, and refuses a tensor that requires grad."""
    if not array.is_cuda:
        raise ValueError(f"it is on {array.device}, and not on a GPU")
    device = array.get_device()
    if call.stream is None:
        call.stream = _torch_stream()(device)
    return array.data_ptr(), array.dtype, device, array.is_contiguous(), True


def _read_cupy(array: Any, call: _Call) -> _Facts:  # noqa: ANN401
    memory = array.data
    if call.stream is None:
        call.stream = sys.modules["cupy"].cuda.get_current_stream(memory.device_id).ptr
    return memory.ptr, array.dtype, memory.device_id, array.flags.c_contiguous, True


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _is_contiguous(rank: int, shape: int, strides: int) -> bool:
    if not strides or not rank:
        return True
    sizes, steps = (list((ctypes.c_int64 * rank).from_address(at)) for at in (shape, strides))
    return 0 in sizes or all(
        sizes[axis] == 1 or steps[axis] == math.prod(sizes[axis + 1 :]) for axis in range(rank)
    )


def _read_dlpack(array: Any, call: _Call) -> _Facts:  # noqa: ANN401
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"it must be an array on a GPU, or None, and not {type(array).__name__}")
    if array.__dlpack_device__()[0] not in _DL_GPUS:
        raise ValueError("it is not on a GPU")
    for other in call.arguments:
        if call.stream is None and _reader(type(other)) is not _read_dlpack:
            _reader(type(other))(other, call)
    # The library makes this stream wait for its own work. It knows the default stream as 1.
    call.stream = call.stream or 0
    try:
        export = array.__dlpack__(stream=call.stream or 1, max_version=(1, 0))
    except TypeError:
        export = array.__dlpack__(stream=call.stream or 1)
    call.exports += (export,)
    start = _capsule_pointer(export, _capsule_name(export))
    read_only = False
    if _capsule_name(export) == b"dltensor_versioned":
        read_only = bool(ctypes.c_uint64.from_address(start + 24).value & 1)
        start += 32
    # JAX's arrays are immutable, and say so only here.
    read_only |= getattr(array, "__cuda_array_interface__", {"data": (0, False)})["data"][1]
    fields = _DL_TENSOR.unpack(ctypes.string_at(start, _DL_TENSOR.size))
    data, _, device, rank, code, bits, lanes, shape, strides, offset = fields
    dtype = _DL_NAMES.get(code) or f"{_DL_KINDS.get(code, f'code{code}_')}{bits}"
    dtype += f"x{lanes}" if lanes > 1 else ""
    return data + offset, dtype, device, _is_contiguous(rank, shape, strides), not read_only


_READERS: dict[type, Callable[[Any, _Call], _Facts]] = {}


def _reader(kind: type) -> Callable[[Any, _Call], _Facts]:
    if kind not in _READERS:
        torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
        if torch and issubclass(kind, torch.Tensor):
            _READERS[kind] = _read_torch
        else:
            _READERS[kind] = _read_cupy if cupy and issubclass(kind, cupy.ndarray) else _read_dlpack
    return _READERS[kind]


class _Type:
    """As it stands, a type that is only known as bytes. `code` is for the struct module."""

    dtype = "uint8"  # of an array of it
    packs_itself = False  # the struct module checks a value as well as convert does

    def __init__(self, size: int, align: int = 1, code: str = "") -> None:
        self.size, self.align, self.code = size, align, code or f"{size}s"

    def convert(self, value: Any, call: _Call) -> object:  # noqa: ANN401
        """Checks a value, and gives what to pack."""
        try:
            data = memoryview(value).tobytes()
        except TypeError:
            raise TypeError(f"it must be {self.wanted()}, and not {type(value).__name__}") from None
        if len(data) != self.size:
            raise ValueError(f"it must have {self.size} bytes, and has {len(data)}")
        return data

    def wanted(self) -> str:
        return f"{self.size} bytes"

    def pack(self, name: str, value: object, call: _Call) -> bytes:
        try:
            return struct.pack(f"<{self.code}", self.convert(value, call))
        except _BAD_ARGUMENT as error:
            raise _named(error, name) from None


def _named(error: Exception, name: str) -> Exception:
    return next(kind for kind in _BAD_ARGUMENT if isinstance(error, kind))(f"{name}: {error}")


class _Integer(_Type):
    def __init__(self, bits: int, signed: bool) -> None:
        size = (bits + 7) // 8
        self.packs_itself = bits in (8, 16, 32, 64)
        code = "BHIQ"[size.bit_length() - 1] if self.packs_itself else ""
        super().__init__(size, size, code.lower() if signed else code)
        self.dtype = f"{'' if signed else 'u'}int{bits}" if self.packs_itself else "uint8"
        self.low, self.mask = -signed << bits - 1, (1 << bits) - 1

    def convert(self, value: Any, call: _Call) -> object:  # noqa: ANN401
        if not hasattr(value, "__index__"):
            raise TypeError(f"it must be an integer, and not {type(value).__name__}")
        number = operator.index(value)
        if not 0 <= number - self.low <= self.mask:
            raise OverflowError(f"{number} is outside {self.low} to {self.low + self.mask}")
        return number if self.packs_itself else (number & self.mask).to_bytes(self.size, "little")


class _Bool(_Type):
    dtype = "bool"

    def convert(self, value: Any, call: _Call) -> object:  # noqa: ANN401
        if isinstance(value, float) or value not in (False, True):
            raise TypeError(f"it must be True or False, and not {value!r}")
        return value


class _Real(_Type):
    packs_itself = True

    def __init__(self, dtype: str, code: str) -> None:
        super().__init__(struct.calcsize(code), struct.calcsize(code), code)
        self.dtype = dtype

    def convert(self, value: Any, call: _Call) -> object:  # noqa: ANN401
        return math.copysign(value, value)


class _Narrow(_Real):
    """A float that the struct module lacks. `largest` has the bits of its largest finite value."""

    packs_itself = False

    def __init__(self, dtype: str, code: str, mantissa: int, largest: int) -> None:
        super().__init__(dtype, code)
        self.mantissa, self.largest, self.sign = mantissa, largest, 1 << self.size * 8 - 1

    def convert(self, value: Any, call: _Call) -> object:  # noqa: ANN401
        size, sign = math.fabs(value), self.sign * (math.copysign(1, value) < 0)
        if math.isnan(size):
            return self.sign - 1
        if math.isinf(size) and self.largest + 2 < self.sign:
            return sign | self.largest + 1
        least = 2 - (self.sign >> self.mantissa + 1)
        exponent = max(math.frexp(size)[1] - 1, least) if size else least
        bits = (exponent - least << self.mantissa) + round(
            math.ldexp(size, self.mantissa - exponent)
        )
        if bits > self.largest:
            raise OverflowError(f"{value} is too large for {self.dtype}")
        return sign | bits


class _Pointer(_Type):
    dtype = "int64"

    def __init__(self, target: str, writes: bool) -> None:
        super().__init__(8, 8, "Q")
        self.target, self.writes = target, writes
        self.alignments: dict[object, int] = {}  # by the dtypes that have passed

    def admit(self, dtype: Any) -> int:  # noqa: ANN401
        target, name = _type(self.target), str(dtype).rpartition(".")[2]
        wanted = {target.dtype}
        if isinstance(target, _Struct):
            wanted.add("uint8")
            if getattr(dtype, "names", None) and dtype.itemsize == target.size:
                wanted.add(name)
        elif isinstance(target, _Pointer) or self.target == "char":
            wanted.add(f"u{target.dtype}")
        if name not in wanted and self.target != "void":
            raise TypeError(f"its dtype must be {' or '.join(sorted(wanted))}, and is {name}")
        self.alignments[dtype] = target.align
        return target.align

    def convert(self, value: Any, call: _Call) -> object:  # noqa: ANN401
        if value is None:
            return 0
        kind = type(value)
        if kind is ctypes.c_void_p:
            return value.value or 0
        read = _READERS.get(kind) or _reader(kind)
        address, dtype, device, contiguous, writable = read(value, call)
        if address % (self.alignments.get(dtype) or self.admit(dtype)):
            raise ValueError(f"its address must be a multiple of {self.alignments[dtype]}")
        if not contiguous:
            raise ValueError("it must be contiguous")
        if self.writes and not writable:
            raise ValueError("it is read-only, and the kernel may write to it")
        if device != call.device:
            if call.device >= 0:
                raise ValueError(f"it is on GPU {device}, and others are on GPU {call.device}")
            call.device = device
        return address


class _Repeated(_Type):
    def __init__(self, element: _Type, count: int) -> None:
        super().__init__(element.size * count, element.align)
        self.element, self.count, self.dtype = element, count, element.dtype

    def wanted(self) -> str:
        return f"a sequence of {self.count}"

    def convert(self, value: Any, call: _Call) -> object:  # noqa: ANN401
        if isinstance(value, (bytes, bytearray)) or not hasattr(value, "__len__"):
            return super().convert(value, call)
        if len(value) != self.count:
            raise ValueError(f"it must have {self.count} items, and has {len(value)}")
        return b"".join(self.element.pack(f"item {i}", item, call) for i, item in enumerate(value))


class _Struct(_Type):
    """A field is its name, its type, its first bit, and its width if it is a bit-field."""

    def __init__(
        self, kind: type, size: int, align: int, *fields: tuple[str, str, int, int]
    ) -> None:
        super().__init__(size, align)
        self.kind = kind
        self.fields = [
            (name, _Integer(bits, _type(of).dtype[0] == "i") if bits else _type(of), start)
            for name, of, start, bits in fields
        ]
        self.is_union = len(fields) > 1 and not any(start for _, _, start, _ in fields)
        dtypes = {"uint8" if bits else _type(of).dtype for _, of, _, bits in fields}
        self.dtype = dtypes.pop() if len(dtypes) == 1 else "uint8"

    def wanted(self) -> str:
        return f"of the class {self.kind.__name__}, or its {self.size} bytes"

    def convert(self, value: Any, call: _Call) -> object:  # noqa: ANN401
        if not isinstance(value, self.kind):
            return super().convert(value, call)
        fields = self.fields
        if self.is_union:
            fields = [field for field in fields if getattr(value, field[0]) is not None]
            if len(fields) > 1:
                raise ValueError("only one field of a union may be set")
        whole = 0
        for name, of, start in fields:
            whole |= int.from_bytes(of.pack(name, getattr(value, name), call), "little") << start
        return whole.to_bytes(self.size, "little")


_TYPES: dict[str, _Type] = {
    **{f"{'ui'[s]}{n}": _Integer(n, bool(s)) for n in (8, 16, 32, 64, 128) for s in (0, 1)},
    "char": _Integer(8, signed=True),
    "isize": _Integer(64, signed=True),
    "usize": _Integer(64, signed=False),
    "bool": _Bool(1, 1, "?"),
    "f16": _Real("float16", "e"),
    "f32": _Real("float32", "f"),
    "f64": _Real("float64", "d"),
    "bf16": _Narrow("bfloat16", "H", 7, 0x7F7F),
    "f8e4m3": _Narrow("float8_e4m3fn", "B", 3, 0x7E),
    "f8e5m2": _Narrow("float8_e5m2", "B", 2, 0x7B),
    "tensor_map": _Type(128, 64),
    "void": _Type(0),
}


def _type(text: str) -> _Type:
    """The type that kernels_bindings.json spells so."""
    if text not in _TYPES and text.startswith("*"):
        _TYPES[text] = _Pointer(text.partition(" ")[2], writes=text.startswith("*mut"))
    elif text not in _TYPES:
        count, _, element = text[1:].partition("]")
        _TYPES[text] = _Repeated(_type(element), int(count))
    return _TYPES[text]


def _size(name: str, size: Any) -> tuple[int, int, int]:  # noqa: ANN401
    if type(size) is int:
        return size or 1, 1, 1
    sizes = tuple(size) if hasattr(size, "__len__") else (size,)
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"{name}: it must have one to three numbers, and has {len(sizes)}")
    x, y, z = (*sizes, 1, 1)[:3]
    return x or 1, y or 1, z or 1


def _stream_handle(stream: Any) -> int:  # noqa: ANN401
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        return int((protocol() if callable(protocol) else protocol)[1])
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int):
        raise TypeError(
            f"stream: it must be a stream or its handle, and not {type(stream).__name__}"
        )
    return handle


def _stream_without_arrays(device: int) -> int:
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and torch.cuda.is_initialized():
        return _torch_stream()(device)
    return int(cupy.cuda.get_current_stream(device).ptr) if cupy else 0


class _Loaded:
    """A kernel on one GPU. Its limits only rise."""

    def __init__(self, handle: ctypes.c_void_p, shared: int) -> None:
        self.handle, self.shared, self.large_clusters = handle, shared, False


class _Frame:
    """The memory of one launch: a CUlaunchConfig, the arguments, and pointers to those."""

    def __init__(self, types: list[_Type]) -> None:
        starts = [struct.calcsize(_CONFIG)]
        for of in types:
            starts.append(starts[-1] + (of.size + 7) // 8 * 8)
        self.data = (ctypes.c_uint64 * (starts[-1] // 8))()
        self.pointers = (ctypes.c_void_p * len(starts))(
            *(ctypes.addressof(self.data) + start for start in starts)
        )
        self.attributes = (ctypes.c_uint64 * (_ATTRIBUTES.size // 8))()
        self.device = ctypes.c_int()
        self.device_pointer = ctypes.byref(self.device)


_lock = threading.Lock()
_libraries: dict[str, ctypes.c_void_p] = {}
_contexts: dict[int, ctypes.c_void_p] = {}


class _Kernel:
    """Its parameters come as text, and are read at the first launch, so that importing is quick."""

    driver: ctypes.CDLL

    def __init__(self, image: str, name: str, symbol: str, parameters: str) -> None:
        self.image, self.name, self.symbol, self.parameters = image, name, symbol, parameters
        self.frames: list[_Frame] = []  # that no thread is using
        self.loaded: dict[int, _Loaded] = {}

    def error(self, status: int, reason: str) -> LaunchError:
        error = LaunchError(f"{self.image}.{self.name}: {reason}")
        error.status = status
        return error

    def check(self, status: int, what: str) -> None:
        if status:
            text = ctypes.c_char_p()
            self.driver.cuGetErrorString(status, ctypes.byref(text))
            raise self.error(status, f"{what}: {text.value.decode()}" if text.value else what)

    def new_frame(self) -> _Frame:
        parameters = [item.split(": ") for item in self.parameters.split(", ") if item]
        self.names = [name for name, _ in parameters]
        self.types = types = [_type(of) for _, of in parameters]
        self.converters = [(i, of.convert) for i, of in enumerate(types) if not of.packs_itself]
        codes = "".join(f"{of.code}{-of.size % 8}x" for of in types)
        self.pack = struct.Struct(_CONFIG + codes).pack_into
        return _Frame(types)

    def choose(self, gpu: int) -> tuple[str, str, str]:
        """The best image for a compute capability, or for any if that is 0."""
        for name, file, archs, digest, first, last in _OFFERS:
            if name == self.image and (not gpu or first <= gpu <= last):
                return file, archs, digest
        if self.image in _SKIPPED:
            raise self.error(_NO_BINARY_FOR_GPU, f"its source was skipped: {_SKIPPED[self.image]}")
        raise self.error(_NO_BINARY_FOR_GPU, f"no image runs on this GPU; build with {gpu} in ARCH")

    def open(self) -> None:
        self.choose(0)
        try:
            self.driver = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise self.error(_NO_DEVICE, f"there is no NVIDIA driver: {error}") from None
        if not hasattr(self.driver, "cuLibraryLoadData"):
            raise self.error(_NOT_SUPPORTED, "the driver is older than CUDA 12.0; update it")
        self.check(self.driver.cuInit(0), "the driver did not start")

    def library(self, file: str, digest: str) -> ctypes.c_void_p:
        if file not in _libraries:
            path, library = os.path.join(_FOLDER, file), ctypes.c_void_p()
            try:
                with open(path, "rb") as stream:
                    code = stream.read()
            except OSError as error:
                raise self.error(_NOT_FOUND, f"cannot read {path}: {error.strerror}") from None
            if not hashlib.sha256(code).hexdigest().startswith(digest):
                reason = f"{path} is not the image that this module was written for"
                raise self.error(_NOT_FOUND, f"{reason}; run make, and start Python again")
            status = self.driver.cuLibraryLoadData(
                ctypes.byref(library), code, None, None, 0, None, None, 0
            )
            self.check(status, f"{file} did not load")
            _libraries[file] = library
        return _libraries[file]

    def load(self, device: int) -> _Loaded:
        major, minor, shared = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
        self.driver.cuDeviceGetAttribute(ctypes.byref(major), _DEVICE_MAJOR, device)
        self.driver.cuDeviceGetAttribute(ctypes.byref(minor), _DEVICE_MINOR, device)
        file, archs, digest = self.choose(major.value * 10 + minor.value)
        handle = ctypes.c_void_p()
        status = self.driver.cuLibraryGetKernel(
            ctypes.byref(handle), self.library(file, digest), self.symbol.encode()
        ) or self.driver.cuKernelGetAttribute(
            ctypes.byref(shared), _MAX_DYNAMIC_SHARED, handle, device
        )
        if status == _NOT_FOUND:
            raise self.error(status, f"{file}, which is for {archs}, lacks this kernel")
        self.check(status, f"{file} did not load")
        return _Loaded(handle, shared.value)

    def prepare(self, device: int, shared: int, large_cluster: bool) -> _Loaded:
        """Loads the kernel for a GPU, and opts in to what this launch needs."""
        with _lock:
            loaded = self.loaded[device] = self.loaded.get(device) or self.load(device)
            opt_in = self.driver.cuKernelSetAttribute
            if shared > loaded.shared:
                status = opt_in(_MAX_DYNAMIC_SHARED, shared, loaded.handle, device)
                self.check(status, f"this GPU cannot give it {shared} bytes of shared memory")
                loaded.shared = shared
            # If the GPU has no such clusters, the launch says so.
            if large_cluster and not loaded.large_clusters:
                opt_in(_LARGE_CLUSTERS, 1, loaded.handle, device)
                loaded.large_clusters = True
            return loaded

    def adopt(self, stream: int) -> int:
        """Gives this thread the stream's context, and tells its GPU, or -1."""
        context, device = ctypes.c_void_p(), ctypes.c_int(-1)
        if not self.driver.cuStreamGetCtx(ctypes.c_void_p(stream), ctypes.byref(context)):
            self.driver.cuCtxSetCurrent(context)
            self.driver.cuCtxGetDevice(ctypes.byref(device))
        return device.value

    def enter(self, device: int) -> None:
        """Pushes the GPU's primary context, which is the one that array libraries use."""
        if device not in _contexts:
            context = ctypes.c_void_p()
            status = self.driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)
            self.check(status, f"GPU {device} did not open")
            _contexts[device] = context
        self.check(self.driver.cuCtxPushCurrent_v2(_contexts[device]), f"GPU {device} did not open")

    def refusal(
        self, loaded: _Loaded, device: int, grid: Sequence[int], block: Sequence[int]
    ) -> str:
        most = ctypes.c_int()
        self.driver.cuKernelGetAttribute(ctypes.byref(most), _MAX_THREADS, loaded.handle, device)
        blocks, threads = (" x ".join(map(str, size)) for size in (grid, block))
        if 0 < most.value < math.prod(block):
            return f"a block of {threads} exceeds its limit of {most.value} threads"
        return f"{blocks} blocks of {threads} did not launch"

    def blame(self, call: _Call, sizes: dict[str, Sequence[object]], error: Exception) -> Exception:
        """Goes through the values one by one, to name the one that was refused."""
        try:
            for name, of, value in zip(self.names, self.types, call.arguments):
                of.pack(name, value, call)
            for name, numbers in sizes.items():
                for number in numbers:
                    _TYPES["u32"].pack(name, number, call)
        except _BAD_ARGUMENT as named:
            error = named
        error = error if isinstance(error, _BAD_ARGUMENT) else ValueError(error)
        return _named(error, f"{self.image}.{self.name}")

    def launch(
        self,
        arguments: Sequence[object],
        grid: Size,
        block: Size,
        cluster: Size,
        shared: int,
        cooperative: bool,
        stream: object,
    ) -> None:
        try:
            frame = self.frames.pop()
        except IndexError:
            frame = self.new_frame()
        call, values = _Call(arguments, None), list(arguments)
        blocks = threads = clustered = (1, 1, 1)
        attributes = count = 0
        try:
            if stream is not None:
                call.stream = _stream_handle(stream)
            for index, convert in self.converters:
                values[index] = convert(values[index], call)
            blocks, threads = _size("grid", grid), _size("block", block)
            if cluster or cooperative:
                clustered = _size("cluster", cluster or 1)
                both = (_LAUNCH_CLUSTER, *clustered, _LAUNCH_COOPERATIVE, 1)
                _ATTRIBUTES.pack_into(frame.attributes, 0, *both)
                count = bool(cluster) + bool(cooperative)
                attributes = ctypes.addressof(frame.attributes)
                attributes += 0 if cluster else _ATTRIBUTES.size // 2
            on = call.stream or 0
            self.pack(frame.data, 0, *blocks, *threads, shared, on, attributes, count, *values)
        except (*_BAD_ARGUMENT, struct.error) as error:
            sizes = {"grid": blocks, "block": threads, "cluster": clustered, "shared": (shared,)}
            raise self.blame(call, dict(sizes), error) from None

        if not self.loaded:
            self.open()
        driver = self.driver
        current = -1 if driver.cuCtxGetDevice(frame.device_pointer) else frame.device.value
        if current < 0 and call.device < 0 and call.stream:
            current = self.adopt(call.stream)
        device = call.device if call.device >= 0 else max(current, 0)
        if call.stream is None:
            struct.pack_into("<Q", frame.data, 32, _stream_without_arrays(device))
        if device != current:
            self.enter(device)
        try:
            loaded = self.loaded.get(device)
            large_cluster = count > 0 and math.prod(clustered) > _PORTABLE_CLUSTER
            if not loaded or shared > loaded.shared or large_cluster > loaded.large_clusters:
                loaded = self.prepare(device, shared, large_cluster)
            status = driver.cuLaunchKernelEx(frame.data, loaded.handle, frame.pointers, None)
            if status:
                self.check(status, self.refusal(loaded, device, blocks, threads))
        finally:
            if device != current:
                driver.cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))
        self.frames.append(frame)


# A link to this file still finds the images, and so does a program that changes its folder.
_FOLDER = os.path.dirname(os.path.realpath(__file__))

# fmt: off
# Each image's name, file, archs and hash, and the GPUs that it runs on. The best comes first.
_OFFERS: list[tuple[str, str, str, str, int, int]] = [
    # @OFFERS@
]
_SKIPPED: dict[str, str] = {
    # @SKIPPED@
}
_KERNELS: list[_Kernel] = [
    # @KERNELS@
]
# @ITEMS@
