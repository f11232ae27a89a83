"""How each variant is compiled and launched, and a hash of all that."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import warpdelta as wd
from warpdelta.seeding.detector import Indices, modules
from warpdelta.seeding.module_map import module_map

KERNELS = Path(__file__).resolve().parent / "kernels"

_DEFINES = {
    "recomputed": ("AZIMUTH_CACHE=0",),
    "cached_anchor": ("AZIMUTH_CACHE=1",),
    "cached_edges": ("AZIMUTH_CACHE=2",),
}
VARIANTS = tuple(_DEFINES)

HELIX_FIT, DEBUG_TRACE = "HELIX_FIT=1", "DEBUG_TRACE=1"
_FASTEST = _DEFINES["cached_edges"]
# The examples of docs/regressions.md: each one's baseline, then its candidate.
REGRESSIONS = {
    "unused_path": {"compiled_out": _FASTEST, "switched_off": (*_FASTEST, HELIX_FIT)},
    "debug_build": {"release": _FASTEST, "debug": (*_FASTEST, DEBUG_TRACE)},
}
_BUILDS = _DEFINES | REGRESSIONS["unused_path"] | REGRESSIONS["debug_build"]
ADDED_BY_CUPY = ("-ftz=true", "--device-as-default-execution-space")


@dataclass(frozen=True)
class Launch:
    stage: str
    kernel: str
    blocks: int
    block: tuple[int, int]
    arguments: tuple[str, ...]

    @property
    def threads(self) -> int:
        return self.block[0] * self.block[1]


@cache
def triplet_starts() -> Indices:
    """The modules with two links ahead of them, but for the 2S modules of the disks."""
    inner, outer = module_map()
    return np.unique(inner[np.isin(outer, inner) & (modules().layer[inner] <= 11)])


@cache
def quintuplet_starts() -> Indices:
    """Those of them in the first two barrel layers or on the first disk."""
    starts = triplet_starts()
    return starts[np.isin(modules().station[starts], (1, 2, 7))]


@cache
def launches() -> tuple[Launch, ...]:
    """The chain's launches in order. Each grid covers its modules at once, with no striding."""
    every, t3, t5 = len(modules()), len(triplet_starts()), len(quintuplet_starts())
    from_hits = ("modules", "module_count", "hits", "mini_doublets")
    stages = ("modules", "mini_doublets", "segments", "triplets", "quintuplets")
    t5_only = ("modules", "quintuplets")
    return (
        Launch("mini_doublets", "create_mini_doublets", -(-every // 16), (32, 16), from_hits),
        Launch("segments", "create_segments", every, (64, 1), stages[:3]),
        Launch("triplets", "create_triplets", t3, (16, 16), stages[:4]),
        Launch("quintuplets", "create_quintuplets", t5, (32, 8), stages),
        Launch("duplicate_removal", "remove_duplicates_in_module", t5, (128, 1), t5_only),
        Launch("duplicate_removal", "remove_duplicates_across_modules", t5, (128, 1), t5_only),
    )


def defines(variant: str) -> tuple[str, ...]:
    if variant not in _BUILDS:
        raise wd.WarpdeltaError(f"no variant {variant!r}: choose from {', '.join(_BUILDS)}")
    return _BUILDS[variant]


def options(variant: str) -> tuple[str, ...]:
    """NVRTC's options, less those that CuPy adds.

    With fused multiply-adds the compiler could round each variant in its own way.
    """
    return ("--std=c++17", "--fmad=false", "-lineinfo", *(f"-D{d}" for d in defines(variant)))


def entry_source() -> str:
    """One line that includes the kernels by path, so that a profiler can show their source.

    CuPy's disk cache looks at this line alone. The digest makes it notice an edit to the files.
    """
    digest = hashlib.sha256()
    for path in sorted([*KERNELS.glob("*.cu"), *KERNELS.glob("*.cuh")]):
        digest.update(path.read_bytes())
    return f'#include "{(KERNELS / "chain.cu").as_posix()}"  // {digest.hexdigest()}\n'


def source_hash(variant: str) -> str:
    """SHA-256 of a variant's preprocessed source, compiler options and launch shapes.

    Comments, layout, other variants' code and the place of the checkout do not change it.
    """
    shapes = [(launch.kernel, launch.blocks, launch.block) for launch in launches()]
    described = json.dumps([_tokens(variant), options(variant), shapes])
    return hashlib.sha256(described.encode()).hexdigest()


def _tokens(variant: str) -> list[str]:
    try:
        from pcpp import Preprocessor
    except ImportError as error:
        raise wd.WarpdeltaError("hashing the kernels needs pcpp: pip install pcpp") from error

    preprocessor = Preprocessor()
    preprocessor.assume_encoding = "utf-8"
    for define in ("__CUDACC__=1", *defines(variant)):
        preprocessor.define(define.replace("=", " ", 1))
    source = KERNELS / "chain.cu"
    preprocessor.parse(source.read_text(encoding="utf-8"), str(source))
    tokens = [token.value for token in iter(preprocessor.token, None) if token.value.strip()]
    if preprocessor.return_code:
        raise wd.WarpdeltaError(f"{source} could not be preprocessed for {variant}")
    return tokens
