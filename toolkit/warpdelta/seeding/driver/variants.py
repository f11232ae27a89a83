"""The variants of the chain, each a set of defines."""

import warpdelta as wd
from warpdelta.seeding.detectors.geometry import Detector

_CACHES = {
    "recomputed": ("AZIMUTH_CACHE=0",),
    "cached_anchor": ("AZIMUTH_CACHE=1",),
    "cached_edges": ("AZIMUTH_CACHE=2",),
}
VARIANTS = tuple(_CACHES)
_CACHED = _CACHES["cached_edges"]

# Each step adds one define to the steps before it. CUDA_GRAPH changes only how they are launched.
_STEPS = {
    "cross_and_dot": "CROSS_AND_DOT",
    "cheap_cuts_first": "CHEAP_CUTS_FIRST",
    "flat_lists": "FLAT_LISTS",
    "indexed": "INDEXED",
    "compacted": "COMPACTED",
    "compacted_segments": "COMPACTED_SEGMENTS",
    "fewer_atomics": "FEWER_ATOMICS",
    "parallel_duplicates": "PARALLEL_DUPLICATES",
    "screened_hits": "SCREENED_HITS",
    "split_groups": "SPLIT_GROUPS",
    "fewer_registers": "FEWER_REGISTERS",
    "paired_links": "PAIRED_LINKS",
    "computed_once": "COMPUTED_ONCE",
    "packed_anchors": "PACKED_ANCHORS",
    "records": "RECORDS",
    "pooled_hits": "POOLED_HITS",
    "pooled_segments": "POOLED_SEGMENTS",
    "pooled_pairs": "POOLED_PAIRS",
    "early_claims": "EARLY_CLAIMS",
    "sorted_candidates": "SORTED_CANDIDATES",
    "warp_judges": "WARP_JUDGES",
    "shorter_chains": "SHORTER_CHAINS",
    "tuned": "CUDA_GRAPH",
}
# Steps whose define is left out of all later steps.
DEAD_ENDS = ("cross_and_dot",)


def _climb() -> dict[str, tuple[str, ...]]:
    """Each variant of the ladder, in order, with all of its defines."""
    ladder: dict[str, tuple[str, ...]] = dict(_CACHES)
    kept: tuple[str, ...] = _CACHED
    for name, define in _STEPS.items():
        ladder[name] = (*kept, f"{define}=1")
        if name not in DEAD_ENDS:
            kept = ladder[name]
    return ladder


LADDER = tuple(_climb())

# The examples of docs/compiler.md: each one's baseline, then its candidate.
REGRESSIONS = {
    "unused_path": {"compiled_out": _CACHED, "switched_off": (*_CACHED, "HELIX_FIT=1")},
    "debug_build": {"release": _CACHED, "debug": (*_CACHED, "DEBUG_TRACE=1")},
}
_BUILDS = _climb() | REGRESSIONS["unused_path"] | REGRESSIONS["debug_build"]


def defines(variant: str, detector: str = Detector.BUILT_IN) -> tuple[str, ...]:
    if variant not in _BUILDS:
        raise wd.WarpdeltaError(f"no variant {variant!r}: choose from {', '.join(_BUILDS)}")
    return (*_BUILDS[variant], "TRACKML=1") if detector == Detector.TRACKML else _BUILDS[variant]


def switched_on(variant: str, define: str) -> bool:
    return f"{define}=1" in defines(variant)
