"""Running a program with a time limit, and killing it and all that it started afterwards."""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from warpdelta.system.errors import ToolError
from warpdelta.system.exhaustion import explaining_exhaustion
from warpdelta.system.text import decode_text

# How long a program may clean up after SIGTERM. nsys takes a second to remove its temporary files.
GRACE_S = 3.0

_running: set[subprocess.Popen[bytes]] = set()
_kills = 0  # how often `kill_children` was called


class NotStarted(ToolError):
    """A program is missing, or the system refuses to run it."""


class ProgramFailed(ToolError):
    """A program ran and failed."""

    outcome = ""  # as in `Finished`


class Finished(NamedTuple):
    status: int | None  # None where the time limit stopped it
    output: str
    time_limit_s: float

    @property
    def signal(self) -> int | None:
        """The signal that killed it. A shell reports that of its program as 128 + the signal."""
        if self.status is None or not (self.status < 0 or 128 < self.status < 160):
            return None
        return -self.status if self.status < 0 else self.status - 128

    @property
    def outcome(self) -> str:
        """Such as "failed with status 3"."""
        if self.status is None:
            return f"was stopped at its time limit of {self.time_limit_s:.3g} s"
        if self.status < 0:
            return f"was killed by signal {-self.status}"
        return f"failed with status {self.status}"

    def ending(self, lines: int = 8) -> str:
        return "\n".join(self.output.strip().splitlines()[-lines:])

    def failure(self, subject: str, lines: int = 8) -> ProgramFailed:
        """An error that gives the outcome, and the last lines that the program printed."""
        error = ProgramFailed(f"{subject} {self.outcome}.", details=self.ending(lines))
        error.outcome = self.outcome
        return error


def run_child(
    command: Sequence[str | os.PathLike[str]],
    *,
    time_limit_s: float,
    folder: Path | None,
    environment: Mapping[str, str],
    stdout: IO[bytes] | None = None,
) -> Finished:
    """The result's `output` is stderr, and stdout too unless that is copied to a file."""
    with explaining_exhaustion(), tempfile.TemporaryFile(buffering=0) as log:
        # The log is a file, since a daemon that a build leaves behind would hold a pipe open.
        # `stdout` is filled through a pipe, since ncu ignores a failed write and exits with 0.
        kills_before = _kills
        process = _start(command, folder, environment, subprocess.PIPE if stdout else log, log)
        late = threading.Event()

        def stop_late() -> None:
            late.set()
            _kill_family(process)

        timer = threading.Timer(min(time_limit_s, threading.TIMEOUT_MAX), stop_late)
        with process:
            try:
                _running.add(process)
                if _kills > kills_before:  # it was being started then, and so was missed
                    _kill_family(process)
                timer.start()
                if stdout and process.stdout:
                    shutil.copyfileobj(process.stdout, stdout)
                    stdout.flush()
                process.wait()
            finally:
                timer.cancel()
                _kill_family(process)
                _running.discard(process)
        log.seek(0)
        output = log.read()
        if output:
            log.write(b"\n")  # fails if the log was cut short for lack of space
    status = None if late.is_set() else process.returncode
    return Finished(status, decode_text(output), time_limit_s)


def kill_children() -> None:
    """Kills every program that is running, also those that other threads wait for."""
    global _kills
    _kills += 1
    for process in list(_running):
        _kill_family(process)


def why_not_runnable(program: str, folder: Path | None = None) -> str:
    """A reason that can be seen without starting it, or "". A relative path starts at `folder`."""
    path = Path(folder or "", program) if "/" in program else Path(shutil.which(program) or "")
    try:
        if "/" not in program and not path.name:
            return "there is no such program on PATH"
        if not path.exists():
            return "there is no such program"
        if not (path.is_file() and os.access(path, os.X_OK)):
            return "it is not an executable file"
        with path.open("rb") as file:
            first_line = os.fsdecode(file.readline(256))
    except OSError:
        return ""  # it may be executable without being readable
    words = first_line[2:].split() if first_line.startswith("#!") else []
    if words and first_line.endswith("\r\n"):
        return "its #! line has a Windows line ending"
    if words[1:] and Path(words[0]).name == "env" and not words[1].startswith("-"):
        words = words[1:]
    if words and not shutil.which(Path(folder or "", words[0]) if "/" in words[0] else words[0]):
        return f"its interpreter, {words[0]}, was not found"
    return ""


def _start(
    command: Sequence[str | os.PathLike[str]],
    folder: Path | None,
    environment: Mapping[str, str],
    stdout: IO[bytes] | int,
    stderr: IO[bytes],
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            command,
            cwd=folder,
            # A Makefile's $(PWD) is this variable, and must not name the user's own checkout.
            env={**environment, "PWD": str(folder.absolute())} if folder else environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    except OSError as error:
        reason = why_not_runnable(os.fspath(command[0]), folder) or error.strerror
        raise NotStarted(f"Cannot run {command[0]}: {reason}.") from error


def _kill_family(process: subprocess.Popen[bytes]) -> None:
    if not hasattr(os, "killpg"):
        process.kill()
        return
    groups = _live_groups(process.pid, set())
    try:
        _signal_groups(groups, signal.SIGTERM)
        deadline = time.monotonic() + GRACE_S
        while groups and time.monotonic() < deadline:
            time.sleep(0.02)
            groups = _live_groups(process.pid, groups)
    finally:
        _signal_groups({process.pid, *groups}, signal.SIGKILL)


def _signal_groups(groups: set[int], number: int) -> None:
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)


def _live_groups(leader: int, known: set[int]) -> set[int]:
    """The process groups in a session, among `known`, or of their descendants. Needs Linux.

    Ninja and `timeout` give each job a group of its own, and nsys starts a new session.
    """
    processes = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):  # it has ended meanwhile
            state, *ids = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            if state != b"Z":
                processes.append((int(folder.name), *map(int, ids[:3])))
    family: dict[int, int] = {}
    while more := {
        pid: group
        for pid, parent, group, session in processes
        if pid not in family and (session == leader or group in known or parent in family)
    }:
        family |= more
    return set(family.values())
