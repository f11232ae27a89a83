import ctypes
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

import warpdelta as wd
from builders import row
from scripted_cupti import ScriptedCupti
from scripted_gpu import ScriptedGpu
from seeding.host_cupy import HostCupy
from warpdelta.seeding import make_event
from warpdelta.seeding.examples import final_sort, stale_count
from warpdelta.seeding.examples.final_sort import FinalSort, curvature
from warpdelta.seeding.reference import Reference


class QueuedCupy(HostCupy, ScriptedGpu):
    """The real kernels on the host, but their work stays queued until something waits for it."""

    def __init__(self, compiler, folder, monkeypatch):
        HostCupy.__init__(self, compiler, folder)
        ScriptedGpu.__init__(self)
        self.queued = []
        self.cupti = ScriptedCupti(self, monkeypatch)
        self.cuda.alloc_pinned_memory = bytearray
        self.cuda.MemoryHook = ExitStack
        self.cuda.get_current_stream = lambda: self

    def submit(self, work):
        self.queued.append(work)

    def synchronize(self):
        ScriptedGpu.synchronize(self)
        while self.queued:
            self.queued.pop(0)()

    def empty(self, size, dtype):
        array = super().empty(size, dtype)

        def copy_to_host_async(address, size):
            with self.cupti.call("cudaMemcpyAsync_v3020"):
                self.submit(lambda: ctypes.memmove(address, array.data.ptr, size))

        array.data.copy_to_host_async = copy_to_host_async
        return array

    def RawModule(self, *, code, options):
        module = super().RawModule(code=code, options=options)

        def traced(name, *arguments):
            with self.cupti.call("cuLaunchKernel"):
                self.launch(name, 1e6 if name == "select_tracks" else 1e4)
                module.get_function(name)(*arguments)

        return SimpleNamespace(get_function=lambda name: lambda *rest: traced(name, *rest))


@pytest.fixture(scope="module")
def small():
    event = make_event(3, 20)
    return event, Reference(event).seeds().quintuplets


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    return tmp_path_factory.mktemp("final_sort")


@pytest.fixture
def on_host(program, libraries, monkeypatch, small):
    monkeypatch.setitem(sys.modules, "cupy", QueuedCupy(program("g++"), libraries, monkeypatch))
    monkeypatch.setattr(stale_count, "_final_sort", lambda: FinalSort(*small))


@pytest.fixture(params=["host", pytest.param("gpu", marks=pytest.mark.gpu)])
def _anywhere(request):
    if request.param == "host":
        request.getfixturevalue("on_host")


def expected_tracks(event, quintuplets):
    ranked = quintuplets[np.argsort(curvature(event, quintuplets), kind="stable")]
    pairs = [set(hits[::2]) for hits in ranked]
    return ranked[[all(len(own & b) < 4 for b in pairs[:n]) for n, own in enumerate(pairs)]]


@pytest.mark.usefixtures("_anywhere")
@pytest.mark.parametrize("size", [0, 1, 2, 7, None])
def test_the_sort_that_waits_drops_clones_and_puts_the_straightest_first(small, size):
    event, quintuplets = small[0], small[1][:size]
    found, expected = (
        FinalSort(event, quintuplets).waits().fetch(),
        expected_tracks(event, quintuplets),
    )
    assert found["count"] == len(expected)
    assert np.array_equal(found["tracks"], expected)
    assert size is not None or 10 < len(expected) < len(quintuplets)


def test_curvature_is_one_over_the_radius():
    angles = np.linspace(0.1, 1, 10)
    circle = SimpleNamespace(x=5 + 200 * np.cos(angles), y=200 * np.sin(angles))
    assert curvature(circle, np.arange(10)[None]) == pytest.approx([1 / 200])


@pytest.mark.usefixtures("_anywhere")
def test_the_stale_count_is_faster_with_the_same_tracks_in_another_order():
    result = stale_count.measure_stale_count(rounds=30)
    assert row(result.total)["verdict"] == "faster"
    assert list(result.findings["kind"][:2]) == ["output_differs", "work_differs"]
    checks = result.profiles["stale_count"].outputs.set_index("name")["mismatch"]
    assert checks.to_dict() == {"count": "none", "tracks": "order"}


@pytest.mark.usefixtures("_anywhere")
def test_the_serialised_check_finds_the_race_and_passes_its_repair():
    result = stale_count.check_stale_count()
    assert list(result.findings["kind"]) == ["output_differs", "work_differs"]
    assert "another order" in row(result.outputs)["text"]
    assert "sort_tracks" in set(result.profiles["serialised"].kernels["kernel"])
    assert row(stale_count.check_stale_count(waits=True).outputs)["verdict"] == "same"


@pytest.mark.usefixtures("on_host")
def test_the_recorder_keeps_the_measurement_and_both_checks(tmp_path, monkeypatch):
    monkeypatch.setattr(stale_count, "in_a_new_process", lambda work: work())
    stale_count.record_stale_count(tmp_path)
    assert sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.wdprof")) == [
        "1-waits.wdprof",
        "2-stale_count.wdprof",
        "repaired/1-serialised.wdprof",
        "repaired/2-normal.wdprof",
        "serialised/1-serialised.wdprof",
        "serialised/2-normal.wdprof",
    ]


def test_the_kernels_compile_for_a_gpu():
    pytest.importorskip("cuda.bindings.nvrtc")
    built = wd.compile(final_sort.SOURCE, arch="sm_90", threads_per_block=final_sort.THREADS)
    assert set(built.resources["kernel"]) == {"select_tracks", "sort_tracks"}
