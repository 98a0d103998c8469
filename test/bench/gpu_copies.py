"""gpu_copies.py SIZE SECONDS: prints how many plain copies a second GPU 0 makes in its slower direction.

It is a program of its own, because a process that has started CUDA must not start others.
"""
import mmap
import sys
import time
from ctypes import CDLL, addressof, byref, c_char, c_int, c_size_t, c_void_p
from typing import Any

BATCH = 4


def main(size: int, seconds: float) -> None:
    cuda = CDLL("libcuda.so.1")

    def call(name: str, *arguments: Any) -> None:
        if result := getattr(cuda, name)(*arguments):
            sys.exit(f"{name} failed with error {result}")

    gpu, context, device, stream = c_int(), c_void_p(), c_void_p(), c_void_p()
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_POPULATE)
    host = c_void_p(addressof(c_char.from_buffer(memory)))
    call("cuInit", 0)
    call("cuDeviceGet", byref(gpu), 0)
    call("cuDevicePrimaryCtxRetain", byref(context), gpu)
    call("cuCtxSetCurrent", context)
    call("cuMemAlloc_v2", byref(device), c_size_t(size))
    call("cuMemHostRegister_v2", host, c_size_t(size), 1)
    call("cuStreamCreate", byref(stream), 1)

    def rate(name: str, to: c_void_p, source: c_void_p, length: float) -> float:
        count, began = 0, time.perf_counter()
        while not count or time.perf_counter() - began < length:
            for _ in range(BATCH):
                call(name, to, source, c_size_t(size), stream)
            call("cuStreamSynchronize", stream)
            count += BATCH
        return count / (time.perf_counter() - began)

    directions = [("cuMemcpyHtoDAsync_v2", device, host), ("cuMemcpyDtoHAsync_v2", host, device)]
    for direction in directions:
        rate(*direction, 0)
    print(min(rate(*direction, seconds) for direction in directions))


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
