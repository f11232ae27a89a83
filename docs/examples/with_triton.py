"""Triton: two block sizes of a kernel that changes its input."""

import torch
import triton
import triton.language as tl

import warpdelta as wd


@triton.jit
def square(values, BLOCK: tl.constexpr):
    at = values + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(at)
    tl.store(at, value * value)


original = torch.randn(1 << 22, device="cuda")
x = original.clone()
variants = {
    f"block {block}": lambda block=block: square[(len(x) // block,)](x, block)
    for block in (128, 1024)
}
print(wd.measure(variants, setup=lambda: x.copy_(original), outputs=x))
