"""CUPTI, NVTX, ncu, nsys, the compiler, git and application counters."""
