"""The tuned chain against its targets, on 20 events, and its cost against pile-up.

    python benchmarks/ladder.py [--save]

It needs a GPU and CuPy. The kernels' limits come from the shipped recording.
"""

import argparse

import warpdelta as wd
from warpdelta import seeding
from warpdelta.seeding.examples.ladder import kernel_limits, measure_pileup, stage_times
from warpdelta.seeding.examples.measuring import ROUNDING_TOLERANCE, measure_variants
from warpdelta.seeding.reference import Reference

EVENTS, ROUNDS = 20, 10


def target(met, text):
    print(f"{'met   ' if met else 'MISSED'} {text}")


def speed(events):
    result = measure_variants(("recomputed", "tuned"), rounds=ROUNDS, stalls=False, events=events)
    tuned = result.profiles["tuned"]
    before, after = (stage_times(profile) / 1e3 for profile in result.profiles.values())
    print(f"{tuned.meta['device']}, µs an event, {ROUNDS} interleaved rounds of {EVENTS} events")
    print(before.to_frame("recomputed").assign(tuned=after).round(1))
    slow, fast = (times[["triplets", "quintuplets"]].sum() for times in (before, after))
    target(slow / fast >= 5, f"T3 and T5 5x faster: {slow:.1f} -> {fast:.1f}, {slow / fast:.1f}x")
    total = result.total.iloc[0]
    busy = total["after_ns"] / EVENTS / 1e3
    span = tuned.ranges.set_index("range").eval("gpu_ns / calls")["event"] / 1e3
    target(busy <= 120, f"chain in 120 µs: {busy:.1f} busy, {span:.1f} with the gaps")
    print(f"       recomputed is busy for {total['before_ns'] / EVENTS / 1e3:.1f}")
    target(result.outputs["verdict"].item() == "same", result.outputs["text"].item())


def physics(events):
    """The rule for duplicates was chosen on other events: seeds 100 to 108."""
    chain = seeding.Chain("tuned")
    rates = seeding.physics(events, [chain.run(event).fetch() for event in events], min_pt=1)
    share = rates[rates["variable"].isna()].set_index("rate").eval("passed / total")
    found, fakes = share["efficiency, five layers"], share["fake rate"]
    target(found >= 0.88 and fakes <= 0.04, f"88% found at 4% fakes: {found:.1%} at {fakes:.1%}")


def rounding(events):
    """The objects that cross_and_dot gains or loses, and whether rounding explains them."""
    exact, other = seeding.Chain("tuned"), seeding.Chain("cross_and_dot")
    objects = differing = unexplained = 0
    fewest = float("inf")
    for event in events:
        expected, found = exact.run(event).fetch(), other.run(event).fetch()
        objects += sum(map(len, vars(expected).values()))
        fewest = min(fewest, len(expected.mini_doublets))
        if found != expected:
            for ours, theirs in zip(vars(expected).values(), vars(found).values(), strict=True):
                differing += len(set(map(tuple, ours.tolist())) ^ set(map(tuple, theirs.tolist())))
            reference = Reference(event)
            unexplained += sum(
                n for s in (expected, found) for n in reference.disagreements(s).values()
            )
    target(fewest >= 40_000, f"40,000 mini-doublets an event: at least {fewest:,}")
    target(
        differing <= ROUNDING_TOLERANCE * objects and not unexplained,
        f"cross_and_dot changes {differing} of {objects:,} objects, {unexplained} away from a cut",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--save", action="store_true", help="write data/scaling/pileup.csv")
    save = parser.parse_args().save
    events = [seeding.make_event(seed) for seed in range(EVENTS)]
    speed(events)
    physics(events)
    rounding(events)
    costs = measure_pileup()
    if save:
        costs.to_csv(wd.data_folder() / "scaling" / "pileup.csv", index=False)
    times = costs.pivot_table("time_ns", "pileup", "variant", "sum") / 1e3
    print(times.round(1))
    worst = (times["tuned"] / times["recomputed"]).max()
    target(worst <= 1, f"no slower at any pile-up: at most {worst:.0%} of the baseline's time")
    print(kernel_limits(wd.example("tuned").profiles["tuned"]).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
