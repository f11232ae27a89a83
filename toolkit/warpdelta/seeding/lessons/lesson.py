"""Where a lesson's data comes from: this machine's GPU, or else a shipped recording."""

import html
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from importlib.util import find_spec
from typing import Any, TypeVar

import pandas as pd

import warpdelta as wd
from warpdelta.seeding.driver import build
from warpdelta.seeding.driver.variants import LADDER
from warpdelta.seeding.examples import clocks, placement, timers
from warpdelta.seeding.examples.ladder import measure_pileup
from warpdelta.seeding.examples.measuring import LIVE_ROUNDS, measure_variants
from warpdelta.seeding.examples.throughput import COPIES_ONLY, measure_throughput
from warpdelta.seeding.lessons.showing import AMBER, BLUE, say

RECORDED = "WARPDELTA_RECORDED"
# CuPy reports a missing driver, library or compiler as one of the last three.
_CANNOT_MEASURE = (wd.WarpdeltaError, ImportError, OSError, RuntimeError)
_Data = TypeVar("_Data")
# A live run stops at 500 collisions: beyond that, the baseline takes long.
_LIVE_PILEUPS = (10, 50, 200, 500)
_LIVE_PASSES = 3
_EXPERIMENTS = {"clocks": clocks.measure_clocks, "placement": placement.measure_placement}


