"""Recording and measuring code that runs in this process."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from numbers import Real
from typing import Any, overload

from warpdelta.api.arguments import checked_setup, require_callable, require_count
from warpdelta.api.comparison import Comparison, compare
from warpdelta.api.presentation import FilePath
from warpdelta.api.profile import Profile
from warpdelta.api.stalls import Code, stall_options, with_stalls
from warpdelta.api.trial import Settings, Trial
from warpdelta.capture.counters.counted_calls import counters_table, counting
from warpdelta.capture.live.interleaving import (
    Action,
    Caller,
    Schedule,
    elapsed_times,
    interleave,
)
from warpdelta.capture.live.records import Window
from warpdelta.capture.live.session import live_session
from warpdelta.capture.live.tables import build_profile, calls_table, launches_of
from warpdelta.capture.origins.memory import array_bytes
from warpdelta.capture.origins.watch import Watch
from warpdelta.capture.results.checks import check_variants, outputs_table
from warpdelta.model.outputs import Tolerance
from warpdelta.model.parameters import ARRAY_BYTES, BYTES_MOVED, COLD_CACHE, FLOPS
from warpdelta.system.errors import InputError
from warpdelta.system.garbage import collector_paused

_SLOWED = (
    "Finding the origins slowed the host, so ranges and the gaps between launches are too long. "
    "Kernel times are not affected."
)


# Editors show an overload's docstring, and Jupyter the implementation's, so each has one.
@overload
def record(
    code: Action,
    *,
    label: str | None = None,
    repeat: int = 1,
    origins: bool | None = None,
    stalls: bool = False,
    collector: str | None = None,
    kernels: Sequence[str] = (),
) -> Profile:
    """Record the GPU work of a callable.

    Args:
        code: A function without arguments.
        label: What comparisons call the profile. The default is the function's name.
        repeat: How many calls to time. Above 1, a first call and a warm-up come before them.
        origins: Find the operator and the line of Python behind each launch. With `repeat` that is
            the default, and takes one more call. Otherwise it slows the recorded code on the host.
        stalls: Run `code` again, for stall reasons, source lines and causes.
        collector: "cupti" collects those in this process, by up to 120 more calls, and "ncu" in a
            child. The default is CUPTI, and ncu where that leaves something missing.
        kernels: Parts of the names of kernels that CUPTI is to look at, besides the longest.
    """


@overload
def record(
    *, label: str | None = None, origins: bool | None = None
) -> AbstractContextManager[Profile]:
    """Record the GPU work of a `with` block. Its Profile is filled as the block ends.

    Args:
        label: What comparisons call the profile.
        origins: Find the operator and the line of Python behind each launch, which slows the host.
    """


def record(
    code: Action | None = None,
    *,
    label: str | None = None,
    repeat: int = 1,
    origins: bool | None = None,
    stalls: bool = False,
    collector: str | None = None,
    kernels: Sequence[str] = (),
) -> Profile | AbstractContextManager[Profile]:
    """Record the GPU work of a callable, or of a `with` block. It needs a GPU.

    Args:
        code: A function without arguments. Leave it out to record a `with` block instead.
        label: What comparisons call the profile. The default is the function's name.
        repeat: How many calls to time. Above 1, a first call and a warm-up come before them, and
            comparisons get intervals. It needs `code`.
        origins: Find the operator and the line of Python behind each launch. With `repeat` that is
            the default, and takes one more call. Otherwise it slows the recorded code on the host.
        stalls: Run `code` again, for stall reasons, source lines and causes.
        collector: "cupti" collects those in this process, by up to 120 more calls, and "ncu" in a
            child. The default is CUPTI, and ncu where that leaves something missing.
        kernels: Parts of the names of kernels that CUPTI is to look at, besides the longest.

    Returns:
        The Profile. Without `code`, a context manager whose Profile is filled as the block ends.

    Raises:
        WarpdeltaError: There is no GPU or no CUPTI, or another profiler is active.

    Example:
        >>> profile = wd.record(step, repeat=50)  # doctest: +SKIP
        >>> with wd.record(label="epoch") as profile:  # doctest: +SKIP
        ...     train()
    """
    options = stall_options(bool(stalls), collector, kernels)
    if code is None:
        if stalls or repeat != 1:
            raise InputError("stalls= and repeat= run the code again, so they need a callable.")
        return _recording(label or "profile", bool(origins))
    require_callable("The code to record", code)
    require_count("repeat", repeat)
    name = getattr(code, "__name__", "")
    label = label or (name if name.isidentifier() else "profile")
    with live_session() as session:
        call, lone = Caller(session.tracer), repeat == 1
        watch = Watch(session.tracer) if origins and lone else None
        watched = partial(watch.run, label, code) if watch else code
        first = check_variants(call, {label: watched}, None, Tolerance())[label]
        windows, said = [first.window], first.parameters()
        if not lone:
            windows = []
            # A lone call finds the cache as it was.
            said |= {COLD_CACHE: False, ARRAY_BYTES: array_bytes(code), **session.limits()}
            interleave(call, {label: code}, Schedule(rounds=repeat), {label: windows})
            if origins is not False:
                watch = Watch(session.tracer)
                watch.call_each(call, {label: code})
        if watch:
            watch.note_origins()
            said |= watch.parameters(label)
        records, meta = session.finish()
        elapsed = []
        if not lone:
            elapsed = elapsed_times(call, {label: code}, {label: windows}, records, 0.5)[label]
        elif watch:
            meta["notes"] = [*meta.get("notes", []), _SLOWED]
    profile = build_profile(
        records,
        windows,
        meta | {"label": label, "parameters": said},
        None if lone else first.window,
        watch.windows[label] if watch else None,
        outputs=outputs_table(first.rows),
        counters=call.counters(windows),
        calls=calls_table(elapsed),
    )
    if options:
        replayed = Code({label: code}, {label: launches_of(records, windows[-1])})
        (profile,) = with_stalls([profile], replayed, options)
    return Profile._from_data(profile)


def measure(
    variants: Mapping[str, Action],
    *,
    setup: Action | None = None,
    outputs: Any = None,
    rtol: float = 0.0,
    atol: float = 0.0,
    row_tolerance: float = 0.0,
    cold_cache: bool = False,
    stalls: bool | FilePath = False,
    precision: float | None = None,
    budget_s: float = 2.0,
    rounds: int | None = None,
    move_arrays: bool = True,
    skip_failures: bool = False,
    origins: bool = True,
    bytes_moved: float | Mapping[str, float] | None = None,
    flops: float | Mapping[str, float] | None = None,
    collector: str | None = None,
    kernels: Sequence[str] = (),
) -> Comparison:
    """Check that the variants give the same result, then time them in turn. It needs a GPU.

    Args:
        variants: Two or more functions without arguments, by label. The first is the baseline.
        setup: Runs before every call and is not timed. Use it for kernels that change their input.
        outputs: What to check in place of the return values: the arrays that all variants write
            (one, a list or a dict), a dict with each variant's own arrays under its label, or a
            function that turns what a variant returns into arrays.
        rtol: The relative tolerance for floating-point results, as in `numpy.isclose`.
        atol: The absolute tolerance, likewise.
        row_tolerance: The share of an output's rows that may be missing or extra.
        cold_cache: Empty the L2 cache before every call.
        stalls: After the timing, collect stall reasons, source lines and causes. Give a folder in
            place of True to collect them with ncu, and keep its CSV exports there.
        precision: Stop once the 95% interval of each ratio of totals is this narrow on either
            side. 0.001 is 0.1%. The default is 0.07%, or a 200th of a change of over 14%.
        budget_s: Stop after this many seconds at the latest, but not before five rounds.
        rounds: Time each variant exactly this often, and ignore `precision` and `budget_s`.
        move_arrays: Where each variant has arrays of its own, time them all at the same
            addresses, since an array's place changes a kernel's time. Turn this off if a variant
            also reaches its arrays through addresses that are stored in GPU memory.
        skip_failures: Leave out a candidate that raises, name it with its error, and go on. After
            a fault that breaks the GPU, keep what was measured. The baseline has to work.
        origins: Call each variant once more, untimed, for the operator and the line of Python
            behind each launch, and for its peak memory. That resets PyTorch's own peak statistics.
        bytes_moved: What a call has to read and write, for GB/s against the GPU's peak. One number
            for all variants, or a dict by label.
        flops: A call's floating-point operations, likewise, for FLOP/s.
        collector: "cupti" collects the stalls in this process, and "ncu" in a child. The default
            is CUPTI, and ncu for a variant of which that leaves something missing.
        kernels: Parts of the names of kernels that CUPTI is to look at, besides those that take
            or change the most time.

    Returns:
        A Comparison of each later variant with the baseline. Results that differ are a finding
        in it, not an error.

    Raises:
        WarpdeltaError: There is no GPU or no CUPTI, another profiler is active, or a result is an
            array that cannot be compared, such as a sparse one.

    Example:
        >>> import cupy  # doctest: +SKIP
        >>> x = cupy.random.rand(10**7)  # doctest: +SKIP
        >>> variants = {"power": lambda: x**3, "product": lambda: x * x * x}
        >>> result = wd.measure(variants, rtol=1e-12)  # doctest: +SKIP
        >>> result.total[["candidate", "ratio", "verdict"]]  # doctest: +SKIP
    """
    _check_arguments(variants, rounds, precision=precision or 0, budget_s=budget_s)
    options = stall_options(stalls, collector, kernels)
    settings = Settings(
        preparations=checked_setup(setup),
        outputs=outputs,
        tolerance=Tolerance(rtol, atol, rows=row_tolerance),
        cold_cache=cold_cache,
        move_arrays=move_arrays,
        skip_failures=skip_failures,
        rounds=rounds,
        budget_s=budget_s,
        precision=precision,
        origins=origins,
        work=_work(variants, {BYTES_MOVED: bytes_moved, FLOPS: flops}),
    )
    trial = Trial(variants, settings)
    try:
        with ExitStack() as stack:
            trial.run(stack.enter_context(live_session()), stack)
    except Exception as error:
        if not trial.survives(error):
            raise
    with collector_paused():
        profiles = trial.profiles()
    if options and not trial.broken_by:
        calls = trial.last_launches()
        code = Code({label: variants[label] for label in calls}, calls, setup, cold_cache)
        profiles = with_stalls(profiles, code, options)
    with collector_paused():
        return compare(*map(Profile._from_data, profiles))


@contextmanager
def _recording(label: str, origins: bool) -> Iterator[Profile]:
    profile = Profile()
    with live_session() as session, counting() as counted:
        watch = Watch(session.tracer) if origins else None
        with watch.watching(label, in_block=True) if watch else nullcontext():
            start = session.tracer.now()
            yield profile
        session.tracer.synchronize()
        window = Window(start, session.tracer.now())
        records, meta = session.finish()
        if watch:
            watch.note_origins()
            meta["notes"] = [*meta.get("notes", []), _SLOWED]
            meta["parameters"] = watch.parameters(label)
    meta["label"], counters = label, counters_table([counted])
    watched = window if watch else None
    recorded = build_profile(records, [window], meta, None, watched, counters=counters)
    vars(profile).update(vars(recorded))  # the caller holds this object already


def _check_arguments(variants: Mapping[str, Action], rounds: int | None, **limits: float) -> None:
    if not isinstance(variants, Mapping) or len(variants) < 2:
        raise InputError('measure needs two or more callables by name, as in {"old": f, "new": g}.')
    for label, variant in variants.items():
        if not isinstance(label, str):
            raise InputError(f"A variant's label has to be a string, and {label!r} is not.")
        require_callable(f"Variant {label!r}", variant)
    if rounds is not None:
        require_count("rounds", rounds)
    for name, value in limits.items():
        if not 0 <= value < math.inf:
            raise InputError(f"{name} has to be a finite number, 0 or more, not {value!r}.")


def _work(variants: Mapping[str, Action], given: dict[str, Any]) -> dict[str, dict[str, float]]:
    """By label, the bytes and the operations that the user gave for that variant."""
    work: dict[str, dict[str, float]] = {label: {} for label in variants}
    for name, amounts in given.items():
        if amounts is not None and not isinstance(amounts, Mapping):
            amounts = dict.fromkeys(variants, amounts)
        for label, amount in (amounts or {}).items():
            if label not in variants:
                raise InputError(f"{name} names {label!r}, which is not one of the variants.")
            if not (isinstance(amount, Real) and 0 < float(amount) < math.inf):
                raise InputError(f"{name} has to be a number above 0, not {amount!r}.")
            work[label][name] = float(amount)
    return work
