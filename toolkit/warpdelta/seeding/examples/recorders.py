"""The recorders of the chain's variants. Each fills the folder that it is given."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import warpdelta as wd
from warpdelta.seeding.driver import build
from warpdelta.seeding.driver.chain import Chain
from warpdelta.seeding.driver.variants import LADDER, VARIANTS
from warpdelta.seeding.examples.measuring import PILEUP, measure_variants
from warpdelta.seeding.examples.regressions import compile_regression
from warpdelta.seeding.examples.shipping import in_a_new_process, save
from warpdelta.seeding.sample import sample_path, write_sample_event

# Many rounds, because the order of atomics changes the quintuplet kernel's time by a few percent
# from one launch to the next.
SEEDING_ROUNDS = 1800
REGRESSION_ROUNDS = 200
# This event fits the initial buffers, so even the first call runs each kernel only once.
REGRESSION_SEED = 1
SMALL_PILEUP = 20
LADDER_ROUNDS, LADDER_SEED = 100, 2


def record_seeding(folder: Path) -> None:
    in_a_new_process(partial(_seeding_and_its_sample, folder))


def record_ladder(folder: Path) -> None:
    in_a_new_process(partial(_ladder, folder))


def record_unused_path(folder: Path) -> None:
    _record_regression(_compiled("unused_path"), folder, PILEUP, stalls=True)


def record_debug_build(folder: Path) -> None:
    compiled = _compiled("debug_build")
    _record_regression(compiled, folder, PILEUP)
    _record_regression(compiled, folder / f"pileup-{SMALL_PILEUP}", SMALL_PILEUP)


def _seeding_and_its_sample(folder: Path) -> None:
    result = measure_variants(rounds=SEEDING_ROUNDS, stalls=folder / "exports", collector="ncu")
    save(result, folder)
    first = VARIANTS[0]
    finder = f"{first} on an {result.profiles[first].meta['device']}"
    write_sample_event(sample_path(), lambda event: Chain(first).run(event).fetch(), finder)


def _ladder(folder: Path) -> None:
    save(
        measure_variants(
            LADDER, rounds=LADDER_ROUNDS, event_seeds=[LADDER_SEED], collector="cupti"
        ),
        folder,
        outputs={"same", "within_tolerance"},
    )


def _compiled(name: str) -> dict[str, wd.Profile]:
    """Compile and hash both variants first, so that a missing tool fails before any timing."""
    compiled = compile_regression(name)
    for variant, profile in compiled.items():
        build.source_hash(variant)
        if notes := profile.meta["notes"]:
            raise wd.WarpdeltaError(f"The compiler's output is not whole: {' '.join(notes)}")
    return compiled


def _record_regression(
    compiled: Mapping[str, wd.Profile], folder: Path, pileup: int, *, stalls: bool = False
) -> None:
    timed = in_a_new_process(partial(_timed, list(compiled), pileup, stalls))
    save(wd.compare(*(wd.load(timed[label], compiled[label]) for label in compiled)), folder)


def _timed(variants: list[str], pileup: int, stalls: bool) -> Mapping[str, wd.Profile]:
    return measure_variants(
        variants,
        rounds=REGRESSION_ROUNDS,
        stalls=stalls,
        collector="cupti" if stalls else None,
        event_seeds=[REGRESSION_SEED],
        pileup=pileup,
    ).profiles
