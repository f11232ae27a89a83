"""Live recording through CUPTI, NVTX and Nsight Compute."""
