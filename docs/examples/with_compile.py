"""PyTorch: a training step, eager against torch.compile. The summary names the lines that gain."""

import torch
from torch import nn

import warpdelta as wd


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(width))
        self.up = nn.Linear(width, 4 * width, bias=False)
        self.down = nn.Linear(4 * width, width, bias=False)

    def forward(self, x):
        h = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * self.scale
        h = self.up(h)
        h = 0.5 * h * (1 + torch.tanh(0.7979 * (h + 0.044715 * h**3)))
        h = self.down(h)
        return x + h


def step(model):
    model.zero_grad()
    loss = model(batch).float().square().mean()
    loss.backward()
    return loss.detach()


torch.manual_seed(0)
eager = nn.Sequential(Block(512), Block(512)).to("cuda", torch.bfloat16)
compiled = torch.compile(eager)
batch = torch.randn(16384, 512, device="cuda", dtype=torch.bfloat16)
result = wd.measure({"eager": lambda: step(eager), "compiled": lambda: step(compiled)}, rtol=0.01)
print(result)
