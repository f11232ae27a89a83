// A C++ program to record: nvcc -O2 -lineinfo -arch=native series.cu -o series
// -DTERMS=48 halves its work.
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

#ifndef TERMS
#define TERMS 96
#endif

__global__ void exponential(float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = float(i) / n, term = 1, sum = 1;
  for (int k = 1; k < TERMS; ++k) sum += term *= x / k;
  y[i] = sum;
}

int main() {
  const int n = 1 << 20;
  float *y, last;
  cudaMalloc(&y, n * sizeof(float));
  for (int event = 0; event < 20; ++event) {
    nvtxRangePushA("event");
    exponential<<<n / 256, 256>>>(y, n);
    cudaMemcpy(&last, y + n - 1, sizeof(float), cudaMemcpyDeviceToHost);
    nvtxRangePop();
  }
  std::FILE* result = std::fopen("result.txt", "w");
  std::fprintf(result, "%.5f\n", last);
  std::fclose(result);
  return cudaGetLastError() != cudaSuccess;
}
