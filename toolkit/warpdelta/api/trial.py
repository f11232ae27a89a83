"""The course of one `measure`: check the results, time the rounds, and build the profiles."""

import math
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpdelta.capture.live import device
from warpdelta.capture.live.failures import Failures, LeftOut
from warpdelta.capture.live.interleaving import (
    MANY_VARIANTS,
    Action,
    Caller,
    RoundTimes,
    Schedule,
    elapsed_times,
    interleave,
)
from warpdelta.capture.live.records import Kernel, Records, Window
from warpdelta.capture.live.session import Session
from warpdelta.capture.live.tables import build_profile, calls_table, launches_of
from warpdelta.capture.origins.memory import array_bytes
from warpdelta.capture.origins.watch import Watch
from warpdelta.capture.placement.arena import arena_for
from warpdelta.capture.results.checks import Checked, check_variants, outputs_table
from warpdelta.model.outputs import Tolerance
from warpdelta.model.parameters import (
    ARRAY_BYTES,
    BROKE_THE_GPU,
    COLD_CACHE,
    FAILED_VARIANTS,
    PLACEMENT,
)
from warpdelta.model.profile_data import Meta, ProfileData
from warpdelta.model.units import format_list
from warpdelta.system.errors import ToolError

# Each variant's calls straight after its first, which are all there is if a later one faults.
_EARLY_CALLS = 6
_PRECISION = 0.0007
# Nobody needs a change of 30% to within 0.07 points, and waiting for that takes seconds.
_PRECISION_OF_A_CHANGE = 1 / 200


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `measure`, checked."""

    preparations: Sequence[Action]
    outputs: Any
    tolerance: Tolerance
    cold_cache: bool
    move_arrays: bool
    skip_failures: bool
    rounds: int | None
    budget_s: float
    precision: float | None
    origins: bool
    work: Mapping[str, dict[str, float]]  # by label, the parameters of bytes and operations


class Trial:
    def __init__(self, variants: Mapping[str, Action], settings: Settings) -> None:
        self._given, self._settings = variants, settings
        self._failures = Failures()
        self._variants = self._failures.guarded(variants) if settings.skip_failures else variants
        self._checked: dict[str, Checked] = {}
        self._early: dict[str, list[Window]] = {}
        self._rounds: dict[str, list[Window]] = {label: [] for label in variants}
        self._elapsed: dict[str, list[int]] = {}
        self._records, self._meta = Records(), Meta()
        self._parameters: dict[str, Any] = {COLD_CACHE: settings.cold_cache}
        self._sizes: dict[str, dict[str, int]] = {}  # more parameters, by label
        self._watched: dict[str, Window] = {}
        self.broken_by: str | None = None

    def run(self, session: Session, stack: ExitStack) -> None:
        """What must be undone afterwards goes on the `stack`."""
        settings, preparations = self._settings, list(self._settings.preparations)
        if settings.cold_cache:
            preparations.append(stack.enter_context(device.cache_flusher()))
        self._call = call = Caller(session.tracer, preparations)
        self._parameters |= session.limits()

        def after_first_call(label: str, checked: Checked) -> None:
            self._checked[label] = checked
            if settings.skip_failures and label not in self._early:
                self._call_early(label)
                self._records, self._meta = session.finish()

        with session.noting_stack_frames():
            check_variants(
                call, self._variants, settings.outputs, settings.tolerance, after_first_call
            )
        # The callables as they were given, since the arena looks inside them for arrays.
        running = self._running(self._variants)
        given = [self._given[label] for label in running]
        is_race = len(running) >= MANY_VARIANTS
        # Each search takes milliseconds, and a tuning loop's variants share their arrays.
        sizes = [array_bytes(*given)] * len(given) if is_race else map(array_bytes, given)
        self._sizes = {label: {ARRAY_BYTES: n} for label, n in zip(running, sizes, strict=True)}
        arena = stack.enter_context(
            arena_for(running, given, call, session, move=settings.move_arrays)
        )
        call = replace(call, before_turn=arena.hand_to)
        self._parameters[PLACEMENT] = arena.placement.value

        def narrow_enough(times: RoundTimes) -> bool:
            session.conditions.look()
            return _are_narrow(_contenders(times) if is_race else times, settings.precision)

        schedule = Schedule(settings.rounds, settings.budget_s, narrow_enough, _are_beaten)
        self._parameters["stopped_by"] = interleave(call, running, schedule, self._rounds)
        self._records, self._meta = session.finish()
        if settings.origins:
            self._watch(session, self._running(running))
        running = self._running(running)
        traced = {label: self._rounds[label] for label in running}
        self._elapsed = elapsed_times(call, running, traced, self._records, settings.budget_s / 4)

    def survives(self, error: Exception) -> bool:
        """Whether the error is a fault on the GPU, after which what was measured is to be kept."""
        if not self._settings.skip_failures or not self._early or device.is_usable():
            return False
        self.broken_by = self._failures.last_called
        while error.__context__ and isinstance(error.__context__, Exception):
            error = error.__context__  # the clean-up fails too, and says less
        self._failures.note(self.broken_by, error)
        return self.broken_by != next(iter(self._given))

    def profiles(self) -> list[ProfileData]:
        windows, interleaved = self._windows()
        notes = [*self._meta.get("notes", []), *self._notes(windows, interleaved)]
        if len(windows) < 2:
            raise ToolError("No candidate could be measured.", details="\n".join(notes))
        shared = self._meta | Meta(notes=notes)
        shared["interleave_id"] = uuid.uuid4().hex if interleaved else None
        parameters = dict(self._parameters)
        if self._failures.errors:
            parameters |= {FAILED_VARIANTS: self._failures.errors}
        if self.broken_by:
            parameters |= {BROKE_THE_GPU: self.broken_by}
        profiles = []
        for label, own in windows.items():
            first = self._checked[label]
            said = {"rounds": len(own), **parameters, **first.parameters(self._settings.tolerance)}
            said |= self._sizes.get(label, {}) | self._settings.work[label]
            profiles.append(
                build_profile(
                    self._records,
                    own,
                    shared | {"label": label, "parameters": said},
                    first.window,
                    self._watched.get(label),
                    outputs=outputs_table(first.rows),
                    counters=self._call.counters(own),
                    calls=calls_table(self._elapsed.get(label, [])),
                )
            )
        return profiles

    def last_launches(self) -> dict[str, list[Kernel]]:
        windows, _ = self._windows()
        return {label: launches_of(self._records, own[-1]) for label, own in windows.items()}

    def _watch(self, session: Session, variants: Mapping[str, Action]) -> None:
        """After the rounds, so that it sees the launches that were timed, and disturbs none."""
        watch = Watch(session.tracer)
        watch.call_each(self._call, variants)
        watch.note_origins()
        self._watched = watch.windows
        for label in variants:
            self._sizes[label] |= watch.parameters(label)

    def _call_early(self, label: str) -> None:
        try:
            windows = [self._call(self._variants[label])[1] for _ in range(_EARLY_CALLS)]
        except LeftOut:
            return
        self._early[label] = windows[1:]  # the first warms the caches

    def _running(self, variants: Mapping[str, Any]) -> dict[str, Any]:
        return {label: v for label, v in variants.items() if label not in self._failures.errors}

    def _windows(self) -> tuple[dict[str, list[Window]], bool]:
        """Each variant's timed calls, and whether they were interleaved."""
        rounds = self._running(self._rounds)
        if self.broken_by and min(map(len, rounds.values())) < _EARLY_CALLS:
            return self._running(self._early), False
        return rounds, True

    def _notes(self, measured: Mapping[str, object], interleaved: bool) -> Iterator[str]:
        by_error = defaultdict(list)
        for label, error in self._failures.errors.items():
            by_error[error].append(label)
        for error, labels in by_error.items():
            yield f"Left out, for {error}: {', '.join(labels)}."
        if self.broken_by:
            yield (
                f"A fault in {self.broken_by} broke the CUDA context, and the GPU is unusable "
                "until Python is restarted. The times are those taken before it"
                + ("." if interleaved else ", from a few calls of one variant after another.")
            )
        if unmeasured := [label for label in self._running(self._given) if label not in measured]:
            yield f"Not reached: {format_list(unmeasured, most=len(unmeasured))}."


