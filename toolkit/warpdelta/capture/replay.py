"""Runs a callable again in a child process under ncu, which needs a process of its own."""

import gzip
import os
import pickle
import re
import sys
import tempfile
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from warpdelta.capture import device
from warpdelta.capture.interleaving import Action
from warpdelta.capture.ncu import require_ncu, run_under_ncu, tool_version
from warpdelta.model.errors import ToolError
from warpdelta.model.profile_data import ProfileData
from warpdelta.readers.load import load_files
from warpdelta.readers.ncu_report import export_pages

MOST_LAUNCHES = 300
TIME_LIMIT_S = 600
WARM_UP_CALLS = 2


def replay_under_ncu(
    label: str, variant: Action, setup: Action | None, *, cold_cache: bool, keep_in: Path | None
) -> ProfileData:
    """ncu's view of one warm call. `keep_in` is a folder for its compressed CSV exports."""
    version = tool_version(require_ncu())
    with tempfile.TemporaryDirectory(prefix="warpdelta-") as temporary:
        folder = Path(temporary)
        job = folder / "job.pickle"
        _write_job(job, [setup, variant] if setup else [variant])
        stem = re.sub(r"[^\w-]", "_", label)[:80]
        report = folder / f"{stem}.ncu-rep"
        options = ["--profile-from-start=off", "--nvtx", f"--launch-count={MOST_LAUNCHES}"]
        options += ["--cache-control=all"] * cold_cache
        command = [sys.executable, "-m", __name__, str(job)]
        run_under_ncu(command, report, options, time_limit_s=TIME_LIMIT_S)
        pages = export_pages(report, folder)
        profile = load_files(pages, label)
        if keep_in:
            _keep(pages, keep_in)
    notes = profile.meta["notes"]
    if len(profile.launches) >= MOST_LAUNCHES:
        notes = [*notes, f"Stalls come from the first {MOST_LAUNCHES} launches of a call."]
    return replace(
        profile, meta=profile.meta | {"tools": {"ncu": version}, "notes": notes, "files": []}
    )


def _keep(pages: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for page in pages:
        (folder / f"{page.name}.gz").write_bytes(gzip.compress(page.read_bytes(), mtime=0))


def _write_job(job: Path, steps: Sequence[Action]) -> None:
    try:
        from warpdelta.capture.pickling import dump_callables

        with job.open("wb") as file:
            pickle.dump((sys.path, device.current_device()), file)
            dump_callables(steps, file, job.parent)
    except ImportError as error:
        raise ToolError(f"The package cloudpickle is missing. {device.INSTALL_ADVICE}") from error
    except Exception as error:
        raise ToolError(
            f"The code cannot be sent to ncu's process ({error}). Create such objects inside the "
            "callable, or put it in a script and use `warpdelta record --tool ncu`."
        ) from error


def _run_job(job: Path) -> None:
    with job.open("rb") as file:
        sys.path[:], gpu = pickle.load(file)
        device.use_device(gpu)
        *preparations, variant = pickle.load(file)
    for call in range(WARM_UP_CALLS + 1):
        for prepare in preparations:
            prepare()
        device.synchronize()
        if call < WARM_UP_CALLS:
            variant()
    with device.profiler_region():
        variant()


if __name__ == "__main__":
    try:
        _run_job(Path(sys.argv[1]))
    except Exception:
        # After a CUDA fault, clean-up fails too and would bury the cause under its own errors.
        traceback.print_exc()
        os._exit(1)