class Lesson:
    """A lesson's source of data: this machine's GPU, or else the shipped recordings.

    It displays a banner that says which. After one live measurement fails, it uses recordings from
    then on, and the banner says why.

    Attributes:
        live: Whether it still measures on this machine's GPU.

    Example:
        >>> lesson = lessons.Lesson()
        <IPython.core.display.HTML object>
        >>> rounds = 50 if lesson.live else 200
    """

    def __init__(self) -> None:
        from IPython.display import display

        self._device = ""
        self._obstacle: str | None = None
        self._has_measured = False
        self._example = cache(wd.example)  # the ladder takes seconds to open
        try:
            self._device = _usable_gpu()
        except _CANNOT_MEASURE as error:
            self._obstacle = str(error)
        self._shown = display(self._banner(), display_id=True)

    @property
    def live(self) -> bool:
        """Whether the lesson still measures on this machine's GPU."""
        return self._obstacle is None

    def run(self, live: Callable[[], _Data], recorded: Callable[[], _Data]) -> _Data:
        """Get data from one of two functions, depending on whether this machine can measure.

        Args:
            live: Measures on the GPU. If it raises a WarpdeltaError, ImportError, OSError or
                RuntimeError, the lesson switches to recordings for good.
            recorded: Gives the same kind of data without a GPU.

        Returns:
            What `live` returned, or else what `recorded` did.

        Example:
            >>> lesson = lessons.start()
            <IPython.core.display.HTML object>
            >>> result = lesson.run(lessons.measure_counters, lambda: wd.example("counters"))
            >>> list(result.profiles)
            ['undersized', 'advised']
        """
        if self.live:
            try:
                data = live()
            except _CANNOT_MEASURE as error:
                self._obstacle = str(error) or type(error).__name__
                if self._shown:
                    self._shown.update(self._banner())
                _display(self._banner())
            else:
                self._has_measured = True
                return data
        return recorded()

    def measure(
        self,
        example: str,
        *variants: str,
        stalls: bool = False,
        compiled: bool = False,
        rounds: int = LIVE_ROUNDS,
    ) -> wd.Comparison:
        """Measure the variants of a shipped example again, or else open its recording.

        A sentence is displayed that says which, and on what GPU.

        Args:
            example: A name for `wd.example`, of an example that compares variants of the chain.
            *variants: Some of its variants, the baseline first. By default all.
            stalls: In a live run, add the GPU's counters. Only one event is then measured.
            compiled: In a live run, add the compiler's tables.
            rounds: In a live run, how many times each variant is timed.

        Returns:
            The comparison.

        Raises:
            WarpdeltaError: There is no such example, or it lacks one of the variants.

        Example:
            >>> lesson = lessons.start()
            <IPython.core.display.HTML object>
            >>> result = lesson.measure("debug_build", "release", "debug")
            <IPython.core.display.Markdown object>
            >>> result.total["verdict"].item()
            'slower'
        """
        recording = self._example(example)
        if unknown := set(variants) - set(recording.profiles):
            choices = ", ".join(recording.profiles)
            raise wd.WarpdeltaError(f"{example} has no variant {min(unknown)}: it has {choices}.")
        if variants:
            recording = wd.compare(*(recording.profiles[label] for label in variants))
        result = self.run(partial(_again, recording, stalls, compiled, rounds), lambda: recording)
        meta = result.profiles[result.baseline].meta
        parameters = meta["parameters"]
        events = len(parameters["event_seeds"])
        say(
            f"{self._origin(meta['device'], meta['recorded'])}: {parameters['rounds']:,} rounds. "
            f"One call runs {'one event' if events == 1 else f'{events} events'} of "
            f"{parameters['pileup']} collisions."
        )
        return result

    def repeat(self, example: str, live: Callable[[], wd.Comparison]) -> wd.Comparison:
        """Call the function that made a shipped example, or else open its recording.

        Args:
            example: A name for `wd.example`.
            live: The function that measures it, such as `lessons.measure_stale_count`.

        Returns:
            The comparison. A sentence is displayed that says where it comes from.

        Example:
            >>> lesson = lessons.start()
            <IPython.core.display.HTML object>
            >>> result = lesson.repeat("stale_count", lessons.measure_stale_count)
            <IPython.core.display.Markdown object>
            >>> result.outputs["verdict"].item()
            'differs'
        """
        result = self.run(live, partial(self._example, example))
        meta = result.profiles[result.baseline].meta
        say(f"{self._origin(meta['device'], meta['recorded'])}.")
        return result

    def experiments(self, group: str) -> dict[str, wd.Comparison]:
        """Run a group of small experiments, or else open the examples `GROUP/NAME`.

        Args:
            group: "clocks", for changes on which GPU time and elapsed time disagree, or
                "placement", for one kernel against itself on two arrays.

        Returns:
            The comparisons by name. A sentence is displayed that says where they come from.

        Raises:
            WarpdeltaError: There is no such group.

        Example:
            >>> lesson = lessons.start()
            <IPython.core.display.HTML object>
            >>> sorted(lesson.experiments("clocks"))
            <IPython.core.display.Markdown object>
            ['graph', 'hidden', 'sort']
        """
        if group not in _EXPERIMENTS:
            raise wd.WarpdeltaError(f"No group {group!r}: choose from {', '.join(_EXPERIMENTS)}.")

        def recorded() -> dict[str, wd.Comparison]:
            folders = sorted((wd.data_folder() / group).iterdir())
            return {folder.name: self._example(f"{group}/{folder.name}") for folder in folders}

        results = self.run(_EXPERIMENTS[group], recorded)
        first = next(iter(results.values()))
        meta = first.profiles[first.baseline].meta
        say(f"{self._origin(meta['device'], meta['recorded'])}.")
        return results

    def recording(self, example: str) -> wd.Comparison:
        """Open a shipped example even in a live lesson, for what takes too long to measure.

        Args:
            example: A name for `wd.example`.

        Returns:
            The comparison. A sentence is displayed that says where it was recorded.

        Example:
            >>> lesson = lessons.start()
            <IPython.core.display.HTML object>
            >>> lesson.recording("counters").baseline
            <IPython.core.display.Markdown object>
            'undersized'
        """
        result = self._example(example)
        meta = result.profiles[result.baseline].meta
        say(self._always_recorded(meta["device"], meta["recorded"]))
        return result

    def throughput(self, *variants: str) -> pd.DataFrame:
        """Measure events per second on 1, 2, 4 and 8 streams, or else load the recorded table.

        Args:
            *variants: Names from `seeding.LADDER`. With none, the recording of all is returned,
                even in a live lesson.

        Returns:
            A table of variant, streams, events_per_s (the median pass by wall time), low and high
            (the slowest and the fastest pass), and device. The variant "copies_only" only copies
            the hits to the GPU.

        Example:
            >>> lesson = lessons.start()
            <IPython.core.display.HTML object>
            >>> list(lesson.throughput("tuned")["variant"].unique())
            <IPython.core.display.Markdown object>
            ['tuned', 'copies_only']
        """
        table = _recorded_table("throughput")
        if not variants:
            say(self._always_recorded(table["device"].iloc[0]))
            return table
        if unknown := set(variants) - set(LADDER):
            raise wd.WarpdeltaError(f"The ladder has no variant {min(unknown)}.")
        chosen = table[table["variant"].isin([*variants, COPIES_ONLY])]
        rates = self.run(partial(measure_throughput, variants, repeats=_LIVE_PASSES), chosen.copy)
        say(f"{self._origin(rates['device'].iloc[0])}: events a second, by the wall clock.")
        return rates

    def pileup(self, *, recorded: bool = False) -> pd.DataFrame:
        """Measure each stage's time against pile-up, or else load the recorded table.

        Args:
            recorded: Return the recording even in a live lesson. It reaches 1,000 collisions,
                where a live run stops at 500.

        Returns:
            A table of pileup, variant ("recomputed" or "tuned"), stage, time_ns, objects (how many
            the stage made) and device.

        Example:
            >>> lesson = lessons.start()
            <IPython.core.display.HTML object>
            >>> int(lesson.pileup(recorded=True)["pileup"].max())
            <IPython.core.display.Markdown object>
            1000
        """
        table = _recorded_table("pileup")
        if recorded:
            say(self._always_recorded(table["device"].iloc[0]))
            return table
        costs = self.run(partial(measure_pileup, pileups=_LIVE_PILEUPS), table.copy)
        least, most = costs["pileup"].agg(["min", "max"])
        say(f"{self._origin(costs['device'].iloc[0])}: {least} to {most:,} collisions.")
        return costs

    def timers(self) -> pd.DataFrame:
        """Time the same calls with CUDA events and with CUPTI, or else load the recorded table.

        Returns:
            A row per workload, round and side ("before" or "after"). `cupti_ns` sums the call's
            kernels, and `traced_events_ns` is what CUDA events read around that same call.
            `events_ns` is read in a separate pass with CUPTI off, since tracing slows a launch.

        Example:
            >>> lesson = lessons.start()
            <IPython.core.display.HTML object>
            >>> readings = lesson.timers()
            <IPython.core.display.Markdown object>
            >>> medians = readings.groupby("workload")[["events_ns", "cupti_ns"]].median()
        """
        readings = self.run(timers.measure_timers, timers.recorded_timers)
        origin = self._origin(readings["device"].iloc[0], readings["recorded"].iloc[0])
        say(f"{origin}: {readings['round'].nunique()} rounds of each workload.")
        return readings

    def _origin(self, device: str | None, date: str | None = None) -> str:
        return f"**Live**, on this {device}" if self.live else _recorded_on(device, date)

    def _always_recorded(self, device: str | None, date: str | None = None) -> str:
        return _recorded_on(device, date) + (", not on this machine." if self.live else ".")

    def _banner(self) -> Any:
        from IPython.display import HTML

        if self._obstacle is None:
            title, text = "Live.", f"The cells below measure on this machine's {self._device}."
        else:
            title = "Live at first, then recorded." if self._has_measured else "Recorded."
            text = (
                "Real measurements that ship with warpdelta stand in for this machine's. "
                f"Why: {self._obstacle.rstrip('.')}."
            )
        style = f"border-left:4px solid {BLUE if self.live else AMBER};padding:6px 12px"
        return HTML(
            f'<div class="lesson-mode" style="{style}"><b>{title}</b> {html.escape(text)}</div>'
        )


