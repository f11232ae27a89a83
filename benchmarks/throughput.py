"""Events a second for each variant on 1, 2, 4 and 8 streams, with the copies to and from the GPU.

    python benchmarks/throughput.py [--save]

It needs a GPU and CuPy.
"""

import argparse
import time

import pandas as pd

import warpdelta as wd
from warpdelta.seeding import LADDER
from warpdelta.seeding.examples.throughput import COPIES_ONLY, measure_limits, measure_throughput

TARGET = 9500


def best(table, variant):
    return max(table[table["variant"] == variant].itertuples(), key=lambda row: row.events_per_s)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--save", action="store_true", help="write data/scaling/throughput.csv")
    save = parser.parse_args().save
    start = time.perf_counter()
    # Long passes for the figure that has a target, so that filling the pipeline counts for little.
    steps = measure_throughput(LADDER[:-1], repeats=3, seconds=0.02)
    last = measure_throughput(LADDER[-1:], seconds=0.12)
    table = pd.concat([steps[steps["variant"] != COPIES_ONLY], last], ignore_index=True).round(1)
    if save:
        path = wd.data_folder() / "scaling" / "throughput.csv"
        table.to_csv(path, index=False)

    cells = [f"{r.events_per_s:,.0f} ({r.low:,.0f} to {r.high:,.0f})" for r in table.itertuples()]
    shown = table.assign(rate=cells).pivot(index="variant", columns="streams", values="rate")
    print(f"{table['device'][0]}, in {time.perf_counter() - start:.0f} s")
    print(shown.loc[table["variant"].unique()].to_string())
    tuned, ceiling = best(table[table["streams"] > 1], "tuned"), best(table, COPIES_ONLY)
    print(
        f"{'met   ' if tuned.events_per_s >= TARGET else 'MISSED'} {TARGET:,} events a second: "
        f"{tuned.events_per_s:,.0f} on {tuned.streams} streams, which is "
        f"{tuned.events_per_s / ceiling.events_per_s:.0%} of the rate of the copies alone"
    )
    for name, rate in measure_limits("tuned", tuned.streams).items():
        print(f"       {name}: {rate:,.0f}")


if __name__ == "__main__":
    main()
