import csv
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import warpdelta as wd
from warpdelta.capture.programs.user_commands import UserCommand
from warpdelta.readers.logged_times import LogPattern

PROGRAM = """\
echo run >> "$1/runs"; n=$(wc -l < "$1/runs")
echo "$(cat "$1/cost")" >> "$ORDER"
[ "$n" = "$(cat fails_on 2>/dev/null)" ] && echo "took 0.001 ms" && echo "out of memory" && exit 3
for event in 1 2; do echo "event $event took $(cat "$1/cost").0$n ms"; done
cp answer result
"""
OPTIONS = ["--build", "cp cost {build}/cost", "--run", "sh program {build}"]
OPTIONS += ["--pattern", r"took (\S+)"]


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", *identity, *arguments], text=True)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def repository(warpdelta, tmp_path, monkeypatch):
    """`old` costs 20, `new` 10, and the working tree 40."""
    folder = tmp_path / "my repo"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("ORDER", str(tmp_path / "order"))
    git("init", "--quiet")
    Path("program").write_text(PROGRAM)
    Path("answer").write_text("42")
    for tag, cost in (("old", "20"), ("new", "10")):
        Path("cost").write_text(cost)
        git("add", ".")
        git("commit", "--quiet", "-m", tag)
        git("tag", tag)
    Path("cost").write_text("40")
    return folder


def runs_in(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def test_two_revisions_run_in_turn_and_the_checkout_is_untouched(warpdelta, repository, tmp_path):
    before = snapshot(repository)
    check = ["--check", "cmp {before}/result {after}/result"]
    done = warpdelta("revisions", "old", "new", *OPTIONS, *check, "--tsv", tmp_path / "runs.tsv")
    assert (done.status, done.err) == (0, "")
    assert (tmp_path / "order").read_text().split() == ["20", "10"] * 5
    assert "old: 40.06 ms ± 31.62 µs" in done.out
    assert "new against old: faster" in done.out
    assert "-49.9% (95%: -50.0% to -49.8%) over 5 runs a side" in done.out
    assert "The results agree" in done.out
    assert [run["time_ns"] for run in runs_in(tmp_path / "runs.tsv")[:2]] == [
        "40020000",
        "20020000",
    ]
    assert snapshot(repository) == before


def test_the_working_tree_is_taken_with_its_edits_and_new_files(warpdelta, repository, tmp_path):
    Path("fails_on").write_text("2")
    options = ["--per-event", "--json", "--tsv", tmp_path / "runs.tsv", "--fail-if-slower", "5%"]
    done = warpdelta("revisions", "new", *OPTIONS, *options)
    assert done.status == 1
    assert (
        "run 2 of working tree failed. It failed with status 3.\ntook 0.001 ms\nout of" in done.err
    )
    result = json.loads(done.out)
    assert result["total"][0]["after_ns"] == pytest.approx(40.0325e6)
    assert "1 of 5 runs of working tree failed" in result["profiles"]["working tree"]["notes"][0]
    failed = runs_in(tmp_path / "runs.tsv")[3]
    assert (failed["status"], failed["time_ns"]) == ("failed", "")


def test_different_results_fail_the_check(warpdelta, repository):
    Path("answer").write_text("41")
    check = """sh -c 'cmp "$1/result" "$2/result"' --"""
    done = warpdelta("revisions", "new", *OPTIONS, "--runs", 1, "--check", check)
    assert done.status == 1
    assert "The results differ" in done.out


def test_building_and_running_can_be_separate_steps(warpdelta, repository):
    common = ["revisions", "old", *OPTIONS, "--workdir", "ab", "--runs", 2]
    status = git("status", "--porcelain")
    assert "no finished build" in warpdelta(*common, "--step", "run").err
    for _ in range(2):
        assert warpdelta(*common, "--step", "build").status == 0
    assert not Path(os.environ["ORDER"]).exists()
    assert git("status", "--porcelain") == status
    Path("cost").write_text("1")  # too late to count
    assert "working tree against old: slower" in warpdelta(*common, "--step", "run").out
    assert "holds old and working tree" in warpdelta(*common, "new", "--step", "run").err


def test_submodules_come_at_each_revisions_commit(warpdelta, repository):
    Path("library").mkdir()
    git("-C", "library", "init", "--quiet")
    for cost in ("7", "9"):
        Path("library/cost").write_text(cost)
        git("-C", "library", "add", ".")
        git("-C", "library", "commit", "--quiet", "-m", cost)
        git("add", "--no-warn-embedded-repo", "library")
        git("commit", "--quiet", "-m", cost)
    options = [*OPTIONS, "--build", "cp library/cost {build}", "--runs", 1, "--per-event"]
    assert "7.010 ms → 9.010 ms" in warpdelta("revisions", "HEAD~1", *options).out


def test_names_and_paths_never_become_shell_text(warpdelta, repository, tmp_path):
    name = "=$(touch${IFS}oops);x"
    git("tag", name, "old")
    options = ["--runs", 1, "--workdir", tmp_path / "a b; $(touch oops)", "--tsv", tmp_path / "t"]
    assert warpdelta("revisions", name, "new", *OPTIONS, *options).status == 0
    assert not list(tmp_path.rglob("oops"))
    assert runs_in(tmp_path / "t")[0]["revision"] == f"'{name}"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["typo"], "'typo' is not a branch, tag or commit"),
        (
            ["--build", "sh -c 'echo no rule; exit 2'"],
            "build of old failed with status 2.\nno rule",
        ),
        (["--build", "sleep 30", "--build-limit", "0.2"], "time limit of 0.2 s"),
        (["--run", "sleep 30", "--run-limit", "0.2", "--runs", "1"], "Every run of old failed"),
        (["--run", "no-such-program"], "Cannot run no-such-program"),
        (["--run", "./program | tee log"], "without a shell"),
        (["--pattern", "took"], "one group"),
        (["--pattern", r"event (\d)"], "--unit"),
        (["--workdir", "."], "holds other files"),
        (["--step", "build"], "needs --workdir"),
    ],
)
def test_what_cannot_work_is_explained(warpdelta, repository, arguments, words):
    done = warpdelta("revisions", "old", *OPTIONS, *arguments)
    assert done.status == 2
    assert words in done.err


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True)
    return state.stdout.strip()[:1] not in (b"", b"Z")


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None
        time.sleep(0.05)


