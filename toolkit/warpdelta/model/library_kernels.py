"""Kernels that users call but cannot edit, known by their names."""

import re

_LIBRARY = re.compile(
    r"cublas|cutlass|cudnn|xmma|nvjet|nccl|cusparse|cufft|at::|\bcub::|thrust::|implicit_convolve"
    r"|^(void )?((sm\d\d|volta|turing|ampere|hopper|gemv2[NT])_|cnn::kern_)"
)


def is_library_kernel(kernel: str) -> bool:
    return bool(_LIBRARY.search(kernel))
