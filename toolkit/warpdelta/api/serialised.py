"""Looking for a missing wait: does a result change when the GPU's work is serialised?"""

from collections.abc import Mapping
from typing import Any

from warpdelta.analysis.outputs.verdict import SERIALISED
from warpdelta.api.arguments import checked_setup, require_callable, require_count
from warpdelta.api.comparison import Comparison, compare
from warpdelta.api.profile import Profile
from warpdelta.capture.live.interleaving import Action, Caller
from warpdelta.capture.live.records import Records
from warpdelta.capture.live.serialising import serialiser
from warpdelta.capture.live.session import live_session
from warpdelta.capture.live.tables import build_profile
from warpdelta.capture.results.checks import (
    Checked,
    all_kept,
    checked_rows,
    output_rows,
    outputs_table,
)
from warpdelta.capture.results.first_calls import FirstCall, FirstCalls
from warpdelta.model.outputs import Mismatch, Tolerance
from warpdelta.model.profile_data import Meta
from warpdelta.system.errors import InputError, ToolError

# If two serialised runs differ from each other, the result is random and no wait is to blame.
SERIALISED_RUNS = 2


def check_serialised(
    code: Action,
    *,
    setup: Action | None = None,
    outputs: Any = None,
    rtol: float = 0.0,
    atol: float = 0.0,
    row_tolerance: float = 0.0,
    repeat: int = 5,
) -> Comparison:
    """Look for a missing wait, by running `code` again with a wait after every launch and copy.

    A result that changes points to a race between streams, or with the host. It needs a GPU.

    Args:
        code: A function without arguments that returns its results.
        setup: Runs before every call. Use it for kernels that change their input.
        outputs: What to check in place of the return value: the arrays that `code` writes (one,
            a list or a dict), or a function that turns what it returns into arrays.
        rtol: The relative tolerance for floating-point results, as in `numpy.isclose`.
        atol: The absolute tolerance, likewise.
        row_tolerance: The share of an output's rows that may be missing or extra.
        repeat: How many normal runs to check. A race may show in only some of them.

    Returns:
        A Comparison of the normal run that differs most with a serialised run. Its `outputs` has
        the verdict. It holds no times.

    Raises:
        WarpdeltaError: There is no GPU, or `code` launches nothing or returns nothing to check.

    Example:
        >>> result = wd.check_serialised(run_pipeline, repeat=20)  # doctest: +SKIP
        >>> result.outputs[["verdict", "text"]]  # doctest: +SKIP
    """
    require_callable("The code to check", code)
    preparations = checked_setup(setup)
    require_count("repeat", repeat)
    tolerance = Tolerance(rtol, atol, row_tolerance)
    runs, records, meta = _run(code, preparations, outputs, repeat)
    normal, serialised = runs[:repeat], runs[repeat:]
    expected = serialised[0].results
    if not expected:
        raise InputError(
            "The code returned nothing to check. Return its results, or name the arrays that it "
            "writes with outputs=."
        )

    def checked(run: FirstCall) -> Checked:
        rows = checked_rows(run.results, expected, SERIALISED, tolerance)
        return Checked(run.window, run.left_out, rows)

    def untimed(label: str, run: Checked, count: int, differing: int) -> Profile:
        said = {SERIALISED: label == SERIALISED, "runs": count, "runs_that_differ": differing}
        own = Meta(label=label, parameters=said | run.parameters(tolerance))
        return _untimed(records, run, meta | own)

    baseline = Checked(serialised[0].window, serialised[0].left_out, output_rows(expected))
    unsteady = any(_faults(checked(run), expected)[0] for run in serialised[1:])
    if unsteady:
        baseline.note_unsteadiness((run.results for run in runs), tolerance)
    checks = [checked(run) for run in normal]
    faults = [_faults(one, expected) for one in checks]
    worst = checks[faults.index(max(faults))]
    return compare(
        untimed(SERIALISED, baseline, SERIALISED_RUNS, int(unsteady)),
        untimed("normal", worst, repeat, sum(wrong > 0 for wrong, _ in faults)),
    )


def _run(
    code: Action, preparations: list[Action], outputs: Any, repeat: int
) -> tuple[list[FirstCall], Records, Meta]:
    # In this order, since the session cannot detach CUPTI while it has a subscriber.
    with live_session() as session, serialiser() as hook:

        def waiting() -> object:
            with hook.waiting():
                return code()

        # Normal runs go first: a serialised run leaves correct values in memory, hiding a race.
        calls = [code] * repeat + [waiting] * SERIALISED_RUNS
        variants = {f"run {number}": call for number, call in enumerate(calls)}
        runs = all_kept(FirstCalls(Caller(session.tracer, preparations), variants, outputs))
        records, meta = session.finish()
    if not hook.waits:
        raise ToolError(
            "CUPTI saw no launch or copy from the code, so nothing was serialised. Work that "
            "another process does is out of its reach."
        )
    return runs, records, meta


def _faults(checked: Checked, expected: Mapping[str, object]) -> tuple[int, int]:
    """How many results differ beyond the tolerance, and how many within it."""
    mismatches = [row.get("mismatch") for row in checked.rows.values()]
    equal, close = mismatches.count(Mismatch.NONE), mismatches.count(Mismatch.WITHIN_TOLERANCE)
    return len({*checked.rows, *expected}) - equal - close, close


def _untimed(records: Records, run: Checked, meta: Meta) -> Profile:
    """One run's launches and outputs. Times are dropped, since serialising distorts them."""
    timed = build_profile(records, [run.window], meta)
    times = ["start_ns", "duration_ns", "range_call"]
    return Profile(
        meta=meta | {"timer": None},
        launches=timed.launches.drop(columns=times),
        transfers=timed.transfers.drop(columns=times),
        outputs=outputs_table(run.rows),
    )
