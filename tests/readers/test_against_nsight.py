"""Our numbers against those of the real ncu and nsys."""

import csv
import gzip
import subprocess
import sys

import pandas as pd
import pytest

from readers.samples import load, refusal, sort_trace, write
from warpdelta.readers.load import load_files

WORK = [f"CUPTI_ACTIVITY_KIND_{kind}" for kind in ("KERNEL", "MEMCPY", "MEMSET")]
CALLS = "CUPTI_ACTIVITY_KIND_RUNTIME"


def copied(table, change):
    return f"""
        CREATE TEMP TABLE t AS SELECT * FROM {table}; UPDATE t SET {change};
        INSERT INTO {table} SELECT * FROM t; DROP TABLE t;
    """


TRACES = {
    "as recorded": "",
    "two processes with the same ids on two devices": "".join(
        [
            copied(table, "globalPid = globalPid + (1 << 24), deviceId = 1, end = end + 777")
            for table in WORK
        ]
        + [copied(table, "globalTid = globalTid + (1 << 24)") for table in (CALLS, "NVTX_EVENTS")]
    ),
    "another thread and stream": f"""
        UPDATE {CALLS} SET globalTid = globalTid + 1 WHERE correlationId % 3 = 0;
        UPDATE {WORK[0]} SET streamId = 99, start = start + 50000, end = end + 90000
            WHERE rowid % 4 = 0;
    """,
    "graph nodes that share a launch": copied(
        WORK[0], "start = start + 400000, end = end + 400000, graphNodeId = 1"
    ),
    "a call inside a call": copied(CALLS, "start = start + 1, end = end - 1"),
    "odd ranges": """
        UPDATE NVTX_EVENTS SET end = NULL WHERE rowid = 9;
        UPDATE NVTX_EVENTS SET eventType = 60, end = end + 300000
            WHERE rowid IN (2, 14) AND eventType = 59;
        UPDATE NVTX_EVENTS SET eventType = 60, endGlobalTid = globalTid + 1 WHERE rowid = 21;
        UPDATE NVTX_EVENTS SET textId = (SELECT min(id) FROM StringIds) WHERE rowid = 25;
        UPDATE NVTX_EVENTS SET domainId = 1 WHERE rowid > 30;
    """,
}


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def stats(nsys, database, report):
    return run(nsys, "stats", "--quiet", "--format", "csv", "--report", report, database)


def assert_same_as_nsys(nsys, database):
    profile = load_files([database])
    kernels = list(csv.DictReader(stats(nsys, database, "cuda_gpu_kern_sum").strip().splitlines()))
    assert {
        row["Name"]: (int(row["Instances"]), int(row["Total Time (ns)"]), float(row["Med (ns)"]))
        for row in kernels
    } == {
        row.kernel: (row.launches, row.total_ns, row.median_ns)
        for row in profile.kernels.itertuples()
    }
    ranges = csv.DictReader(stats(nsys, database, "nvtx_gpu_proj_trace").strip().splitlines())
    columns = ("PID", "Orig Start (ns)", "Projected Start (ns)", "Projected Duration (ns)")
    theirs = [
        (row["Name"].removeprefix(":"), *(int(row[name]) for name in columns)) for row in ranges
    ]
    ours = [
        (
            row.range,
            row.process,
            row.host_start_ns,
            row.gpu_start_ns,
            row.gpu_end_ns - row.gpu_start_ns,
        )
        for row in profile.range_calls.dropna(subset="gpu_start_ns").itertuples()
    ]
    assert theirs
    assert sorted(ours) == sorted(theirs)


@pytest.mark.parametrize("trace", TRACES)
def test_kernels_and_projected_ranges(program, tmp_path, trace):
    assert_same_as_nsys(program("nsys"), sort_trace(tmp_path, TRACES[trace]))


def test_a_trace_from_elsewhere(program, exports, tmp_path):
    trace = exports / "public" / "nsys-sqlite.cupy-power-iteration.sqlite"
    assert_same_as_nsys(program("nsys"), write(tmp_path, trace.read_bytes(), "copy.sqlite"))


KERNEL_REPORTS = [
    "cuda_gpu_kern_sum:mangled",
    "cuda_gpu_kern_gb_sum",
    "cuda_gpu_sum",
    "cuda_gpu_trace",
    "nvtx_kern_sum",
]
RANGE_REPORTS = {
    "nvtx_sum": "host_ns",
    "nvtx_pushpop_trace": "host_ns",
    "nvtx_gpu_proj_sum": "gpu_ns",
    "nvtx_gpu_proj_trace": "gpu_ns",
}


