"""A run's working memory: one block of int32, cut into the structs that the kernels take.

Fields are listed in the order of kernels/storage.cuh and kernels/ladder/.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

import warpdelta as wd
from warpdelta.seeding.arrays import Indices, spans
from warpdelta.seeding.detectors.geometry import Geometry
from warpdelta.seeding.driver.buffers import (
    MOST_IN_A_GROUP,
    DeviceArray,
    struct_of,
    upload_constant,
)
from warpdelta.seeding.driver.variants import switched_on

# The slots of each buffer. One number is the length of a flat list. Eleven numbers are the slots
# per module in each of the six barrel layers and five disks. Four are a list for each kind.
Capacities = Mapping[str, tuple[int, ...]]

_PAIR = {"inner": 1, "outer": 1}
_SOURCED_PAIR = _PAIR | {"source": 1}
# Each buffer's columns, with their four-byte words per slot. The azimuth caches (*_phi) are
# allocated even in a variant that does not use them.
_COLUMNS = {
    "mini_doublet_candidates": _SOURCED_PAIR,
    "mini_doublets": dict.fromkeys(
        (
            "lower_hit", "upper_hit", "layer", "x", "y", "z", "r", "alpha", "alpha_spread",
            "outer_edge_x", "inner_edge_x", "outer_edge_y", "inner_edge_y",
            "anchor_phi", "outer_edge_phi", "inner_edge_phi",
        ),
        1,
    ),
    "segment_candidates": _SOURCED_PAIR,
    "segments": dict.fromkeys(
        (
            "inner", "outer", "outer_module", "chi",
            "outer_edge_delta", "inner_edge_delta", "outer_edge_chi", "inner_edge_chi",
        ),
        1,
    ),
    "segment_pieces": _SOURCED_PAIR,
    "triplet_candidates": _PAIR,
    "triplets": _PAIR,
    "triplet_pieces": _SOURCED_PAIR,
    "quintuplet_candidates": _PAIR,
    "quintuplets": {"hits": 10, "score": 1, "is_seed": 1},
    "stored_quintuplets": _PAIR,
}  # fmt: skip
_COMPUTED_ONCE = {"bend": 1, "stretch": 1, "position": 4, "derived": 4}
# The structs of records.cuh and shorter_chains.cuh in kernels/ladder: the define that brings each
# in, its words, and the places of the fields that the host reads.
_RECORDS = {
    "mini_doublets": ("RECORDS", 16, {"lower_hit": 8, "upper_hit": 9}),
    "segments": ("RECORDS", 8, {"inner": 0, "outer": 1}),
    "triplets": ("SHORTER_CHAINS", 8, {"inner": 0, "outer": 1}),
}
STAGES = ("mini_doublets", "segments", "triplets", "quintuplets")
_GROUPED = {"segment_groups": "segments", "triplet_groups": "triplets"}

# The initial capacities, which grow on overflow. They are enough for most events of 200 collisions.
CAPACITIES: Capacities = {
    "mini_doublets": (32, 16, 16, 24, 24, 32, 24, 20, 20, 20, 20),
    "segments": (192, 128, 192, 224, 288, 0, 144, 192, 128, 160, 0),
    "triplets": (128, 320, 384, 800, 16, 0, 96, 128, 96, 0, 0),
    "quintuplets": (256, 256, 0, 0, 0, 0, 176, 0, 0, 0, 0),
}
LIST_CAPACITIES: Capacities = {
    "mini_doublet_candidates": (120_000,),
    "segment_candidates": (2_000_000,),
    "segments": (200_000,),
    "segment_pieces": (250_000,),
    "triplet_candidates": (250_000,),
    "triplets": (150_000,),
    "triplet_pieces": (120_000,),
    "quintuplet_candidates": (50_000,),
    "stored_quintuplets": (20_000,),
}

_MADE_NEEDLESS = {
    "POOLED_HITS": "mini_doublet_candidates",
    "POOLED_SEGMENTS": "segment_candidates",
}
_KINDS = 4  # of kernels/ladder/sorted_lists.cuh: each kind of candidate has a list
_STATIONS = 11
HIT_CAPACITY = 400_000
_CLAIM_WORDS = 2
_ALIGNMENT = 32  # words in a cache line
# Below 2**31, so that a grid-stride loop's last step past the end of a list still fits an int.
_LARGEST_INDEX = 2**31 - 2**20


def _first_capacities(variant: str) -> Capacities:
    if not switched_on(variant, "FLAT_LISTS"):
        return CAPACITIES
    capacities = {**CAPACITIES, **LIST_CAPACITIES}
    if switched_on(variant, "EARLY_CLAIMS"):
        capacities["quintuplets"] = capacities.pop("stored_quintuplets")
    if switched_on(variant, "SORTED_CANDIDATES"):
        for name in ("triplet_candidates", "quintuplet_candidates"):
            capacities[name] *= _KINDS
    for define, unused in _MADE_NEEDLESS.items():
        if switched_on(variant, define):
            del capacities[unused]
    return capacities


class Layout:
    """Each array's place in the block. Counters come first, so that one memset zeroes them all."""

    def __init__(
        self,
        cupy: Any,
        geometry: Geometry,
        variant: str,
        capacities: Capacities | None = None,
        hit_capacity: int = 0,
    ) -> None:
        self._cupy, self._geometry, self._variant = cupy, geometry, variant
        self.capacities = capacities = capacities or _first_capacities(variant)
        self.hit_capacity = hit_capacity or HIT_CAPACITY
        self._columns = dict(_COLUMNS)
        if switched_on(variant, "COMPUTED_ONCE"):
            self._columns["mini_doublets"] = _COLUMNS["mini_doublets"] | _COMPUTED_ONCE
        for name, (define, words, _) in _RECORDS.items():
            if switched_on(variant, define):
                self._columns[name] = {"records": words}
        # Buffers are in the order in which the kernels fill them: `first_overflow` relies on it.
        self._first_slot = {
            name: self._first_slots(name) for name in _COLUMNS if name in capacities
        }
        self._check_size()
        self._device_first_slot = {
            name: upload_constant(cupy, first, np.int32) for name, first in self._first_slot.items()
        }

        self.words = 0
        self.overflow = self._reserve(len(self._first_slot))
        self._places: dict[str, dict[str, slice]] = {}
        self._reserve_counters()
        claims = self._reserve(_CLAIM_WORDS * self.hit_capacity)
        self.zeroed_bytes = 4 * self.words
        self._reserve_columns()
        self._places["quintuplets"]["best_claim"] = claims

    def _first_slots(self, name: str) -> Indices:
        sizes = np.array(self.capacities[name])
        return np.concatenate([[0], np.cumsum(sizes[self._capacity_of_each(name)])])

    def _capacity_of_each(self, name: str) -> Indices:
        """For each module or list of a buffer, which of the buffer's capacities is its own."""
        count = len(self.capacities[name])
        return self._geometry.station - 1 if count == _STATIONS else np.arange(count)

    def _is_list(self, name: str) -> bool:
        return len(self.capacities[name]) == 1

    def _slots(self, name: str) -> int:
        return int(self._first_slot[name][-1])

    def _reserve(self, words: int) -> slice:
        start = self.words
        self.words += -(-words // _ALIGNMENT) * _ALIGNMENT
        return slice(start, start + words)

    def _reserve_counters(self) -> None:
        for flag, (name, first) in enumerate(self._first_slot.items(), self.overflow.start):
            self._places[name] = {
                "wanted": self._reserve(len(first) - 1),
                "count": self._reserve(len(first) - 1),
                "overflow": slice(flag, flag + 1),
            }
        for groups, stage in _GROUPED.items():
            if self._is_list(stage):
                self._places[groups] = {
                    "filled": self._reserve(1),
                    "size": self._reserve(self._group_places),
                }

    def _reserve_columns(self) -> None:
        for name in self._first_slot:
            for column, width in self._columns[name].items():
                self._places[name][column] = self._reserve(width * self._slots(name))
        for groups, stage in _GROUPED.items():
            if self._is_list(stage):
                self._places[groups]["first"] = self._reserve(self._group_places)
                for column in ("place", "rank", "module", "members"):
                    self._places[groups][column] = self._reserve(self._slots(stage))

    @property
    def _group_places(self) -> int:
        """The most groups that an index can need: it has one per module or one per mini-doublet."""
        return max(len(self._geometry), self._slots("mini_doublets"))

    def _check_size(self) -> None:
        for name in self._first_slot:
            if self._slots(name) * max(self._columns[name].values()) > _LARGEST_INDEX or (
                name == "mini_doublets" and max(self.capacities[name]) > MOST_IN_A_GROUP
            ):
                raise _too_many(name)

    def structs(self, block: DeviceArray) -> dict[str, NDArray[np.void]]:
        """The kernel arguments that point into this block."""
        base = block.data.ptr
        first = {name: [array.data.ptr] for name, array in self._device_first_slot.items()}
        return {
            name: struct_of(first.get(name, []) + [base + 4 * p.start for p in places.values()])
            for name, places in self._places.items()
        }

    def first_overflow(self, block: DeviceArray) -> str | None:
        """Wait for the kernels, and name the first buffer that ran out of slots."""
        flags = block[self.overflow].get()
        return list(self._first_slot)[flags.argmax()] if flags.any() else None

    def grown(self, block: DeviceArray, name: str) -> "Layout":
        """A new layout, in which the overflowed buffer `name` has 1.5 times the slots it needed."""
        wanted = self.read(block, name, "wanted").view(np.uint32)
        needed = np.zeros(len(self.capacities[name]), np.int64)
        np.maximum.at(needed, self._capacity_of_each(name), wanted)
        capacities = tuple(
            old if old >= new else new + new // 2
            for old, new in zip(self.capacities[name], needed.tolist(), strict=True)
        )
        if capacities == self.capacities[name]:  # the kernel's 32-bit counter wrapped around
            raise _too_many(name)
        grown = {**self.capacities, name: capacities}
        return Layout(self._cupy, self._geometry, self._variant, grown, self.hit_capacity)

    def for_hits(self, hit_capacity: int) -> "Layout":
        return Layout(self._cupy, self._geometry, self._variant, self.capacities, hit_capacity)

    def module_count(self, name: str) -> int:
        """The modules under which a buffer files its objects. A list has one."""
        return len(self._first_slot[name]) - 1

    def read(self, block: DeviceArray, name: str, column: str) -> NDArray[np.int32]:
        if column not in self._places[name]:
            _, words, places = _RECORDS[name]
            return self.read(block, name, "records")[places[column] :: words]
        values: NDArray[np.int32] = block[self._places[name][column]].get()
        return values

    def filled_slots(self, block: DeviceArray, name: str) -> Indices:
        """The indices of the slots that hold an object. The run must not have overflowed."""
        count = self.read(block, name, "wanted").astype(np.int64)
        return spans(self._first_slot[name][:-1], count)[1]


def _too_many(name: str) -> wd.WarpdeltaError:
    what = name.replace("_", " ")
    return wd.WarpdeltaError(
        f"the event has more {what} than the kernels can index: lower its pileup or its noise"
    )
