"""CuPy: does it matter which thread takes which element? With stalls, and over sizes."""

import cupy
import numpy as np

import warpdelta as wd

SOURCE = r"""
extern "C" __global__ void add(const float* a, const float* b, float* sum, int n) {
    int fast = blockIdx.x * blockDim.x + threadIdx.x, slow = blockIdx.y;
    int at = INDEX;
    sum[at] = a[at] + b[at];
}
"""


def variants(n):
    a, b = cupy.random.rand(2, n, n, dtype="f4")
    total = cupy.empty_like(a)

    def adding_at(index):
        kernel = cupy.RawKernel(SOURCE.replace("INDEX", index), "add")
        return lambda: kernel((n // 128, n), (128,), (a, b, total, np.int32(n))) or total

    return {"strided": adding_at("fast * n + slow"), "coalesced": adding_at("slow * n + fast")}


print(wd.measure(variants(2048), stalls=True))
print(wd.sweep(variants, [128, 512, 2048], parameter="n"))
