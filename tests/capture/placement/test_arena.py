"""Placement on a scripted GPU, whose kernel takes longer at higher addresses."""

import sys
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import pytest

import warpdelta as wd
from builders import row
from scripted_gpu import ScriptedGpu
from views.reading import SUMMARIES, summary_text
from warpdelta.api import live
from warpdelta.capture.live import device
from warpdelta.capture.origins import memory

SIZE, FIRST, SECOND, ARENA = 4096, 2**40, 2**41, 2**42


class PooledMemory:
    def __init__(self, address):
        self.ptr, self.size = address, SIZE


class Pointer:
    def __init__(self, memory, offset=0):
        self.mem, self.ptr = memory, memory.ptr + offset

    def __iadd__(self, offset):
        self.ptr += offset
        return self


class Array:
    """As much of a CuPy array as moving it needs."""

    __cuda_array_interface__, nbytes = None, SIZE

    def __init__(self, address=None, base=None):
        self.base = base
        self.data = Pointer(base.data.mem, 512) if base else Pointer(PooledMemory(address))


@pytest.fixture
def gpu(monkeypatch):
    gpu = ScriptedGpu()
    gpu.memory = {FIRST: 0, SECOND: 0}
    monkeypatch.setattr(live, "live_session", lambda: nullcontext(gpu))
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(ndarray=Array))
    monkeypatch.setattr(memory, "_in_cupy", lambda *_: nullcontext())
    monkeypatch.setattr(device, "allocated", lambda size: nullcontext(ARENA))
    monkeypatch.setattr(device, "free_bytes", lambda: 2**30)
    monkeypatch.setattr(device, "synchronize", gpu.synchronize)
    monkeypatch.setattr(device, "is_gpu_address", lambda value: value >= FIRST)
    monkeypatch.setattr(device, "copy", lambda to, at, _: gpu.memory.update({to: gpu.memory[at]}))
    return gpu


def increment(gpu, array, duration=1e6):
    address = array if isinstance(array, int) else array.data.ptr
    gpu.memory[address] = gpu.memory.get(address, 0) + 1
    gpu.launch("k", duration * (1.05 if address >> 41 else 1), addresses=[address, 7])


def measured(a, b, **options):
    result = wd.measure({"a": a, "b": b}, rounds=20, **options)
    placement = result.profiles["b"].meta["parameters"]["placement"]
    return placement, row(result.total)["verdict"], "placement" in set(result.findings["kind"])


def test_equal_kernels_on_arrays_of_their_own_are_equal(gpu):
    one, other = Array(FIRST), Array(SECOND)
    variants = lambda: increment(gpu, one), lambda: increment(gpu, other)
    assert measured(*variants) == ("moved", "same", False)
    assert measured(*variants, move_arrays=False) == ("separate", "slower", True)


def test_arrays_are_found_in_defaults_partials_and_a_dict_that_both_variants_name(gpu):
    arrays = {"a": Array(FIRST), "b": Array(SECOND)}
    for variants in (
        [lambda array=array: increment(gpu, array) for array in arrays.values()],
        [partial(increment, gpu, array) for array in arrays.values()],
        [lambda: increment(gpu, arrays["a"]), lambda: increment(gpu, arrays["b"])],
    ):
        assert measured(*variants) == ("moved", "same", False)


def test_a_real_change_is_still_found(gpu):
    one, other = Array(FIRST), Array(SECOND)
    variants = lambda: increment(gpu, one), lambda: increment(gpu, other, 0.99e6)
    assert measured(*variants) == ("moved", "faster", False)


@pytest.mark.parametrize("error", [None, KeyboardInterrupt])
def test_the_arrays_come_home_with_all_that_was_written(gpu, error):
    one, other, calls = Array(FIRST), Array(SECOND), []

    def counted():
        if error and len(calls) == 12:
            raise error
        calls.append(increment(gpu, other))

    with pytest.raises(error) if error else nullcontext():
        measured(lambda: increment(gpu, one), counted)
    assert (one.data.ptr, other.data.ptr) == (FIRST, SECOND)
    assert gpu.memory[SECOND] == len(calls) >= 12


def test_a_shared_array_stays_where_it_is(gpu):
    both = Array(FIRST)
    assert measured(*[lambda: increment(gpu, both)] * 2) == ("shared", "same", False)
    assert ARENA not in gpu.memory


def test_what_is_unsafe_to_move_stays_and_gets_a_warning(gpu):
    one, other = Array(FIRST), Array(SECOND)
    model, address = SimpleNamespace(weights=other), other.data.ptr
    for candidate in (
        lambda: increment(gpu, model.weights),
        lambda: (other, increment(gpu, address))[1],
        lambda: increment(gpu, int("2") ** 41),  # memory that no array in sight accounts for
    ):
        assert measured(lambda: increment(gpu, one), candidate) == ("separate", "slower", True)
    view_out_of_sight = Array(base=other)
    found = measured(lambda: increment(gpu, one), lambda: increment(gpu, other))
    assert found == ("separate", "slower", True)
    assert view_out_of_sight.data.ptr == SECOND + 512
    assert ARENA not in gpu.memory


def test_an_array_of_which_a_variant_stores_views_stays(gpu):
    one, other, stored = Array(FIRST), Array(SECOND), {}

    def storing():
        increment(gpu, other)
        stored["view"] = Array(base=other)

    assert measured(lambda: increment(gpu, one), storing)[0] == "separate"


def test_a_change_too_large_for_placement_gets_no_warning(gpu):
    variants = lambda: increment(gpu, FIRST), lambda: increment(gpu, SECOND, 0.5e6)
    assert measured(*variants) == ("separate", "faster", False)


@pytest.mark.parametrize("form", SUMMARIES)
def test_a_graph_hides_its_arguments_and_the_headline_says_so(gpu, form):
    def graph(address):
        increment(gpu, address)
        gpu.arguments.complete = False

    result = wd.measure({"a": partial(graph, FIRST), "b": partial(graph, SECOND)}, rounds=20)
    text = summary_text(result, form)
    assert text.index("may be placement") < text.index("GPU time per call")
    assert "swap their arrays" in text
