"""The kernels that each variant launches, in order, with their shapes and arguments."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from warpdelta.seeding.detectors.geometry import Detector, Geometry
from warpdelta.seeding.detectors.lookup import geometry_of
from warpdelta.seeding.driver.variants import switched_on

_THREADS = 256  # MOST_THREADS of kernels/ladder/teamwork.cuh


class Fill(StrEnum):
    """The grid of a grid-stride loop, which `Program` works out for the GPU at hand."""

    THREAD_SLOTS = "thread_slots"  # as many threads as the GPU can hold of any kernel
    ONE_WAVE = "one_wave"  # as many as it can hold of this one, with its registers
    BLOCK_EACH = "block_each"  # one block for each multiprocessor


@dataclass(frozen=True)
class Launch:
    """One kernel launch. `arguments` are names, which `Program` looks up at launch time."""

    stage: str
    kernel: str
    blocks: int | Fill
    block: tuple[int, int]
    arguments: tuple[str, ...]

    @property
    def threads(self) -> int:
        return self.block[0] * self.block[1]


def launches(variant: str = "recomputed", detector: str = Detector.BUILT_IN) -> tuple[Launch, ...]:
    geometry = geometry_of(detector)
    later = _flat if switched_on(variant, "FLAT_LISTS") else _by_module
    return (
        *_mini_doublets(variant, geometry, detector),
        *later(variant, geometry),
        *_duplicate_removal(variant, geometry),
    )


def _covering(stage: str, kernel: str, rows: int, block: tuple[int, int], arguments: str) -> Launch:
    """A launch with enough blocks to give each of `rows` items its own row of threads."""
    return _launch(stage, kernel, -(-rows // block[1]), block, arguments)


def _launch(
    stage: str, kernel: str, blocks: int | Fill, block: tuple[int, int], arguments: str
) -> Launch:
    return Launch(stage, kernel, blocks, block, tuple(arguments.split()))


def _striding(
    stage: str, kernel: str, arguments: str, row: int = _THREADS, blocks: Fill = Fill.THREAD_SLOTS
) -> Launch:
    return _launch(stage, kernel, blocks, (row, _THREADS // row), arguments)


def _mini_doublets(variant: str, geometry: Geometry, detector: str) -> list[Launch]:
    stage, create, hits = "mini_doublets", "create_mini_doublets", "modules module_count hits"
    if detector == Detector.TRACKML or not switched_on(variant, "SCREENED_HITS"):
        return [_covering(stage, create, len(geometry), (32, 16), f"{hits} mini_doublets")]
    if switched_on(variant, "POOLED_HITS"):
        return [_striding(stage, create, f"{hits} mini_doublets", blocks=Fill.ONE_WAVE)]
    listed = "mini_doublet_candidates"
    return [
        _covering(stage, f"list_{listed}", len(geometry), (32, 8), f"{hits} {listed}"),
        _striding(stage, create, f"modules hits mini_doublets {listed}"),
    ]


def _by_module(variant: str, geometry: Geometry) -> list[Launch]:
    """The middle stages of the early variants: each block works on one module."""
    every, t3, t5 = len(geometry), len(geometry.triplet_starts), len(geometry.quintuplet_starts)
    parts = "modules mini_doublets segments"
    return [
        _launch("segments", "create_segments", every, (64, 1), parts),
        _launch("triplets", "create_triplets", t3, (16, 16), f"{parts} triplets"),
        _launch("quintuplets", "create_quintuplets", t5, (32, 8), f"{parts} triplets quintuplets"),
    ]


def _flat(variant: str, geometry: Geometry) -> list[Launch]:
    """The middle stages from `flat_lists` on, which keep their objects in flat lists."""
    return [
        *_flat_segments(variant, geometry),
        *_flat_stage(
            variant,
            made="triplet",
            part="segment",
            inputs="mini_doublets segments segment_groups",
            outputs="triplets triplet_groups",
            row=4,
        ),
        *_flat_stage(
            variant,
            made="quintuplet",
            part="triplet",
            inputs="mini_doublets segments triplets triplet_groups",
            outputs="quintuplets stored_quintuplets",
            row=16,
        ),
    ]


def _flat_segments(variant: str, geometry: Geometry) -> list[Launch]:
    arguments = "modules link_start mini_doublets segments segment_groups"
    if not switched_on(variant, "COMPACTED_SEGMENTS"):
        return [_launch("segments", "create_segments", len(geometry), (64, 1), arguments)]
    create = partial(_striding, "segments", "create_segments", blocks=Fill.ONE_WAVE)
    if switched_on(variant, "POOLED_SEGMENTS"):
        return [create("modules sorted_links link_count mini_doublets segments segment_groups")]
    listing = "modules link_start link_count mini_doublets segment_candidates"
    blocks = -(-8 * len(geometry.links[0]) // _THREADS)  # eight threads for each link
    return [
        _launch("segments", "list_segment_candidates", blocks, (_THREADS, 1), listing),
        create(f"{arguments} segment_candidates"),
    ]


def _flat_stage(
    variant: str, made: str, part: str, inputs: str, outputs: str, row: int
) -> list[Launch]:
    """The launches that join two `part` objects into one `made`, as two segments into a triplet.

    They index the parts by where they start, then join them. `row` threads work on each part.
    """
    launch = partial(_striding, f"{made}s")
    if not switched_on(variant, "INDEXED"):
        row = 32  # without the index, a part is tried against a whole module's parts
    inputs += f" {part}_pieces"
    listed = f"{inputs} {made}_candidates"
    index = [
        launch(f"reserve_{part}_groups", f"{part}s {part}_groups"),
        launch(f"fill_{part}_groups", inputs),
    ]
    create = partial(launch, f"create_{made}s")
    if not switched_on(variant, "COMPACTED"):
        return [*index, create(f"{listed} {outputs}", row)]
    listing = launch(f"list_{made}_candidates", listed, row)
    if switched_on(variant, "POOLED_PAIRS"):
        listing = replace(listing, blocks=Fill.ONE_WAVE, block=(_THREADS, 1))
    if made == "triplet" or not switched_on(variant, "EARLY_CLAIMS"):
        return [*index, listing, create(f"{listed} {outputs}")]
    judging = create("mini_doublets segments triplets quintuplet_candidates quintuplets")
    if switched_on(variant, "WARP_JUDGES"):
        judging = replace(judging, blocks=Fill.ONE_WAVE, block=(3 * 32, 1))  # a warp for each test
    return [*index, listing, judging]


def _duplicate_removal(variant: str, geometry: Geometry) -> list[Launch]:
    stage, kernels = "duplicate_removal", ("claim_hits", "remove_duplicates")
    if switched_on(variant, "EARLY_CLAIMS"):
        return [_striding(stage, kernels[-1], "quintuplets", blocks=Fill.BLOCK_EACH)]
    if switched_on(variant, "PARALLEL_DUPLICATES"):
        arguments = "quintuplets stored_quintuplets"
        return [_striding(stage, name, arguments, blocks=Fill.BLOCK_EACH) for name in kernels]
    blocks = len(geometry.quintuplet_starts)
    return [_launch(stage, kernel, blocks, (128, 1), "modules quintuplets") for kernel in kernels]
