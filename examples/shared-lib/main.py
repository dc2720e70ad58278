"""Runs one token of the scan on the GPU, with nothing but ctypes and the driver."""

import ctypes
import math
import sys
from pathlib import Path

FP8_ONE, FP8_TWO = b"\x38", b"\x40"


class Args(ctypes.Structure):
    _fields_ = (
        [(name, ctypes.c_int) for name in "batch heads head_dim state_dim groups".split()]
        + [(name, ctypes.c_float) for name in "x_scale b_scale c_scale".split()]
        + [(name, ctypes.c_void_p) for name in "x b c dt dt_bias a d state y".split()]
    )


def check(status: int) -> None:
    if status:
        sys.exit(f"the driver returned {status}")


def upload(data: bytes) -> ctypes.c_void_p:
    pointer = ctypes.c_void_p()
    check(cuda.cuMemAlloc_v2(ctypes.byref(pointer), ctypes.c_size_t(len(data))))
    check(cuda.cuMemcpyHtoD_v2(pointer, data, ctypes.c_size_t(len(data))))
    return pointer


mamba2 = ctypes.CDLL(str(Path(__file__).resolve().parent / "build/libmamba2.so"))
mamba2.mamba2_error_string.restype = ctypes.c_char_p
print("mamba2", mamba2.mamba2_get_version())

try:
    cuda = ctypes.CDLL("libcuda.so.1")
except OSError:
    cuda = None
if not cuda or cuda.cuInit(0):
    print("no GPU, so the scan was not run")
    sys.exit()

context, y, zero = ctypes.c_void_p(), ctypes.c_float(), bytes(4)
check(cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
check(cuda.cuCtxSetCurrent(context))
args = Args(1, 1, 1, 1, 1, 1, 1, 1, upload(FP8_TWO), upload(FP8_ONE), upload(FP8_ONE))
args.dt, args.a, args.state, args.y = (upload(zero) for _ in range(4))
status = mamba2.mamba2_step_fp8(ctypes.byref(args), None)
if status:
    sys.exit(mamba2.mamba2_error_string(status).decode())
check(cuda.cuMemcpyDtoH_v2(ctypes.byref(y), ctypes.c_void_p(args.y), ctypes.c_size_t(4)))
expected = 2 * math.log(2)
print(f"y = {y.value:.4f}, and 2 * softplus(0) = {expected:.4f}")
sys.exit(not math.isclose(y.value, expected, rel_tol=1e-3))
