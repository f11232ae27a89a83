"""Page-locked host memory, which the GPU can copy from and to while the host goes on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import warpdelta as wd
from warpdelta.seeding.driver.buffers import check_hits
from warpdelta.seeding.events.event import Event

_OUT_OF_MEMORY = 2  # cudaErrorMemoryAllocation


@dataclass(frozen=True, eq=False)
class PinnedEvent:
    """An event's hits in pinned memory. Any pipeline can run on them, any number of times."""

    _words: NDArray[np.int32]
    _first_hit: tuple[int, int]  # its address and bytes
    _axes: tuple[int, int]  # the address of x, which y and z follow, and the bytes of each
    _hit_count: int
    _detector: str

    def __reduce__(self) -> str:
        raise TypeError("a pinned event holds addresses, which a copy could not use")


def pinned_words(cupy: Any, count: int, remedy: str) -> NDArray[np.int32]:
    try:
        memory = cupy.cuda.alloc_pinned_memory(4 * count)
    except (MemoryError, cupy.cuda.runtime.CUDARuntimeError) as error:
        if not isinstance(error, MemoryError) and error.status != _OUT_OF_MEMORY:
            raise
        raise wd.WarpdeltaError(
            f"the host cannot pin another {4 * count / 1e6:,.1f} MB of memory: {remedy}"
        ) from error
    return np.ndarray((count,), np.int32, buffer=memory)


def pin_event(cupy: Any, event: Event) -> PinnedEvent:
    check_hits(event)
    columns = (event.first_hit, event.x, event.y, event.z)
    ends = np.cumsum([len(column) for column in columns]).tolist()
    words = pinned_words(
        cupy, ends[-1], "pin fewer events at once, or give plain ones to run() and lower streams"
    )
    parts = np.split(words, ends[:-1])
    parts[0][:] = event.first_hit
    for part, axis in zip(parts[1:], columns[1:], strict=True):
        part.view(np.float32)[:] = axis
    first_hit, axes = ((part.ctypes.data, part.nbytes) for part in parts[:2])
    return PinnedEvent(words, first_hit, axes, len(event.x), event.detector)
