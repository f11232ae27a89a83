"""Device memory as kernels/storage.cuh describes it. Fields are listed in that file's order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import warpdelta as wd
from warpdelta.seeding.build import quintuplet_starts, triplet_starts
from warpdelta.seeding.detector import Indices, modules
from warpdelta.seeding.events import Event
from warpdelta.seeding.module_map import module_map
from warpdelta.seeding.pairing import spans

DeviceArray = Any  # cupy.ndarray

# Four-byte words for each slot. The caches are there in every variant, so all have one layout.
_COLUMNS = {
    "mini_doublets": dict.fromkeys(
        (
            "lower_hit", "upper_hit", "layer", "x", "y", "z", "r", "alpha", "alpha_spread",
            "outer_edge_x", "inner_edge_x", "outer_edge_y", "inner_edge_y",
            "anchor_phi", "outer_edge_phi", "inner_edge_phi",
        ),
        1,
    ),
    "segments": dict.fromkeys(
        (
            "inner", "outer", "outer_module", "chi",
            "outer_edge_delta", "inner_edge_delta", "outer_edge_chi", "inner_edge_chi",
        ),
        1,
    ),
    "triplets": {"inner": 1, "outer": 1},
    "quintuplets": {
        "hits": 10, "score": 1, "eta": 1, "phi": 1,
        "best_in_module": 1, "is_seed": 1, "next_in_cell": 1,
    },
}  # fmt: skip
STAGES = tuple(_COLUMNS)

# Slots for each module at the start, by station: six barrel layers, then five disks.
# They are enough for most events of 200 collisions.
CAPACITIES: Mapping[str, tuple[int, ...]] = {
    "mini_doublets": (32, 16, 16, 24, 24, 32, 24, 20, 20, 20, 20),
    "segments": (192, 128, 192, 224, 288, 0, 144, 192, 128, 160, 0),
    "triplets": (128, 320, 384, 800, 16, 0, 96, 128, 96, 0, 0),
    "quintuplets": (256, 256, 0, 0, 0, 0, 176, 0, 0, 0, 0),
}

_DUPLICATE_CELLS = 60 * 60
_ALIGNMENT = 32  # words in a cache line
_LARGEST_INDEX = 2**31 - 1
_MOST_IN_A_GROUP = 46_340  # the kernels number pairs of hits and of mini-doublets in an int


def _struct(addresses: Iterable[int]) -> NDArray[np.void]:
    """A C struct of pointers. CuPy passes a NumPy array of one element by value."""
    words = np.array(list(addresses), np.uint64)
    return words.view(np.dtype((np.void, words.nbytes)))


@dataclass(frozen=True)
class Table:
    """Arrays on the device, and the struct that points to them."""

    arrays: tuple[DeviceArray, ...]

    @property
    def struct(self) -> NDArray[np.void]:
        # Not stored: in a copy sent to another process, such as ncu's, the arrays lie elsewhere.
        return _struct(array.data.ptr for array in self.arrays)


def _upload(cupy: Any, column: NDArray[Any], dtype: type) -> DeviceArray:
    # Waiting for the copy lets any stream read the array afterwards.
    return cupy.asarray(np.ascontiguousarray(column, dtype), blocking=True)


def upload_table(cupy: Any, *columns: tuple[NDArray[Any], type]) -> Table:
    return Table(tuple(_upload(cupy, column, dtype) for column, dtype in columns))


def upload_modules(cupy: Any) -> Table:
    detector = modules()
    inner, outer = module_map()
    return upload_table(
        cupy,
        (detector.layer, np.int32),
        (detector.gap, np.float32),
        (3 * detector.scattering_constant / 0.8, np.float32),
        (detector.nominal, np.float32),
        (np.cos(detector.azimuth), np.float32),
        (np.sin(detector.azimuth), np.float32),
        (np.searchsorted(inner, np.arange(len(detector) + 1)), np.int32),
        (outer, np.int32),
        (triplet_starts(), np.int32),
        (quintuplet_starts(), np.int32),
    )


def upload_hits(cupy: Any, event: Event) -> Table:
    first, sensors = event.first_hit, 2 * len(modules())
    if not (first.shape == (sensors + 1,) and first[0] == 0 and np.all(first[1:] >= first[:-1])):
        raise wd.WarpdeltaError(f"first_hit must rise from 0, with {sensors + 1} entries")
    if not event.x.shape == event.y.shape == event.z.shape == (first[-1],):
        raise wd.WarpdeltaError(f"x, y and z must each hold the {first[-1]} hits of first_hit")
    if np.diff(first).max() > _MOST_IN_A_GROUP:
        raise wd.WarpdeltaError(f"a sensor may hold at most {_MOST_IN_A_GROUP} hits")
    position = ((axis, np.float32) for axis in (event.x, event.y, event.z))
    return upload_table(cupy, (first, np.int32), *position)


class Layout:
    """Where each array lies in the one block of int32 that a run allocates.

    What must start at zero comes first, so that one memset resets it all.
    """

    def __init__(self, cupy: Any, capacities: Mapping[str, tuple[int, ...]]) -> None:
        self._cupy = cupy
        self.capacities = capacities
        self._first_slot = {stage: _first_slots(capacities[stage]) for stage in STAGES}
        self._check_size()
        self._device_first_slot = {
            stage: _upload(cupy, first, np.int32) for stage, first in self._first_slot.items()
        }

        self.words = 0
        self._overflow = self._reserve(len(STAGES))
        self._places: dict[str, dict[str, slice]] = {}
        for flag, stage in enumerate(STAGES, self._overflow.start):
            wanted, count = self._reserve(len(modules())), self._reserve(len(modules()))
            self._places[stage] = {
                "wanted": wanted,
                "count": count,
                "overflow": slice(flag, flag + 1),
            }
        cells = self._reserve(_DUPLICATE_CELLS)
        self.zeroed_bytes = 4 * self.words
        for stage, columns in _COLUMNS.items():
            for name, width in columns.items():
                self._places[stage][name] = self._reserve(width * int(self._first_slot[stage][-1]))
        self._places["quintuplets"]["first_in_cell"] = cells

    def _reserve(self, words: int) -> slice:
        start = self.words
        self.words += -(-words // _ALIGNMENT) * _ALIGNMENT
        return slice(start, start + words)

    def _check_size(self) -> None:
        for stage, columns in _COLUMNS.items():
            if self._first_slot[stage][-1] * max(columns.values()) > _LARGEST_INDEX or (
                stage == "mini_doublets" and max(self.capacities[stage]) > _MOST_IN_A_GROUP
            ):
                raise wd.WarpdeltaError(
                    f"the event has more {stage} than the kernels can index: lower its pileup"
                )

    def structs(self, block: DeviceArray) -> dict[str, NDArray[np.void]]:
        """Each stage's kernel argument."""
        base = block.data.ptr
        return {
            stage: _struct(
                [self._device_first_slot[stage].data.ptr]
                + [base + 4 * place.start for place in places.values()]
            )
            for stage, places in self._places.items()
        }

    def first_overflow(self, block: DeviceArray) -> str | None:
        """Wait for the kernels, and name the first stage that ran out of slots."""
        flags = block[self._overflow].get()
        return STAGES[flags.argmax()] if flags.any() else None

    def grown(self, block: DeviceArray, stage: str) -> "Layout":
        """A layout with room for all that this stage wanted to store, and half as much again."""
        needed = np.zeros(len(self.capacities[stage]), np.int64)
        np.maximum.at(needed, modules().station - 1, self.read(block, stage, "wanted"))
        capacities = tuple(
            old if old >= new else new + new // 2
            for old, new in zip(self.capacities[stage], needed.tolist(), strict=True)
        )
        return Layout(self._cupy, {**self.capacities, stage: capacities})

    def read(self, block: DeviceArray, stage: str, column: str) -> NDArray[np.int32]:
        values: NDArray[np.int32] = block[self._places[stage][column]].get()
        return values

    def filled_slots(self, block: DeviceArray, stage: str) -> Indices:
        count = self.read(block, stage, "count").astype(np.int64)
        return spans(self._first_slot[stage][:-1], count)[1]


def _first_slots(capacities: tuple[int, ...]) -> Indices:
    return np.concatenate([[0], np.cumsum(np.array(capacities)[modules().station - 1])])
