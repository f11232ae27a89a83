"""How each shipped recording is made. A recorder fills the folder that it is given."""

import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import warpdelta as wd
from warpdelta.seeding import build
from warpdelta.seeding.chain import Chain
from warpdelta.seeding.recording import PILEUP, measure_variants
from warpdelta.seeding.regressions import compile_regression
from warpdelta.seeding.sample import sample_path, write_sample_event

# The order of atomics varies the quintuplet kernel by a few percent from one launch to the next.
SEEDING_ROUNDS = 600
REGRESSION_ROUNDS = 200
# This event fits the buffers as they start, so a first call runs each kernel once.
REGRESSION_SEED = 1
SMALL_PILEUP = 20

_Result = TypeVar("_Result")


def record_seeding(folder: Path) -> None:
    _in_a_new_process(partial(_seeding_and_its_sample, folder))


def record_unused_path(folder: Path) -> None:
    _record_regression(_compiled("unused_path"), folder, PILEUP, stalls=True)


def record_debug_build(folder: Path) -> None:
    compiled = _compiled("debug_build")
    _record_regression(compiled, folder, PILEUP)
    _record_regression(compiled, folder / f"pileup-{SMALL_PILEUP}", SMALL_PILEUP)


def _seeding_and_its_sample(folder: Path) -> None:
    result = measure_variants(rounds=SEEDING_ROUNDS, stalls=folder / "exports")
    _save(result, folder)
    first = build.VARIANTS[0]
    finder = f"{first} on an {result.profiles[first].meta['device']}"
    write_sample_event(sample_path(), lambda event: Chain(first).run(event).fetch(), finder)


def _compiled(name: str) -> dict[str, wd.Profile]:
    """All that can fail without the GPU, so that it fails before any timing."""
    compiled = compile_regression(name)
    for variant, profile in compiled.items():
        build.source_hash(variant)
        if notes := profile.meta["notes"]:
            raise wd.WarpdeltaError(f"The compiler's output is not whole: {' '.join(notes)}")
    return compiled


def _record_regression(
    compiled: Mapping[str, wd.Profile], folder: Path, pileup: int, *, stalls: bool = False
) -> None:
    timed = _in_a_new_process(partial(_timed, list(compiled), pileup, stalls))
    _save(wd.compare(*(wd.load(timed[label], compiled[label]) for label in compiled)), folder)


def _timed(variants: list[str], pileup: int, stalls: bool) -> Mapping[str, wd.Profile]:
    return measure_variants(
        variants,
        rounds=REGRESSION_ROUNDS,
        stalls=stalls,
        event_seeds=[REGRESSION_SEED],
        pileup=pileup,
    ).profiles


def _in_a_new_process(work: Callable[[], _Result]) -> _Result:
    """CuPy keeps a module loaded, so only in a new process is a first call the kernels' first."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work).result()


def _save(result: wd.Comparison, folder: Path) -> None:
    if flaw := _flaw(result):
        # GPU time went into it, and it shows what went wrong.
        folder = Path(tempfile.mkdtemp(prefix="warpdelta-unfit-"))
    folder.mkdir(exist_ok=True)
    for place, (label, profile) in enumerate(result.profiles.items(), start=1):
        profile.save(folder / f"{place}-{label}.wdprof")
    print(result)
    if flaw:
        raise wd.WarpdeltaError(f"The recording is not fit to ship, and is in {folder}. {flaw}")


def _flaw(result: wd.Comparison) -> str | None:
    if notes := [note for profile in result.profiles.values() for note in profile.meta["notes"]]:
        return " ".join(dict.fromkeys(notes))
    if set(result.outputs["verdict"]) != {"same"}:
        return "The variants did not find the same objects."
    for profile in result.profiles.values():
        events = len(profile.meta["parameters"]["event_seeds"])
        if len(profile.first_launches) != events * len(build.launches()):
            return "The first call did not run each kernel once an event, as when a buffer is full."
    return None
