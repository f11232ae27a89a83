"""The kernels' inputs on the device. Fields are listed in the order of kernels/storage.cuh."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

import warpdelta as wd
from warpdelta.seeding.constants import PT_CUT
from warpdelta.seeding.detectors.geometry import Geometry
from warpdelta.seeding.detectors.lookup import geometry_of
from warpdelta.seeding.events.event import Event

DeviceArray = Any  # cupy.ndarray

# The most hits on a sensor, or mini-doublets in a module. The kernels number all pairs of them in
# an int, so the square of this must fit 31 bits.
MOST_IN_A_GROUP = 46_340
_CONSTANTS: WeakValueDictionary[tuple[int, int, bytes], DeviceArray] = WeakValueDictionary()


def struct_of(addresses: Iterable[int]) -> NDArray[np.void]:
    """A C struct of pointers. CuPy passes a NumPy array of one element by value."""
    words = np.array(list(addresses), np.uint64)
    return words.view(np.dtype((np.void, words.nbytes)))


@dataclass(frozen=True)
class Table:
    """Arrays on the device, and the struct that points to them."""

    arrays: tuple[DeviceArray, ...]

    @property
    def struct(self) -> NDArray[np.void]:
        # Not cached: the addresses change when the table is pickled to run under ncu.
        return struct_of(array.data.ptr for array in self.arrays)


def upload(cupy: Any, column: NDArray[Any], dtype: type) -> DeviceArray:
    # Waiting for the copy lets any stream read the array afterwards.
    return cupy.asarray(np.ascontiguousarray(column, dtype), blocking=True)


def upload_constant(cupy: Any, column: NDArray[Any], dtype: type) -> DeviceArray:
    """For a column that no kernel writes. Equal ones are a single array on each GPU.

    Variants then read the same addresses, so that placement cannot come between their times.
    """
    values: NDArray[Any] = np.ascontiguousarray(column, dtype)
    key = id(cupy), cupy.cuda.Device().id, hashlib.sha256(values.data).digest()
    if (array := _CONSTANTS.get(key)) is None:
        array = _CONSTANTS[key] = upload(cupy, values, dtype)
    return array


def upload_table(cupy: Any, *columns: tuple[NDArray[Any], type]) -> Table:
    return Table(tuple(upload(cupy, column, dtype) for column, dtype in columns))


def upload_modules(cupy: Any, detector: Geometry) -> Table:
    inner, outer = detector.links
    columns = (
        (detector.layer, np.int32),
        (detector.gap, np.float32),
        (3 * detector.scattering_constant / PT_CUT, np.float32),
        (detector.nominal, np.float32),
        (np.cos(detector.azimuth), np.float32),
        (np.sin(detector.azimuth), np.float32),
        (np.searchsorted(inner, np.arange(len(detector) + 1)), np.int32),
        (outer, np.int32),
        (detector.triplet_starts, np.int32),
        (detector.quintuplet_starts, np.int32),
    )
    return Table(tuple(upload_constant(cupy, *column) for column in columns))


def check_hits(event: Event) -> None:
    """Refuse inconsistent arrays. The kernels check nothing, and would read out of bounds."""
    first, sensors = event.first_hit, 2 * len(geometry_of(event.detector))
    if not (first.shape == (sensors + 1,) and first[0] == 0 and np.all(first[1:] >= first[:-1])):
        raise wd.WarpdeltaError(f"first_hit must rise from 0, with {sensors + 1} entries")
    if not event.x.shape == event.y.shape == event.z.shape == (first[-1],):
        raise wd.WarpdeltaError(f"x, y and z must each hold the {first[-1]} hits of first_hit")
    if np.diff(first).max() > MOST_IN_A_GROUP:
        raise wd.WarpdeltaError(f"a sensor may hold at most {MOST_IN_A_GROUP} hits")


def upload_hits(cupy: Any, event: Event) -> Table:
    check_hits(event)
    position = ((axis, np.float32) for axis in (event.x, event.y, event.z))
    return upload_table(cupy, (event.first_hit, np.int32), *position)
