"""`python -m warpdelta.seeding [EXAMPLE...]` makes the shipped recordings again, on a GPU."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import warpdelta as wd
from warpdelta.seeding.build import VARIANTS
from warpdelta.seeding.chain import Chain
from warpdelta.seeding.recording import measure_variants
from warpdelta.seeding.sample import sample_path, write_sample_event

# The order of atomics varies the quintuplet kernel by a few percent from one launch to the next.
ROUNDS = 600


def _record_seeding(folder: Path) -> None:
    result = measure_variants(rounds=ROUNDS, stalls=folder / "exports")
    _save(result, folder)
    finder = f"{VARIANTS[0]} on an {result.profiles[VARIANTS[0]].meta['device']}"
    write_sample_event(sample_path(), lambda event: Chain(VARIANTS[0]).run(event).fetch(), finder)


def _save(result: wd.Comparison, folder: Path) -> None:
    print(result)
    if any(profile.meta["notes"] for profile in result.profiles.values()):
        raise wd.WarpdeltaError("A recording with the notes above is not fit to ship.")
    if set(result.outputs["verdict"]) != {"same"}:
        raise wd.WarpdeltaError("The variants did not find the same objects.")
    for place, (label, profile) in enumerate(result.profiles.items(), start=1):
        profile.save(folder / f"{place}-{label}.wdprof")


RECORDERS: dict[str, Callable[[Path], None]] = {"seeding": _record_seeding}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(RECORDERS):
        raise wd.WarpdeltaError(f"No example {min(unknown)}: choose from {', '.join(RECORDERS)}.")
    for name in names or RECORDERS:
        # The old recording stays until the new one is whole.
        with tempfile.TemporaryDirectory() as fresh:
            RECORDERS[name](Path(fresh))
            shutil.rmtree(wd.data_folder() / name, ignore_errors=True)
            shutil.copytree(fresh, wd.data_folder() / name)
            (wd.data_folder() / name).chmod(0o755)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except wd.WarpdeltaError as error:
        print(f"warpdelta: {error}", file=sys.stderr)
        sys.exit(2)
