"""How soon `measure` ranks 30 Triton configurations, and how often `best` holds the true winner.

    python benchmarks/tuning.py [REPEATS]

It needs an H100, PyTorch and Triton. Every configuration is compiled before anything is timed.
"""

import itertools
import statistics
import sys
import time
from functools import partial

import torch
import triton
import triton.language as tl

import warpdelta as wd

SIZE = 2048
TRUTH_ROUNDS = 500
TILES = [(64, 64, 4), (64, 128, 4), (128, 128, 4), (128, 128, 8), (128, 256, 8)]
CONFIGS = {
    f"{m}x{n}x{k} w{warps} s{stages}": triton.Config({"M": m, "N": n, "K": k}, warps, stages)
    for (m, n, warps), k, stages in itertools.product(TILES, (32, 64), (2, 3, 4))
}


@triton.jit
def matmul(a, b, c, SIZE: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    columns = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    inner = tl.arange(0, K)
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, SIZE, K):
        left = tl.load(a + rows * SIZE + start + inner[None, :])
        right = tl.load(b + (start + inner[:, None]) * SIZE + columns)
        total = tl.dot(left, right, total)
    tl.store(c + rows * SIZE + columns, total.to(tl.float16))


def grid(config):
    return SIZE // config["M"], SIZE // config["N"]


def launch(arrays, config):
    matmul[grid](*arrays, SIZE, **config.all_kwargs())


def timed(action):
    start = time.perf_counter()
    result = action()
    torch.cuda.synchronize()
    return result, time.perf_counter() - start


def autotune(arrays):
    tuner = triton.autotune(list(CONFIGS.values()), key=[])(matmul)
    tuner[grid](*arrays, SIZE)
    return next(label for label, config in CONFIGS.items() if config == tuner.best_config)


def report(what, figure, met):
    print(f"{'met   ' if met else 'MISSED'} {what}: {figure}", flush=True)


def main(repeats=20):
    arrays = torch.randn(3, SIZE, SIZE, device="cuda", dtype=torch.float16).unbind()
    variants = {label: partial(launch, arrays, config) for label, config in CONFIGS.items()}
    for variant in variants.values():
        variant()
    measure = partial(wd.measure, variants, outputs=arrays[2], rtol=0.01, atol=0.1)
    picks, their_s = zip(*(timed(partial(autotune, arrays)) for _ in range(2)), strict=True)
    for pick, taken in zip(picks, their_s, strict=True):
        print(f"Triton's autotuner, which empties the cache, picks {pick} in {taken:.2f} s")

    long_run = measure(rounds=TRUTH_ROUNDS).profiles
    truth = {label: own.launches["duration_ns"].mean() for label, own in long_run.items()}
    winner, *others = sorted(truth, key=truth.get)
    behind = ", ".join(f"{label} {truth[label] / truth[winner] - 1:+.2%}" for label in others[:3])
    print(f"Over {TRUTH_ROUNDS} rounds, {winner} wins with {truth[winner]:,.0f} ns; then {behind}")

    bests, seconds = [], []
    for _ in range(repeats):
        best, taken = timed(lambda: measure().best)
        bests.append(best), seconds.append(taken)
        print(f"{taken:.2f} s: {best}", flush=True)
    ours, theirs = statistics.median(seconds), min(their_s)
    figure = f"median {ours:.2f} s, longest {max(seconds):.2f} s; Triton's {theirs:.2f} s"
    report("ranked in at most the autotuner's time", figure, ours <= theirs)
    held = sum(winner in best for best in bests)
    figure = f"{held} of {repeats}, among at most {max(map(len, bests))}"
    report("best holds the true winner 19 times of 20", figure, held >= 0.95 * repeats)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