def start() -> Lesson:
    """Begin a lesson: check whether this machine can measure, and display a banner to say so.

    Set the environment variable WARPDELTA_RECORDED=1 to use the recordings even on a GPU.

    Returns:
        The `Lesson`, which the later cells get their data from.

    Example:
        >>> lesson = lessons.start()
        <IPython.core.display.HTML object>
    """
    return Lesson()


def _recorded_on(device: str | None, date: str | None) -> str:
    return f"**Recorded** on an {device}" + (f", {date}" if date else "")


def _recorded_table(name: str) -> pd.DataFrame:
    return pd.read_csv(wd.data_folder() / "scaling" / f"{name}.csv")


def _display(shown: Any) -> None:
    from IPython.display import display

    display(shown)


def _usable_gpu() -> str:
    """The GPU's name. Raises, with the reason, if this machine cannot measure."""
    if os.environ.get(RECORDED, "") not in ("", "0"):
        raise wd.WarpdeltaError(f"{RECORDED} is set")
    if find_spec("cupy") is None:
        raise wd.WarpdeltaError(
            "CuPy is not installed. To measure live takes an NVIDIA GPU, Linux, and warpdelta's "
            "cuda13 or cuda12 extra"
        )
    with wd.record() as probe:
        import cupy

        cupy.arange(2)  # CuPy compiles even this, so a missing compiler shows here
    return str(probe.meta["device"])


def _again(recording: wd.Comparison, stalls: bool, compiled: bool, rounds: int) -> wd.Comparison:
    """Repeat a recording's measurement on this GPU, with its variants and its events."""
    parameters = recording.profiles[recording.baseline].meta["parameters"]
    result = measure_variants(
        list(recording.profiles),
        rounds=rounds,
        stalls=stalls,
        event_seeds=parameters["event_seeds"][: 1 if stalls else None],  # counting is slow
        pileup=parameters["pileup"],
    )
    profiles: Sequence[wd.Profile] = list(result.profiles.values())
    for profile in profiles:
        if stalls and (profile.stalls.empty or profile.lines.empty):
            notes = " ".join(profile.meta["notes"])
            raise wd.WarpdeltaError(notes or "The counters gave no stalls or source lines")
    if not compiled:
        return result
    with ThreadPoolExecutor() as pool:
        built = pool.map(lambda each: _compiled(each.label, each.meta["arch"]), profiles)
        return wd.compare(*map(wd.load, profiles, built))


_compiled = cache(build.compile_variant)
