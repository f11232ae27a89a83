"""When CUPTI may be taken out of the process."""

import threading

import pytest

from warpdelta.capture.live import detaching, device


class Cupti:
    cuptiError = RuntimeError
    is_taken, finalized = False, 0

    def subscribe(self, callback, data):
        if self.is_taken:
            raise self.cuptiError

    def unsubscribe(self, subscriber):
        pass

    def finalize(self):
        self.finalized += 1


@pytest.fixture
def cupti(monkeypatch):
    monkeypatch.setattr(detaching, "_MUST_STAY", threading.Event())
    monkeypatch.setattr(device, "is_usable", lambda: True)
    return Cupti()


def test_it_is_detached_each_time(cupti):
    for _ in range(2):
        detaching.detach(cupti)
    assert cupti.finalized == 2


def test_once_another_profiler_has_held_it_it_stays_for_good(cupti):
    for cupti.is_taken in (True, False):
        detaching.detach(cupti)
    assert cupti.finalized == 0


def test_after_a_fault_it_stays(cupti, monkeypatch):
    monkeypatch.setattr(device, "is_usable", lambda: False)
    detaching.detach(cupti)
    assert cupti.finalized == 0