def _are_narrow(times: RoundTimes, precision: float | None) -> bool:
    from warpdelta.analysis.timing.estimates import paired

    for ratio in (paired(times[0], candidate) for candidate in times[1:]):
        # A variant that does no GPU work has no interval, and would never narrow.
        if math.isnan(ratio.half_width()):
            continue
        default = max(_PRECISION, abs(math.log(ratio.value)) * _PRECISION_OF_A_CHANGE)
        if ratio.half_width() > (default if precision is None else precision):
            return False
    return True


def _contenders(times: RoundTimes) -> RoundTimes:
    """The fastest, then those that may yet be: their ratios are what a race has to settle."""
    left = [own for own, beaten in zip(times, _are_beaten(times), strict=True) if not beaten]
    return sorted(left, key=_total)


def _are_beaten(times: RoundTimes) -> list[bool]:
    """Whether each is surely over 3% slower than the fastest, so that more rounds are wasted.

    It must also pass the far stricter test that will keep it out of `best`.
    """
    from warpdelta.analysis.timing.estimates import paired

    fastest = min(times, key=_total)
    ratios = [paired(fastest, own) for own in times]
    return [r.interval(0.999)[0] > 1.03 and r.interval(1 - 1e-6)[0] > 1 for r in ratios]


def _total(times: NDArray[np.float64]) -> float:
    return float(times.sum()) or math.inf  # a variant that does no GPU work is not the fastest
