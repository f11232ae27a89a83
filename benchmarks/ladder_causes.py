"""Did the profile before each step of the ladder point at what the step changed?

    python benchmarks/ladder_causes.py

It needs no GPU. What each step changed is model-labelled, from its code and docs/ladder.md, and
up to packed_anchors was written down before the causes were looked at. The later steps were chosen
from the causes, and the rules have since been corrected on these profiles: this is no blind test.
Gains are shares of the time of the stages that hold the step's kernels, since a step may split a
kernel in two.
"""

import re
from typing import NamedTuple

import pandas as pd

import warpdelta as wd
from warpdelta.analysis.causes import Diagnosis
from warpdelta.seeding.driver.launches import launches
from warpdelta.seeding.driver.variants import DEAD_ENDS, LADDER
from warpdelta.seeding.examples.ladder import stage_times


class Change(NamedTuple):
    """Each field is a regular expression. An empty one says that there is nothing to point at."""

    kernels: str
    causes: str
    line: str = ""  # searched for in "file: source"


JOINING = "create_(segments|triplets|quintuplets)"
LATE = "create_(triplets|quintuplets)"
PAIRING = "list_(triplet|quintuplet)_candidates"
CHANGES = {
    "cached_anchor": Change(JOINING, "slow_math", "atan2f"),
    "cached_edges": Change(JOINING, "slow_math", "atan2f"),
    "cross_and_dot": Change(LATE, "slow_math", "atan2f"),
    "cheap_cuts_first": Change("create_quintuplets", "instruction_cache", "^link.cuh|passes_link"),
    "flat_lists": Change(LATE, "imbalance"),
    "indexed": Change(LATE, "", "starts_at|groups.members"),  # a search that does less work
    "compacted": Change(LATE, "divergence"),
    "compacted_segments": Change("create_segments", "divergence"),
    "fewer_atomics": Change(f"list_.*|{JOINING}", "atomic_contention", "atomicAdd"),
    "parallel_duplicates": Change("claim_hits|remove_duplicates", "imbalance|small_grid"),
    "screened_hits": Change("create_mini_doublets", "slow_math|divergence", "atan2f|asinf"),
    "split_groups": Change(PAIRING, "imbalance|barriers"),
    "fewer_registers": Change("create_triplets", "low_occupancy"),
    "paired_links": Change("create_quintuplets", "small_grid|imbalance"),
    "computed_once": Change("create_(segments|triplets)", "slow_math", "asinf|[^a]tanf"),
    "packed_anchors": Change(
        f"{PAIRING}|{JOINING}",
        "uncoalesced|dependent_loads",
        r"^anchors.cuh.*mds\.",
    ),
    "records": Change(f"create_mini_doublets|{JOINING}", "dependent_loads|uncoalesced"),
    "pooled_hits": Change("list_mini_doublet_candidates|create_mini_doublets", "divergence"),
    "pooled_segments": Change(
        "list_segment_candidates|create_segments", "dependent_loads|slow_math|divergence"
    ),
    "pooled_pairs": Change(f"fill_.*_groups|{PAIRING}", "imbalance|dependent_loads"),
    "early_claims": Change("claim_hits", "short_kernel"),
    "sorted_candidates": Change(LATE, "divergence"),
    "warp_judges": Change("create_quintuplets", ""),
    "shorter_chains": Change(PAIRING, "dependent_loads"),
    "tuned": Change("", ""),  # a CUDA graph: no kernel changes
}


def built_on(step: str) -> str:
    return next(name for name in LADDER[LADDER.index(step) - 1 :: -1] if name not in DEAD_ENDS)


def blamed_line(profile: wd.Profile, cause: pd.Series) -> str:
    if pd.isna(cause["line"]):
        return ""
    lines = profile.lines
    found = lines[(lines["file"] == cause["file"]) & (lines["line"] == cause["line"])]
    return f"{cause['file']}: {found['source'].iloc[0]}" if len(found) else ""


def judge(step: str, before: wd.Profile, after: wd.Profile) -> dict[str, object]:
    change, causes = CHANGES[step], before.causes
    stage_of = {launch.kernel: launch.stage for launch in launches(before.label)}
    aimed_at = [kernel for kernel in stage_of if re.fullmatch(change.kernels, kernel)]
    stages = list({stage_of[kernel] for kernel in aimed_at or stage_of})
    old, new = (stage_times(profile)[stages].sum() for profile in (before, after))
    own = causes[causes["kernel"].isin(aimed_at)]
    named = own[own["cause"].str.fullmatch(change.causes)]
    if len(named):
        # The kernel in which the labelled cause has the most to gain, and the cause's rank there.
        best = named.iloc[0]
        rank = own["cause"][own["kernel"] == best["kernel"]].tolist().index(best["cause"]) + 1
    shown = best if len(named) else own.iloc[0] if len(own) else None
    has_line = shown is not None and pd.notna(shown["line"])
    line_is_right = has_line and re.search(change.line, blamed_line(before, shown))
    # For a step that edits one line: what the tool promises where it blames that line.
    blames = [
        change.line and re.search(change.line, blamed_line(before, row))
        for _, row in named.iterrows()
    ]
    on_line = named.loc[list(map(bool, blames))].drop_duplicates("kernel")
    on_line = on_line.assign(time_ns=on_line["gain_ns"] / on_line["gain"])
    return {
        "step": step,
        "kernel": _said(causes["kernel"].iloc[0] in aimed_at, change.kernels),
        "cause": f"#{rank}" if len(named) else _said(False, change.causes),
        "line": _said(line_is_right, change.line),
        "predicted": named.groupby("kernel")["gain_ns"].max().sum() / old if len(named) else None,
        "on its line": on_line["gain_line"].dot(on_line["time_ns"]) / old if len(on_line) else None,
        "measured": 1 - new / old,
        "the tool said": ""
        if shown is None
        else f"{shown['cause']} in {shown['kernel']}"
        + (f", {shown['file']}:{shown['line']}" if has_line else ""),
    }


def _said(is_right: object, label: str) -> str:
    return "-" if not label else "yes" if is_right else "no"


def main() -> None:
    profiles = wd.example("tuned").profiles
    table = pd.DataFrame(judge(s, profiles[built_on(s)], profiles[s]) for s in LADDER[1:])
    percent = dict.fromkeys(("predicted", "on its line", "measured"), "{:.0%}".format)
    print(table.to_string(index=False, formatters=percent, na_rep="-"))
    print("\nkernel: the profile's first cause is in a kernel that the step changed")
    print("cause: the labelled cause's rank in its kernel\n")
    for column in ("kernel", "cause", "line"):
        labelled = table[column][table[column] != "-"]
        print(f"{column}: {(labelled != 'no').sum()} of {len(labelled)}")
    print(f"cause ranked first: {(table['cause'] == '#1').sum()}")
    for column in ("predicted", "on its line"):
        errors = (table[column] - table["measured"]).abs().dropna()
        print(f"{column}: {(errors <= 0.15).sum()} of {len(errors)} gains within 15 points")
    baseline = profiles[LADDER[0]]
    unchecked = {
        name for kernel in Diagnosis(baseline).kernels.values() for name in kernel.unchecked
    }
    print(f"The recordings lack the counters for: {', '.join(sorted(unchecked)) or 'no cause'}.")


if __name__ == "__main__":
    main()
