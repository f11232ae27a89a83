"""PyTorch: two kernels against one. The kernels differ, so the verdict is the whole call's."""

import torch

import warpdelta as wd

a, b, c = torch.randn(3, 1 << 22, device="cuda")
variants = {"separate": lambda: a + b * c, "fused": lambda: torch.addcmul(a, b, c)}
print(wd.measure(variants, rtol=1e-5, atol=1e-6))
