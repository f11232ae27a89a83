"""One variant, compiled for one detector. It queues an event's kernels without synchronising."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import warpdelta as wd
from warpdelta.seeding.arrays import Indices
from warpdelta.seeding.detectors.geometry import Detector, Geometry
from warpdelta.seeding.detectors.lookup import geometry_of
from warpdelta.seeding.driver import build
from warpdelta.seeding.driver.buffers import DeviceArray, Table, upload_constant, upload_modules
from warpdelta.seeding.driver.launches import Fill, Launch, launches
from warpdelta.seeding.driver.layout import Layout
from warpdelta.seeding.driver.optional_code import optional_arguments
from warpdelta.seeding.driver.variants import switched_on

_BARREL_LAYERS = 6
MOST_GRAPHS = 64  # CUDA graphs that a program caches; beyond that it drops the oldest


class Program:
    def __init__(self, cupy: Any, variant: str, detector: str = Detector.BUILT_IN) -> None:
        self._cupy = cupy
        self.geometry = geometry_of(detector)
        module = cupy.RawModule(code=build.entry_source(), options=build.options(variant, detector))
        self._stages: dict[str, list[tuple[Any, int, Launch]]] = {}
        for launch in launches(variant, detector):
            kernel = module.get_function(launch.kernel)
            in_stage = self._stages.setdefault(launch.stage, [])
            in_stage.append((kernel, _blocks(cupy, kernel, launch), launch))
        self.modules = upload_modules(cupy, self.geometry)
        self._link_start = upload_constant(cupy, self.geometry.links[0], np.int32)
        sorted_links = _barrel_links_first(self.geometry).ravel()
        self._sorted_links = upload_constant(cupy, sorted_links, np.int32)
        self.layout = Layout(cupy, self.geometry, variant)
        self._optional = optional_arguments(cupy, variant, detector)
        self.as_graph = switched_on(variant, "CUDA_GRAPH")
        self._graphs: dict[tuple[int, ...], Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        # Do not pickle the graphs: their device addresses are invalid in the process under ncu.
        return vars(self) | {"_graphs": {}}

    def allocate(self) -> DeviceArray:
        try:
            return self._cupy.empty(self.layout.words, np.int32)
        except MemoryError as error:
            raise wd.WarpdeltaError(
                f"the GPU has no room for this event's {4 * self.layout.words / 1e9:.1f} GB of "
                "buffers: lower its pileup, or keep fewer results on the GPU"
            ) from error

    def expect(self, hit_count: int) -> None:
        """Make room for the claims on this many hits. Older blocks may then be too small."""
        if hit_count > self.layout.hit_capacity:
            self.layout = self.layout.for_hits(hit_count + hit_count // 8)
            self._graphs.clear()

    def grow(self, block: DeviceArray, full: str) -> None:
        """Enlarge the buffer that overflowed in this block. Older blocks are then too small."""
        # Grow only the first buffer that overflowed. Later stages got a random subset of their
        # input, so sizing by their counts would give each variant different buffers and timings.
        self.layout = self.layout.grown(block, full)
        self._graphs.clear()

    def launch(self, hits: Table, block: DeviceArray) -> None:
        """Queue the whole chain on the current stream."""
        if self.as_graph:
            self._graph(hits, block).launch()
        else:
            self._queue(hits, block)

    def _graph(self, hits: Table, block: DeviceArray) -> Any:
        """The CUDA graph for these buffers, captured on first use.

        A graph fixes its kernels' arguments, so graphs are cached by address. CuPy's memory pool
        reuses a few addresses, so the cache usually hits.
        """
        addresses = tuple(array.data.ptr for array in (block, *hits.arrays))
        if addresses not in self._graphs:
            if len(self._graphs) == MOST_GRAPHS:
                del self._graphs[next(iter(self._graphs))]
            # The default stream cannot be captured.
            with self._cupy.cuda.Stream(non_blocking=True) as stream:
                stream.begin_capture()
                try:
                    self._queue(hits, block)
                finally:
                    graph = stream.end_capture()
            self._graphs[addresses] = graph
        return self._graphs[addresses]

    def _queue(self, hits: Table, block: DeviceArray) -> None:
        arguments = {
            "modules": self.modules.struct,
            "module_count": np.int32(len(self.geometry)),
            "link_start": self._link_start,
            "sorted_links": self._sorted_links,
            "link_count": np.int32(len(self.geometry.links[0])),
            "hits": hits.struct,
            **self.layout.structs(block),
        }
        block.data.memset_async(0, self.layout.zeroed_bytes)
        for stage, kernels in self._stages.items():
            with nvtx_range(self._cupy, None if self.as_graph else stage):
                for kernel, blocks, launch in kernels:
                    values = tuple(arguments[name] for name in launch.arguments)
                    if (last := self._optional.get(launch.kernel)) is not None:
                        values += (last.struct if isinstance(last, Table) else last,)
                    kernel((blocks,), launch.block, values)


def _barrel_links_first(geometry: Geometry) -> Indices:
    """A row of the inner and the outer module for each link."""
    links = np.column_stack(geometry.links)
    return links[np.argsort(geometry.layer[links[:, 1]] > _BARREL_LAYERS, kind="stable")]


def _blocks(cupy: Any, kernel: Any, launch: Launch) -> int:
    if not isinstance(launch.blocks, Fill):
        return launch.blocks
    device = cupy.cuda.Device().attributes
    match launch.blocks:
        case Fill.THREAD_SLOTS:
            each = device["MaxThreadsPerMultiProcessor"] // launch.threads
        case Fill.ONE_WAVE:
            resident = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
            each = resident(kernel.kernel.ptr, launch.threads, 0)
        case Fill.BLOCK_EACH:
            each = 1
    return int(each * device["MultiProcessorCount"])


@contextmanager
def nvtx_range(cupy: Any, name: str | None) -> Iterator[None]:
    if name is None:
        yield
        return
    cupy.cuda.nvtx.RangePush(name)
    try:
        yield
    finally:
        cupy.cuda.nvtx.RangePop()


def import_cupy() -> Any:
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
