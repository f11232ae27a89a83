"""`python -m warpdelta.seeding [EXAMPLE...]` makes the shipped recordings again, on a GPU."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import warpdelta as wd
from warpdelta.seeding.examples import clocks, counters, placement, recorders, stale_count, timers
from warpdelta.seeding.examples.shipping import fill_compile_cache

RECORDERS: dict[str, Callable[[Path], None]] = {
    "seeding": recorders.record_seeding,
    "unused_path": recorders.record_unused_path,
    "debug_build": recorders.record_debug_build,
    "timers": timers.record_timers,
    "clocks": clocks.record_clocks,
    "placement": placement.record_placement,
    "stale_count": stale_count.record_stale_count,
    "counters": counters.record_counters,
    "tuned": recorders.record_ladder,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(RECORDERS):
        raise wd.WarpdeltaError(f"No example {min(unknown)}: choose from {', '.join(RECORDERS)}.")
    fill_compile_cache()
    for name in names or RECORDERS:
        # Record into a temporary folder, so that a failure leaves the old recording in place.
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