def test_every_report_agrees_with_the_database(program, tmp_path):
    database, folder = sort_trace(tmp_path), tmp_path / "reports"
    folder.mkdir()
    reports = ",".join([*KERNEL_REPORTS, *RANGE_REPORTS, "cuda_api_sum", "cuda_gpu_mem_time_sum"])
    run(
        program("nsys"),
        "stats",
        "--format",
        "csv",
        "--report",
        reports,
        "--output",
        folder / "r",
        database,
    )
    whole = load_files([database])

    def totals(profile, column):
        return profile.ranges.set_index("range")[column].dropna().to_dict()

    for report in KERNEL_REPORTS:
        kernels = load_files(list(folder.glob(f"r_{report.partition(':')[0]}*"))).kernels
        assert sorted(kernels["total_ns"]) == sorted(whole.kernels["total_ns"]), report
        if report != "nvtx_kern_sum":
            assert sorted(kernels["stddev_ns"]) == pytest.approx(
                sorted(whole.kernels["stddev_ns"]), abs=0.1
            )
    for report, column in RANGE_REPORTS.items():
        assert totals(load_files([folder / f"r_{report}.csv"]), column) == totals(whole, column)
    for joined in (load_files([folder]), load(tmp_path, stats(program("nsys"), database, reports))):
        assert (len(joined.launches), len(joined.kernels)) == (70, 4)
        assert [totals(joined, column) for column in ("calls", "host_ns", "gpu_ns")] == [
            totals(whole, column) for column in ("calls", "host_ns", "gpu_ns")
        ]


@pytest.mark.skipif(sys.platform != "linux", reason="nsys records on Linux")
def test_a_real_nsys_report_with_nothing_in_it(program, tmp_path):
    options = ("--trace", "nvtx", "--sample", "none", "--cpuctxsw", "none")
    run(program("nsys"), "profile", *options, "--output", tmp_path / "idle", "true")
    report = tmp_path / "idle.nsys-rep"
    assert refusal(report).startswith(f"{report}: holds no kernels and no NVTX ranges")
    assert list(tmp_path.iterdir()) == [report]
    assert "nsys " in refusal(write(tmp_path, report.read_bytes()[:5000], "cut.nsys-rep"))


def test_a_report_gives_what_ncu_prints(program, exports, tmp_path):
    report = exports / "own" / "pairs-before.ncu-rep"
    program("ncu")
    profile = load(tmp_path, gzip.compress(report.read_bytes(), 1), "renamed")
    exported = load_files(
        [report.with_name(f"pairs-before.{page}.csv") for page in ("raw", "source")]
    )
    for name in ("launches", "kernels", "resources", "sampling", "lines", "sass", "stalls"):
        pd.testing.assert_frame_equal(
            getattr(profile, name), getattr(exported, name), atol=1e-6, rtol=1e-3
        )
    assert profile.sources["line"].tolist() == list(range(1, 30))
    # ncu scaled the exported page's units, and gave the report's in base units.
    both = profile.metrics.merge(exported.metrics, on="metric").dropna(
        subset=["value_x", "value_y"]
    )
    assert len(both) > 2000
    assert both["unit_x"].tolist() == both["unit_y"].tolist()
    assert both["value_x"].tolist() == pytest.approx(both["value_y"].tolist(), rel=1e-3, abs=0.01)


@pytest.mark.parametrize(
    "options",
    [
        "--page raw",
        "--page raw --csv --print-metric-instances values",
        "--page raw --csv --print-summary per-kernel",
        "--print-summary per-gpu",
        "--csv --print-details all",
        "--csv --print-details all --print-metric-name label-name --print-fp",
        "--print-details all --print-kernel-base mangled",
    ],
)
def test_every_way_of_printing_a_report(program, exports, tmp_path, options):
    report = exports / "own" / "pairs-before.ncu-rep"
    profile = load(tmp_path, run(program("ncu"), "--import", report, *options.split()))
    assert profile.kernels[["kernel", "total_ns", "registers"]].to_numpy().tolist() == [
        ["count_pairs", 439_520, 40]
    ]
    if "per-gpu" not in options:
        assert profile.stalls.set_index("reason")["warp_cycles"]["wait"] == pytest.approx(
            1116e6, rel=0.01
        )


def test_a_truncated_report(program, exports, tmp_path):
    program("ncu")
    content = (exports / "own" / "pairs-before.ncu-rep").read_bytes()
    for size in (100, len(content) // 2, len(content) - 100):
        assert refusal(write(tmp_path, content[:size], "cut.ncu-rep"))
