"""A thread waits for each load before it starts the next, so few are in flight at once."""

import numpy as np

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters
from warpdelta.analysis.causes.estimate import Removal

_REASON = "long_scoreboard"
_LEAST_SHARE = 0.3  # of the stalls
_FEWEST_WAITS = 4  # a warp. With fewer, a thread has too few loads to overlap
# In cycles, about twice DRAM's. A longer wait is spent in a queue, such as behind atomics.
_LONGEST_LATENCY = 1500
_OVERLAPPED = 4  # loads in flight that unrolling or prefetching reaches, before registers run out


@cause("dependent loads")
def dependent_loads(counters: Counters) -> Symptom | None:
    code = counters.code
    # A warp at a barrier waits for whatever the others wait for.
    least = _LEAST_SHARE * (1 - counters.stalls.get("barrier", 0))
    if counters.stalls.get(_REASON, 0) <= least or _REASON not in code.sampled:
        return None
    samples, waits = code.sampled[_REASON], code.waits(_REASON)
    loads = code.matching(r"LDG?\b")
    # Narrow loads of neighbouring addresses are a cause of their own, with an easier fix.
    scattered = code.counted("sectors") > 2 * code.counted("ideal_sectors")
    loads &= scattered | ~code.matching(r"\S*\.[US](8|16)\b")
    in_flight = np.ones(len(code))
    for at in np.flatnonzero(samples).tolist():
        # A load on a rare path is seldom in flight.
        runs = np.minimum(code.executed[waits.in_flight(at)] / max(code.executed[at], 1), 1)
        in_flight[at] = max(1, runs.sum())
    avoidable = waits.blamed(samples * np.maximum(0, 1 - in_flight / _OVERLAPPED)) * loads
    if not avoidable.any():
        return None
    mean = float(np.average(in_flight, weights=samples * (in_flight < _OVERLAPPED)))
    warps = counters["blocks"] * np.ceil(counters["threads_per_block"] / 32)
    loading = min(1.0, np.average(code.executed, weights=avoidable) / warps)  # share of the warps
    in_turn = code.total(avoidable > 0) / mean / (warps * loading)
    if not in_turn >= _FEWEST_WAITS:
        return None
    warp_cycles = counters["active_cycles"] / max(1, counters["waves"])
    waited = counters.stalls[_REASON] * waits.blamed(samples)[avoidable > 0].sum() / samples.sum()
    if warp_cycles * waited / (loading * in_turn) > _LONGEST_LATENCY:
        return None
    return Symptom(
        f"a warp waits for memory {in_turn:,.0f} times in a row, with {mean:.2g} of its loads in "
        "flight",
        "Load several items into registers before using or storing any. Where one load gives the "
        "next one's address, follow several chains at once, or store the value with the index.",
        Removal(stalls={_REASON: avoidable.sum() / samples.sum()}),
        code.by_line(avoidable),
    )