def read_until_it_ends(screen, process):
    """Reads as a terminal does. One that is not read fills up, and then blocks the program."""
    shown, deadline = b"", time.monotonic() + 30
    while process.poll() is None:
        assert time.monotonic() < deadline, shown[-500:]
        with suppress(OSError):  # the program has closed its end
            shown += screen.read() or b""
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="finds other process groups through /proc")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, "closed terminal"])
def test_an_interrupt_leaves_nothing_behind(repository, tmp_path, stop):
    before, scratch, started = snapshot(repository), tmp_path / "scratch", tmp_path / "pids"
    scratch.mkdir()
    # A plain job, one in its own group as ninja's are, and one that is hard to reach and to stop.
    ways = "", "timeout 60", "setsid env --ignore-signal=TERM"
    jobs = "".join(f"{how} sleep 60 & echo $! >> pids; " for how in ways)
    tidy = "own=$(mktemp); trap 'rm $own; exit' TERM"  # as nsys and compilers do
    build = shlex.join(["sh", "-c", f"{tidy}; {jobs} sleep 1.5; mv pids {started}; wait"])
    master, terminal = os.openpty()

    def as_from_a_shell():
        for each in (signal.SIGINT, signal.SIGHUP):
            signal.signal(each, signal.SIG_DFL)
        os.login_tty(terminal)

    process = subprocess.Popen(
        [sys.executable, "-m", "warpdelta", "revisions", "old", *OPTIONS, "--build", build],
        env=os.environ | {"TMPDIR": str(scratch), "TERM": "xterm"},
        preexec_fn=as_from_a_shell,
    )
    os.close(terminal)
    os.set_blocking(master, False)
    with open(master, "rb", buffering=0) as screen:  # noqa: PTH123
        wait_for(started, process)
        if stop == "closed terminal":
            screen.close()
            process.send_signal(stop := signal.SIGHUP)
        else:
            process.send_signal(stop)
            read_until_it_ends(screen, process)
        assert process.wait(30) == 128 + stop
    assert not list(filter(is_running, started.read_text().split()))
    assert not list(scratch.iterdir())
    assert snapshot(repository) == before


