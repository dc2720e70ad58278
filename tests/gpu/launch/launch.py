"""It needs torch and CuPy, and Triton for the timing."""

from __future__ import annotations

import statistics
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import cupy
import kernels_bindings as gpu
import numpy as np
import torch
import triton
from kernels_bindings import checks, gemv_q8_0


class Foreign:
    """An array of a library that is known only through DLPack."""

    def __init__(self, array: Any) -> None:  # noqa: ANN401
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def expect(holds: object, what: str) -> None:
    assert holds, what
    print(f"ok - Python: {what}")


def refuses(launch: Callable[[], None], why: str) -> None:
    try:
        launch()
    except (TypeError, ValueError) as error:
        expect(why in str(error), why)
    else:
        expect(False, why)


def check_library(name: str, upload: Callable[[Any], Any], given: Callable[[Any], Any]) -> None:
    blocks = np.zeros(2, [("scale", "f2"), ("quants", "i1", 32)])
    blocks["scale"], blocks["quants"] = 0.5, np.arange(-32, 32).reshape(2, 32)
    y, x = upload(np.zeros(2, "f4")), upload(np.full(32, 3, "f4"))
    weights = upload(blocks.view("u1"))
    gemv_q8_0.gemv_q8_0(given(y), given(weights), given(x), 2, 32, grid=1, block=(32, 2))
    expect(y.tolist() == [-792, 744], f"{name}: gemv_q8_0")

    halves = torch.zeros(3, dtype=torch.bfloat16, device="cuda")
    by = gpu.Affine(
        negate=True, scale=1.5, offsets=given(upload(np.arange(2, dtype="f4"))), count=2
    )
    checks.affine(given(halves), by, 2, grid=1, block=3)
    expect(halves.tolist() == [-3, -4, -3], f"{name}: bf16 and a struct")

    out = upload(np.zeros(25600, "i4"))
    checks.count_down(given(out), 25600, grid=1, block=256, shared=102400)
    expect(out.tolist() == list(range(25599, -1, -1)), f"{name}: 100 KB of shared memory")
    checks.meet(given(out), grid=8, block=1, cooperative=True)
    expect(out[0] == 7, f"{name}: a cooperative launch")
    if torch.cuda.get_device_capability()[0] == 9:
        checks.cluster_ranks(given(out), grid=32, block=1, cluster=16)
        expect(out[19] == 1603, f"{name}: a cluster of 16")
    refuses(lambda: checks.meet(given(x), grid=1, block=1), "must be int32, and is float32")
    refuses(lambda: checks.meet(given(out[::2]), grid=1, block=1), "must be contiguous")


def check_streams() -> None:
    """A launch on any other stream would be left out of the graph, or break its capture."""
    out, graph = torch.zeros(4, dtype=torch.int32, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        checks.count_down(out, 4, grid=1, block=1, shared=16)
    before = out.tolist()
    graph.replay()
    expect((before, out.tolist()) == ([0] * 4, [3, 2, 1, 0]), "torch's current stream")

    array, stream = cupy.zeros(4, "i4"), cupy.cuda.Stream()
    with stream:
        stream.begin_capture()
        checks.count_down(array, 4, grid=1, block=1, shared=16)
        checks.count_down(out, 2, grid=1, block=1, shared=16, stream=stream)
        captured = stream.end_capture()
    before = array.tolist() + out.tolist()
    captured.launch()
    expect(before == [0, 0, 0, 0, 3, 2, 1, 0], "CuPy's current stream, and one that is given")
    expect(array.tolist() + out.tolist() == [3, 2, 1, 0, 1, 0, 1, 0], "their graph")

    shape = {"grid": 1, "block": 1, "shared": 16}
    thread = threading.Thread(target=checks.count_down, args=(out, 3), kwargs=shape)
    thread.start()
    thread.join()
    expect(out.tolist() == [2, 1, 0, 0], "a new thread")
    checks.empty(torch.ones(1, device="cuda", requires_grad=True), None, 0, grid=1, block=1)
    refuses(lambda: checks.meet(out.cpu(), grid=1, block=1), "not on a GPU")


@triton.jit
def triton_empty(x, y, n):  # noqa: ANN001, ANN201
    pass


def time_launches() -> None:
    x, array = torch.zeros(4, device="cuda"), cupy.zeros(4, "f4")
    launches = {
        "Triton": lambda: triton_empty[(1,)](x, x, 7),
        "torch": lambda: checks.empty(x, x, 7, grid=1, block=32),
        "CuPy": lambda: checks.empty(array, array, 7, grid=1, block=32),
    }
    times: dict[str, list[float]] = {name: [] for name in launches}
    for _ in range(51):
        for name, launch in launches.items():
            start = time.perf_counter()
            for _ in range(500):
                launch()
            times[name].append((time.perf_counter() - start) / 500 * 1e6)
            torch.cuda.synchronize()
    medians = {name: statistics.median(all) for name, all in times.items()}
    for name, median in medians.items():
        print(f"# Python, {name}: {median:.2f} us, ratio {median / medians['Triton']:.2f}")


check_library("torch", lambda values: torch.from_numpy(values).cuda(), lambda array: array)
check_library("CuPy", cupy.asarray, lambda array: array)
check_library("DLPack", cupy.asarray, Foreign)
check_streams()
if sys.argv[1:] == ["time"]:
    time_launches()
