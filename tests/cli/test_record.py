"""`record` and `doctor` around stand-ins for the tools, which hand back real reports."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import warpdelta as wd
from warpdelta.capture.live import device
from warpdelta.capture.replay import replay_under_ncu

STAND_IN = """#!{python}
import json, os, shutil, sys
arguments = sys.argv[1:]
if "--import" in arguments:
    os.execv({real!r}, [{real!r}, *arguments])
if arguments == ["--version"]:
    sys.exit(print("Version 1.2.3"))
with open({calls!r}, "a+") as calls:
    print(json.dumps(arguments), file=calls)
    calls.seek(0)
    if str(len(calls.readlines())) == os.environ.get("FAIL_ON"):
        sys.exit("Segmentation fault")
output = [a.removeprefix("--output=") for a in arguments if a.endswith("-rep")]
shutil.copy({report!r}, output[0])
sys.exit(int(os.environ.get("STATUS", 0)))
"""


@pytest.fixture
def calls(tmp_path, monkeypatch, exports, program):
    """The arguments that ncu and nsys were given."""
    log, folder = tmp_path / "calls", tmp_path / "bin"
    folder.mkdir()
    for tool, report in (("ncu", "pairs-before.ncu-rep"), ("nsys", "sort-waits.sqlite")):
        places = {"real": program(tool), "calls": str(log), "report": str(exports / "own" / report)}
        (folder / tool).write_text(STAND_IN.format(python=sys.executable, **places))
        (folder / tool).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]


def test_repeats_become_runs_and_arguments_arrive_as_typed(warpdelta, calls):
    options = ["--repeat", 3, "--nsys-options", "-t cuda --delay=1"]
    assert (
        warpdelta("record", "-o", "run.wdprof", *options, "--", "echo", "-o", "a b; c").status == 0
    )
    profile = wd.load("run.wdprof")
    assert list(profile.launches["run"].value_counts()) == [70, 70, 70]
    assert (profile.label, profile.meta["tools"]["nsys"]) == ("run", "1.2.3")
    arguments = calls()[0]
    assert arguments[-3:] == ["echo", "-o", "a b; c"]
    assert "--delay=1" in arguments
    assert "--trace=cuda,nvtx" not in arguments


def test_launches_are_selected_from_an_nsys_trace(warpdelta, calls, exports):
    selection = ["--kernel", "select_h.ts", "--skip", 2, "--count", 5]
    warpdelta("record", "-o", "run.wdprof", *selection, "--", "true")
    every = wd.load(exports / "own" / "sort-waits.sqlite").launches
    wanted = every[every["kernel"].str.contains("select_hits")]["duration_ns"][2:7]
    profile = wd.load("run.wdprof")
    assert list(profile.launches["duration_ns"]) == list(wanted)
    assert list(profile.kernels["total_ns"]) == [wanted.sum()]
    assert "leave none" in warpdelta("record", "-o", "x.wdprof", "--kernel", "zz", "--", "true").err


def test_ncu_never_replays_a_whole_job(warpdelta, calls):
    warpdelta("record", "-o", "run.wdprof", "--tool", "ncu", "--kernel", "pairs", "--", "true")
    assert {"--launch-count=50", "--kernel-name=regex:pairs", "--cache-control=none"} <= set(
        calls()[0]
    )
    wait = wd.load("run.wdprof").stalls.set_index("reason")["warp_cycles"]["wait"]
    assert wait == pytest.approx(1116.3e6, rel=1e-4)
    warpdelta("record", "-o", "run.wdprof", "--ncu-options", "--set full -c 3", "--", "true")
    assert not [word for word in calls()[1] if word.startswith(("--section", "--launch-count"))]


def test_a_failed_repeat_keeps_the_runs_before_it(warpdelta, calls, monkeypatch):
    monkeypatch.setenv("FAIL_ON", "3")
    done = warpdelta("record", "-o", "run.wdprof", "--repeat", 5, "--", "true")
    assert done.status == 2
    assert "Segmentation fault" in done.err
    assert wd.load("run.wdprof").meta["notes"] == ["Only 2 of 5 runs were recorded."]
    assert not list(Path().glob("run-reports-*"))


@pytest.mark.parametrize(("status", "options"), [(3, []), (0, ["--kernel", "absent"])])
def test_a_report_that_became_no_profile_is_kept(warpdelta, calls, monkeypatch, status, options):
    monkeypatch.setenv("STATUS", str(status))
    done = warpdelta("record", "-o", "run.wdprof", *options, "--", "true")
    (report,) = Path.cwd().glob("run-reports-*/*")
    assert done.status == 2
    assert str(report) in done.err
    assert len(wd.load(report).launches) == 70


@pytest.fixture
def kept(tmp_path, monkeypatch):
    """The files that were left in the temporary folder."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return lambda: [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("status", "options", "reports"), [(3, [], 2), (0, ["--kernel", "absent"], 2), (0, [], 0)]
)
def test_revisions_keeps_the_reports_of_failed_runs(
    warpdelta, calls, kept, monkeypatch, status, options, reports
):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["commit", "--allow-empty", "-m", "first"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    monkeypatch.setenv("STATUS", str(status))
    done = warpdelta("revisions", "HEAD", "HEAD", "--run", "true", "--runs", 1, *options)
    assert [len(wd.load(report).launches) for report in kept()] == [70] * reports
    assert all(report.parent.name in done.err for report in kept())


def test_stalls_keep_the_report_of_a_failed_run(calls, kept, monkeypatch):
    pytest.importorskip("cloudpickle")
    monkeypatch.setattr(device, "current_device", lambda: 0)
    monkeypatch.setenv("STATUS", "3")
    (note,) = replay_under_ncu({"a": int}, None, cold_cache=False, keep_in=None)["a"].meta["notes"]
    (report,) = kept()
    assert report.parent.name in note
    assert wd.load(report).kernels["total_ns"].tolist() == [439_520]


def test_a_run_that_nsys_ends_itself_is_saved(warpdelta, calls, monkeypatch):
    monkeypatch.setenv("STATUS", "143")
    assert warpdelta("record", "-o", "run.wdprof", "--nsys-options=-d 9", "--", "true").status == 0
    assert len(wd.load("run.wdprof").launches) == 70
    assert not list(Path().glob("run-reports-*"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-o", "run.csv", "--", "true"], "ends in .wdprof"),
        (["-o", "a.wdprof", "--", "./missing"], "Cannot run ./missing"),
        (["-o", "a.wdprof", "--kernel", "(", "--", "true"], "no regular expression"),
        (["-o", "a.wdprof", "--tool", "ncu", "--nsys-options=-b", "--", "true"], "no effect"),
        (["-o", "a.wdprof", "--tool", "both", "--ncu-options=-o x", "--", "true"], "--export"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(warpdelta, calls, arguments, words):
    done = warpdelta("record", *arguments)
    assert done.status == 2
    assert words in done.err
    assert not Path("calls").exists()


def test_the_doctor_says_what_works_and_what_is_missing(warpdelta, program):
    program("ncu")
    done = warpdelta("doctor")
    assert done.status == 0
    assert "yes  Read .ncu-rep" in done.out
    assert "yes  Compile kernels" in done.out
    if device.driver_version():
        assert "yes  Time Python code" in done.out
        assert "yes  Find its stalls" in done.out
        assert "yes  Record stalls" in done.out
    else:
        assert done.out.count("No NVIDIA GPU") == 4