def test_under_nohup_a_hang_up_is_ignored(repository, tmp_path):
    started, sent = tmp_path / "started", tmp_path / "sent"
    build = f"sh -c 'touch {started}; until [ -e {sent} ]; do sleep 0.05; done' && {OPTIONS[1]}"
    command = [sys.executable, "-m", "warpdelta", "revisions", "old", *OPTIONS, "--build", build]
    process = subprocess.Popen(["nohup", *command], stdout=subprocess.PIPE)
    wait_for(started, process)
    process.send_signal(signal.SIGHUP)
    sent.touch()
    assert b"against old: slower" in process.communicate()[0]
    assert process.returncode == 0


def write_check(text, mode=0o755):
    Path("check").write_bytes(text.encode())
    Path("check").chmod(mode)


@pytest.mark.parametrize(
    ("check", "text", "mode", "words"),
    [
        ("./typo.sh", "", 0o755, "no such program"),
        ("typo", "", 0o755, "no such program on PATH"),
        ("TOLERANCE=1 ./typo.sh", "", 0o755, "no such program"),
        ("{after}/typo.sh", "", 0o755, "no such program"),
        ("python typo.py", "", 0o755, "no such script"),
        ("./check", "#!/bin/sh\n", 0o644, "not an executable file"),
        ("./check", "#!/no/shell\n", 0o755, "its interpreter, /no/shell, was not found"),
        ("./check", "#!/usr/bin/env pyhton\n", 0o755, "its interpreter, pyhton, was not found"),
        ("./check", "#!/bin/sh\r\n", 0o755, "Windows line ending"),
    ],
)
def test_a_check_that_cannot_start_is_refused_before_any_run(
    warpdelta, repository, check, text, mode, words
):
    write_check(text, mode)
    check = check.replace("python", sys.executable)
    done = warpdelta("revisions", "old", *OPTIONS, "--check", check)
    assert done.status == 2
    assert f"--check `{check}`" in done.err
    assert words in done.err
    assert not Path(os.environ["ORDER"]).exists()


@pytest.mark.parametrize(
    ("check", "text", "words"),
    [
        ("./check", "#!/bin/sh\nsleep 30", "time limit of 1 s"),
        ("./check", "#!/bin/sh\nkill -KILL $$", "killed by signal 9"),
        ("./check", "#!/bin/sh\nsh -c 'kill -SEGV $$'; exit $?", "status 139"),
        ("./check", "exit 0", "Exec format error"),
        ("sh -c ./typo.sh", "", "status 127"),
        ("true && ./typo.sh", "", "no such program"),
    ],
)
def test_a_check_that_gives_no_answer_is_an_error_after_the_timings(
    warpdelta, repository, check, text, words
):
    write_check(text)
    options = ["--runs", 2, "--run-limit", 1, "--fail-if-slower", "5%", "-o", "report.md"]
    done = warpdelta("revisions", "old", *OPTIONS, *options, "--check", check)
    assert done.status == 2
    assert f"--check `{check}` gave no answer" in done.err
    assert words in done.err
    assert "working tree against old: slower" in done.out
    assert "results differ" not in done.out
    assert Path("report.md").exists()


def crashing(old, new):
    """Options for two equally fast sides, which end the runs of these numbers in these ways."""
    for endings in (old, new):
        cases = "".join(f"{number}) {ending};; " for number, ending in endings.items())
        Path("program").write_text(
            f'echo >> runs; n=$(wc -l < runs); case $((n)) in {cases} esac; echo "took 5.00$n ms"'
        )
        git("commit", "--quiet", "--allow-empty", "-am", "crash")
    return ["revisions", "HEAD~1", "HEAD", *OPTIONS, "--runs", 6]


