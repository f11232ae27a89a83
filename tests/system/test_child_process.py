"""Running other programs."""

import os
import signal

from warpdelta.system import child_process


def test_a_program_that_is_being_started_as_all_are_killed_dies_too(monkeypatch):
    def run(*command):
        options = {"time_limit_s": 20, "folder": None, "environment": os.environ}
        return child_process.run_child(command, **options)

    def start_and_be_interrupted(*arguments, start=child_process._start):
        process = start(*arguments)
        child_process.kill_children()
        return process

    with monkeypatch.context() as patch:
        patch.setattr(child_process, "_start", start_and_be_interrupted)
        assert run("sleep", "60").signal in (signal.SIGTERM, signal.SIGKILL)
    assert run("true").status == 0  # cleaning up may need programs
