import os
import re
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from multiprocessing import get_context

import numpy as np
import pytest

import warpdelta as wd
from builders import noisy, profile, row
from scripted_gpu import ScriptedGpu
from warpdelta.api import live

SIZES = [1_000, 10_000, 100_000, 1_000_000]


def linear(before, after, **meta):
    """A point whose two sides have the given fixed cost and cost per item."""

    def point(size):
        sides = (
            profile(label, k=noisy(fixed + each * size, 30), together="t", meta=dict(meta))
            for label, (fixed, each) in (("old", before), ("new", after))
        )
        result = wd.compare(*sides)
        result.profiles["old"].meta["parameters"]["process"] = os.getpid()
        return result

    return point


def test_fixed_cost_is_told_from_cost_per_item():
    result = wd.sweep(linear((2e5, 2), (1e4, 2)), np.array(SIZES), parameter="photons")
    assert list(result) == SIZES
    assert row(result[1_000].total)["verdict"] == "faster"
    for label, fixed in (("old", 2e5), ("new", 1e4)):
        costs = row(result.costs, label=label)
        assert (costs["fixed_ns"], costs["per_item_ns"]) == pytest.approx((fixed, 2), rel=0.01)
    text = row(result.findings, kind="size_dependent")["text"]
    assert re.search(r"depends on photons: from -94\.\d% at 1,000 to -8\.\d% at 1,000,000", text)
    assert "cost per item 2 ns → 2 ns" in text
    assert text in " ".join(repr(result).split())
    assert list(result.plot().data[0].x) == SIZES


def test_a_ratio_that_holds_at_every_size_is_no_finding():
    assert wd.sweep(linear((2e4, 2), (1e4, 1)), SIZES).findings.empty


def test_times_that_are_not_linear_get_no_cost_split():
    def point(size):
        return wd.compare(profile("a", k=noisy(size**2, 9)), profile("b", k=noisy(900 * size, 9)))

    assert "not a fixed cost plus" in row(wd.sweep(point, SIZES).findings)["text"]


def test_the_sizes_that_fit_in_a_warm_cache_are_named():
    warm = {"cold_cache": False, "l2_bytes": 50e6, "peak_bytes_per_s": 2e12}

    def point(size):
        meta = {"parameters": warm | {"array_bytes": size}}
        return wd.compare(*(profile(label, k=noisy(size / 2e3, 9), meta=meta) for label in "ab"))

    result = wd.sweep(point, [10**6, 10**7, 10**8], parameter="bytes")
    text = row(result.findings, kind="warm_cache")["text"]
    assert text.startswith("At bytes = 1,000,000: The data (1 MB) fits in the L2 cache")
    assert text.endswith("Likewise at 10,000,000.")


def test_variants_are_measured_and_a_wrong_point_is_not_hidden(monkeypatch):
    gpu = ScriptedGpu()
    monkeypatch.setattr(live, "live_session", lambda: nullcontext(gpu))

    def variants(mode):
        return {
            "old": lambda: gpu.launch("k", 1e6) or 1,
            "<b>new": lambda: gpu.launch("k", 5e5) or 1 + (mode != "safe"),
        }

    result = wd.sweep(variants, ["safe", "fast", "faster"], parameter="mode")
    assert list(result.total["output"]) == ["same", "differs", "differs"]
    assert list(result.total["first_after_ns"]) == [5e5] * 3
    assert result.costs.empty
    text = row(result.findings, kind="output_differs")["text"]
    assert text.startswith("At mode = fast: The results differ")
    assert text.endswith("Likewise at faster.")
    assert "<b>new" not in result._repr_html_()
    assert [trace.name for trace in result.plot().data] == [
        "&lt;b&gt;new",
        "&lt;b&gt;new, first call",
    ]


def test_points_from_different_gpus_are_flagged():
    result = wd.sweep(lambda n: linear((1e4, 0), (1e4, 0), device=f"GPU {n}")(n), [1, 2])
    assert "GPU 1, GPU 2" in row(result.findings, kind="not_comparable")["text"]


@pytest.mark.parametrize("threads", [0, 2])
def test_a_restart_repeats_only_what_is_missing(tmp_path, threads):
    measured, broken = [], {100_000}

    def point(size):
        if size in broken:
            raise RuntimeError("out of memory")
        measured.append(size)
        return linear((2e5, 2), (1e4, 2))(size)

    with ThreadPoolExecutor(threads) if threads else nullcontext() as executor:
        with pytest.raises(wd.WarpdeltaError if threads else RuntimeError, match="out of memory"):
            wd.sweep(point, SIZES, folder=tmp_path, executor=executor)
        broken.clear()
        result = wd.sweep(point, SIZES, folder=tmp_path, executor=executor)
    assert sorted(measured) == SIZES
    assert result.total.equals(wd.sweep(point, SIZES).total)


def test_a_sweep_without_points_or_with_changing_variants_is_refused():
    with pytest.raises(wd.WarpdeltaError, match="needs points"):
        wd.sweep(print, [])
    with pytest.raises(wd.WarpdeltaError, match="same variants"):
        wd.sweep(lambda n: wd.compare(profile("a", k=[1]), profile(f"b{n}", k=[1])), [1, 2])


@pytest.fixture(scope="module")
def cluster():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local) as client,
    ):
        yield client.get_executor(pure=False)


def test_a_dask_cluster_survives_a_lost_worker(cluster, tmp_path):
    crashed = tmp_path / "crashed"

    def point(size):
        import pandas as pd

        if size == SIZES[1] and not crashed.exists():
            crashed.touch()
            os._exit(1)
        sides = (
            wd.Profile(
                meta={"label": label, "parameters": {"process": os.getpid()}},
                launches=pd.DataFrame({"kernel": "k", "duration_ns": [size * cost] * 9}),
            )
            for label, cost in (("old", 2), ("new", 1))
        )
        return wd.compare(*sides)

    result = wd.sweep(point, SIZES, executor=cluster, folder=tmp_path / "points")
    assert crashed.exists()
    assert list(result.total["ratio"]) == [0.5] * len(SIZES)
    for comparison in result.values():
        (process,) = {p.meta["parameters"]["process"] for p in comparison.profiles.values()}
        assert process != os.getpid()
    assert wd.sweep(print, SIZES, folder=tmp_path / "points").total.equals(result.total)


def test_files_load_alike_on_any_executor(cluster, tmp_path):
    files = sorted((wd.data_folder() / "seeding" / "exports").glob("*.raw.csv.gz"))
    of_one_run = files[0], files[0].with_name(files[0].name.replace("raw", "files"))
    with ProcessPoolExecutor(1, get_context("spawn")) as processes:
        for executor in (cluster, processes):
            assert wd.load(*of_one_run, executor=executor) == wd.load(*of_one_run)
            assert wd.compare(*files, executor=executor).timing.equals(wd.compare(*files).timing)
            with pytest.raises(wd.WarpdeltaError, match="no such file"):
                wd.compare(files[0], tmp_path / "missing.csv", executor=executor)


def test_a_folder_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    wd.sweep(linear((2e5, 2), (1e4, 2)), SIZES, folder="~/points")
    assert len(list((tmp_path / "points").iterdir())) == len(SIZES)
    assert not (tmp_path / "~").exists()
