"""Rules about where the time went."""

from collections.abc import Iterator

import numpy as np

from warpdelta.analysis.findings.evidence import MOST_KERNELS, Evidence, Finding, Rank
from warpdelta.analysis.verdicts import SEPARATE_RUNS_FLOOR
from warpdelta.model.units import format_change, format_list, format_time


def cost_moved(evidence: Evidence) -> Iterator[Finding]:
    timing = evidence.timing.set_index("kernel")
    # Where a launch count changed, so did the work, and `work_differs` says so.
    same_work = set(timing.index[np.isclose(timing["before_launches"], timing["after_launches"])])
    gains, losses = (
        [kernel for kernel in evidence.with_verdict(verdict) if kernel in same_work]
        for verdict in ("faster", "slower")
    )
    if not (gains and losses):
        return
    change = timing["before_launches"] * (timing["after_ns"] - timing["before_ns"])
    saved, lost = -change[gains].sum(), change[losses].sum()
    gainers, losers = (format_list([evidence.names[k] for k in side]) for side in (gains, losses))
    net, per = evidence.total["net_ns"].iloc[0], evidence.total["per"].iloc[0]
    text = (
        f"Cost moved between kernels: {format_time(saved)} saved ({gainers}) and "
        f"{format_time(lost)} lost ({losers}). Over all kernels, the net "
        f"{'gain' if net <= 0 else 'loss'} is {format_time(abs(net))} a {per}."
    )
    yield Finding("cost_moved", Rank.QUALIFIES, text)


def host_slower(evidence: Evidence) -> Iterator[Finding]:
    ranges = evidence.ranges.assign(growth=lambda table: table["after_ns"] - table["before_ns"])
    gpu = ranges[ranges["clock"] == "gpu"].set_index("range")
    if gpu.empty:
        return
    host = ranges[(ranges["clock"] == "host") & (ranges["verdict"] == "slower")]
    # A host's clock is noisier than a GPU's, however well the rounds were paired.
    host = host[host["ratio"] > 1 + SEPARATE_RUNS_FLOOR]
    # A host that waits for the GPU grows with it, and that is the GPU's doing.
    host = host[gpu["growth"].reindex(host["range"]).fillna(0).to_numpy() < host["growth"] / 2]
    host = host[~host["range"].isin(gpu.index[gpu["verdict"] == "slower"])]
    for row in host.nlargest(MOST_KERNELS, "growth").to_dict("records"):
        text = (
            f"Range {row['range']} takes longer on the host ({format_time(row['before_ns'])} → "
            f"{format_time(row['after_ns'])}, {format_change(row['ratio'])}) but not on the GPU: "
            "look at the CPU code in it."
        )
        yield Finding("host_slower", Rank.QUALIFIES, text)
