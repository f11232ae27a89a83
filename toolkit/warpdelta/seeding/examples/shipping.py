"""What every shipped recording goes through: a fresh process, and a check before it is saved."""

import tempfile
from collections.abc import Callable, Collection
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import warpdelta as wd
from warpdelta.seeding.driver import build
from warpdelta.seeding.driver.launches import launches
from warpdelta.seeding.driver.program import import_cupy
from warpdelta.seeding.driver.variants import LADDER, REGRESSIONS

_Result = TypeVar("_Result")


def in_a_new_process(work: Callable[[], _Result]) -> _Result:
    """Run `work` in a fresh process, where CuPy has loaded no kernel, so first calls are cold."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work).result()


def fill_compile_cache() -> None:
    """Compile every variant into CuPy's disk cache, on all cores. Each takes several seconds."""
    variants = [*LADDER, *(variant for pair in REGRESSIONS.values() for variant in pair)]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        list(pool.map(_compile, variants))


def _compile(variant: str) -> None:
    import_cupy().RawModule(code=build.entry_source(), options=build.options(variant)).compile()


def save(result: wd.Comparison, folder: Path, outputs: Collection[str] = ("same",)) -> None:
    """Save the profiles under numbered names, baseline first, as `wd.example` expects.

    A flawed recording raises instead. `outputs` lists the output verdicts that are acceptable.
    """
    if flaw := _flaw(result, outputs):
        # Keep a flawed recording in a temporary folder, to find out what went wrong.
        folder = Path(tempfile.mkdtemp(prefix="warpdelta-unfit-"))
    folder.mkdir(exist_ok=True)
    digits = len(str(len(result.profiles)))
    for place, (label, profile) in enumerate(result.profiles.items(), start=1):
        profile.save(folder / f"{place:0{digits}}-{label}.wdprof")
    print(result)
    if flaw:
        raise wd.WarpdeltaError(f"The recording is not fit to ship, and is in {folder}. {flaw}")


def _flaw(result: wd.Comparison, outputs: Collection[str]) -> str | None:
    """Why the recording is not fit to ship, or None if it is."""
    if notes := [note for profile in result.profiles.values() for note in profile.meta["notes"]]:
        return " ".join(dict.fromkeys(notes))
    if not set(result.outputs["verdict"]) <= set(outputs):
        return "The variants did not find the same objects."
    for label, profile in result.profiles.items():
        parameters = profile.meta["parameters"]
        if "source_hash" not in parameters:  # a pipeline or a sort, which has other launches
            continue
        if len(profile.first_launches) != len(parameters["event_seeds"]) * len(launches(label)):
            return "The first call did not run each kernel once an event, as when a buffer is full."
    return None
