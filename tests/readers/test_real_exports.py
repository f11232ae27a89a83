"""Every real export gives its right answers."""

import json
from pathlib import Path

import pytest

from readers.samples import refusal
from warpdelta.readers.load import load_files

_EXPECTED = Path(__file__).parents[3] / "shared" / "exports" / "public" / "expected.json"
_CASES = json.loads(_EXPECTED.read_text()) if _EXPECTED.exists() else []
_REFUSED = {"nvprof.gpu-trace.csv": "nvprof", "nsys-csv.cuda_api_sum.csv": "API calls"}
_READ = [case for case in _CASES if case["file"].startswith(("ncu", "nsys", "kineto"))]


def _answers(profile):
    kernels, ranges, calls = profile.kernels, profile.ranges, profile.range_calls
    if kernels.empty:
        times = ranges["gpu_ns"].fillna(ranges["host_ns"])
        return {
            "rows": len(calls) or len(ranges),
            "first_row_name": ranges["range"][0],
            "top_total_ns": (
                calls.host_end_ns - calls.host_start_ns if len(calls) else times
            ).max(),
        }
    stalls = profile.stalls[profile.stalls["kernel"] == kernels["kernel"][0]]
    return {
        "launches": kernels["launches"].sum(),
        "kernels": len(kernels),
        "total_duration_ns": kernels["total_ns"].sum(),
        "top_total_ns": kernels["total_ns"].max(),
        "first_duration_ns": next(iter(profile.launches["duration_ns"]), None),
        "first_registers": kernels["registers"][0],
        "top_stall": next(iter(stalls.nlargest(1, "share")["reason"]), None),
        "nvtx_named_by_textId": len(calls),
    }


@pytest.mark.parametrize(
    "case", [case for case in _READ if case["file"] not in _REFUSED], ids=lambda case: case["file"]
)
def test_other_peoples_files(exports, case):
    profile = load_files([exports / "public" / case["file"]])
    expected, answers = dict(case["expect"]), _answers(profile)
    if "first_row_name" in expected:
        expected["first_row_name"] = expected["first_row_name"].removeprefix(":")
    if "nvtx_kern_sum" in case["file"]:  # its rows are of a range and a kernel, not of a kernel
        del expected["top_total_ns"]
    shared = expected.keys() & answers.keys()
    assert shared
    assert {key: answers[key] for key in shared} == {key: expected[key] for key in shared}
    if "first_kernel_contains" in expected:
        assert expected["first_kernel_contains"] in profile.kernels["kernel"][0]


@pytest.mark.parametrize(("name", "cause"), _REFUSED.items())
def test_formats_that_we_do_not_read_are_named(exports, name, cause):
    assert cause in refusal(exports / "public" / name)


@pytest.mark.parametrize("page", ["details", "raw"])
def test_a_german_locale_gives_the_same_numbers(exports, page):
    plain, german = (
        load_files([exports / "own" / f"pairs-before.{page}{locale}.csv"])
        for locale in ("", ".de_DE")
    )
    assert german.metrics.equals(plain.metrics)


def test_the_pairs_stalls_in_warp_cycles(exports):
    found = [
        load_files([exports / "own" / f"pairs-{side}.raw.csv"]).stalls.set_index("reason")
        for side in ("before", "after")
    ]
    millions = {
        reason: [round(side["warp_cycles"][reason] / 1e6) for side in found]
        for reason in ("wait", "no_instruction", "long_scoreboard")
    }
    assert millions == {
        "wait": [1116, 365],
        "no_instruction": [124, 25],
        "long_scoreboard": [198, 527],
    }


def test_the_atan2_line_is_gone_after_the_change(exports):
    after = load_files([exports / "own" / "pairs-after.source.csv"])
    assert after.sampling["samples"].tolist() == [25_594]
    assert 10 not in after.lines["line"].tolist()


@pytest.mark.parametrize(
    ("name", "launches", "kernels", "total"),
    [
        ("resnet-fp32.raw.csv", 120, 19, 2_141_120),
        ("resnet-fp16.raw.csv", 113, 20, 1_167_616),
        ("resnet-fp32.sqlite", 1200, 19, 19_702_780),
        ("resnet-fp32.cuda_gpu_trace.csv", 1200, 19, 19_702_780),
        ("resnet-fp32.cuda_gpu_kern_sum.csv", 1200, 19, 19_702_780),
    ],
)
def test_resnet(exports, name, launches, kernels, total):
    table = load_files([exports / "own" / name]).kernels
    assert (table["launches"].sum(), len(table), table["total_ns"].sum()) == (
        launches,
        kernels,
        total,
    )
    assert table["name"].is_unique


def test_resnet_under_both_tools_is_one_profile(exports):
    profile = load_files(sorted((exports / "own").glob("resnet-fp32.*")))
    assert (profile.label, profile.meta["timer"]) == ("resnet-fp32", "nsys")
    assert (len(profile.launches), len(profile.kernels)) == (1200, 19)
    assert profile.ranges.to_numpy().tolist() == [["step", 10, 31_636_785, 30_344_879]]
    assert set(profile.stalls["kernel"]) == set(profile.kernels["kernel"])
    assert profile.resources["occupancy"].notna().sum() == len(profile.resources) == 19


def test_a_stale_count_skips_the_sort(exports):
    assert len(load_files([exports / "own" / "sort-stale-count.sqlite"]).launches) == 10


def test_graphs_traced_whole_are_noted(exports):
    profile = load_files([exports / "public" / "nsys-sqlite.graphs.sqlite"])
    assert "--cuda-graph-trace=node" in profile.meta["notes"][0]