CRASH = "kill -SEGV $$"


@pytest.mark.parametrize(
    ("old", "new", "status", "headline"),
    [
        ({}, {1: CRASH, 3: CRASH, 5: CRASH}, 1, "runs failed"),
        ({}, {2: "exit 0"}, 1, "runs failed"),
        ({1: CRASH}, {2: CRASH, 3: CRASH}, 1, "runs failed"),
        ({1: "exit 3"}, {2: CRASH}, 1, "runs failed"),
        ({1: CRASH}, {2: CRASH}, 0, "same"),
        ({1: CRASH}, {}, 0, "same"),
    ],
)
def test_a_crash_that_the_baseline_lacks_is_no_pass(
    warpdelta, repository, old, new, status, headline
):
    done = warpdelta(*crashing(old, new))
    assert done.status == status
    assert f"HEAD against HEAD~1: {headline}" in done.out
    assert f"{'gate failed' if status else 'warning'}: HEAD: runs_failed" in done.err


def test_no_check_is_made_of_a_failed_runs_files(warpdelta, repository):
    done = warpdelta(*crashing({6: CRASH}, {}), "--check", "true")
    assert done.status == 2
    assert "The last run of HEAD~1 failed" in done.err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_for_the_tsv_costs_no_measurement(warpdelta, repository):
    done = warpdelta("revisions", "old", *OPTIONS, "--runs", 2, "--tsv", "/dev/full")
    assert done.status == 2
    assert "/dev/full: cannot be written (No space left on device)" in done.err
    assert "working tree against old: slower" in done.out


def test_a_pipe_gets_the_tsv_once(warpdelta, repository):
    reading, writing = os.pipe()
    assert warpdelta("revisions", "old", *OPTIONS, "--tsv", f"/dev/fd/{writing}").status == 0
    os.close(writing)
    with os.fdopen(reading) as pipe:
        assert len(pipe.readlines()) == 11


def test_a_revisions_name_cannot_reorder_the_terminal(warpdelta, repository):
    name = "a\u202eb\x9b"
    git("tag", name, "old")
    Path("fails_on").write_text("1")
    done = warpdelta("revisions", name, *OPTIONS, "--runs", 2)
    assert "a\ufffdb\ufffd" in done.out
    assert not set(done.out + done.err) & set("\u202e\x9b")


def test_commands_take_quotes_steps_and_variables():
    command = UserCommand.parse("--build", "CC=gcc cmake -B {build} '-DX=a;b' && make {other}")
    assert command.filled({"build": Path("/x y/{build}")}).steps == (
        ("env", "CC=gcc", "cmake", "-B", "/x y/{build}", "-DX=a;b"),
        ("make", "{other}"),
    )


@pytest.mark.parametrize(
    ("log", "pattern", "times"),
    [
        ("took 1.5 ms\r\ntook 2e3us\n", r"took ([\d.e]+)", [1.5e6, 2e6]),
        ("took 3 seconds.", r"took (\d+)", [3e9]),
        ("took 1,234.5 ms", r"took ([\d.]+)", None),
        ("took 1,234.5 ms", r"([\d.]+) ms", None),
        ("took 1,5 ms", r"took (\S+)", None),
        ("took 1.5e-3 s", r"took ([\d.]+)", None),
        ("took nan ms", r"took (\S+)", None),
    ],
)
def test_a_logged_number_is_read_whole_or_not_at_all(log, pattern, times):
    reader = LogPattern.parse(pattern, None)
    if times:
        assert reader.times_ns(log) == times
    else:
        with pytest.raises(wd.WarpdeltaError, match="not a whole plain number"):
            reader.times_ns(log)


def test_a_tilde_that_the_shell_left_is_the_home(warpdelta, repository, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    paths = ["--workdir=~/ab", "--tsv=~/runs.tsv", "--output=~/report.md"]
    assert warpdelta("revisions", "old", *OPTIONS, "--runs", 1, *paths).status == 0
    assert {"ab", "runs.tsv", "report.md"} <= {path.name for path in tmp_path.iterdir()}
    assert not Path("~").exists()
