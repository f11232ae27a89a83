"""The figures and clues of lessons 7 and 8, and the story that their fixed text tells of them."""

import pandas as pd
import pytest

import warpdelta as wd
from warpdelta import seeding
from warpdelta.seeding import lessons


def table(name):
    return pd.read_csv(wd.data_folder() / "scaling" / f"{name}.csv")


def test_every_variant_has_a_bar_for_each_number_of_streams_under_the_copies():
    rates = table("throughput")
    figure = lessons.throughput_figure(rates)
    assert [bars.name for bars in figure.data] == ["1 stream", *(f"{n} streams" for n in (2, 4, 8))]
    rate = rates.pivot(index="variant", columns="streams", values="events_per_s")
    for bars, streams in zip(figure.data, rate, strict=True):
        assert tuple(bars.x) == seeding.LADDER
        assert list(bars.y) == list(rate[streams][list(seeding.LADDER)])
    (ceiling,) = figure.layout.shapes
    assert ceiling.y0 == rate.loc["copies_only"].max() < figure.layout.yaxis.range[1]


def test_throughput_can_be_drawn_without_the_copies():
    figure = lessons.throughput_figure(table("throughput").head(1))
    assert not figure.layout.shapes
    assert figure.layout.yaxis.range[1] > figure.data[0].y[0]


def test_the_speed_up_of_the_chain_is_the_ratio_of_the_summed_stages():
    rows = [
        (pileup, variant, stage, pileup * nanoseconds)
        for pileup in (10, 20)
        for variant, times in {"old": (6e5, 2e5), "new": (1e5, 1e5)}.items()
        for stage, nanoseconds in zip("ab", times, strict=True)
    ]
    costs = pd.DataFrame(rows, columns=["pileup", "variant", "stage", "time_ns"])
    drawn = {line.name: list(line.y) for line in lessons.pileup_figure(costs).data}
    assert drawn == {"old": [8, 16], "new": [2, 4], "a": [6, 6], "b": [2, 2], "whole chain": [4, 4]}


def test_the_clues_show_what_each_step_is_said_to_cure():
    names = ["cheap_cuts_first", "flat_lists", "compacted", "compacted_segments", "fewer_atomics"]
    paths = [next((wd.data_folder() / "tuned").glob(f"*-{name}.wdprof")) for name in names]
    clues = lessons.kernel_clues(map(wd.load, paths))
    triplets = clues.xs("create_triplets", level="kernel")
    assert triplets["balance"]["cheap_cuts_first"] < 0.7 < triplets["balance"]["flat_lists"] <= 1
    assert 2 * triplets["lanes"]["flat_lists"] < triplets["lanes"]["compacted"] <= 32
    listing = clues.xs("list_segment_candidates", level="kernel")
    queued, relieved = listing["atomics, busiest slice (%)"]
    assert queued > 3 * relieved


def test_only_ncu_has_the_mean_over_the_slices():
    by_ncu = wd.example("seeding").profiles["recomputed"]
    by_cupti = wd.load(*(wd.data_folder() / "tuned").glob("*-tuned.wdprof"))
    clues = lessons.kernel_clues([by_ncu, by_cupti]).xs("create_segments", level="kernel")
    mean, busiest = clues["atomics, mean slice (%)"], clues["atomics, busiest slice (%)"]
    assert busiest["recomputed"] > mean["recomputed"] > 0
    assert mean.isna()["tuned"]


def test_the_last_step_gains_mostly_in_elapsed_time_as_lesson_8_says():
    names = ["fewer_atomics", "shorter_chains", "tuned"]
    half = wd.compare(*(next((wd.data_folder() / "tuned").glob(f"*-{n}.wdprof")) for n in names))
    assert half.steps["ratio"].iloc[-1] == pytest.approx(1, abs=0.02)
    assert half.headline["clock"].iloc[-1] == "elapsed"


def test_clues_need_metrics():
    with pytest.raises(wd.WarpdeltaError, match="stalls=True"):
        lessons.kernel_clues([wd.Profile()])
