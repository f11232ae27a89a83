"""Run the seeding kernels on a GPU, through CuPy."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

import warpdelta as wd
from warpdelta.seeding import buffers, build
from warpdelta.seeding.detector import modules
from warpdelta.seeding.events import Event
from warpdelta.seeding.optional_code import optional_arguments
from warpdelta.seeding.seeds import Seeds, sorted_rows


@dataclass(frozen=True)
class DeviceEvent:
    """An event's hits on the GPU. The chain of any variant can run on them."""

    _hits: buffers.Table


@dataclass(frozen=True)
class DeviceSeeds:
    """One run's results on the GPU. They own their memory, so later runs leave them intact."""

    _layout: buffers.Layout
    _block: buffers.DeviceArray

    def fetch(self) -> Seeds:
        """Copy the results to the host, as sorted rows of hit indices."""

        def read(stage: str, *columns: str) -> list[Any]:
            return [self._layout.read(self._block, stage, column) for column in columns]

        md, ls, t3, t5 = (self._layout.filled_slots(self._block, stage) for stage in buffers.STAGES)
        md_hits = np.column_stack(read("mini_doublets", "lower_hit", "upper_hit"))
        inner_md, outer_md = read("segments", "inner", "outer")
        inner_ls, outer_ls = (column[t3] for column in read("triplets", "inner", "outer"))
        t5_hits, is_seed = read("quintuplets", "hits", "is_seed")
        quintuplets = t5_hits.reshape(-1, 10)[t5]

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
    """One variant of the kernels, compiled for the current GPU."""

    def __init__(self, variant: str) -> None:
        self.variant = variant
        options = build.options(variant)
        self._cupy = _import_cupy()
        module = self._cupy.RawModule(code=build.entry_source(), options=options)
        self._stages = {
            stage: [(module.get_function(launch.kernel), launch) for launch in launches]
            for stage, launches in groupby(build.launches(), key=lambda launch: launch.stage)
        }
        self._modules = buffers.upload_modules(self._cupy)
        self._layout = buffers.Layout(self._cupy, buffers.CAPACITIES)
        self._optional = optional_arguments(self._cupy, variant)

    def upload(self, event: Event) -> DeviceEvent:
        return DeviceEvent(buffers.upload_hits(self._cupy, event))

    def run(self, event: Event | DeviceEvent) -> DeviceSeeds:
        """Run every stage on the current stream, and wait for the end.

        If a buffer fills up, it grows and the event runs again. Buffers never shrink, so an event
        that has run once needs no second try from then on.
        """
        on_device = event if isinstance(event, DeviceEvent) else self.upload(event)
        with self._range("event"):
            while True:
                block = self._allocate()
                self._launch(on_device, block)
                full = self._layout.first_overflow(block)
                if full is None:
                    return DeviceSeeds(self._layout, block)
                # Later stages saw a random part of their input. Growing this one alone gives
                # every variant the same buffers, which keeps their timings comparable.
                self._layout = self._layout.grown(block, full)
                del block

    def _allocate(self) -> buffers.DeviceArray:
        try:
            return self._cupy.empty(self._layout.words, np.int32)
        except MemoryError as error:
            raise wd.WarpdeltaError(
                f"the GPU has no room for this event's {4 * self._layout.words / 1e9:.1f} GB of "
                "buffers: lower its pileup, or keep fewer results on the GPU"
            ) from error

    def _launch(self, event: DeviceEvent, block: buffers.DeviceArray) -> None:
        arguments = {
            "modules": self._modules.struct,
            "module_count": np.int32(len(modules())),
            "hits": event._hits.struct,
            **self._layout.structs(block),
        }
        block.data.memset_async(0, self._layout.zeroed_bytes)
        for stage, kernels in self._stages.items():
            with self._range(stage):
                for kernel, launch in kernels:
                    values = tuple(arguments[name] for name in launch.arguments)
                    if (last := self._optional.get(launch.kernel)) is not None:
                        values += (last.struct if isinstance(last, buffers.Table) else last,)
                    kernel((launch.blocks,), launch.block, values)

    @contextmanager
    def _range(self, name: str) -> Iterator[None]:
        self._cupy.cuda.nvtx.RangePush(name)
        try:
            yield
        finally:
            self._cupy.cuda.nvtx.RangePop()


def _import_cupy() -> Any:
    try:
        import cupy
        import cupy.cuda.nvtx
    except ImportError as error:
        raise wd.WarpdeltaError(
            "the seeding kernels need CuPy: install the cuda13 extra, or cuda12 for an "
            f"older driver ({error})"
        ) from error
    try:
        cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise wd.WarpdeltaError(f"the seeding kernels need an NVIDIA GPU ({error})") from error
    return cupy
