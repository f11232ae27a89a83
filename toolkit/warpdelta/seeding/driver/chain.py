"""Find the seeds of one event at a time on a GPU, through CuPy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from warpdelta.seeding.detectors.geometry import Detector
from warpdelta.seeding.driver import buffers
from warpdelta.seeding.driver.layout import STAGES, Layout
from warpdelta.seeding.driver.program import Program, import_cupy, nvtx_range
from warpdelta.seeding.driver.variants import defines
from warpdelta.seeding.events.event import Event
from warpdelta.seeding.seeds import Seeds, sorted_rows


@dataclass(frozen=True)
class DeviceEvent:
    """An event's hits on the GPU. The chain of any variant can run on them."""

    _hits: buffers.Table
    _hit_count: int
    _detector: str


@dataclass(frozen=True)
class DeviceSeeds:
    """The results of `Chain.run`, still on the GPU.

    They own their memory, up to 140 MB at 200 collisions, so later runs leave them intact.

    Example:
        >>> on_gpu = seeding.Chain().run(seeding.make_event(0))  # doctest: +SKIP
        >>> found = on_gpu.fetch()  # doctest: +SKIP
    """

    _layout: Layout
    _block: buffers.DeviceArray
    _detector: str

    def fetch(self) -> Seeds:
        """Copy the results to the host and sort them.

        Returns:
            The `Seeds`: every stage's objects, as rows of hit indices.

        Example:
            >>> found = seeding.Chain().run(seeding.make_event(0)).fetch()  # doctest: +SKIP
            >>> len(found.triplets), len(found.seeds)  # doctest: +SKIP
        """

        def read(stage: str, *columns: str) -> list[Any]:
            return [self._layout.read(self._block, stage, column) for column in columns]

        md, ls, t3, t5 = (self._layout.filled_slots(self._block, stage) for stage in STAGES)
        md_hits = np.column_stack(read("mini_doublets", "lower_hit", "upper_hit"))
        inner_md, outer_md = read("segments", "inner", "outer")
        inner_ls, outer_ls = (column[t3] for column in read("triplets", "inner", "outer"))
        t5_hits, is_seed = read("quintuplets", "hits", "is_seed")
        quintuplets = t5_hits.reshape(-1, 10)[t5]
        if self._detector == Detector.TRACKML:  # a mini-doublet is one hit, stored twice
            md_hits, quintuplets = md_hits[:, :1], quintuplets[:, ::2]

        def hits_of(*parts: Any) -> Any:
            return sorted_rows(np.hstack([md_hits[part] for part in parts]))

        return Seeds(
            mini_doublets=hits_of(md),
            segments=hits_of(inner_md[ls], outer_md[ls]),
            triplets=hits_of(inner_md[inner_ls], outer_md[inner_ls], outer_md[outer_ls]),
            quintuplets=sorted_rows(quintuplets),
            seeds=sorted_rows(quintuplets[is_seed[t5] != 0]),
        )


class Chain:
    """One variant of the seeding kernels, for the current GPU.

    They are compiled for each detector when its first event runs.

    Args:
        variant: A name from `seeding.LADDER`. The default is the fastest.

    Attributes:
        variant: That name.

    Raises:
        WarpdeltaError: The variant is unknown, or CuPy or an NVIDIA GPU is missing.

    Example:
        >>> event = seeding.make_event(0, pileup=10)
        >>> found = seeding.Chain("recomputed").run(event).fetch()  # doctest: +SKIP
    """

    def __init__(self, variant: str = "tuned") -> None:
        self.variant = variant
        defines(variant)  # check the name first, so that a typo is reported even without a GPU
        self._cupy = import_cupy()
        self._programs: dict[str, Program] = {}

    def upload(self, event: Event) -> DeviceEvent:
        """Copy an event's hits to the GPU once, so that a timed `run` does not include the copy.

        Args:
            event: The event.

        Returns:
            The hits on the GPU. The chain of any variant can run on them.

        Raises:
            WarpdeltaError: The event's arrays do not fit each other or its detector.

        Example:
            >>> chain = seeding.Chain()  # doctest: +SKIP
            >>> on_gpu = chain.upload(seeding.make_event(0))  # doctest: +SKIP
            >>> profile = wd.record(lambda: chain.run(on_gpu), repeat=20)  # doctest: +SKIP
        """
        return DeviceEvent(buffers.upload_hits(self._cupy, event), len(event.x), event.detector)

    def run(self, event: Event | DeviceEvent) -> DeviceSeeds:
        """Run every stage on the current CUDA stream, and wait until the GPU is done.

        If a buffer overflows, it grows and the event runs again. Buffers never shrink, so run an
        event once before timing it.

        Args:
            event: An event, or what `upload` returned for one.

        Returns:
            The results on the GPU. Their `fetch()` copies them to the host.

        Raises:
            WarpdeltaError: The event needs more memory than the GPU has or the kernels can index.

        Example:
            >>> found = seeding.Chain().run(seeding.make_event(0)).fetch()  # doctest: +SKIP
        """
        on_device = event if isinstance(event, DeviceEvent) else self.upload(event)
        program = self._program(on_device._detector)
        program.expect(on_device._hit_count)
        with nvtx_range(self._cupy, "event"):
            while True:
                block = program.allocate()
                program.launch(on_device._hits, block)
                full = program.layout.first_overflow(block)
                if full is None:
                    return DeviceSeeds(program.layout, block, on_device._detector)
                program.grow(block, full)
                del block

    def _program(self, detector: str = Detector.BUILT_IN) -> Program:
        if detector not in self._programs:
            self._programs[detector] = Program(self._cupy, self.variant, detector)
        return self._programs[detector]
